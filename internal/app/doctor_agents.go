package app

import (
	"context"

	"magpie/internal/health"
	"magpie/internal/ops/agents"
	"magpie/internal/ops/library"
	"magpie/internal/problem"
)

func (c *checkup) agents(ctx context.Context) {
	checkups, err := c.app.Agents.Check(ctx, c.Folder)
	if err != nil {
		c.examine(problem.Say("doctor.agents", "agents")).problem(problem.Describe(err), mendFile)
	}
	ofLibrary, _ := c.app.Library.Check() // the files' errors have had their findings
	for _, a := range checkups {
		if a.Installed {
			c.agent(a, ofLibrary)
		}
		for _, p := range a.Projects {
			c.project(p)
		}
	}
}

// project only warns of one that the doctor is not run in, since that stops nothing here.
func (c *checkup) project(p agents.ProjectState) {
	e := c.examine(problem.Say("doctor.project", "agent %s in %s", p.Agent, p.Folder))
	switch {
	case p.Health.Level == health.Problem && p.Contains(c.Folder):
		e.problem(p.Health.Reason, p.Remedy)
	case p.Health.Troubled():
		e.warning(p.Health.Reason, p.Remedy)
	}
	e.otherwise(problem.Say("doctor.agent.connectedTo", "connected to %s", p.Model))
}

// profiles only warns, since one that is not in use stops nothing.
func (c *checkup) profiles(ctx context.Context) {
	profiles, _ := c.app.Agents.Profiles(ctx) // the files' errors have had their findings
	for _, p := range profiles {
		if p.Health.Troubled() && !p.Active {
			c.examine(problem.Say("doctor.profile", "profile %s", p.Name)).warning(p.Health.Reason, p.Health.Fix.Advice())
		}
	}
}

func (c *checkup) agent(a agents.Checkup, ofLibrary []library.Finding) {
	e := c.examine(problem.Say("doctor.agent", "agent %s", a.ID))
	remedy := a.Health.Fix.Advice()
	if remedy.IsZero() && a.Health.Level != health.Warning {
		remedy = mendFile
	}
	for _, reason := range a.Problems {
		if a.Health.Level == health.Warning {
			e.warning(reason, remedy)
		} else {
			e.problem(reason, remedy)
		}
	}
	for _, override := range a.Overrides {
		e.problem(problem.Say("doctor.agent.overridden", "%s: %s", a.Name, override.Problem), override.Remedy)
	}
	for _, finding := range ofLibrary {
		switch {
		case finding.Agent != a.ID:
		case finding.Unreadable:
			e.problem(finding.Reason, mendFile)
		case finding.SyncMends:
			e.warning(libraryFinding(finding), problem.Say("doctor.library.sync", "`magpie library sync` writes it again"))
		default:
			e.warning(libraryFinding(finding), problem.Message{})
		}
	}
	switch {
	case a.State == agents.Off:
		e.otherwise(problem.Say("doctor.agent.off", "on its own settings"))
	case a.Model == "":
		e.otherwise(problem.Say("doctor.agent.connected", "connected"))
	default:
		e.otherwise(problem.Say("doctor.agent.connectedTo", "connected to %s", a.Model))
	}
}

func libraryFinding(finding library.Finding) problem.Message {
	return problem.Say("doctor.library.changed", "of the Library's: %s", finding.Reason)
}
