// Package route turns a model name into the seats to try, in order. A seat is
// one key or account paired with a model.
//
// A Table is the configuration, and never changes. A Router outlives Tables
// and holds what was learned: rests, quota readings, speeds, queues, and which
// seat each conversation is on. The package does no I/O of its own, and no
// lock in it is shared by all requests.
package route

import (
	"context"
	"sync"
	"time"

	"magpie/internal/provider"
	"magpie/internal/recent"
	"magpie/internal/wire"
)

// Request is what routing needs to know of a call.
type Request struct {
	Model      string // the name asked for
	Agent      string
	AgentModel string // the model picked for a connected agent

	Conversation string // empty for a call that belongs to none
	Subagent     string
	Account      string // pins one account, by id or name

	NewTurn bool // the last message is the user's own, with no tool result
	Images  bool
	Compact bool // the agent is summarising its history
	Decide  bool // a System One request
	Relayed bool // for an endpoint that holds no conversation, such as that of images
	Tokens  int  // the prompt's estimated size

	OwnToken string // the agent whose own sign-in the caller sent, if any

	Effort      wire.Effort // the body's
	AgentEffort wire.Effort // the agent's setting

	// These are called only if a rule asks, and may be nil.
	Folders func() []string // where the agent works, the likeliest first; empty if that is unknown
	Text    func() string   // the latest user text

	Permit Permit // nil allows everything
}

// Permit limits what a caller may reach.
type Permit interface {
	// Model is asked about a resolved name: provider/model or group/id.
	Model(name string) bool
	Account(provider, id, name string) bool
}

// Plan is the seats to try for one request. It has at least one.
type Plan struct {
	Seats    []Seat
	Resolved string // provider/model, group/id or auto/model
	Reason   string // how the name came to mean that
	Order    string // what put the seats in this order; empty if there was no choice

	withheld []*node // see withheld.go

	conversation conversationKey // zero if the outcome binds nothing
	home         *seatState      // nil if there was no choice
	choices      []choice
	one          [1]Seat // backs Seats, to save the common case an allocation
}

// Seat is one place to send a request.
type Seat struct {
	Provider *provider.Provider
	Account  *provider.Account
	Model    *provider.Model

	Effort     wire.Effort   // replaces the body's, unless empty
	FirstToken time.Duration // if not 0, move on, without calling Failed, after this much silence
	Note       string        // why it stands where it does
	Resting    bool          // it is in its cool-down, and is tried only as a last resort

	state   *seatState
	started instant     // when its latest try began
	refusal *wire.Error // set when magpie's own limits turned the try away

	loginExpired bool // the vendor refused the caller's own sign-in
}

// Outcome describes a reply that a seat gave.
type Outcome struct {
	Usage             wire.Usage
	FirstToken, Total time.Duration // both from the start of the seat's try
	Stream            bool
}

// Options connects a Router to what it cannot do itself. Any may be nil.
type Options struct {
	// Ask puts a classifier's question to a chat model, and Decide posts one to
	// a System One model. Both must pass ctx on to Plan.
	Ask             func(ctx context.Context, model, system, text string) (string, error)
	Decide          func(ctx context.Context, model string, body []byte) ([]byte, error)
	ClassifyTimeout func() time.Duration

	// Bindings loads what ChangedBindings gave before a restart. It is called
	// once, by the first request that has a choice of seats.
	Bindings func() []Binding

	Team Team // nil for a gateway that is the only one
}

// Router orders seats, and learns from how they answer.
type Router struct {
	options Options

	accounts      sync.Map // accountKey → *accountState
	memories      sync.Map // a pool's name → *memory
	conversations conversations
	classifier    classifier

	background context.Context //nolint:containedctx // ends the quota readings
	stop       context.CancelFunc
}

// New returns a Router that knows nothing yet.
func New(options Options) *Router {
	r := &Router{options: options, classifier: newClassifier()}
	r.conversations.bindings = recent.New[conversationKey, *binding](maxBindings)
	r.conversations.unsaved = recent.New[conversationKey, *binding](maxBindings)
	r.background, r.stop = context.WithCancel(context.Background())
	return r
}

// Close abandons the quota readings under way.
func (r *Router) Close() { r.stop() }
