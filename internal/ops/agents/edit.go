package agents

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// agentEdit changes any number of agents, all or none.
type agentEdit struct {
	*agentView
	gateway node.Status
	issued  []string // agents given a new key, which a failure withdraws
	revoked []string
	files   []string // those that the commit changed
	// reload is set if the gateway's view of the agents has changed.
	reload bool
}

// edit runs stage under the lock on agents' files, and carries out what
// it staged. Files come before agents.json: the stash alone is enough to go back.
func (s *Service) edit(ctx context.Context, stage func(*agentEdit) error) (*agentEdit, error) {
	tx, err := confedit.Begin(ctx, s.node.Dir)
	if err != nil {
		return nil, err
	}
	defer tx.Close()
	e := &agentEdit{}
	if e.agentView, err = s.viewIn(tx); err != nil {
		return nil, err
	}
	if err = stage(e); err == nil {
		e.files, err = tx.Commit()
	}
	if err != nil {
		return nil, errors.Join(err, s.revokeKeys(e.issued))
	}
	err = store.Update(s.node.Dir, agent.StateFile, func(state *agent.State) error {
		state.Agents = e.state.Agents
		state.Projects = e.state.Projects
		return nil
	})
	if err = errors.Join(err, s.revokeKeys(e.revoked)); err != nil || !e.reload {
		return e, err
	}
	return e, s.node.Reload(ctx)
}

func (s *Service) revokeKeys(ids []string) (err error) {
	for _, id := range ids {
		err = errors.Join(err, access.RevokeAgentKey(s.node.Dir, id))
	}
	return err
}

func (e *agentEdit) key(id string) (string, error) {
	keys, err := access.ReadKeyring(e.service.node.Dir)
	if err != nil || keys.Agents[id] != "" {
		return keys.Agents[id], err
	}
	e.issued = append(e.issued, id)
	e.reload = true
	return access.IssueAgentKey(e.service.node.Dir, id)
}

// plan works out the edits for a choice, and the entry that records them.
func (e *agentEdit) plan(ctx context.Context, d *agent.Descriptor, entry agent.Entry, env *agent.Env) ([]confedit.Edit, agent.Entry, error) {
	if d.Connect == nil {
		return nil, entry, problem.New("agent.pluginGoneEdit", "the plugin that gave %s is off, broken or gone; `magpie %[1]s default` still takes it back", d.ID)
	}
	offer, err := e.service.offerTo(ctx, d)
	if err != nil {
		return nil, entry, err
	}
	w, err := offer.wiring(entry.Choice, env, entry.URL)
	if err != nil {
		return nil, entry, err
	}
	if w.Key, err = e.key(d.ID); err != nil {
		return nil, entry, err
	}
	edits, err := w.Edits()
	entry.Env = env.Used
	entry.Written = agent.Digest(edits)
	return edits, entry, err
}

// apply makes an agent's files agree with a choice. The caller has read the
// agent's status, so a model picked inside it counts as ours.
func (e *agentEdit) apply(ctx context.Context, d *agent.Descriptor, choice agent.Choice) (err error) {
	entry := e.state.Agents[d.ID]
	var edits []confedit.Edit
	if choice.Connected {
		if e.gateway, err = e.service.node.Status(ctx); err != nil {
			return err
		}
		entry.Choice = choice
		entry.URL = e.gateway.URL
		if edits, entry, err = e.plan(ctx, d, entry, e.service.node.AgentEnv(entry.Env)); err != nil {
			return err
		}
	} else {
		entry = agent.Entry{Choice: choice, Unknown: entry.Unknown}
		e.revoked = append(e.revoked, d.ID)
		if err := e.dropDependentProjects(d); err != nil {
			return err
		}
	}
	e.record(d.ID, entry)
	return e.tx.Apply(agent.Owner(d.ID), edits)
}

func (e *agentEdit) record(id string, entry agent.Entry) {
	e.reload = e.reload || !entry.Choice.Equal(e.state.Agents[id].Choice)
	e.state.Agents[id] = entry
	if entry.Choice.Equal(agent.Choice{}) {
		delete(e.state.Agents, id)
	}
}

// FollowChange brings the agents up to a configuration that has changed.
func (s *Service) FollowChange(ctx context.Context) {
	if err := s.refreshAll(ctx); err != nil {
		s.node.Log.Warn("the agents' model lists were not updated", "error", err)
	}
}

// refreshAll brings the model lists written into agents up to date. It runs
// after every edit, and reads an agent's files only if they would change.
func (s *Service) refreshAll(ctx context.Context) error {
	state, err := store.Read[agent.State](s.node.Dir, agent.StateFile)
	for _, id := range slices.Sorted(maps.Keys(state.Agents)) {
		if !state.Agents[id].Choice.Connected {
			continue
		}
		refresh := func(e *agentEdit) error { return e.refresh(ctx, id) }
		_, failed := s.edit(ctx, refresh)
		if errors.Is(failed, confedit.ErrChanged) { // nobody is there to be told to try again
			_, failed = s.edit(ctx, refresh)
		}
		if failed != nil && ctx.Err() == nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", id, failed))
		}
	}
	return errors.Join(err, s.refreshProjects(ctx, state.Projects, func(name string) string { return name }))
}

// refresh renews what is still ours in an agent's files.
func (e *agentEdit) refresh(ctx context.Context, id string) error {
	was := e.state.Agents[id]
	d := e.roster.Find(id)
	if d == nil || !was.Choice.Connected {
		return nil // an agent whose plugin is gone stays as it is
	}
	entry := was
	if gateway, err := e.service.node.Status(ctx); err == nil && gateway.Running {
		entry.URL = gateway.URL
	}
	if _, planned, err := e.plan(ctx, d, entry, agent.SavedEnv(was.Env)); err == nil && planned.Written == was.Written {
		return nil
	}
	return e.renew(ctx, d, entry)
}

// renew writes an entry, with the model that the agent's own picker has moved it to.
func (e *agentEdit) renew(ctx context.Context, d *agent.Descriptor, entry agent.Entry) error {
	choice, status, err := e.status(ctx, d)
	if err != nil || status.Cut() {
		return err
	}
	entry.Choice = choice
	edits, entry, err := e.plan(ctx, d, entry, agent.SavedEnv(entry.Env))
	if err != nil {
		return err
	}
	e.record(d.ID, entry)
	return e.tx.Renew(agent.Owner(d.ID), edits)
}
