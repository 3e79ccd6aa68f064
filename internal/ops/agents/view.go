package agents

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/health"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// State says how an agent stands to the gateway.
type State string

// The states. All but Off are of an agent that magpie has set up.
const (
	Off       State = "off"
	Connected State = "connected"
	Drifted   State = "drifted" // its files have changed since
	Failing   State = "failing" // one of its models cannot serve
	// Overridden is found only by Check: a variable or a project's file outranks what magpie wrote.
	Overridden State = "overridden"
)

// Agent is one agent as it is now.
type Agent struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	Icon      string        `json:"icon,omitempty"`
	Plugin    string        `json:"plugin,omitempty"`
	Installed bool          `json:"installed"`
	State     State         `json:"state"`
	Health    health.Report `json:"health"`
	// Connected stays true through drift, while the agent holds our key.
	Connected bool `json:"connected"`
	// Model is the one in use: the gateway's name for it, or else the agent's.
	Model string `json:"model"`
	// OwnModel is the one that going back returns to, if its file named one.
	OwnModel string `json:"ownModel,omitempty"`
	// OwnModels are those that it reaches without the gateway, if its plugin lists them.
	OwnModels []agent.OwnModel `json:"ownModels,omitempty"`
	Config    string           `json:"config"`
	Fields    []Field          `json:"fields"`
	// Problems says all that is wrong. Health has the first of them.
	Problems []problem.Message `json:"problems,omitempty"`
	Notice   problem.Message   `json:"notice,omitzero"`
	CanRun   bool              `json:"canRun"`
	// HasProjects says that a folder can have a model of its own, and Projects lists those that do.
	HasProjects bool           `json:"hasProjects"`
	Projects    []ProjectState `json:"projects,omitempty"`

	choice agent.Choice // with the model that its own picker moved it to
}

// agentView reads the agents' files, each once.
type agentView struct {
	service *Service
	tx      *confedit.Tx
	state   agent.State
	roster  node.Roster
	// rosterErr is why plugins' agents are missing from the roster.
	rosterErr error
	judged    *health.Judge // see judge
}

func (s *Service) view() (*agentView, error) {
	tx, err := confedit.View(s.node.Dir)
	if err != nil {
		return nil, err
	}
	return s.viewIn(tx)
}

func (s *Service) viewIn(tx *confedit.Tx) (v *agentView, err error) {
	v = &agentView{service: s, tx: tx}
	v.roster, v.rosterErr = s.node.Roster()
	if v.state, err = store.Read[agent.State](s.node.Dir, agent.StateFile); v.state.Agents == nil {
		v.state.Agents = map[string]agent.Entry{}
	}
	return v, err
}

