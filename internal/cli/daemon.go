package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/ops/autostart"
	"magpie/internal/version"
)

func daemonCommand(c *CLI) *cobra.Command {
	cmd := daemonStatusCommand(c)
	cmd.Use = "daemon"
	cmd.Short = "Keep the gateway running in the background"
	cmd.Long = `Keep the gateway running from each login, as a systemd user unit, a launchd
agent or a Windows logon task. It needs no administrator's rights.`
	cmd.Example = `  magpie daemon install
  magpie daemon status`
	return cmd
}

func daemonStatusCommand(c *CLI) *cobra.Command {
	var check bool
	cmd := c.withJSON(&cobra.Command{
		Use:     "status",
		Short:   "Say whether the service is installed and the gateway running",
		Example: "  magpie daemon status --check",
		PreRun:  c.withoutDatabase,
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			status, err := showDaemon(ctx, c, a)
			if err == nil && check && !status.Running {
				return errors.New("the gateway is not running")
			}
			return err
		}),
	})
	cmd.Flags().BoolVar(&check, "check", false, "exit 1 unless the gateway is running")
	return cmd
}

func daemonInstallCommand(c *CLI) *cobra.Command {
	var env []string
	cmd := daemonAction(c, "install", "Install the service and start it", func(s *autostart.Service, ctx context.Context) error {
		if err := s.Install(ctx, env); err != nil {
			if status, _ := s.Status(ctx); !status.Installed && !status.Running { // the first error is the one to tell
				c.notef("Without a service, `magpie daemon start` runs the gateway until the machine restarts.\n")
			}
			return err
		}
		names, err := s.KeyVariables()
		for _, name := range names {
			if !slices.Contains(env, name) {
				c.warnf("a key is env:%s, which the service may not have. `magpie daemon install --env %[1]s` copies it into the service's file.", name)
			}
		}
		return err
	})
	cmd.Long = `Install the service and start it. It keeps this shell's PATH, proxy and MAGPIE_
variables, with a team's database its PG variables, and no key unless --env
names it. Install again to renew them.`
	cmd.Example = `  magpie daemon install
  magpie daemon install --env OPENAI_API_KEY`
	cmd.Flags().StringSliceVar(&env, "env", nil, "copy these variables too into the service's file")
	return cmd
}

func daemonStartCommand(c *CLI) *cobra.Command {
	return daemonAction(c, "start", "Start the service or, if none is installed, a gateway in the background", (*autostart.Service).Start)
}

func daemonStopCommand(c *CLI) *cobra.Command {
	cmd := daemonAction(c, "stop", "Stop the gateway, once the replies in flight finish", (*autostart.Service).Stop)
	cmd.PreRun = c.withoutDatabase
	return cmd
}

func daemonRestartCommand(c *CLI) *cobra.Command {
	return daemonAction(c, "restart", "Stop the gateway and start it again", (*autostart.Service).Restart)
}

func daemonUninstallCommand(c *CLI) *cobra.Command {
	return daemonAction(c, "uninstall", "Stop the service and remove it", (*autostart.Service).Uninstall)
}

func daemonAction(c *CLI, name, short string, act func(*autostart.Service, context.Context) error) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     name,
		Short:   short,
		Example: "  magpie daemon " + name,
		PreRun:  c.aboutGateway,
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			if err := act(a.Autostart, ctx); err != nil {
				return err
			}
			_, err := showDaemon(ctx, c, a)
			return err
		}),
	})
}

func showDaemon(ctx context.Context, c *CLI, a *app.App) (autostart.Status, error) {
	status, err := a.Autostart.Status(ctx)
	if err != nil {
		return status, err
	}
	return status, c.show(status, func() {
		t := c.table()
		if status.Running {
			t.add("Gateway", c.paint(green, "running")+" at "+status.URL)
			t.add("Process", status.PID)
			t.add("Since", status.Started.Local().Format(time.DateTime))
		} else {
			t.add("Gateway", "not running")
		}
		if status.Running && status.Version != version.Name() {
			t.add("Version", c.paint(yellow, status.Version+"; restart it to run "+version.Name()))
		}
		if !status.ConfigError.IsZero() {
			t.add("Problem", c.paint(red, status.ConfigError.Text))
		}
		if status.Installed {
			t.add("Service", status.File)
			t.add("Logs", status.Logs)
		} else {
			t.add("Service", "not installed")
		}
		t.print()
	})
}
