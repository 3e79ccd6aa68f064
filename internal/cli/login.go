package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/catalog"
	"magpie/internal/ops/plugins"
)

func loginCommand(c *CLI) *cobra.Command {
	var noOpen, yes bool
	var request plugins.SignInRequest
	cmd := &cobra.Command{
		Use:   "login [<plan> [<method>]]",
		Short: "Sign in to a plan that you pay for",
		Long: `Sign in to a plan, or to a plugin's provider. Signing in as someone else adds an
account. With no name, list the plans and what their vendors allow.`,
		Example: `  magpie login chatgpt
  magpie login copilot
  magpie logout chatgpt ada@example.com`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: c.complete(planIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			if len(args) == 0 {
				return listPlans(c)
			}
			login, err := a.Plugins.FindLogin(ctx, args[0])
			switch {
			case err != nil:
			case login.OwnLogin:
				return useOwnLogin(ctx, c, a, login.Plan)
			case login.Install:
				login.Provider, err = installPlan(ctx, c, a, login.Plan, yes)
			}
			if err != nil {
				return err
			}
			request.Provider = login.Provider
			request.Method = strings.Join(args[1:], "")
			return signIn(ctx, c, a, request, !noOpen)
		}),
	}
	accountFlags(cmd, &request)
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the sign-in page's address without opening it")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "install the plugin that the plan needs, without asking")
	return c.withJSON(cmd)
}

func planIDs(context.Context, *app.App) (ids []string, err error) {
	for _, plan := range catalog.Plans() {
		ids = append(ids, plan.ID)
	}
	return ids, nil
}

func listPlans(c *CLI) error {
	plans := catalog.Plans()
	return c.show(plans, func() {
		t := c.table("PLAN", "NAME", "WHAT ITS VENDOR ALLOWS")
		for _, plan := range plans {
			t.add(plan.ID, plan.Name, plan.Terms)
		}
		t.print()
	})
}

func useOwnLogin(ctx context.Context, c *CLI, a *app.App, plan *catalog.Plan) error {
	id, err := a.Plugins.UseOwnLogin(ctx, plan)
	if err != nil {
		return err
	}
	return c.show(map[string]string{"provider": id}, func() {
		c.printf("%s\nThe provider is %s. To use it: magpie claude %[2]s/<model>\n", plan.Terms, id)
	})
}

func installPlan(ctx context.Context, c *CLI, a *app.App, plan *catalog.Plan, agreed bool) (provider string, err error) {
	c.notef("%s is reached through pi, a plugin of about 170 MB that runs with your rights.\n%s\n", plan.Name, plan.Terms)
	if !agreed {
		if agreed, err = c.confirm(ctx, "Install it?", false); err != nil {
			return "", err
		}
	}
	if !agreed {
		return "", errors.New("nothing was installed; --yes agrees without asking")
	}
	installing := c.progress("Installing pi")
	defer installing.stop()
	return a.Plugins.InstallPlan(ctx, plan, installing.update)
}

func logoutCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:               "logout <plan> [<account>]",
		Short:             "Forget one account of a plan, or all of them",
		Example:           "  magpie logout chatgpt ada@example.com",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: c.complete(planIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			login, err := a.Plugins.FindLogin(ctx, args[0])
			switch {
			case err != nil:
				return err
			case login.OwnLogin:
				return errors.New("magpie keeps no login of Claude's; /logout in Claude Code ends its own")
			case login.Install: // a sign-in outlives its plugin
				login.Provider = login.Plan.Pi
			}
			return signOut(ctx, c, a, login.Provider, strings.Join(args[1:], ""))
		}),
	}
}

// printNotices tells of plans that are running out. It is a side note, so it never fails.
func printNotices(ctx context.Context, c *CLI, a *app.App) {
	notices, _ := a.Usage.Notices(ctx)
	for _, notice := range notices {
		c.printf("%s %s\n", c.paint(yellow, "!"), notice.Message)
	}
}
