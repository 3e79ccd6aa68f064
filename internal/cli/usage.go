package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ledger"
	"magpie/internal/ops/usage"
)

func usageCommand(c *CLI) *cobra.Command {
	var q usage.Query
	var asCSV, list bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "usage [today|7d|30d|month|last-month|all]",
		Short: "Show tokens and cost by agent, model and day",
		Example: `  magpie usage
  magpie usage 30d --agent claude
  magpie usage --last 24h --requests --failed
  magpie usage last-month --csv > usage.csv
  magpie usage --from 2026-03-01 --to 2026-03-15`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.complete(words(usage.Periods...)),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			q.Period = strings.Join(args, "")
			switch {
			case asCSV && c.asJSON:
				return usagef("give either --csv or --json")
			case asCSV:
				c.warnIfAny(a.Usage.Problem(ctx))
				return a.Usage.WriteCSV(ctx, q, c.Out)
			case list || q.Failed || q.Session != "":
				c.warnIfAny(a.Usage.Problem(ctx))
				page, err := a.Usage.Requests(ctx, q)
				if err != nil {
					return err
				}
				return c.show(page, func() { printRequests(c, page) })
			}
			summary, err := a.Usage.Summary(ctx, q)
			if err != nil {
				return err
			}
			c.warnIfAny(summary.Problem)
			for _, substitute := range a.Usage.Substitutes(ctx, q) {
				c.warnIfAny(substitute)
			}
			return c.show(summary, func() { printUsage(c, summary, periodTitle(&q, summary)) })
		}),
	})
	flags := cmd.Flags()
	usageFlags(cmd, &q)
	flags.StringVar(&q.Provider, "provider", "", "only this provider's requests")
	flags.StringVar(&q.Model, "model", "", "only those to this model, provider/model or group/<id>")
	flags.StringVar(&q.Account, "account", "", "only those on this key or sign-in of a provider")
	flags.StringVar(&q.Key, "key", "", "only those made with this gateway key, by name")
	flags.BoolVar(&list, "requests", false, "list single requests, the latest first")
	flags.BoolVar(&q.Failed, "failed", false, "list the requests that failed")
	flags.StringVar(&q.Session, "session", "", "list this session's requests")
	flags.BoolVar(&asCSV, "csv", false, "print every request as CSV")
	return cmd
}

// usageFlags adds the flags that usage and sessions share.
func usageFlags(cmd *cobra.Command, q *usage.Query) {
	flags := cmd.Flags()
	flags.StringVar(&q.Last, "last", "", "a time back from now in place of a period, such as 24h or 3d")
	flags.StringVar(&q.From, "from", "", "the first day in place of a period, such as 2026-03-01")
	flags.StringVar(&q.To, "to", "", "the last day, which counts too")
	flags.StringVar(&q.Agent, "agent", "", "only this agent's")
	flags.IntVar(&q.Limit, "limit", 0, "how many to list, up to 500 (default 50)")
	flags.IntVar(&q.Offset, "offset", 0, "how many to pass over")
}

// periodTitle reads like "Today" or "March 2026".
func periodTitle(q *usage.Query, s *usage.Summary) string {
	switch {
	case q.Last != "":
		return "Last " + q.Last
	case q.From != "" && q.To != "":
		return q.From + " to " + q.To
	case q.To != "":
		return "Up to " + q.To
	case q.From != "":
		return "Since " + q.From
	case s.Period == "today":
		return "Today"
	case s.Period == "all":
		return "All time"
	case s.Period == "month", s.Period == "last-month":
		return s.Since.Format("January 2006")
	}
	return "Since " + s.Since.Format("Jan 2")
}

func printUsage(c *CLI, s *usage.Summary, title string) {
	if len(s.Days) == 0 {
		c.printf("%s: no requests.\n", title)
		return
	}
	facts := []string{format.Plural(s.Calls, "request"), format.Marked(format.Count(s.Tokens()), s.Estimated > 0, false) + " tokens", s.CostText()}
	if s.Errors > 0 {
		facts = append(facts, fmt.Sprint(s.Errors, " failed"))
	}
	if s.Retried > 0 {
		facts = append(facts, fmt.Sprint(s.Retried, " rescued by a retry"))
	}
	c.printf("%s: %s\n\n", c.paint(bold, title), joinKnown(", ", facts...))

	// One table, so that the sections' columns line up.
	t := c.table("AGENT", "REQUESTS>", "FAILED>", "INPUT>", "CACHE READ>", "CACHE WRITE>", "OUTPUT>", "HIT>", "TOK/S>", "COST>")
	section := func(header string, shares []ledger.Share) {
		t.add()
		t.add(c.paint(faint, header))
		addShares(t, shares)
	}
	addShares(t, s.Agents)
	section("MODEL", s.Models)
	if len(s.Keys) > 1 || s.Keys[0].Name != "" {
		section("GATEWAY KEY", s.Keys)
	}
	section("DAY ("+time.Now().Format("MST")+")", s.Days)
	t.print()
	printMisses(c, s.Misses)
	explainMarks(c, s.Estimated, s.Unpriced)
}

func addShares(t *table, shares []ledger.Share) {
	titles := usage.Titles(shares, func(name string) string { return name + " (removed)" })
	for i := range shares {
		share := &shares[i]
		speed := "-"
		if share.Speed() > 0 {
			speed = format.Decimal(share.Speed(), 0)
		}
		t.add(cmp.Or(titles[i], "(none)"), share.Calls, share.Errors, format.Count(share.Input), format.Count(share.CacheRead),
			format.Count(share.CacheWrite), format.Count(share.Output), usageHitRate(&share.Totals), speed, cmp.Or(share.CostText(), unpriced))
	}
}

// unpriced stands for a cost that is not known, which must not read as free.
const unpriced = "unpriced"

// explainMarks says what the marks on the costs above mean, given how many requests have each.
func explainMarks(c *CLI, estimated, withNoPrice int64) {
	if estimated+withNoPrice > 0 {
		c.printf("\n")
	}
	if estimated > 0 {
		c.printf("~ Includes an estimate for %s, such as one that was cut short.\n", format.Plural(estimated, "request"))
	}
	if withNoPrice > 0 {
		c.printf("+ Costs leave out %s with no known price. `magpie model price` sets one for later requests.\n", format.Plural(withNoPrice, "request"))
	}
}

func printRequests(c *CLI, page *usage.Page[ledger.Entry]) {
	t := c.table("ID", "TIME", "AGENT", "MODEL", "STATUS", "PROMPT>", "OUTPUT>", "TOOK>", "COST>")
	for _, e := range page.Data {
		model := e.Requested
		if e.Provider != "" {
			model = e.Provider + "/" + e.Model
		}
		t.add(e.ID, format.ZonedTime(e.Time, time.Now()), e.Agent, model, requestStatus(c, e.Status, e.Fault),
			e.CountText(e.Prompt()), e.CountText(e.Output), format.Millis(e.Ms), cmp.Or(e.CostText(), unpriced))
	}
	printUsagePage(c, t, "requests", page.Offset, len(page.Data), page.Total)
}

func printUsagePage(c *CLI, t *table, noun string, offset, shown, total int) {
	if shown == 0 {
		c.notef("No %s.\n", noun)
		return
	}
	t.print()
	if offset+shown < total {
		c.notef("%d of %d %s; --offset %d shows the next.\n", shown, total, noun, offset+shown)
	}
}

func usageHitRate(t *ledger.Totals) string {
	if t.Prompt() == 0 {
		return "-"
	}
	return format.Percent(100 * t.CacheHitRate())
}
