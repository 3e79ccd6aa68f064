package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/gcpace"
	"magpie/internal/postgres"
	"magpie/internal/web"
)

const defaultDrain = time.Minute

func serveCommand(c *CLI) *cobra.Command {
	var (
		format, level string
		drain, linger time.Duration
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway until interrupted. One runs for each config folder.

An interrupt lets the replies in flight finish; a second one cuts them off.
With MAGPIE_DATABASE_URL it is one of a team's replicas: see docs/teams.md.`,
		Example: `  magpie serve
  MAGPIE_ADDR=127.0.0.1:4000 magpie serve --log-format json`,
		PreRunE: func(*cobra.Command, []string) error { return useServerLog(c, format, level) },
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			server, err := a.Start(ctx, web.New)
			if err != nil {
				return err
			}
			c.printf("magpie is serving at %s\n", c.paint(bold, server.URL()))
			if s, err := server.Node.Snapshot(ctx); err == nil && len(s.Providers) == 0 && isTerminal(c.Err) {
				c.notef("It has no provider yet. In another terminal: magpie provider add <preset>\n")
			}
			return serveUntilStopped(ctx, c, server, linger, drain)
		}),
	}
	cmd.Flags().StringVar(&format, "log-format", "text", "text or json")
	cmd.Flags().StringVar(&level, "log-level", "info", "debug, info, warn or error")
	cmd.Flags().DurationVar(&drain, "drain", defaultDrain, "how long a stop waits for replies in flight")
	cmd.Flags().DurationVar(&linger, "linger", defaultLinger(), "how long a stop first goes on serving, while /readyz tells a load balancer to look elsewhere (5s in a team)")
	return cmd
}

func defaultLinger() time.Duration {
	if postgres.ConfigFromEnv().URL != "" {
		return 5 * time.Second
	}
	return 0
}

// useServerLog makes the log structured and timed, as suits a long run.
func useServerLog(c *CLI, format, level string) error {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return usagef("--log-level: %q is not debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: least}
	switch format {
	case "text":
		c.log = slog.New(slog.NewTextHandler(c.Err, options))
	case "json":
		c.log = slog.New(slog.NewJSONHandler(c.Err, options))
	default:
		return usagef("--log-format: %q is not text or json", format)
	}
	c.keepLog()
	return nil
}

// serveUntilStopped waits for an interrupt or another process's request, then
// gives the replies in flight until drain, or a further interrupt, to finish.
func serveUntilStopped(ctx context.Context, c *CLI, server *app.Server, linger, drain time.Duration) error {
	gcpace.Start()
	select {
	case <-ctx.Done():
	case <-server.Stopping():
	}
	ctx, restore := signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
	defer restore()
	defer c.progress("Letting replies finish; interrupt again to cut them off").stop()
	server.Linger(ctx, linger)
	ctx, cancel := context.WithTimeout(ctx, drain)
	defer cancel()
	return server.Stop(ctx)
}
