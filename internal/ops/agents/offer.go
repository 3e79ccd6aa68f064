package agents

import (
	"context"
	"slices"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/catalog"
	"magpie/internal/node"
	"magpie/internal/ownlogin"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/store"
	"magpie/internal/wire"
)

// agentOffer is the gateway's models as one agent may use them.
type agentOffer struct {
	table *route.Table
	agent *agent.Descriptor
}

func (s *Service) offerTo(ctx context.Context, d *agent.Descriptor) (agentOffer, error) {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return agentOffer{}, err
	}
	return agentOffer{snapshot.Table, d}, nil
}

func (o agentOffer) take(l route.Listing) (agent.Model, error) {
	m := agent.Model{ID: l.ID, Model: l.Model, OwnToken: l.Provider != nil && l.Provider.ForwardsToken}
	switch {
	case m.NoText:
		return m, problem.New("model.noText", "%s writes no text, so it holds no conversation", l.ID)
	case m.Decides:
		return m, problem.New("model.classifier", "%s is a classifier and holds no conversation", l.ID)
	case !m.OwnToken || l.Provider.TokenAgent() == o.agent.ID:
	case l.Provider.Preset == catalog.ClaudePlan:
		return m, problem.New("model.claudeOnly", "%s works only with Claude Code's own login", l.ID)
	default:
		return m, problem.New("model.codexOnly", "%s works only with Codex's own ChatGPT sign-in", l.ID)
	}
	return m, nil
}

// model finds a name. The result's ID is the name in full, with any effort suffix.
func (o agentOffer) model(name string) (agent.Model, error) {
	listing, err := o.table.Describe(name)
	if err != nil {
		return agent.Model{}, err
	}
	if full, err := o.table.Canonical(name); err == nil {
		listing.ID = full
	}
	m, err := o.take(listing)
	m.NativeClaude = o.isNativeClaude(name)
	m.OnOwnLogin = o.needsOwnLogin(name)
	return m, err
}

func (o agentOffer) needsOwnLogin(name string) bool {
	seats, err := o.table.Seats(name)
	if err != nil {
		return false
	}
	for seat := range seats {
		if seat.Provider.TokenAgent() == o.agent.ID {
			return true
		}
	}
	return false
}

func (o agentOffer) isNativeClaude(name string) (native bool) {
	seats, err := o.table.Seats(name)
	if err != nil {
		return false
	}
	for seat := range seats {
		if !seat.Model.Speaks(wire.Anthropic) || catalog.Maker(seat.Model.WireID) != "anthropic" {
			return false
		}
		native = true
	}
	return native
}

// check refuses a choice that names a model which the agent cannot be given.
func (o agentOffer) check(choice agent.Choice) error {
	for field, name := range choice.Models(o.agent) {
		if _, err := o.model(name); err != nil {
			return problem.At(field, err)
		}
	}
	return nil
}

// has reports whether name is one of the gateway's, in full.
func (o agentOffer) has(name string) bool {
	if o.table == nil {
		return false
	}
	m, err := o.model(name)
	return err == nil && m.ID == name
}

func (o agentOffer) all() (models []agent.Model) {
	for _, listing := range o.table.Listings() {
		if m, err := o.take(listing); err == nil {
			models = append(models, m)
		}
	}
	return models
}

// wiring resolves a choice. Its Key is left to the caller. A model that is gone
// keeps its name, so that it holds up no other change, and works when it is back.
func (o agentOffer) wiring(choice agent.Choice, env *agent.Env, url string) (*agent.Wiring, error) {
	w, err := o.wiringOfFields(choice, env, url)
	if err != nil {
		return nil, err
	}
	picked := w.Models
	forwardsLogin := w.OnOwnLogin() && o.agent.ID != ownlogin.Codex // whose own picker lists its plan's models
	w.Models = slices.DeleteFunc(o.all(), func(m agent.Model) bool { return (m.OwnToken && !forwardsLogin) || !choice.Shows(m.ID) })
	for _, m := range picked {
		if !slices.ContainsFunc(w.Models, func(listed agent.Model) bool { return listed.ID == m.ID }) {
			w.Models = append(w.Models, m)
		}
	}
	return w, nil
}

