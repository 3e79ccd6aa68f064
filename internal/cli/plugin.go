package cli

import (
	"context"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/ops/plugins"
	"magpie/internal/plugin/install"
)

func pluginCommand(c *CLI) *cobra.Command {
	cmd := pluginListCommand(c)
	cmd.Use = "plugin"
	cmd.Short = "List, add and manage plugins"
	cmd.Aliases = []string{"plugins"}
	cmd.Example = `  magpie plugin
  magpie plugin search copilot
  magpie plugin add opencode-copilot-auth
  magpie plugin login github-copilot
  magpie plugin new tools ./my-tools`
	return cmd
}

func pluginListCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the plugins, what each gives, and why any does not load",
		Example: "  magpie plugin list --json",
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			list, err := a.Plugins.List(ctx)
			if err != nil {
				return err
			}
			return c.show(list, func() {
				if len(list.Plugins) == 0 {
					c.printf("No plugins yet. `magpie plugin search` suggests some.\n")
				}
				printPlugins(c, list)
			})
		}),
	})
}

func pluginNames(_ context.Context, a *app.App) ([]string, error) { return a.Plugins.Names() }

// withInstallProgress shows label while work runs, and a bar while Bun downloads.
func withInstallProgress[T any](c *CLI, label string, work func(install.Progress) (T, error)) (T, error) {
	shown, downloading := c.progress(label), false
	defer func() { shown.stop() }()
	return work(func(done, total int64) {
		if starting := !downloading; starting || done == total {
			shown.stop()
			downloading = done != total
			if downloading {
				shown = c.progress("Downloading Bun " + install.BunVersion)
			} else {
				shown = c.progress(label)
			}
		}
		if downloading {
			shown.update(done, total)
		}
	})
}

func pluginAddCommand(c *CLI) *cobra.Command {
	var agents string
	cmd := c.withJSON(&cobra.Command{
		Use:   "add <spec>",
		Short: "Add a plugin from npm, git or a path, or a ready-made one",
		Long: `Add a plugin from npm, git or a path, or a ready-made or listed one by its name.
A plugin runs with your rights: add only code that you trust. Install scripts
are never run. A path is loaded where it is.`,
		Example: `  magpie plugin add model-map
  magpie plugin add opencode-copilot-auth@0.0.9
  magpie plugin add github:owner/repo#main
  magpie plugin add ./my-plugin`,
		Args: cobra.ExactArgs(1),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			list, err := withInstallProgress(c, "Adding the plugin", func(progress install.Progress) (*plugins.List, error) {
				return a.Plugins.Add(ctx, args[0], progress)
			})
			if err != nil {
				return err
			}
			err = c.show(list, func() {
				printPlugins(c, list)
				hintAtPluginSteps(c, a, list)
			})
			if err != nil {
				return err
			}
			return offerTools(ctx, c, a, list, agents)
		}),
	})
	cmd.Flags().StringVar(&agents, "agents", "", "give its tools to these `agents` through the Library: their ids, all or none")
	return cmd
}

func pluginRemoveCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:               "rm <name>",
		Aliases:           []string{"remove"},
		Short:             "Remove a plugin, and keep its sign-ins",
		Example:           "  magpie plugin rm model-map",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(pluginNames),
		RunE: c.runNamingUses(func(ctx context.Context, a *app.App, args []string) error {
			name, err := a.Plugins.Remove(ctx, args[0])
			if err == nil {
				c.printf("Removed %s.\n", name)
			}
			return err
		}),
	}
}

func pluginSwitchCommand(c *CLI, state, short string) *cobra.Command {
	return &cobra.Command{
		Use:               state + " <name>",
		Short:             short,
		Example:           "  magpie plugin " + state + " model-map",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(pluginNames),
		RunE: c.runNamingUses(func(ctx context.Context, a *app.App, args []string) error {
			list, err := withInstallProgress(c, "Turning it "+state, func(progress install.Progress) (*plugins.List, error) {
				return a.Plugins.Switch(ctx, args[0], state == "on", progress)
			})
			if err == nil {
				printPlugins(c, list)
			}
			return err
		}),
	}
}

func pluginMoveCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:               "mv <name> <N>",
		Short:             "Make a plugin run as number N",
		Example:           "  magpie plugin mv word-guard 1",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: c.complete(pluginNames),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			place, err := strconv.Atoi(args[1])
			if err != nil {
				return usagef("%q is not a place, such as 1", args[1])
			}
			list, err := a.Plugins.Move(ctx, args[0], place)
			if err != nil {
				return err
			}
			return c.show(list, func() { printPlugins(c, list) })
		}),
	})
}

func pluginOptionsCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "options <name> ['<json>' | - | off]",
		Short: "Show, set or clear a plugin's options",
		Long:  "Show, set or clear a plugin's options. They are replaced whole; - reads them from standard input.",
		Example: `  magpie plugin options model-map
  magpie plugin options model-map '{"mapping": {"quick": "deepseek/deepseek-chat"}}'
  magpie plugin options model-map - < options.json
  magpie plugin options model-map off`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: c.complete(pluginNames, words("off")),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			if len(args) == 2 {
				return setPluginOptions(ctx, c, a, args[0], args[1])
			}
			saved, err := a.Plugins.Options(args[0])
			if err != nil {
				return err
			}
			return c.show(saved, func() { printPluginOptions(c, saved) })
		}),
	})
}

func setPluginOptions(ctx context.Context, c *CLI, a *app.App, name, text string) error {
	if text == "-" {
		data, err := io.ReadAll(c.In)
		if err != nil {
			return err
		}
		text = string(data)
	}
	list, err := a.Plugins.SetOptions(ctx, name, text)
	if err != nil {
		return err
	}
	// They may hold secrets, so they are shown only when asked for.
	return c.show(list, func() {
		for _, p := range list.Plugins {
			if p.HasOptions {
				c.printf("Saved the options of %s.\n", p.Name)
			} else {
				c.printf("Cleared the options of %s.\n", p.Name)
			}
			if !p.Error.IsZero() {
				c.log.Warn(p.Name + " does not load: " + p.Error.Text)
			}
		}
	})
}

func printPluginOptions(c *CLI, saved *plugins.Options) {
	if len(saved.Options) > 0 && saved.Options.Indent(jsontext.WithIndent("  ")) == nil {
		c.printf("%s\n", saved.Options)
		return
	}
	c.printf("No options are saved.\n")
	if len(saved.Suggested) > 0 && saved.Suggested.Compact() == nil {
		c.notef("The plugin suggests: %s\n", saved.Suggested)
	}
}
