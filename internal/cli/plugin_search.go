package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/ops/plugins"
	"magpie/internal/plugin/install"
	"magpie/internal/plugin/market"
)

func pluginSearchCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "search [<word>…]",
		Short: "Find plugins in the suggested list, on npm and on GitHub",
		Example: `  magpie plugin search
  magpie plugin search copilot`,
		Args: cobra.ArbitraryArgs,
		RunE: c.run(func(ctx context.Context, a *app.App, query []string) error {
			result, err := withInstallProgress(c, "Searching", func(progress install.Progress) (*plugins.SearchResult, error) {
				return a.Plugins.Search(ctx, strings.Join(query, " "), progress)
			})
			if err != nil {
				return err
			}
			return c.show(result, func() { printPluginSearch(c, result) })
		}),
	})
}

func printPluginSearch(c *CLI, result *plugins.SearchResult) {
	for _, failure := range result.Problems {
		c.log.Warn(failure.Text)
	}
	if len(result.Plugins) == 0 {
		c.printf("No plugin was found.\n")
		return
	}
	t := c.table("ADD AS", "KIND", "FROM", "SUMMARY")
	for _, p := range result.Plugins {
		from, summary := p.Source, p.Summary
		if p.Installed {
			from = c.paint(green, "installed")
		} else if from == market.FromNPM || from == market.FromGitHub {
			from = c.paint(yellow, from+", unreviewed")
		}
		if runes := []rune(summary); len(runes) > 72 {
			summary = string(runes[:71]) + "…"
		}
		t.add(p.Spec, p.Kind, from, summary)
	}
	t.print()
}

func pluginInfoCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "info <name or spec>",
		Short: "Show a plugin's description and README, without installing it",
		Example: `  magpie plugin info model-map
  magpie plugin info opencode-copilot-auth`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(pluginNames),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			details, err := withInstallProgress(c, "Reading", func(progress install.Progress) (*plugins.Details, error) {
				return a.Plugins.Describe(ctx, args[0], progress)
			})
			if err != nil {
				return err
			}
			return c.show(details, func() {
				if details.Installed != nil {
					printPlugins(c, details.Installed)
				} else {
					c.printf("%s  %s  %s\n", c.paint(bold, details.Spec), details.Version, c.paint(faint, "not installed"))
				}
				for _, text := range []string{details.Description, details.Homepage, details.Repository, strings.TrimSpace(details.Readme)} {
					if text != "" {
						c.printf("\n%s\n", text)
					}
				}
			})
		}),
	})
}
