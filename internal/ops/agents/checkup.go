package agents

import (
	"context"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/health"
	"magpie/internal/problem"
)

// Checkup is what a closer look finds about an agent.
type Checkup struct {
	Agent
	Overrides []agent.Override `json:"overrides,omitempty"`
}

// Check looks at every agent, as if it were started in folder with this
// process's environment. With an error, it may still have the built-in agents.
func (s *Service) Check(ctx context.Context, folder string) (checkups []Checkup, err error) {
	v, err := s.view()
	if err != nil {
		return nil, err
	}
	for _, described := range v.describeAll(ctx) {
		checkup := Checkup{Agent: described, Overrides: v.overrides(ctx, described, folder)}
		if len(checkup.Overrides) > 0 && checkup.State == Connected {
			checkup.State = Overridden
			checkup.Health = health.Report{Level: health.Problem, Reason: checkup.Overrides[0].Problem}
		}
		checkups = append(checkups, checkup)
	}
	return checkups, v.rosterErr
}

// overrides finds what would keep a connected agent from the gateway, if it
// were started from folder.
func (v *agentView) overrides(ctx context.Context, a Agent, folder string) (found []agent.Override) {
	d := v.roster.Find(a.ID)
	offer, noSnapshot := v.service.offerTo(ctx, d)
	if !a.Connected || d == nil || noSnapshot != nil {
		return nil // each of these has had its finding
	}
	entry := v.state.Agents[a.ID]
	if here, _, err := d.ConfigFile(agent.ProcessEnv()); err == nil && here != a.Config {
		found = append(found, agent.Override{
			Problem: problem.Say("agent.otherConfig", "with this environment it reads %s, not %s", here, a.Config),
			Remedy:  problem.Say("agent.connectOther", "`magpie %s on` connects that one instead", a.ID),
		})
	}
	if status, err := v.service.node.Status(ctx); err == nil && status.URL != entry.URL {
		found = append(found, agent.Override{
			Problem: problem.Say("agent.otherAddress", "it asks %s, and the gateway's address is %s", entry.URL, status.URL),
			Remedy:  problem.Say("agent.connectAgain", "`magpie %s on`", a.ID),
		})
	}
	w, err := offer.wiringOfFields(a.choice, agent.SavedEnv(entry.Env), entry.URL)
	keys, _ := access.ReadKeyring(v.service.node.Dir) // the snapshot read it too
	if err != nil || keys.Agents[a.ID] == "" {
		return found
	}
	w.Key = keys.Agents[a.ID]
	rivals, err := w.Overrides(folder, v.projectFiles(d)...)
	if err != nil {
		rivals = []agent.Override{{Problem: problem.Describe(err), Remedy: problem.Say("agent.mendPlugin", "mend or update the plugin %s", d.Plugin)}}
	}
	return append(found, rivals...)
}
