package agents

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/health"
	"magpie/internal/problem"
)

// judge asks for the gateway's health once, and only if an agent is connected.
func (v *agentView) judge(ctx context.Context) (health.Judge, error) {
	if v.judged == nil {
		_, judge, err := v.service.node.Health(ctx)
		if err != nil {
			return judge, err
		}
		v.judged = &judge
	}
	return *v.judged, nil
}

// note records something wrong. The first that keeps the agent from working decides its state.
func (a *Agent) note(state State, report health.Report) {
	if !slices.ContainsFunc(a.Problems, func(m problem.Message) bool { return m.Text == report.Reason.Text }) {
		a.Problems = append(a.Problems, report.Reason)
	}
	switch {
	case a.Health.Level == health.Problem:
	case report.Level == health.Problem:
		a.State = state
		a.Health = report
	case a.Health.Level == health.OK:
		a.Health = report
	}
}

// judgeFiles finds what keeps an agent's settings from leading to the gateway.
func (v *agentView) judgeFiles(a *Agent, d *agent.Descriptor, status agent.Status, unreadable error) {
	fix := health.Fix{Action: health.Reconnect, Of: d.ID}
	reasons := driftReasons(status.Drift)
	if d.Connect == nil {
		fix.Action = health.Disconnect
	}
	if unreadable != nil {
		fix = health.Fix{} // only the user can correct the file
		reasons = slices.Insert(reasons, 0, problem.Describe(unreadable))
	}
	if err := v.checkWiring(d, a.choice); err != nil {
		reasons = append(reasons, problem.Describe(err))
	}
	for _, reason := range reasons {
		a.note(Drifted, health.Report{Level: health.Problem, Reason: reason, Fix: fix})
	}
}

// checkWiring finds what is wrong on the gateway's side of a connection.
func (v *agentView) checkWiring(d *agent.Descriptor, choice agent.Choice) error {
	if d.Connect == nil {
		return problem.New("agent.pluginGone", "the plugin that gave %s is off, broken or gone", d.ID)
	}
	if !choice.Connected || !slices.Contains(agent.Wired(v.tx), d.ID) {
		return problem.New("agent.cutShort", "the last change to %s was cut short", d.Name)
	}
	if keys, err := access.ReadKeyring(v.service.node.Dir); err != nil || keys.Agents[d.ID] == "" {
		return cmp.Or(err, problem.New("agent.keyLost", "the gateway no longer knows %s's key", d.Name))
	}
	return nil
}

// judgeModels finds which of an agent's models have no seat that can serve.
func (v *agentView) judgeModels(ctx context.Context, a *Agent, d *agent.Descriptor) {
	judge, err := v.judge(ctx)
	if err != nil {
		a.note(Failing, health.Report{Level: health.Problem, Reason: problem.Describe(err)})
		return
	}
	for field, name := range a.choice.Models(d) {
		if report := judgeField(judge, d, field, name); report.Troubled() {
			a.note(Failing, report.Or(health.Fix{Action: health.ChooseModel, Of: d.ID}))
		}
	}
	if m, err := (agentOffer{judge.Table, d}).model(a.choice.Fields[agent.FieldModel]); err == nil && d.NoticeOn != nil {
		a.Notice = d.NoticeOn(m)
	}
}

func judgeField(judge health.Judge, d *agent.Descriptor, field, name string) health.Report {
	report := judge.Model(name, health.Caller{Agent: d.ID})
	if _, err := (agentOffer{judge.Table, d}).model(name); err != nil && report.Serves() {
		report = health.Report{Level: health.Problem, Reason: problem.Describe(err)}
	}
	if report.Troubled() && field != agent.FieldModel {
		report.Reason = problem.Say("agent.inField", "%s: %s", field, report.Reason)
	}
	return report
}

// judgeProfile says whether using a profile would leave its agents working.
func (v *agentView) judgeProfile(ctx context.Context, name string, choices map[string]agent.Choice) health.Report {
	worst := health.Fine()
	for _, id := range slices.Sorted(maps.Keys(choices)) {
		report := v.judgeChoice(ctx, id, choices[id])
		if report.Troubled() && worst.Level != health.Problem {
			worst = report.Or(health.Fix{Action: health.SaveProfile, Of: name})
			worst.Reason = problem.Say("profile.inAgent", "%s: %s", id, report.Reason)
		}
	}
	return worst
}

func (v *agentView) judgeChoice(ctx context.Context, id string, choice agent.Choice) health.Report {
	if !choice.Connected {
		return health.Fine()
	}
	d := v.roster.Find(id)
	if d == nil {
		return health.Report{Level: health.Problem, Reason: problem.Say("agent.pluginGone", "the plugin that gave %s is off, broken or gone", id)}
	}
	judge, err := v.judge(ctx)
	if err != nil {
		return health.Report{Level: health.Problem, Reason: problem.Describe(err)}
	}
	worst := health.Fine()
	for field, name := range choice.Models(d) {
		if report := judgeField(judge, d, field, name); report.Troubled() && worst.Level != health.Problem {
			worst = report
		}
	}
	return worst
}
