package web

import (
	"magpie/internal/ops/usage"
	"magpie/internal/problem"
)

const plansPath = "/providers/-/plans"

func (w *window) planRoutes() {
	w.part(plansPath, func(*call) (view, error) { return plansDialog(), nil })
	w.action(plansPath, usePlan)
}

func usePlan(c *call) (outcome, error) {
	login, err := c.app.Plugins.FindLogin(c.ctx, c.value("plan"))
	switch {
	case err != nil:
		return outcome{}, err
	case login.OwnLogin:
		id, err := c.app.Plugins.UseOwnLogin(c.ctx, login.Plan)
		return outcome{Toast: c.t("plans.ownLogin", id)}, err
	case login.Install:
		if err := c.ask(c.t("plans.install.ask", login.Plan.Name, c.say(login.Plan.Terms)), c.t("plans.install")); err != nil {
			return outcome{}, err
		}
		progress := func(done, total int64) { c.progress(c.t("plans.installing"), done, total) }
		progress(0, 0)
		login.Provider, err = c.app.Plugins.InstallPlan(c.ctx, login.Plan, progress)
	}
	return outcome{Open: signInPath(login.Provider)}, err
}

func accountNotices(c *call) []usage.Notice {
	notices, _ := c.app.Usage.Notices(c.ctx) // this process answers
	return notices
}

func substitutes(c *call, q usage.Query) []problem.Message { return c.app.Usage.Substitutes(c.ctx, q) }
