package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"magpie/internal/demo"
)

func demoCommand(c *CLI) *cobra.Command {
	var keep, noOpen bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See magpie work, with no key",
		Long: `Run a gateway in a throw-away folder, with a stand-in vendor and an example
plugin, and ask it in each of the four APIs. Your own settings and agents are
not touched. The plugin runs on Bun, which is downloaded once.

In a terminal it then opens the window, and runs until interrupted.`,
		Example: "  magpie demo\n  magpie demo --no-open",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			d, err := demo.Start(ctx, c.log)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, d.Close(ctx)) }()
			if err := tourDemo(ctx, c, d); err != nil || !keep && !isTerminal(c.Out) {
				return err
			}
			c.printf("\n")
			if err := openWindow(ctx, c, d.App, !noOpen); err != nil {
				return err
			}
			c.printf("The demo runs until you interrupt it. In another terminal:\n\n  MAGPIE_HOME=%s magpie usage\n", d.App.Dir.Path())
			return serveUntilStopped(ctx, c, d.Server, 0, time.Second)
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "open the window and keep running, even outside a terminal")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the window's link, and open no browser")
	return cmd
}

func tourDemo(ctx context.Context, c *CLI, d *demo.Demo) error {
	c.printf("A gateway is running at %s, in a throw-away folder, in front of a stand-in vendor.\n", d.Server.URL())
	if err := showDemoExchanges(ctx, c, "Any agent reaches any provider", d.AskProvider); err != nil {
		return err
	}
	if err := addDemoPlugin(ctx, c, d); err != nil {
		return fmt.Errorf("the example plugin did not start: %w", err)
	}
	if err := showDemoExchanges(ctx, c, "A plugin is one more provider", d.AskPlugin); err != nil {
		return err
	}
	c.printf("\n%s\n\n", c.paint(bold, "Now with a real provider"))
	t := c.table()
	for _, step := range [][2]string{
		{"magpie import", "finds the keys that your agents have"},
		{"magpie provider add deepseek", "asks for your key; `magpie presets` lists the others"},
		{"magpie models", "lists the names to ask for"},
		{"magpie claude deepseek/<model>", "puts Claude Code on one; `magpie ls` lists your agents"},
		{"magpie", "runs the gateway, and opens the window"},
	} {
		t.add("  "+step[0], c.paint(faint, step[1]))
	}
	t.print()
	return nil
}

func addDemoPlugin(ctx context.Context, c *CLI, d *demo.Demo) error {
	progress := c.progress("Getting Bun, which plugins run on")
	err := d.GetBun(ctx, progress.update)
	progress.stop()
	if err != nil {
		return err
	}
	return d.AddPlugin(ctx)
}

func showDemoExchanges(ctx context.Context, c *CLI, title string, ask func(context.Context) ([]demo.Exchange, error)) error {
	exchanges, err := ask(ctx)
	if err != nil {
		return err
	}
	c.printf("\n%s\n\n", c.paint(bold, title))
	t := c.table("  AGENT SPEAKS", "MODEL", "VENDOR SPEAKS", "REPLY", "TIME>")
	for _, x := range exchanges {
		t.add("  "+string(x.API), x.Model, x.VendorAPI, c.paint(green, x.Reply), fmt.Sprintf("%.1f ms", x.Took.Seconds()*1000))
	}
	t.print()
	return nil
}
