// Package cli is the command line. A command parses its arguments, calls one
// operation of an ops package and presents the result: a table for people, or
// JSON for programs.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/node"
	"magpie/internal/postgres"
)

// Streams are where a command reads and writes.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// CLI is one run of the command line.
type CLI struct {
	Streams

	root     *cobra.Command
	fallback *cobra.Command // runs when the first word names no command
	app      *app.App
	lines    *bufio.Reader // over In
	asJSON   bool
	// These are the App's options; a command may change them before calling App.
	database       postgres.Config
	isAboutGateway bool
	// log is the App's logger; a command may replace it before calling App.
	log *slog.Logger
}

// Exit codes. A command that needs another returns exit.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Run runs the command that args name and returns the exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	c := &CLI{Streams: streams, database: postgres.ConfigFromEnv()}
	c.log = slog.New(&plainLog{c: c})
	c.root = c.newRoot()
	c.root.SetArgs(c.route(args))
	cmd, err := c.root.ExecuteContextC(ctx)
	if c.app != nil {
		err = errors.Join(err, c.app.Close())
	}
	return c.report(cmd, err)
}

func (c *CLI) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code := exitFailure
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
	} else if errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	if err.Error() != "" {
		c.notef("%s %v\n", c.paintErr(red, "magpie:"), err)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		if cmd.Hidden {
			cmd = c.root
		}
		c.notef("Run `%s --help` for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return code
}

type exitError struct {
	code int
	err  error
}

// exit ends the command with that code, after printing err unless it is nil.
func exit(code int, err error) error { return &exitError{code, err} }

func (e *exitError) Unwrap() error { return e.err }

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

type usageError string

func (e usageError) Error() string { return string(e) }

// usagef refuses a command line that has the wrong shape.
func usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// App opens the config folder on first use. Run closes it.
func (c *CLI) App() (a *app.App, err error) {
	if c.app == nil {
		c.app, err = app.Open(node.Options{Log: c.log, Database: c.database, AboutGateway: c.isAboutGateway})
	}
	return c.app, err
}

// aboutGateway lets a command that is only about this machine's gateway reach it,
// whichever database that uses.
func (c *CLI) aboutGateway(*cobra.Command, []string) { c.isAboutGateway = true }

// withoutDatabase is aboutGateway for a command that starts no gateway. It then works
// while a team's database is down, and a health check sets up no tables in an empty one.
func (c *CLI) withoutDatabase(*cobra.Command, []string) {
	c.isAboutGateway = true
	c.database = postgres.Config{}
}

// run adapts f to a command's RunE.
func (c *CLI) run(f func(ctx context.Context, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a, err := c.App()
		if err != nil {
			return err
		}
		return f(cmd.Context(), a, args)
	}
}

// A completer lists the candidates for one argument.
type completer func(ctx context.Context, a *app.App) ([]string, error)

// complete makes a ValidArgsFunction from a completer for each argument in
// turn; nil offers nothing.
func (c *CLI) complete(each ...completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		var candidates []string
		if len(args) < len(each) && each[len(args)] != nil {
			if a, err := c.App(); err == nil {
				candidates, _ = each[len(args)](cmd.Context(), a)
			}
		}
		return candidates, cobra.ShellCompDirectiveNoFileComp
	}
}

// words is a completer with fixed candidates.
func words(candidates ...string) completer {
	return func(context.Context, *app.App) ([]string, error) { return candidates, nil }
}