// wiringOfFields is wiring with only the fields' models in the list, which is quick.
func (o agentOffer) wiringOfFields(choice agent.Choice, env *agent.Env, url string) (*agent.Wiring, error) {
	d := o.agent
	w := &agent.Wiring{Agent: d, Env: env, URL: url, Roles: map[string]agent.Model{}}
	for field, name := range choice.Models(d) {
		m, err := o.model(name)
		if err != nil {
			m = agent.Model{ID: name, Model: &provider.Model{ID: name, Name: name}}
		}
		w.Models = append(w.Models, m)
		if field == agent.FieldModel {
			w.Model = m
		} else {
			w.Roles[field] = m
		}
	}
	if d.Model != nil && w.Model.Model == nil {
		return nil, problem.Invalid(agent.FieldModel, "agent.noModel", "name one for %s; `magpie models` lists them", d.Name)
	}
	return w, nil
}

// Rehearse calls a plugin's connect and writes nothing: on the model that the
// agent has, or else on the first that it could have.
func Rehearse(dir *store.Dir, snapshot *node.Snapshot, d *agent.Descriptor) error {
	state, err := store.Read[agent.State](dir, agent.StateFile)
	if err != nil {
		return err
	}
	offer, entry := agentOffer{snapshot.Table, d}, state.Agents[d.ID]
	if models := offer.all(); !entry.Choice.Connected && len(models) > 0 {
		entry.Choice = entry.Choice.With(agent.FieldModel, models[0].ID)
	}
	if w, noModel := offer.wiring(entry.Choice, agent.SavedEnv(entry.Env), "http://127.0.0.1:3425"); noModel == nil {
		w.Key = "sk-magpie-rehearsal"
		_, err = w.Edits()
	}
	return err
}

// with checks a value and sets it. "default" clears the field.
func (o agentOffer) with(choice agent.Choice, field, value string) (agent.Choice, error) {
	var names []string
	for _, known := range fieldsOf(o.agent) {
		names = append(names, known.Name)
	}
	switch {
	case !slices.Contains(names, field):
		return choice, problem.Invalid(field, "agent.noField", "%s has no such field; it has %s", o.agent.Name, strings.Join(names, ", "))
	case value == Default || value == "":
		return choice.With(field, ""), nil
	case field == agent.FieldEffort && wire.Effort(value).Rank() < 0:
		return choice, problem.Invalid(field, "agent.effort", "%q is not one of %v", value, wire.Efforts)
	case field == agent.FieldEffort:
		return choice.With(field, value), nil
	}
	// Some agents' own pickers show our models under this prefix, and users copy it.
	m, err := o.model(strings.TrimPrefix(value, "magpie/"))
	if err != nil {
		return choice, problem.At(field, err)
	}
	return choice.With(field, m.ID), nil
}

// Field is one thing that can be chosen for an agent.
type Field struct {
	Name  string `json:"name"`
	Help  string `json:"help"`
	Value string `json:"value"` // empty for the default
	// Choices is absent where the value is one of ModelList.
	Choices []wire.Effort `json:"choices,omitempty"`
}

func fieldsOf(d *agent.Descriptor) (fields []Field) {
	if d.Model != nil {
		fields = append(fields, Field{Name: agent.FieldModel, Help: "The model that it starts with"})
	}
	fields = append(fields, Field{Name: agent.FieldEffort, Help: "How hard models think, whatever the agent asks for", Choices: wire.Efforts})
	for _, role := range d.Roles {
		fields = append(fields, Field{Name: role.Name, Help: role.Help})
	}
	return fields
}