// wired lists the agents that have anything to take back.
func (v *agentView) wired() []string {
	ids := agent.Wired(v.tx)
	for _, id := range slices.Sorted(maps.Keys(v.state.Agents)) {
		if v.state.Agents[id].Choice.Connected && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// find also knows an agent that is still wired although its plugin is gone.
// That one has no Connect.
func (v *agentView) find(id string) (*agent.Descriptor, error) {
	if d := v.roster.Find(id); d != nil {
		return d, nil
	}
	if slices.Contains(v.wired(), id) {
		return &agent.Descriptor{ID: id, Name: id}, nil
	}
	return nil, cmp.Or(v.rosterErr, problem.NotFound("agent.unknown", "there is no agent %q; `magpie ls --all` lists them", id))
}

// status reads an agent's files, where it was connected if it was.
func (v *agentView) status(ctx context.Context, d *agent.Descriptor) (agent.Choice, agent.Status, error) {
	entry := v.state.Agents[d.ID]
	status, err := d.Status(v.tx, agent.SavedEnv(entry.Env), func(name string) bool {
		offer, _ := v.service.offerTo(ctx, d) // with none, no name is ours
		return offer.has(name)
	})
	if status.Switched != "" {
		return entry.Choice.With(agent.FieldModel, status.Switched), status, err
	}
	return entry.Choice, status, err
}

func (v *agentView) describe(ctx context.Context, d *agent.Descriptor) Agent {
	env := agent.SavedEnv(v.state.Agents[d.ID].Env)
	choice, status, err := v.status(ctx, d)
	out := Agent{
		ID: d.ID, Name: d.Name, Icon: d.Icon, Plugin: d.Plugin, Notice: d.Notice, CanRun: d.Launch != nil,
		Installed: d.Installed(env), State: Off, Health: health.Report{Level: health.Off}, Model: status.Model, OwnModel: status.Own,
		Fields: fieldsOf(d), HasProjects: d.Project.Files != nil, Projects: v.describeProjects(ctx, d), choice: choice,
	}
	out.Config, _, _ = d.ConfigFile(env) // status has the same error
	for i, field := range out.Fields {
		out.Fields[i].Value = choice.Fields[field.Name]
	}
	v.addOwnModels(&out, d, env)
	if !slices.Contains(v.wired(), d.ID) {
		if err != nil {
			out.Problems = []problem.Message{problem.Describe(err)}
		}
		return out
	}
	model := choice.Fields[agent.FieldModel]
	tidiedAway := status.Model == "" && len(status.Drift) == 0
	if err != nil || status.Model == d.Prefix+model || d.Model == nil || tidiedAway {
		out.Model = model
	}
	out.Installed = true
	out.Connected = !status.Cut()
	out.State = Connected
	out.Health = health.Fine()
	v.judgeFiles(&out, d, status, err)
	v.judgeModels(ctx, &out, d)
	return out
}

func (v *agentView) addOwnModels(out *Agent, d *agent.Descriptor, env *agent.Env) {
	if d.OwnModels == nil {
		return
	}
	current := out.Model
	if slices.Contains(v.wired(), d.ID) {
		current = out.OwnModel
	}
	var err error
	if out.OwnModels, err = d.OwnModels(env, current); err != nil {
		v.service.node.Log.Warn("an agent's own models were not listed", "agent", d.ID, "error", err)
	}
}

// driftReasons says in a line for each file what has changed in it.
func driftReasons(drifts []confedit.Drift) (reasons []problem.Message) {
	var paths []string
	for i, d := range drifts {
		if d.Exposed {
			reasons = append(reasons, problem.Say("agent.exposed", "%s holds a key, and other users can read it", d.File))
			continue
		}
		paths = append(paths, d.Path.String())
		lineGoesOn := i+1 < len(drifts) && drifts[i+1].File == d.File && !drifts[i+1].Exposed
		if !lineGoesOn {
			reasons = append(reasons, problem.Say("agent.changed", "changed in %s: %s", d.File, strings.Join(paths, ", ")))
			paths = nil
		}
	}
	return slices.CompactFunc(reasons, func(a, b problem.Message) bool { return a.Text == b.Text })
}

// IsChange reports whether one of an agent's Problems lists settings that were changed by hand.
func IsChange(m problem.Message) bool { return m.Code == "agent.changed" }

// List describes every agent, installed or not.
func (s *Service) List(ctx context.Context) ([]Agent, error) {
	v, err := s.view()
	if err != nil {
		return nil, err
	}
	return v.describeAll(ctx), v.rosterErr
}

func (v *agentView) describeAll(ctx context.Context) (all []Agent) {
	for _, d := range v.roster.Agents {
		all = append(all, v.describe(ctx, d))
	}
	for _, id := range v.wired() {
		if d, _ := v.find(id); d.Connect == nil {
			all = append(all, v.describe(ctx, d))
		}
	}
	return all
}

// Get describes one agent.
func (s *Service) Get(ctx context.Context, id string) (Agent, error) {
	v, err := s.view()
	if err != nil {
		return Agent{}, err
	}
	d, err := v.find(id)
	if err != nil {
		return Agent{}, err
	}
	return v.describe(ctx, d), nil
}
