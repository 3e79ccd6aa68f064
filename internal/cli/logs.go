package cli

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/control"
	"magpie/internal/logbook"
)

func logsCommand(c *CLI) *cobra.Command {
	var follow bool
	var level string
	var count uint
	cmd := c.withJSON(&cobra.Command{
		Use:   "logs",
		Short: "Show the running gateway's log",
		Long: `Show the latest lines of the running gateway's log, wherever its own output goes.

At the debug level it has each stage of each request, with no prompt or key. The
gateway makes those lines while you follow them, or if it was started with
--log-level debug.`,
		Example: "  magpie logs\n  magpie logs -f --level debug",
		PreRun:  c.withoutDatabase,
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			var least *slog.Level
			if level != "" {
				least = new(slog.Level)
				if least.UnmarshalText([]byte(level)) != nil {
					return usagef("--level: %q is not debug, info, warn or error", level)
				}
			}
			lines, err := a.Debugging.Log(ctx, least)
			if err != nil {
				return err
			}
			var last int64
			for i, line := range lines {
				last = line.Number
				if uint(len(lines)-i) <= count {
					printLogLine(c, line)
				}
			}
			if !follow {
				if len(lines) == 0 {
					c.notef("The gateway has logged nothing to show.\n")
				}
				return nil
			}
			err = a.Debugging.FollowLog(ctx, least, last, func(line logbook.Line) { printLogLine(c, line) })
			if errors.Is(err, control.ErrNoGateway) {
				c.notef("The gateway has stopped.\n")
				return nil
			}
			return err
		}),
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on showing lines as they come")
	cmd.Flags().StringVar(&level, "level", "", "the least level to show: debug, info, warn or error (default info, or debug if the gateway logs that)")
	cmd.Flags().UintVarP(&count, "lines", "n", 100, "how many of the latest to show first")
	return cmd
}

func printLogLine(c *CLI, line logbook.Line) {
	if c.asJSON {
		_ = json.MarshalWrite(c.Out, line) // it came as JSON
		c.printf("\n")
		return
	}
	tone := faint
	if line.Level >= slog.LevelError {
		tone = red
	} else if line.Level >= slog.LevelWarn {
		tone = yellow
	}
	c.printf("%s %s %s\n", line.Time.Local().Format(time.DateTime+".000"), c.paint(tone, line.Level.String()), line.Text)
}
