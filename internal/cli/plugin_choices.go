package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/library"
	"magpie/internal/ops/plugins"
	"magpie/internal/plugin"
	"magpie/internal/plugin/tools"
	"magpie/internal/plugin/upkeep"
)

func pluginProviderSwitchCommand(c *CLI) *cobra.Command {
	var yes bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "switch <provider> [<key> on|off]",
		Short: "Show or set the switches that a provider's plugin offers",
		Example: `  magpie plugin switch acme
  magpie plugin switch acme preview-models on`,
		Args:              cobra.RangeArgs(1, 3),
		ValidArgsFunction: c.complete(pluginProviderIDs, nil, words("on", "off")),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) (err error) {
			confirm := func(question plugin.Label) error {
				if yes || agrees(ctx, c, question.Title) {
					return nil
				}
				return fmt.Errorf("it stays off: %s (--yes agrees)", question.Title)
			}
			var p *plugins.Provider
			switch {
			case len(args) == 1:
				p, err = a.Plugins.Provider(ctx, args[0])
			case len(args) == 3 && (args[2] == "on" || args[2] == "off"):
				p, err = a.Plugins.SetSwitch(ctx, args[0], args[1], args[2] == "on", confirm)
			default:
				return usagef("after the switch's key, say on or off")
			}
			if err != nil {
				return err
			}
			return c.show(p.Switches, func() { printSwitches(c, p) })
		}),
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "agree to what the plugin asks before a switch is turned on")
	return cmd
}

// agrees asks a person. With nobody to ask, the answer is no.
func agrees(ctx context.Context, c *CLI, question string) bool {
	if !c.interactive() {
		return false
	}
	answer, _ := c.ask(ctx, question+" [y/N]")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

func onOrOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func printSwitches(c *CLI, p *plugins.Provider) {
	if len(p.Switches) == 0 {
		c.printf("The plugin of %s has no switches.\n", p.ID)
		return
	}
	t := c.table("KEY", "STATE", "MEANING")
	for _, s := range p.Switches {
		t.add(s.Key, onOrOff(s.On), strings.TrimSpace(s.Label.Title+"  "+c.paint(faint, s.Description.Title)))
	}
	t.print()
}

func pluginCheckInCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "checkin <provider> [on|off|now]",
		Short: "Show, switch or make a provider's daily check-in",
		Long: `Some vendors give credit for a daily check-in. Once it is on, the running gateway
makes it for each account. With now, it is made at once, and exits with 1 if it fails.`,
		Example: `  magpie plugin checkin acme on
  magpie plugin checkin acme now`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: c.complete(pluginProviderIDs, words("on", "off", "now")),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) (err error) {
			var p *plugins.Provider
			word := strings.Join(args[1:], "")
			switch word {
			case "":
				p, err = a.Plugins.ProviderThatChecksIn(ctx, args[0])
			case "on", "off":
				p, err = a.Plugins.SwitchCheckIn(ctx, args[0], word == "on")
			case "now":
				p, err = a.Plugins.CheckInNow(ctx, args[0])
			default:
				return usagef("%q is not on, off or now", word)
			}
			if err != nil {
				return err
			}
			err = c.show(p.CheckIn, func() {
				c.printf("The daily check-in of %s is %s.\n", p.ID, onOrOff(p.CheckIn.On))
				for _, last := range p.CheckIn.Last {
					c.printf("  %s\n", describeCheckIn(c, last))
				}
			})
			failed := slices.ContainsFunc(p.CheckIn.Last, func(last plugins.AccountCheckIn) bool { return last.Outcome == upkeep.Failed })
			if err == nil && word == "now" && failed {
				return exit(exitFailure, nil)
			}
			return err
		}),
	})
}

func describeCheckIn(c *CLI, last plugins.AccountCheckIn) string {
	parts := []string{last.Outcome}
	switch last.Outcome {
	case upkeep.Captcha:
		parts[0] = c.paint(yellow, "needs a captcha, so check in yourself at the vendor")
	case upkeep.Failed:
		parts[0] = c.paint(red, last.Outcome)
	}
	if last.Credit != 0 {
		parts = append(parts, fmt.Sprint("credit ", last.Credit))
	}
	if last.Streak > 0 {
		parts = append(parts, format.Plural(last.Streak, "day")+" in a row")
	}
	if last.Message != "" {
		parts = append(parts, last.Message)
	}
	return fmt.Sprintf("%s, %s: %s", last.Account, last.At.Local().Format("Jan 2 15:04"), strings.Join(parts, "; "))
}

// offerTools puts a new plugin's tools in the Library: for the agents named or, if the user agrees, for all.
func offerTools(ctx context.Context, c *CLI, a *app.App, list *plugins.List, agents string) error {
	hasTools := slices.ContainsFunc(list.Plugins, func(p *plugins.Info) bool { return len(p.Tools) > 0 })
	if !hasTools || agents == "none" {
		return nil
	}
	if server := a.FindToolsServer(); agents == "" && server != nil {
		sayWhoGetsTools(c, server)
		return nil
	}
	if agents == "" && (c.asJSON || !agrees(ctx, c, "Give plugins' tools to your agents, through the Library?")) {
		status, err := a.Status(ctx)
		c.notef("Give your agents this MCP server: magpie library mcp add %s %s%s\n", app.ToolsServer, status.URL, tools.Path)
		return err
	}
	out, err := a.GiveTools(ctx, format.ParseList(cmp.Or(agents, "all")))
	if err != nil {
		return err
	}
	c.notef("The Library has the MCP server of plugins' tools; %s changed.\n", format.Plural(len(out.Changed), "file"))
	for _, failure := range out.Problems {
		c.warnf("%s: %s", failure.Agent, failure.Reason)
	}
	return nil
}

func sayWhoGetsTools(c *CLI, server *library.Server) {
	if server.Agents.IsZero() {
		c.notef("Your agents get its tools through the Library, from their next start.\n")
		return
	}
	given := cmp.Or(strings.Join(server.Agents, ", "), "no agent")
	c.notef("The Library gives its tools to %s. For every agent: magpie library mcp agents %s all\n", given, server.Name)
}
