package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/control"
	"magpie/internal/node"
	"magpie/internal/web"
)

func webCommand(c *CLI) *cobra.Command {
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Open the window (what `magpie` alone does)",
		Long: `Open magpie in the browser. If no gateway is running, run one until interrupted.

The link lets one browser in, once. Run this again for another.`,
		Example: "  magpie\n  magpie web --no-open",
		PreRun:  func(*cobra.Command, []string) { c.keepLog() },
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			err := openWindow(ctx, c, a, !noOpen)
			if !errors.Is(err, control.ErrNoGateway) {
				return err
			}
			server, err := a.Start(ctx, web.New)
			if errors.Is(err, node.ErrRunning) { // another has just started
				return openWindow(ctx, c, a, !noOpen)
			}
			if err != nil {
				return err
			}
			c.printf("magpie is serving at %s\n", c.paint(bold, server.URL()))
			if err := openWindow(ctx, c, a, !noOpen); err != nil {
				return errors.Join(err, server.Stop(ctx))
			}
			c.notef("Agents need it running. Interrupt to stop; `magpie daemon install` keeps it in the background.\n")
			return serveUntilStopped(ctx, c, server, 0, defaultDrain)
		}),
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the link, and open no browser")
	return cmd
}

func openWindow(ctx context.Context, c *CLI, a *app.App, inBrowser bool) error {
	link, err := a.OpenWindow(ctx)
	if err != nil {
		return err
	}
	c.printf("The window is at %s\n", c.paint(bold, link))
	if !inBrowser {
		return nil
	}
	// A link of its own leaves the printed one good for another browser.
	if link, err = a.OpenWindow(ctx); err == nil {
		openBrowser(link)
	}
	return err
}
