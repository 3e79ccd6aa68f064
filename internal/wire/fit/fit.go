// Package fit makes a request acceptable to the vendor that it is about to go
// to, and maps the reply back. What vendors refuse is data, in traits.go.
//
// When a vendor refuses a request all the same, package advice picks a Remedy,
// which is one more trait.
//
// It is deterministic, and decides each message from those before it: when a
// history only grows, so does the request, and the vendor's cache holds. Within
// one dialect it changes only what a trait demands.
package fit

import (
	"cmp"
	"net/http"
	"slices"

	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// Target is the place that a request goes to.
type Target struct {
	API          wire.API
	Preset, Host string // tell the vendor
	Model        string // as the vendor knows it

	// What the catalogue or the user says of the model. Without Known, a false
	// Reasoning means only that nobody knows.
	Known, Reasoning, NoTemperature bool
	Output                          int
	Levels                          []wire.Effort
	Tiers                           []string
	Searches, Sees, TextOnly        bool
	Plugin                          bool // a plugin carries the request
	Gateway                         bool // it is another magpie, which fits the request to its own seats

	// Remedies are what the model has taught, and what is being tried on it.
	// Shape is the request's, which says which of them reach it.
	Remedies []Remedy
	Shape    Shape

	Effort wire.Effort // replaces the request's, unless empty
	Betas  string      // the agent's anthropic-beta header
	// StreamOnly asks for a stream, even if the agent waits for a whole reply.
	StreamOnly bool
	// Bare is for an endpoint that generates no reply, and so takes no limit
	// and no stream.
	Bare bool

	Issuer   Issuer
	Session  string
	Unsigned bool // the vendor refused this history's signatures
	Memory   *Memory
}

// Fitted is a request's way to one target.
type Fitted struct {
	// Notes says what was changed or dropped. It holds nothing of the prompt.
	Notes []string
	// Betas lists the anthropic-beta values that the body needs, and DroppedBetas
	// those of the agent's that must not be sent.
	Betas, DroppedBetas []string
	// Signed reports whether any signature is being sent.
	Signed bool

	r         *wire.Request // only during Apply
	target    Target
	traits    traits
	native    bool
	renamed   map[string]original // by the name that the vendor knows
	plain     map[string]bool     // the names of tools that are not renamed
	callIDs   idSet
	compactor compactor

	toolNames     nameList // as the vendor knows them
	told          []string // what the model is to be told in its system prompt
	added         []string // top-level members for Encode to add, as JSON
	loosensOutput bool     // Encode is to take the bounds off the output schema
}

// Apply changes r in place to suit the target, or says why it cannot go there.
func Apply(r *wire.Request, target *Target) (*Fitted, *wire.Error) {
	f := &Fitted{r: r, target: *target, native: r.API == target.API}
	f.traits.load(target)
	defer func() { f.r = nil }()

	if target.Gateway && f.native {
		f.passOn()
		return f, nil
	}
	f.dropBetas()
	if err := f.thread(); err != nil {
		return nil, err
	}
	if err := f.codexItems(); err != nil {
		return nil, err
	}
	if !f.native {
		if r.Bound != "" {
			return nil, refuse("the request uses %s, which cannot be translated to the %s API that %s speaks", r.Bound, target.API, target.Model)
		}
		f.detach()
	}
	if err := f.tools(); err != nil {
		return nil, err
	}
	if err := f.history(); err != nil {
		return nil, err
	}
	f.searchDomains()
	f.describeFormat()
	f.parameters()
	if target.API == wire.Anthropic {
		f.cacheMarks()
		f.addBetas()
	}
	f.addMembers()
	f.markChanges()
	return f, nil
}

// tell adds a line to the system prompt.
func (f *Fitted) tell(line string) {
	if !slices.Contains(f.told, line) {
		f.told = append(f.told, line)
	}
}

// refuse turns down this target. Another may take the request.
func refuse(format string, args ...any) *wire.Error {
	return wire.Errorf(http.StatusBadRequest, wire.FaultField, format, args...)
}

func (f *Fitted) note(what string) {
	if !slices.Contains(f.Notes, what) {
		f.Notes = append(f.Notes, what)
	}
}

// untranslated lists the settings that change a reply, and that the neutral form
// has no place for. Only these are named in notes, as any other member's name
// could be anything.
var untranslated = []string{
	"logit_bias", "logprobs", "presence_penalty", "frequency_penalty", "prediction", "modalities", "web_search_options",
	"context_management", "container", "truncation", "safetySettings", "modelArmorConfig",
}

// detach cuts every tie to the source, so that only what the neutral form
// names can reach another dialect.
func (f *Fitted) detach() {
	r := f.r
	for name := range r.Src.Members() {
		if slices.Contains(untranslated, string(name)) {
			f.note("dropped " + string(name) + ", which the vendor's API lacks")
		}
	}
	r.Src = jsonx.Value{}
	r.Thinking = cmp.Or(r.Thinking, r.VendorThinking)
	r.EachPart(func(p *wire.Part) { p.Node = wire.Node{} })
	for i := range r.Messages {
		r.Messages[i].Node = wire.Node{}
	}
	for i := range r.Tools {
		r.Tools[i].Node = wire.Node{}
	}
}

// markChanges carries each node's Changed up to the request.
func (f *Fitted) markChanges() {
	if !f.native {
		return
	}
	r := f.r
	if anyChanged(r.System) {
		r.Changed |= wire.FieldSystem
	}
	for i := range r.Messages {
		if m := &r.Messages[i]; anyChanged(m.Parts) || m.Changed {
			m.Changed = true
			r.Changed |= wire.FieldMessages
		}
	}
	for i := range r.Tools {
		if r.Tools[i].Changed {
			r.Changed |= wire.FieldTools
		}
	}
}

func anyChanged(parts []wire.Part) (changed bool) {
	for i := range parts {
		p := &parts[i]
		p.Changed = anyChanged(p.Content) || p.Changed
		changed = changed || p.Changed
	}
	return changed
}

// keep filters parts in place, and reports whether any was dropped.
func keep(parts *[]wire.Part, wanted func(*wire.Part) bool) (dropped bool) {
	all, n := *parts, 0
	for i := range all {
		if wanted(&all[i]) {
			if n != i {
				all[n] = all[i]
			}
			n++
		}
	}
	*parts = all[:n]
	return n < len(all)
}

func newMessage(role wire.Role, parts ...wire.Part) wire.Message {
	return wire.Message{Node: wire.Node{Changed: true}, Role: role, Parts: parts}
}

func newText(text wire.Text) wire.Part { return wire.Part{Node: wire.Node{Changed: true}, Text: text} }
