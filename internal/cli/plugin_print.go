package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/plugins"
	"magpie/internal/plugin"
)

// printPlugins gives each plugin a heading, and a line for each thing it has.
func printPlugins(c *CLI, list *plugins.List) {
	for i, p := range list.Plugins {
		if i > 0 {
			c.printf("\n")
		}
		heading := []string{c.paint(bold, p.Name), cmp.Or(plugin.ShortCommit(p.Commit), p.Version), c.paint(faint, p.Spec)}
		if p.Off {
			heading = append(heading, c.paint(yellow, "off"))
		}
		c.printf("%s\n", strings.Join(slices.DeleteFunc(heading, func(s string) bool { return s == "" }), "  "))
		t := c.table()
		line := func(label, text string) { t.add("", c.paint(faint, label), text) }
		if about := strings.Trim(p.Title+": "+p.Summaries["en"], ": "); about != "" {
			line("about", about)
		}
		describePluginProviders(c, line, p, list.Providers)
		describePluginHooks(c, line, p)
		describePluginParts(line, p)
		if p.Update != "" {
			line("update", c.paint(yellow, plugin.ShortCommit(p.Update))+" is available: magpie plugin update "+p.Name)
		}
		if p.UpdateNote != "" {
			line("", p.UpdateNote)
		}
		describePluginTroubles(c, line, p)
		for _, warning := range p.Warnings {
			line("warning", c.paint(yellow, warning.Text))
		}
		if !p.Error.IsZero() {
			line("error", c.paint(red, p.Error.Text))
		}
		t.print()
	}
}

func describePluginProviders(c *CLI, line func(label, text string), p *plugins.Info, providers []plugins.Provider) {
	for _, signIn := range p.SignsInTo {
		at := slices.IndexFunc(providers, func(served plugins.Provider) bool { return served.ID == signIn.Provider })
		if !signIn.Serves || at < 0 {
			line("provider", fmt.Sprintf("%s is served by %s; to change that: magpie plugin use %s %[1]s", signIn.Provider, signIn.ServedBy, p.Spec))
			continue
		}
		served := providers[at]
		var accounts []string
		for _, account := range served.Accounts {
			if account.Expired {
				accounts = append(accounts, c.paint(red, account.Name+" (sign in again)"))
			} else {
				accounts = append(accounts, account.Name)
			}
		}
		state := c.paint(yellow, "not signed in")
		if len(accounts) > 0 {
			state = c.paint(green, "signed in") + ": " + strings.Join(accounts, ", ")
		}
		line("provider", fmt.Sprintf("%s (%s, %s)  %s", served.ID, served.Name, format.Plural(len(served.Models), "model"), state))
		for _, s := range served.Switches {
			line("switch", s.Key+" "+onOrOff(s.On)+"  "+c.paint(faint, s.Label.Title))
		}
		if served.CheckIn != nil {
			line("check-in", onOrOff(served.CheckIn.On)+"  "+c.paint(faint, "magpie plugin checkin "+served.ID+" on|off|now"))
			for _, last := range served.CheckIn.Last {
				line("", describeCheckIn(c, last))
			}
		}
	}
}

func describePluginHooks(c *CLI, line func(label, text string), p *plugins.Info) {
	fared := func(name string, calls, failures int64, micros float64, lastError string) string {
		if calls > 0 {
			name += fmt.Sprintf("  %s, %s each", format.Plural(calls, "call"), time.Duration(micros*1e3).Round(time.Microsecond))
		}
		if failures > 0 {
			name += c.paint(red, fmt.Sprintf(", %d failed: %s", failures, lastError))
		}
		return name
	}
	if m := p.Middleware; m != nil {
		for _, h := range m.Hooks {
			label, name := "middleware", h.Name
			if strategy, ok := strings.CutPrefix(name, "strategies."); ok {
				label = "routing"
				name = p.Name + "/" + strategy
			}
			line(label, fared(name, h.Calls, h.Failures, h.AverageMicros, h.LastError))
			for _, frame := range h.Stack {
				line("", "  at "+frame)
			}
		}
		if m.Dropped > 0 {
			line("warning", c.paint(yellow, format.Plural(m.Dropped, "usage row")+" dropped"))
		}
	}
	if p.Hooks != nil {
		for _, h := range p.Hooks.Hooks {
			parts := []string{fared(h.Name, h.Calls, h.Failures, h.AverageMicros, h.LastError)}
			for _, code := range slices.Sorted(maps.Keys(h.Reports)) {
				parts = append(parts, fmt.Sprintf("%s %d (%s bytes)", code, h.Reports[code].Count, format.Count(h.Reports[code].Bytes)))
			}
			line("async hook", strings.Join(parts, "; "))
		}
	}
}

func describePluginParts(line func(label, text string), p *plugins.Info) {
	for _, tool := range p.Tools {
		line("tool", tool.Name)
	}
	for _, api := range p.Searches {
		if api.SetUp {
			line("search", api.API+" ("+api.Name+")")
		} else {
			line("search", strings.TrimSpace(api.Name+" is not set up: magpie search add "+api.API+"  "+api.KeysURL))
		}
	}
	if p.Agent != "" {
		line("agent", p.Agent)
	}
	if p.Page != nil && p.Page.Replaces != "" {
		line("page", p.Page.Title+", in place of "+p.Page.Replaces)
	} else if p.Page != nil {
		line("page", p.Page.Title)
	}
	for _, panel := range p.Panels {
		line("panel", panel.Title+", in "+panel.Slot)
	}
	for _, action := range p.Actions {
		line("menu item", action.Title+", on each "+action.Menu)
	}
	if len(p.Permissions) > 0 {
		line("may read", strings.Join(p.Permissions, ", "))
	}
}

func describePluginTroubles(c *CLI, line func(label, text string), p *plugins.Info) {
	if len(p.Unserved) > 0 {
		line("not served", c.paint(yellow, strings.Join(p.Unserved, ", ")))
	}
	if p.Outdated {
		line("warning", c.paint(yellow, "the gateway's code is older than the files: magpie plugin reload"))
	}
	for _, throw := range p.Throws {
		line("threw", c.paint(red, fmt.Sprintf("%s, %s: %s: %s", throw.Hook, format.Plural(throw.Count, "time"), throw.Class, throw.Message)))
		for _, frame := range throw.Stack {
			line("", "  at "+frame)
		}
	}
}

// hintAtPluginSteps says what is left to do before a new plugin is of use.
func hintAtPluginSteps(c *CLI, a *app.App, list *plugins.List) {
	for _, p := range list.Plugins {
		switch saved, err := a.Plugins.Options(p.Spec); {
		case p.Off:
			c.notef("It is still off: magpie plugin on %s\n", p.Name)
		case !p.Error.IsZero():
			c.notef("It was added, but does not load. `magpie plugin rm %s` removes it.\n", p.Name)
		case err == nil && !p.HasOptions && len(saved.Suggested) > 0 && saved.Suggested.Compact() == nil:
			c.notef("It takes options, such as: magpie plugin options %s '%s'\n", p.Name, saved.Suggested)
		}

	}
	for _, p := range list.Providers {
		if len(p.Accounts) == 0 {
			c.notef("Sign in with: magpie plugin login %s\n", p.ID)
		}
	}
}
