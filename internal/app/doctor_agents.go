package app

import (
	"context"
	"fmt"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/library"
)

func (c *checkup) agents(ctx context.Context) {
	v, err := c.app.viewAgents()
	if err != nil {
		c.note("agents", VerdictProblem, err.Error(), mendFile)
		return
	}
	for _, a := range v.describeAll(ctx) {
		if !a.Installed {
			continue
		}
		fine := "connected"
		if a.State == AgentOff {
			fine = "on its own settings"
		} else if a.Model != "" {
			fine += " to " + a.Model
		}
		c.examine("agent "+a.ID, fine, func(problem, warning func(string, string)) {
			for _, reason := range a.Problems {
				problem(reason, agentRemedy(v, a))
			}
			for _, override := range c.overrides(ctx, v, a) {
				problem(a.Name+": "+override.Problem, override.Remedy)
			}
			drifts, err := library.Drifted(v.tx, a.ID)
			if err != nil {
				problem(err.Error(), mendFile)
			}
			for _, reason := range driftReasons(drifts) {
				warning("of the Library's: "+reason, "`magpie library sync` writes it again")
			}
		})
	}
}

func agentRemedy(v *agentView, a Agent) string {
	_, unknown := v.roster.find(a.ID)
	switch _, unreadable := v.tx.Drifted(agent.Owner(a.ID)); {
	case a.State == AgentOff || unreadable != nil:
		return mendFile
	case unknown != nil:
		return fmt.Sprintf("bring the plugin back, or `magpie %s default` to put back what the agent had", a.ID)
	}
	return fmt.Sprintf("`magpie %[1]s <model>` or `magpie %[1]s on` connects it again; `magpie %[1]s default` puts back what it had", a.ID)
}

// overrides finds what would keep a connected agent from the gateway, if it
// were started from here.
func (c *checkup) overrides(ctx context.Context, v *agentView, a Agent) (found []agent.Override) {
	d, unknown := v.roster.find(a.ID)
	offer, noSnapshot := c.app.offerTo(ctx, d)
	if !a.Connected || unknown != nil || noSnapshot != nil {
		return nil // each of these has had its finding
	}
	entry, again := v.state.Agents[a.ID], fmt.Sprintf("`magpie %s on`", a.ID)
	if here, _, err := d.ConfigFile(agent.ProcessEnv()); err == nil && here != a.Config {
		found = append(found, agent.Override{Problem: "with this environment it reads " + here + ", not " + a.Config, Remedy: again + " connects that one instead"})
	}
	if status, err := c.app.Status(ctx); err == nil && status.URL != entry.URL {
		found = append(found, agent.Override{Problem: "it asks " + entry.URL + ", and the gateway's address is " + status.URL, Remedy: again})
	}
	w, err := offer.wiring(a.choice, agent.SavedEnv(entry.Env), entry.URL)
	keys, _ := access.ReadKeyring(c.app.Dir) // the snapshot read it too
	if err != nil || keys.Agents[a.ID] == "" {
		return found
	}
	w.Key = keys.Agents[a.ID]
	rivals, err := w.Overrides(c.Folder)
	if err != nil {
		rivals = []agent.Override{{Problem: err.Error(), Remedy: "mend or update the plugin " + d.Plugin}}
	}
	return append(found, rivals...)
}
