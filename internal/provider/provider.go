// Package provider holds the places that requests go to: their stored
// configuration, and the immutable run-time form that routing and the gateway
// read. A plugin's provider has the same run-time form as a key's.
package provider

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"magpie/internal/catalog"
	"magpie/internal/secret"
	"magpie/internal/wire"
)

// Decide is the System One API, which picks among choices and holds no
// conversation. It is not one of wire.APIs.
const Decide wire.API = "decide"

// Provider is a vendor with the accounts that reach it. Nothing changes it
// once Model has been called; it must not be copied.
type Provider struct {
	ID, Name string
	Preset   string // the preset that it was made from, if any
	Icon     string
	Plugin   string // the plugin that serves it, if any
	Host     string // of its base URL; picks vendor traits when there is no preset
	Off      bool
	Unlisted bool // routable, but left out of model lists

	APIs     []wire.API // that it has an address for; a model may be served in fewer
	Models   []*Model
	Accounts []*Account
	// AnyModel describes the ids that Models lacks, for a provider whose list
	// is not known. With neither, any id is served, as a Chat model.
	AnyModel func(id string) *Model

	Routing, Affinity string
	Fallback          []string // provider/model names
	Cap               int      // percent of a window at which an account is held; 0 for none

	// Limits on each account; 0 is unbounded.
	MaxConcurrency, QueueLimit, MaxRPM int
	QueueWait                          time.Duration
	// Whether each of an account's models has that limit to itself.
	ConcurrencyPerModel, RPMPerModel bool

	Searches   bool // runs hosted web searches itself
	Unredacted bool // is trusted with unmasked text
	// ForwardsToken marks a provider with no credential of its own: the
	// gateway gives it the caller's Authorization header, or skips it.
	ForwardsToken bool
	// Gateway marks another magpie, which takes each request in the agent's own API.
	Gateway bool
	SignsIn bool // its accounts are sign-ins that magpie made with no plugin

	indexOnce sync.Once
	index     map[string]*Model
}

// Model returns the model of that id, or nil if it is not served. A provider
// with no known list serves any id.
func (p *Provider) Model(id string) *Model {
	p.indexOnce.Do(func() {
		p.index = make(map[string]*Model, len(p.Models))
		for _, m := range p.Models {
			p.index[m.ID] = m
		}
	})
	switch m := p.index[id]; {
	case m != nil || id == "":
		return m
	case climbs(id):
		return nil
	case p.AnyModel != nil:
		return p.AnyModel(id)
	case len(p.Models) == 0 && p.Plugin == "":
		return &Model{ID: id, WireID: id, Name: id, APIs: []wire.API{wire.Chat}}
	}
	return nil
}

// Model is one model as a provider serves it. Zero limits are unknown.
type Model struct {
	ID     string     `json:"id"`
	WireID string     `json:"wireId"` // the id that the vendor knows it by
	Name   string     `json:"name"`
	APIs   []wire.API `json:"apis"` // the one to translate into comes first
	// PlainOnly is the one of APIs, if any, that may refuse tools and files.
	PlainOnly wire.API `json:"plainOnly,omitempty"`
	// Base is the Base of the preset's Route that serves the model, if it has one.
	Base string `json:"-"`

	Context int            `json:"context,omitzero"`
	Input   int            `json:"input,omitzero"` // the prompt's limit, where that is below Context
	Output  int            `json:"output,omitzero"`
	Levels  []wire.Effort  `json:"levels,omitempty"`
	Price   *catalog.Price `json:"price,omitzero"`

	Reasoning     bool `json:"reasoning,omitzero"`
	Images        bool `json:"images,omitzero"`
	Decides       bool `json:"decides,omitzero"`
	Free          bool `json:"free,omitzero"`
	NoTemperature bool `json:"noTemperature,omitzero"`
	// NoText marks a model that makes only images, sound or the like, and so holds no conversation.
	NoText bool `json:"noText,omitzero"`
	// Searches says that it runs hosted web searches, though its provider's other models may not.
	Searches bool `json:"searches,omitzero"`
	// Known says that a catalogue or plugin described the model, so a false
	// Reasoning or Images means "cannot" and not "not known".
	Known bool `json:"known,omitzero"`
	// TextOnly says that the model is stated to take no images, so none is sent.
	// With neither this nor Images, nobody has said.
	TextOnly bool `json:"textOnly,omitzero"`
	// Files are what it is known to read beside text and images: "pdf", "audio", "video".
	Files []string `json:"files,omitempty"`

	// Rate is what a request counts against a plan; RateWas, before a discount.
	Rate         float64  `json:"rate,omitzero"`
	RateWas      float64  `json:"rateWas,omitzero"`
	ServiceTiers []string `json:"serviceTiers,omitempty"`
}

