package cli

import (
	"github.com/spf13/cobra"

	"magpie/internal/ops/library"
)

// addCommands lists every command, by the section of the help that shows it.
// A command's own file has its flags, help and examples.
func addCommands(c *CLI, root *cobra.Command) {
	section(root, "Run",
		serveCommand(c),
		webCommand(c),
		demoCommand(c),
		daemonTree(c),
		envCommand(c),
	)
	section(root, "Providers and models",
		importCommand(c),
		loginCommand(c),
		logoutCommand(c),
		presetsCommand(c),
		providersCommand(c),
		providerTree(c),
		modelsCommand(c),
		modelTree(c),
		groupsCommand(c),
		groupTree(c),
		syncCommand(c),
	)
	section(root, "Agents",
		lsCommand(c),
		runCommand(c),
		disconnectCommand(c),
		visibleCommand(c),
		profilesCommand(c),
		profileSaveCommand(c),
		profileUseCommand(c),
		profileRemoveCommand(c),
		libraryTree(c),
	)
	section(root, "Usage",
		usageCommand(c),
		sessionsCommand(c),
		tree(quotaCommand(c), quotaWaitCommand(c)),
	)
	section(root, "Debug",
		statuslineCommand(c),
		whyCommand(c),
		tree(captureCommand(c), captureOnCommand(c), captureOffCommand(c), captureClearCommand(c)),
		replayCommand(c),
		logsCommand(c),
	)
	section(root, "Extend and protect",
		pluginTree(c),
		searchTree(c),
		tree(redactCommand(c), redactTestCommand(c)),
		gatewayKeyTree(c),
	)
	root.AddCommand(
		tree(settingsCommand(c), settingsGetCommand(c), settingsSetCommand(c), settingsResetCommand(c)),
		exportCommand(c),
		doctorCommand(c),
		versionCommand(c),
		runGatewayCommand(c),
	)
}

func daemonTree(c *CLI) *cobra.Command {
	return tree(daemonCommand(c),
		daemonInstallCommand(c),
		daemonStatusCommand(c),
		daemonStartCommand(c),
		daemonStopCommand(c),
		daemonRestartCommand(c),
		daemonUninstallCommand(c),
	)
}

func providerTree(c *CLI) *cobra.Command {
	return tree(providerCommand(c),
		providerAddCommand(c),
		providerSetCommand(c),
		providerRemoveCommand(c),
		providerKeyCommand(c),
		providerAccountCommand(c),
		providerPoolCommand(c),
		providerModelsCommand(c),
		providerRefreshCommand(c),
		providerTestCommand(c),
		providerOn.command(c),
		providerOff.command(c),
		providerListed.command(c),
		providerFallback.command(c),
		providerRPM.command(c),
		providerQueue.command(c),
	)
}

func modelTree(c *CLI) *cobra.Command {
	return tree(modelCommand(c),
		modelContext.command(c),
		modelOutput.command(c),
		modelWire.command(c),
		modelImages.command(c),
		modelAPI.command(c),
		modelPrice.command(c),
		modelLessonsCommand(c),
	)
}

func groupTree(c *CLI) *cobra.Command {
	return tree(groupCommand(c),
		groupAddCommand(c),
		groupSetCommand(c),
		groupRemoveCommand(c),
		tree(groupRuleCommand(c), groupRuleAddCommand(c), groupRuleSetCommand(c), groupRuleRemoveCommand(c), groupRuleMoveCommand(c)),
	)
}

func libraryTree(c *CLI) *cobra.Command {
	return tree(libraryCommand(c),
		librarySyncCommand(c),
		tree(instructionsCommand(c), instructionsSetCommand(c), instructionsAgentsCommand(c), instructionsRemoveCommand(c)),
		tree(mcpCommand(c), mcpAddCommand(c), mcpSetCommand(c), itemAgentsCommand(c, library.KindMCP), itemRemoveCommand(c, library.KindMCP)),
		tree(skillCommand(c), skillAddCommand(c), itemAgentsCommand(c, library.KindSkill), itemRemoveCommand(c, library.KindSkill)),
	)
}

func pluginTree(c *CLI) *cobra.Command {
	return tree(pluginCommand(c),
		pluginListCommand(c),
		pluginSearchCommand(c),
		pluginInfoCommand(c),
		pluginAddCommand(c),
		pluginUpdateCommand(c),
		pluginRemoveCommand(c),
		pluginMoveCommand(c),
		pluginOptionsCommand(c),
		pluginSwitchCommand(c, "on", "Turn a plugin on"),
		pluginSwitchCommand(c, "off", "Turn a plugin off, and keep it installed"),
		pluginLoginCommand(c),
		pluginLogoutCommand(c),
		pluginUseCommand(c),
		pluginProviderSwitchCommand(c),
		pluginCheckInCommand(c),
		pluginBuiltInCommand(c),
		pluginPresetCommand(c),
		pluginDumpCommand(c),
		pluginNewCommand(c),
		pluginCheckCommand(c),
		pluginDevCommand(c),
		pluginReloadCommand(c),
		pluginCallCommand(c),
	)
}

func searchTree(c *CLI) *cobra.Command {
	return tree(searchCommand(c),
		searchAddCommand(c),
		searchSetCommand(c),
		searchTestCommand(c),
		searchOnCommand(c),
		searchOffCommand(c),
		searchRemoveCommand(c),
	)
}

func gatewayKeyTree(c *CLI) *cobra.Command {
	return tree(gatewayKeyCommand(c),
		gatewayKeyListCommand(c),
		gatewayKeyAddCommand(c),
		gatewayKeyRotateCommand(c),
		gatewayKeyRemoveCommand(c),
		gatewayKeyLimitCommand(c),
		gatewayKeyModelsCommand(c),
		gatewayKeyAccountsCommand(c),
		gatewayKeyGrantCommand(c),
		gatewayKeyRevokeCommand(c),
	)
}

func tree(parent *cobra.Command, children ...*cobra.Command) *cobra.Command {
	parent.AddCommand(children...)
	return parent
}

func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
