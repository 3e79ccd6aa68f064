package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/websearch"
	"magpie/internal/search"
)

func searchOnCommand(c *CLI) *cobra.Command {
	return searchEdit(c, "on", "Use a search API again", func(s *websearch.Service, ctx context.Context, api string) error {
		return s.SwitchAPI(ctx, api, true)
	})
}

func searchOffCommand(c *CLI) *cobra.Command {
	return searchEdit(c, "off", "Stop using a search API, and keep its keys", func(s *websearch.Service, ctx context.Context, api string) error {
		return s.SwitchAPI(ctx, api, false)
	})
}

func searchRemoveCommand(c *CLI) *cobra.Command {
	return searchEdit(c, "rm", "Remove a search API", (*websearch.Service).RemoveAPI)
}

func searchCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "search",
		Short: "Give any model web search",
		Long: `When an agent offers web search to a model whose provider has none, magpie does
the searching: with the searcher model, and failing that with the search APIs.`,
		Example: `  magpie search
  magpie search add tavily
  magpie settings set searcher anthropic/claude-haiku-4-5`,
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error { return showSearchSetup(ctx, c, a) }),
	})
}

func showSearchSetup(ctx context.Context, c *CLI, a *app.App) error {
	setup, err := a.Search.Setup(ctx)
	if err != nil {
		return err
	}
	return c.show(setup, func() {
		if setup.Searcher == setup.Setting {
			c.printf("Searcher model: %s\n", setup.Searcher)
		} else {
			c.printf("Searcher model: %s (%s)\n", cmp.Or(setup.Searcher, "none"), setup.Setting)
		}
		if !setup.Problem.IsZero() {
			c.printf("%s %s\n", c.paint(red, "It cannot search:"), setup.Problem)
		}
		if len(setup.APIs) == 0 {
			c.printf("No search API yet. Add one with `magpie search add <api>`: %s.\n", strings.Join(setup.Offered, ", "))
			return
		}
		t := c.table("API", "STATE", "KEYS", "URL")
		for _, api := range setup.APIs {
			state := c.paint(green, "on")
			if api.Off {
				state = c.paint(faint, "off")
			}
			if !api.Problem.IsZero() {
				state = c.paint(yellow, api.Problem.Text)
			}
			t.add(api.API, state, strings.Join(api.Keys, ","), api.URL)
		}
		t.print()
	})
}

func searchAddCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "add <api> [<key>|-] [url=<address>]",
		Short: "Add a search API",
		Long: `Add a search API. They are tried in this order:
` + strings.Join(search.APINames(), ", ") + `, then those of plugins, named <plugin>:<id>.

A key that is left out is asked for unseen, or read from standard input. It may
be env:NAME. Several, between commas, take turns.`,
		Example: `  magpie search add tavily
  magpie search add brave env:BRAVE_API_KEY
  magpie search add searxng url=http://localhost:8080`,
		Args:              cobra.RangeArgs(1, 3),
		ValidArgsFunction: c.complete(words(search.APINames()...)),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			service, _, err := parseSearchAPI(args)
			if err != nil {
				return err
			}
			needsKey, err := a.Search.NeedsKey(ctx, service)
			if err != nil {
				return err
			}
			if service.Key == "-" || service.Key == "" && needsKey {
				if service.Key, err = c.askSecret(ctx, "Key for "+service.API); err != nil {
					return err
				}
			}
			if err := a.Search.AddAPI(ctx, service.API, service.Key, service.URL); err != nil {
				return err
			}
			return showSearchSetup(ctx, c, a)
		}),
	})
}

func parseSearchAPI(args []string) (service search.Service, hasURL bool, err error) {
	service.API = args[0]
	for _, arg := range args[1:] {
		address, isURL := strings.CutPrefix(arg, "url=")
		switch {
		case isURL:
			service.URL = address
			hasURL = true
		case service.Key != "" || strings.Contains(arg, "://"):
			return service, false, usagef("give the keys as one argument, between commas, and the address as url=<address>")
		default:
			service.Key = strings.TrimPrefix(arg, "key=")
		}
	}
	return service, hasURL, nil
}

func searchSetCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "set <api> [<key>|-] [url=<address>]",
		Short: "Change a search API's keys or address",
		Long:  "Change a search API's keys or address, and leave the other as it is. With neither, the key is asked for.",
		Example: `  magpie search set tavily
  magpie search set searxng url=http://localhost:8888`,
		Args:              cobra.RangeArgs(1, 3),
		ValidArgsFunction: c.complete(words(search.APINames()...)),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			service, hasURL, err := parseSearchAPI(args)
			if err == nil && (service.Key == "-" || len(args) == 1) {
				service.Key, err = c.askSecret(ctx, "Key for "+service.API)
			}
			if err != nil {
				return err
			}
			var fields []format.Pair
			if hasURL {
				fields = append(fields, format.Pair{Key: "url", Value: service.URL})
			}
			if service.Key != "" || !hasURL {
				fields = append(fields, format.Pair{Key: "key", Value: service.Key})
			}
			if err := a.Search.SetAPI(ctx, service.API, fields); err != nil {
				return err
			}
			return showSearchSetup(ctx, c, a)
		}),
	})
}

func searchEdit(c *CLI, name, short string, edit func(*websearch.Service, context.Context, string) error) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:               name + " <api>",
		Short:             short,
		Example:           "  magpie search " + name + " brave",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(words(search.APINames()...)),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			if err := edit(a.Search, ctx, args[0]); err != nil {
				return err
			}
			return showSearchSetup(ctx, c, a)
		}),
	})
}

func searchTestCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "test <query…>",
		Short:   "Run a search, and show what a model would read",
		Example: "  magpie search test latest Go release",
		Args:    cobra.MinimumNArgs(1),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			progress := c.progress("Searching")
			result, err := a.Search.Run(ctx, strings.Join(args, " "))
			progress.stop()
			if err != nil {
				return err
			}
			return c.show(result, func() {
				for _, failure := range result.Failures {
					c.notef("%s %s\n", c.paintErr(yellow, "failed:"), failure)
				}
				c.notef("Answered by %s.\n", result.By)
				c.printf("%s\n", result.Text)
			})
		}),
	})
}
