package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/ops/plugins"
	"magpie/internal/plugin/author"
	"magpie/internal/plugin/install"
	"magpie/internal/problem"
)

func pluginNewCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "new <kind> <folder>",
		Short: "Write a working plugin to start from, with a test and types",
		Long:  "Write a working plugin to start from, with a test and type definitions.\nThe kinds: " + strings.Join(author.Kinds(), ", ") + ". A routing plugin has a usage hook too.",
		Example: `  magpie plugin new provider ./opencode-acme-auth
  magpie plugin new middleware ./house-rules`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: c.complete(words(author.Kinds()...)),
		RunE: func(_ *cobra.Command, args []string) error {
			created, err := plugins.Create(args[0], args[1])
			if err != nil {
				return err
			}
			return c.show(created, func() {
				c.printf("Wrote %s: %s\n", created.Folder, strings.Join(created.Files, ", "))
				folder := args[1]
				if filepath.IsLocal(folder) && folder != "." {
					folder = "./" + filepath.Clean(folder)
				}
				c.notef("Next:\n  magpie plugin check %s\n  magpie plugin dev %[1]s\n  magpie plugin add %[1]s\n", folder)
			})
		},
	})
}

func pluginCheckCommand(c *CLI) *cobra.Command {
	var options string
	cmd := c.withJSON(&cobra.Command{
		Use:   "check <path>",
		Short: "Load a plugin in a throw-away config folder, and report its mistakes",
		Long: `Load a plugin in a throw-away config folder, and report its mistakes.
This runs the plugin's code. It exits with 1 if it finds an error.`,
		Example: `  magpie plugin check ./my-plugin
  magpie plugin check ./my-plugin --options '{"region": "eu"}'`,
		Args: cobra.ExactArgs(1),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			report, err := withInstallProgress(c, "Checking", func(progress install.Progress) (*plugins.Report, error) {
				return a.Plugins.Check(ctx, args[0], options, progress)
			})
			if err == nil {
				err = c.show(report, func() { printPluginReport(c, report) })
			}
			if err == nil && report.Failed() {
				return exit(exitFailure, nil)
			}
			return err
		}),
	})
	cmd.Flags().StringVar(&options, "options", "", "load it with these options, as `JSON`")
	return cmd
}

func printPluginReport(c *CLI, report *plugins.Report) {
	for _, p := range report.Plugins {
		// Its error and warnings are among the findings.
		p.Error = problem.Message{}
		p.Warnings = nil
		p.Unserved = nil
	}
	printPlugins(c, report.List)
	for _, finding := range report.Findings {
		level := c.paint(yellow, "warning:")
		if finding.Fatal {
			level = c.paint(red, "error:")
		}
		c.printf("%s %s\n", level, finding.Problem)
		if !finding.Fix.IsZero() {
			c.printf("  fix: %s\n", finding.Fix)
		}
	}
	if len(report.Findings) == 0 {
		c.printf("%s No mistakes found.\n", c.paint(green, "✓"))
	}
}