// Speaks reports whether the model is served in that API.
func (m *Model) Speaks(api wire.API) bool { return slices.Contains(m.APIs, api) }

// Takes reports whether the model is served in an API, for a request that is
// plain or not. A plain one has no tools, and no media but images and sound.
func (m *Model) Takes(api wire.API, plain bool) bool {
	if api == m.PlainOnly {
		return plain
	}
	return m.Speaks(api)
}

// PromptLimit is the most tokens that a prompt may hold, or 0 if that is not known.
func (m *Model) PromptLimit() int { return cmp.Or(m.Input, m.Context) }

// Sees reports whether the model takes images, and whether anyone has said.
func (m *Model) Sees() (sees, stated bool) { return m.Images, m.Images || m.TextOnly || m.Known }

func (m *Model) setImages(sees bool) {
	m.Images = sees
	m.TextOnly = !sees
}

// Account is one key or sign-in.
type Account struct {
	ID   string // stable: a key's fingerprint, or a sign-in's key
	Name string
	// MaskedKey is set if its credential is an API key. It is for the owner's eyes:
	// unlike Name, it goes neither into the ledger nor to other callers.
	MaskedKey    string
	Subscription bool
	Off          bool
	Expired      bool // the vendor refused the sign-in
	Weight       int
	Only         wire.API        // if set, the one API that the key is good for
	Models       map[string]bool // the models that it may serve; nil for all

	// Transport takes a request whose URL has only a path and query, relative
	// to the versioned base of the API named by the context's Call. It owns the
	// request and may change it, closes its body, follows no redirect, and
	// never puts a credential in an error.
	Transport http.RoundTripper
	// Quota reads the account's allowance. It is nil if there is none to read.
	Quota func(context.Context) (*Quota, error)
	// Metered says that Quota tells of a plan, though the account is a key.
	Metered bool
	// Learns says that only its replies can tell its allowance.
	Learns bool
}

// Call tells an account's Transport what a request is for.
type Call struct {
	API     wire.API // one of wire.APIs, or Decide
	Model   *Model
	Session string // the conversation's id

	Caller   Caller
	Subagent string // the id of the agent's helper that asks, if one does
	Folder   string // where an agent on this machine works; set only for a plugin's provider
	Fallback bool   // another seat would be tried after this one
}

// Caller is who sent a request, as plugins are told.
type Caller struct {
	Agent string `json:"agent"` // the agent's id, if it is known
	Name  string `json:"name"`  // of its gateway key, or else the agent's id
	Via   string `json:"via"`   // local, gateway-key or remote
}

// ThrownError is a Transport's error for a mistake in a plugin's code, which a
// second try would only repeat.
type ThrownError struct {
	Message string // may quote the prompt
	Trace   string // the error's class and the plugin's stack, which quote nothing
}

func (e *ThrownError) Error() string { return e.Message }

type callKey struct{}

// WithCall returns a context that carries call.
func WithCall(ctx context.Context, call *Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// CallFrom returns the context's Call, or nil.
func CallFrom(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}

// AccountTitle is what the owner knows an account by: its name, or for one with
// none its masked key, or else the provider's name and its place.
func (p *Provider) AccountTitle(a *Account) string {
	switch {
	case a.Name != a.ID:
		return a.Name
	case a.MaskedKey != "" && a.MaskedKey != secret.Ellipsis && a.MaskedKey != Keychain:
		return a.MaskedKey
	case len(p.Accounts) == 1:
		return p.Name
	}
	place := 1 // by id, so that it stays when the pool is reordered
	for _, other := range p.Accounts {
		if other.ID < a.ID {
			place++
		}
	}
	return p.Name + " " + strconv.Itoa(place)
}
