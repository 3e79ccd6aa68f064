package node

import (
	"fmt"
	"slices"
	"sync"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/gateway"
	"magpie/internal/plugin"
	"magpie/internal/plugin/agents"
	"magpie/internal/problem"
	"magpie/internal/store"
	"magpie/internal/wire"
)

func (n *Node) buildAgents(s *Snapshot) error {
	if s.purpose != forAgents {
		return nil
	}
	state, err := store.Read[agent.State](n.Dir, agent.StateFile)
	if err != nil {
		return err
	}
	s.Gateway.Agents = map[string]gateway.AgentChoice{}
	for id, entry := range state.Agents {
		s.Gateway.Agents[id] = gateway.AgentChoice{
			Model:   entry.Choice.Fields[agent.FieldModel],
			Effort:  wire.Effort(entry.Choice.Fields[agent.FieldEffort]),
			Visible: entry.Choice.Shows,
		}
	}
	return nil
}

// Roster is every agent that magpie can set up.
type Roster struct {
	Agents []*agent.Descriptor
	// Failed says, by spec, why a plugin's agent is not among them.
	Failed map[string]error
}

// Find returns the agent of that id, or nil.
func (r Roster) Find(id string) *agent.Descriptor {
	for _, d := range r.Agents {
		if d.ID == id {
			return d
		}
	}
	return nil
}

// userAgents lets the gateway tell apart requests that carry no agent's key.
func (r Roster) userAgents() (known []access.KnownAgent) {
	for _, d := range r.Agents {
		known = append(known, access.KnownAgent{ID: d.ID, Prefixes: d.UA})
	}
	return known
}

// agentModules keeps plugins' agents loaded while their code is unchanged.
type agentModules struct {
	mu     sync.Mutex
	loaded map[string]*agents.Agent // by the plugin's spec, version and entry
}

// Roster needs no snapshot, so that an agent can be put back whatever else is
// broken. With an error, it still has the built-in agents.
func (n *Node) Roster() (Roster, error) {
	plugins, err := plugin.List(n.Dir)
	return n.RosterWith(plugins), err
}

// RosterWith is the built-in agents and those of the plugins.
func (n *Node) RosterWith(plugins []*plugin.Installed) Roster {
	n.modules.mu.Lock()
	defer n.modules.mu.Unlock()
	r := Roster{Agents: agent.BuiltIn(), Failed: map[string]error{}}
	loaded := map[string]*agents.Agent{}
	for _, p := range plugins {
		if !p.Active() || p.Agent == "" {
			continue
		}
		key := fmt.Sprint(p.Spec, p.Version, p.Commit, p.Agent)
		module := n.modules.loaded[key]
		if module == nil || module.Stale() {
			var err error
			if module, err = agents.Load(p); err != nil {
				r.Failed[p.Spec] = err
				continue
			}
		}
		loaded[key] = module
		r.Agents = slices.DeleteFunc(r.Agents, func(d *agent.Descriptor) bool { return d.Yields && d.ID == module.ID })
		if first := r.Find(module.ID); first != nil {
			r.Failed[p.Spec] = problem.New("plugin.agentTwice", "the plugin %s already gives the agent %s", first.Plugin, first.ID)
		} else {
			r.Agents = append(r.Agents, module.Descriptor)
		}
	}
	n.modules.loaded = loaded
	return r
}
