package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/catalog"
	"magpie/internal/format"
	"magpie/internal/ops/providers"
	"magpie/internal/wire"
)

func presetsCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "presets",
		Short:   "List the vendors that can be added by name",
		Example: "  magpie presets\n  magpie provider add openrouter",
		RunE: c.run(func(_ context.Context, a *app.App, _ []string) error {
			presets, err := a.Providers.Presets()
			if err != nil {
				return err
			}
			return c.show(presets, func() {
				t := c.table("PRESET", "NAME", "HOST", "OTHER REGIONS", "")
				for _, p := range presets {
					note := ""
					if p.Added {
						note = c.paint(green, "added")
					} else if !p.NeedsKey {
						note = c.paint(faint, "no key")
					}
					t.add(p.ID, p.Name, p.Host(), strings.Join(slices.Sorted(maps.Keys(p.Regions)), " "), note)
				}
				t.print()
			})
		}),
	})
}

func providersCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "providers",
		Short:   "List your providers",
		Example: "  magpie providers --json",
		RunE:    c.run(func(ctx context.Context, a *app.App, _ []string) error { return listProviders(ctx, c, a) }),
	})
}

func listProviders(ctx context.Context, c *CLI, a *app.App) error {
	providers, err := a.Providers.List(ctx)
	if err != nil {
		return err
	}
	return c.show(providers, func() {
		if len(providers) == 0 {
			c.notef("No provider yet. Add one with `magpie provider add <preset>`; `magpie presets` lists them.\n`magpie import` brings in those that your agents have.\n")
			return
		}
		t := c.table("PROVIDER", "NAME", "APIS", "MODELS>", "ACCOUNTS>", "STATE")
		for _, p := range providers {
			t.add(p.ID, p.Name, joinAPIs(p.APIs), len(p.Models), len(p.Accounts), providerState(c, p))
		}
		t.print()
		for _, p := range providers {
			c.warnOfHealth(p.Health)
		}
	})
}

func providerState(c *CLI, p *providers.Info) string {
	switch {
	case !p.Off && len(p.Accounts) == 0 && p.SignsIn:
		return c.paintHealth(p.Health, "not signed in")
	case !p.Off && len(p.Accounts) == 0:
		return c.paintHealth(p.Health, "no key")
	case !p.Off && p.Unlisted:
		return c.healthWord(p.Health) + ", unlisted"
	}
	return c.healthWord(p.Health)
}

func providerCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "provider [<id>]",
		Short: "Show, add and change providers",
		Example: `  magpie provider add anthropic
  magpie provider anthropic
  magpie provider test anthropic`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.complete(providerIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			if len(args) == 0 {
				return listProviders(ctx, c, a)
			}
			p, err := a.Providers.Get(ctx, args[0])
			if err != nil {
				return err
			}
			return c.show(p, func() {
				printProvider(c, p)
				c.warnOfHealth(p.Health)
			})
		}),
	})
}

func printProvider(c *CLI, p *providers.Info) {
	c.printf("%s  %s  %s\n", c.paint(bold, p.ID), p.Name, providerState(c, p))
	t := c.table()
	for _, field := range slices.Concat([]format.Pair{{Key: "preset", Value: p.Preset}, {Key: "plugin", Value: p.Plugin}}, p.Fields) {
		if field.Value != "" && !slices.Contains([]string{"name", "icon", "models", "off", "listed"}, field.Key) {
			t.add("  "+c.paint(faint, field.Key), field.Value)
		}
	}
	t.print()
	if len(p.Accounts) > 0 {
		c.printf("\n")
		printProviderAccounts(c, p)
	}
	c.printf("\n")
	if len(p.Models) == 0 {
		c.printf("No model is listed. Name some with `magpie provider models %s <id>…`.\n", p.ID)
		return
	}
	models := make([]providers.ModelListing, len(p.Models))
	for i, m := range p.Models {
		models[i] = providers.ModelListing{Model: *m, Provider: p.ID}
		models[i].ID = p.ID + "/" + m.ID
	}
	printModels(c, models)
}

func printProviderAccounts(c *CLI, p *providers.Info) {
	t := c.table("ACCOUNT", "NAME", "KEY", "WEIGHT>", "STATE", "")
	for _, account := range p.Accounts {
		state := c.healthWord(account.Health)
		if account.Expired && !account.Off {
			state = c.paint(red, "sign in again")
		}
		var notes []string
		for _, note := range []format.Pair{
			{Key: "protocol", Value: string(account.Protocol)},
			{Key: "models", Value: strings.Join(account.Models, ",")},
			{Key: "proxy", Value: account.Proxy},
		} {
			if note.Value != "" {
				notes = append(notes, note.Key+"="+note.Value)
			}
		}
		if account.Name == account.ID {
			account.Name = "-"
		}
		t.add(account.ID, account.Name, cmp.Or(account.Key, "-"), account.Weight, state, strings.Join(notes, " "))
	}
	t.print()
}

func joinAPIs(apis []wire.API) string {
	names := make([]string, len(apis))
	for i, api := range apis {
		names[i] = string(api)
	}
	return strings.Join(names, ",")
}

func providerIDs(ctx context.Context, a *app.App) (ids []string, err error) {
	providers, err := a.Providers.List(ctx)
	for _, p := range providers {
		ids = append(ids, p.ID+"\t"+p.Name)
	}
	return ids, err
}

func presetIDs(context.Context, *app.App) (ids []string, _ error) {
	for _, preset := range catalog.Presets {
		ids = append(ids, preset.ID+"\t"+preset.Name)
	}
	return ids, nil
}
