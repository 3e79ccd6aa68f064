package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/format"
	"magpie/internal/version"
)

// defaultCommand is what `magpie` alone runs.
const defaultCommand = "web"

func (c *CLI) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "magpie",
		Short: "Use any model, on any account, from any coding agent",
		Example: `  magpie                                  open the window
  magpie demo                             see it work, with no key
  magpie import                           bring in the keys that other programs have
  magpie login chatgpt                    use a plan that you pay for
  magpie provider add deepseek            add a provider
  magpie claude deepseek/<model>          put Claude Code on one of its models
  magpie serve                            run the gateway`,
		Version:                    version.Name(),
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.SetIn(c.In)
	root.SetOut(c.Out)
	root.SetErr(c.Err)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError(err.Error()) })

	addCommands(c, root)

	c.fallback = agentCommand(c)
	c.fallback.Hidden = true
	root.ValidArgsFunction = c.fallback.ValidArgsFunction
	root.AddCommand(c.fallback)
	c.explainUsage(root)
	return root
}

func child(parent *cobra.Command, name string) *cobra.Command {
	for _, cmd := range parent.Commands() {
		if cmd.Name() == name || cmd.HasAlias(name) {
			return cmd
		}
	}
	return nil
}

// explainUsage makes every command refuse a wrong command line as a usage
// error. One with no Args takes none; one with no RunE shows its help.
func (c *CLI) explainUsage(cmd *cobra.Command) {
	check := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case check == nil && len(args) == 0, check != nil && check(cmd, args) == nil:
			return nil
		case check == nil && cmd.HasSubCommands():
			return unknownWord(cmd, args[0])
		}
		return usagef("expected: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
	}
	if !cmd.Runnable() {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		c.explainUsage(sub)
	}
}

// route names the command that args leave unnamed.
func (c *CLI) route(args []string) []string {
	if len(args) == 0 {
		return []string{defaultCommand}
	}
	builtIn := []string{"help", "completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}
	if strings.HasPrefix(args[0], "-") || slices.Contains(builtIn, args[0]) || child(c.root, args[0]) != nil {
		return args
	}
	return append([]string{c.fallback.Name()}, args...)
}

// unknownCommand refuses a first word, and suggests the nearest command.
func (c *CLI) unknownCommand(word string) error { return unknownWord(c.root, word) }

func unknownWord(parent *cobra.Command, word string) error {
	parent.SuggestionsMinimumDistance = 2
	if near := parent.SuggestionsFor(word); len(near) > 0 {
		return usagef("unknown command %q; did you mean %s?", word, strings.Join(near, " or "))
	}
	return usagef("unknown command %q", word)
}

// parsePairs reads key=value arguments in order. It does not quote a bad one,
// which may be a misplaced secret.
func parsePairs(args []string) ([]format.Pair, error) {
	pairs := make([]format.Pair, len(args))
	for i, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, usagef("option %d of %d is not of the form key=value", i+1, len(args))
		}
		pairs[i] = format.Pair{Key: key, Value: value}
	}
	return pairs, nil
}
