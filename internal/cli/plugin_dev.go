package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/demo"
)

func pluginDevCommand(c *CLI) *cobra.Command {
	var options string
	var once bool
	cmd := &cobra.Command{
		Use:   "dev <path>",
		Short: "Run a plugin against a stand-in vendor, and again at each save",
		Long: `Run a plugin in a throw-away config folder, against a stand-in vendor. At each
save it is loaded afresh and sent some requests. You see what it prints, what it
throws and what each hook changed. Its providers get a made-up sign-in.`,
		Example: `  magpie plugin dev ./my-plugin
  magpie plugin dev ./my-plugin --options '{"region": "eu"}' --once`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			slog.SetDefault(c.log) // which middleware prints to
			d, err := demo.StartDev(ctx, c.log, args[0], options, func(hook string, changes []string) {
				c.printf("  %s %s\n", c.paint(faint, hook), strings.Join(changes, "\n    "))
			})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, d.Close(ctx)) }()
			if once {
				return tryPlugin(ctx, c, d)
			}
			return tryPluginAtEachSave(ctx, c, d)
		},
	}
	cmd.Flags().StringVar(&options, "options", "", "load it with these options, as `JSON`")
	cmd.Flags().BoolVar(&once, "once", false, "try it once, and exit with 1 if anything fails")
	return cmd
}

func tryPluginAtEachSave(ctx context.Context, c *CLI, d *demo.Dev) error {
	c.printf("A gateway is running at %s. In another terminal:\n  MAGPIE_HOME=%s magpie why\n", d.Server.URL(), d.App.Dir.Path())
	if err := openWindow(ctx, c, d.App, false); err != nil {
		return err
	}
	for {
		c.printf("\n")
		edition := d.Edition()
		if err := tryPlugin(ctx, c, d); err != nil && ctx.Err() == nil {
			c.printf("%s %v\n", c.paint(red, "✗"), err)
		}
		c.printf("%s\n", c.paint(faint, "Waiting for a save; interrupt to stop."))
		if !d.AwaitSave(ctx, edition) {
			return nil
		}
	}
}

func tryPlugin(ctx context.Context, c *CLI, d *demo.Dev) error {
	list, err := d.Load(ctx)
	if err != nil {
		return err
	}
	failed, sent := false, false
	if list.Plugins[0].Error.IsZero() {
		err = d.Try(ctx, list, func(trial demo.Trial) {
			sent = true
			if trial.Err != nil {
				failed = true
				c.printf("%s %s %s: %s\n", c.paint(red, "✗"), trial.API, trial.Model, strings.TrimSpace(trial.Err.Error()))
				return
			}
			c.printf("%s %s %s: %s\n", c.paint(green, "✓"), trial.API, trial.Model, trial.Reply)
		})
	}
	if err != nil {
		return err
	}
	if list, err = d.App.Plugins.Known(ctx); err != nil {
		return err
	}
	printPlugins(c, list)
	if failed || list.Plugins[0].HasFailed() {
		return errors.New("the plugin failed; see above")
	}
	if !sent {
		c.notef("It loads. No request was sent, since it has no part in a conversation.\n")
	}
	return nil
}

func pluginReloadCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "reload",
		Short:   "Have the running gateway load the plugins as their files are now",
		Example: "  magpie plugin reload",
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			list, hasGateway, err := a.Plugins.Reload(ctx)
			if err != nil {
				return err
			}
			loadErr := list.LoadError()
			err = c.show(list, func() {
				printPlugins(c, list)
				if !hasGateway {
					c.notef("No gateway is running. The next one loads them as they are then.\n")
				} else if loadErr == nil {
					c.notef("The gateway has loaded the plugins afresh.\n")
				}
			})
			return errors.Join(err, loadErr)
		}),
	})
}

func pluginCallCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:   "call <tool> ['<json>' | -]",
		Short: "Run a plugin's tool, and print what an agent would get",
		Example: `  magpie plugin call calc_eval '{"expression": "2^64"}'
  magpie plugin call calc_eval - < arguments.json`,
		Args: cobra.RangeArgs(1, 2),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			arguments := strings.Join(args[1:], "")
			if arguments == "-" {
				data, err := io.ReadAll(c.In)
				if err != nil {
					return err
				}
				arguments = string(data)
			}
			text, err := a.Plugins.CallTool(ctx, args[0], arguments)
			if err == nil {
				c.printf("%s\n", text)
			}
			return err
		}),
	}
}
