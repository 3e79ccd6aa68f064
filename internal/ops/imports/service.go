// Package imports brings in the set-up that a user has in other programs. It
// merges what is the same, and changes nothing that magpie already has but to
// add keys and models to it.
package imports

import (
	"context"
	"errors"
	"slices"

	"magpie/internal/confedit"
	"magpie/internal/foreign"
	"magpie/internal/library"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/store"
)

// Service is the operations that import.
type Service struct {
	node  *node.Node
	areas Areas
}

// Areas is what an import needs of the other services.
type Areas struct {
	// FetchLists asks new providers for their models, and says by id why one did not answer.
	FetchLists  func(context.Context, []*provider.Config) map[string]problem.Message
	SyncLibrary func(context.Context) (library.Outcome, error)
}

// New returns the service that works on n.
func New(n *node.Node, areas Areas) *Service {
	return &Service{node: n, areas: areas}
}

// Kind is what an Item is.
type Kind string

// The kinds.
const (
	KindProvider     Kind = "provider"
	KindGroup        Kind = "group"
	KindMCP          Kind = "mcp"
	KindSkill        Kind = "skill"
	KindInstructions Kind = "instructions"
)

// State says how an Item relates to what magpie has.
type State string

// The states.
const (
	StateNew  State = "new"
	StateMore State = "more" // magpie has the provider, but not all of these keys and models
	StateHave State = "have"
)

// Item is one thing that was found. It holds no secret.
type Item struct {
	ID     string   `json:"id"` // kind:name
	Kind   Kind     `json:"kind"`
	Name   string   `json:"name"`
	State  State    `json:"state"`
	From   []string `json:"from"`
	Detail string   `json:"detail,omitempty"` // an address, a command, or a text's first line
	Keys   []string `json:"keys,omitempty"`   // masked
	Models []string `json:"models,omitempty"` // a provider's, or a group's members
}

// InLibrary reports whether the item is one of the Library's kinds.
func (i *Item) InLibrary() bool { return i.Kind != KindProvider && i.Kind != KindGroup }

func newItem(kind Kind, name string, state State) *Item {
	return &Item{ID: string(kind) + ":" + name, Kind: kind, Name: name, State: state}
}

// Skipped is something that cannot be taken.
type Skipped = foreign.Skipped

// Found is what an import would bring.
type Found struct {
	Items   []*Item   `json:"items"`
	Skipped []Skipped `json:"skipped"`
}

// Fresh lists the items that would add anything.
func (f *Found) Fresh() []*Item {
	return slices.DeleteFunc(slices.Clone(f.Items), func(i *Item) bool { return i.State == StateHave })
}

func (f *Found) skip(source, name string, err error) {
	f.Skipped = append(f.Skipped, Skipped{Source: source, Name: name, Reason: problem.Describe(err)})
}

// plan is what was found, laid over what magpie has.
type plan struct {
	Found
	providers providerPlan
	library   libraryPlan
}

// Find reads a file, or with "" looks in the usual places. It changes nothing.
func (s *Service) Find(ctx context.Context, file string) (*Found, error) {
	p, err := s.plan(ctx, file)
	if err != nil {
		return nil, err
	}
	return &p.Found, nil
}

func (s *Service) plan(ctx context.Context, file string) (*plan, error) {
	setup, err := s.read(ctx, file)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	doc, err := store.Read[document](s.node.Dir, provider.File)
	if err != nil {
		return nil, err
	}
	p := &plan{Found: Found{Skipped: setup.Skipped}}
	p.providers = providerPlan{found: &p.Found, vault: s.node.Vault, snapshot: snapshot}
	p.providers.make(setup, &doc)
	p.library = libraryPlan{found: &p.Found, dir: s.node.Dir}
	return p, p.library.make(setup)
}

func (s *Service) read(ctx context.Context, file string) (*foreign.Setup, error) {
	env := s.node.AgentEnv(nil)
	gateway, err := s.node.Status(ctx)
	if err != nil {
		return nil, err
	}
	if file != "" {
		setup, err := foreign.ReadFile(file, env, gateway.URL)
		return setup, problem.At("file", err)
	}
	roster, err := s.node.Roster()
	if err != nil {
		return nil, err
	}
	edits, err := confedit.View(s.node.Dir)
	if err != nil {
		return nil, err
	}
	return foreign.Find(roster.Agents, env, edits, gateway.URL), nil
}

// Request says what to import.
type Request struct {
	File string // as for Find
	// Items holds the ids of those to take. Nil stands for all.
	Items []string
	// Share gives the Library's new items to the installed agents. Without it,
	// no agent's file is written.
	Share bool
}

// Result is what an import did.
type Result struct {
	Taken   []*Item   `json:"taken"`
	Skipped []Skipped `json:"skipped"`
	// Warnings are about items that were taken, but do not work yet.
	Warnings []Warning `json:"warnings"`
	// Model is one of the imported models, to suggest for an agent.
	Model string `json:"model,omitempty"`
}

// Warning is what keeps an item, or an agent, from working.
type Warning struct {
	Name   string          `json:"name"`
	Reason problem.Message `json:"reason"`
}

// Take imports the chosen items.
func (s *Service) Take(ctx context.Context, in Request) (*Result, error) {
	unlock, err := s.node.Dir.Lock(ctx, "import")
	if err != nil {
		return nil, err
	}
	defer unlock()
	p, err := s.plan(ctx, in.File)
	if err != nil {
		return nil, err
	}
	chosen, err := p.choose(in.Items)
	if err != nil {
		return nil, err
	}
	result := new(Result)
	if err := s.takeProviders(ctx, p, chosen, result); err != nil {
		return nil, err
	}
	if err := s.takeLibrary(ctx, p, chosen, in.Share, result); err != nil {
		return nil, err
	}
	result.Taken = slices.DeleteFunc(p.Fresh(), func(i *Item) bool { return !chosen[i] })
	result.Skipped = p.Skipped
	return result, nil
}

func (p *plan) choose(ids []string) (chosen map[*Item]bool, err error) {
	byID := map[string]*Item{}
	chosen = map[*Item]bool{}
	for _, item := range p.Items {
		byID[item.ID] = item
		chosen[item] = ids == nil && item.State != StateHave
	}
	for _, id := range ids {
		if item := byID[id]; item != nil {
			chosen[item] = item.State != StateHave
		} else {
			err = errors.Join(err, problem.NotFound("import.unknownItem", "%s is not among what was found", id))
		}
	}
	return chosen, err
}

// addNew appends the items that the list lacks.
func addNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
