package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/usage"
	"magpie/internal/problem"
)

func quotaCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:               "quota [<provider>|<account>]",
		Short:             "Show how much of each plan is used, and which accounts are resting",
		Example:           "  magpie quota\n  magpie quota wait acme && claude --continue",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.complete(providerIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			accounts, err := a.Usage.AccountStates(ctx, strings.Join(args, ""), 0)
			if err != nil {
				return err
			}
			return c.show(usage.WithQuotas(accounts), func() { printQuotas(c, accounts) })
		}),
	})
}

func printQuotas(c *CLI, accounts []usage.AccountQuota) {
	shown := 0
	for i := range accounts {
		if q := &accounts[i]; q.Kind != "" || len(q.Rests) > 0 {
			shown++
			if shown > 1 {
				c.printf("\n")
			}
			printQuota(c, q)
		}
	}
	if shown == 0 {
		c.notef("No account reports an allowance or a balance, and none is resting.\n")
	}
}

func printQuota(c *CLI, q *usage.AccountQuota) {
	ends := ""
	if !q.Until.IsZero() {
		ends = "until " + q.Until.Local().Format(time.DateOnly)
		if q.Renew == "auto" {
			ends += ", then renews"
		}
	}
	c.printf("%s\n", joinKnown("  ", c.paint(bold, q.Provider), q.User, q.Plan, ends, prefixed("balance ", q.Balance)))
	if !q.Error.IsZero() {
		c.printf("  %s\n", c.paint(red, q.Error.Text))
	}
	if q.NotKnown() {
		c.printf("  allowance not known\n")
	}
	t := c.table()
	for _, w := range q.Windows {
		amount, resets := w.Display, ""
		if amount == "" && w.Limit > 0 {
			amount = strings.TrimSpace(fmt.Sprintf("%.10g / %.10g %s", w.Amount, w.Limit, w.Unit))
		}
		if w.ResetsAt.After(time.Now()) {
			resets = "resets " + timeUntil(w.ResetsAt)
		}
		t.add("  "+w.Name, quotaBar(c, &w), joinKnown(", ", amount, resets))
	}
	t.print()
	if q.Resets != nil && q.Resets.Count > 0 {
		c.printf("  %s to spend\n", format.Plural(q.Resets.Count, "reset"))
	}
	for _, rest := range q.Rests {
		c.printf("  %s\n", c.paint(yellow, fmt.Sprintf("resting%s (%s), back %s", prefixed(" for ", rest.Model), rest.Fault, timeUntil(rest.Until))))
	}
}

func quotaBar(c *CLI, w *usage.QuotaWindow) string {
	const width = 20
	if w.Unlimited {
		return "unlimited"
	}
	if w.Used == nil {
		return "use not known"
	}
	filled, tint := int(math.Round(min(max(*w.Used, 0), 100)*width/100)), green
	if *w.Used >= 98 {
		tint = red
	} else if *w.Used >= 75 {
		tint = yellow
	}
	return fmt.Sprintf("%s%s %3.0f%%", c.paint(tint, strings.Repeat("█", filled)), c.paint(faint, strings.Repeat("░", width-filled)), *w.Used)
}

func quotaWaitCommand(c *CLI) *cobra.Command {
	var timeout string
	cmd := &cobra.Command{
		Use:   "wait <provider>|<account>",
		Short: "Wait until a provider or account has allowance again",
		Long: `Wait until the account, or any account of the provider, has allowance again.
Exits with 0 once it has, 1 when the time is up, and 2 for an unknown name.`,
		Example:           "  magpie quota wait acme --timeout 2h && claude --continue",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(providerIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			limit, err := format.ParseSpan(timeout)
			if err != nil {
				return usagef("--timeout: %v", err)
			}
			ctx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			told := map[string]bool{}
			ready, err := a.Usage.WaitForQuota(ctx, args[0], func(accounts []usage.AccountQuota) {
				for _, q := range accounts {
					if !told[q.Provider+q.Account+q.Error.Text] {
						told[q.Provider+q.Account+q.Error.Text] = true
						c.notef("Waiting for %s: %s\n", joinKnown(" ", q.Provider, q.User), quotaObstacle(&q))
					}
				}
			})
			switch {
			case problem.IsNotFound(err):
				return exit(exitUsage, err)
			case errors.Is(err, context.DeadlineExceeded):
				return fmt.Errorf("%s has no allowance after %s", args[0], timeout)
			case err == nil:
				c.printf("%s has allowance.\n", joinKnown(" ", ready.Provider, ready.User))
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&timeout, "timeout", "6h", "how long to wait")
	return cmd
}

func quotaObstacle(q *usage.AccountQuota) string {
	if at := q.BackAt(); q.Error.IsZero() && at.After(time.Now()) {
		return "expected back " + timeUntil(at)
	}
	return cmp.Or(q.Error.Text, "used up")
}
