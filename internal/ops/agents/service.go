// Package agents connects coding agents to the gateway, runs them on it, and
// takes them back.
package agents

import (
	"context"
	"slices"

	"magpie/internal/agent"
	"magpie/internal/node"
	"magpie/internal/store"
)

// Service is the operations on agents and profiles.
type Service struct {
	node    *node.Node
	welcome func(ctx context.Context, id string)
}

// New returns the service that works on n. It calls welcome for each agent
// that has just been connected.
func New(n *node.Node, welcome func(ctx context.Context, id string)) *Service {
	return &Service{node: n, welcome: welcome}
}

// IDs lists every agent's id, with those that are still wired although
// their plugin is gone.
func (s *Service) IDs() []string {
	r, _ := s.node.Roster()
	var ids []string
	for _, d := range r.Agents {
		ids = append(ids, d.ID)
	}
	state, _ := store.Read[agent.State](s.node.Dir, agent.StateFile)
	for id, entry := range state.Agents {
		if entry.Choice.Connected && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// ID returns the id of the agent that goes by a name, which may be an alias. An unknown name stays.
func (s *Service) ID(name string) string {
	r, _ := s.node.Roster()
	if r.Find(name) != nil {
		return name
	}
	for _, d := range r.Agents {
		if slices.Contains(d.Aliases, name) {
			return d.ID
		}
	}
	return name
}
