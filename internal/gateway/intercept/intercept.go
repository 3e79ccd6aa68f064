// Package intercept is what the gateway asks of plugins' hooks and middleware, and what it tells them.
package intercept

import (
	"context"
	"slices"
	"strings"
	"sync"

	"magpie/internal/provider"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// Call is what hooks are told of a request. Hooks see bodies and events in
// the agent's own API, unmasked; a Gemini body has its model in "model".
//
// A hook never changes the bytes that it is given. It may keep a body, but not
// an event.
type Call struct {
	API     wire.API
	Model   string
	Stream  bool
	Path    string
	Agent   string
	Origin  string // local, gateway-key or remote
	Session string

	Caller   provider.Caller
	Subagent bool // a helper of the agent's asks

	// Folder is the agent's working folder and Query the latest user text.
	// They may be called only during Before and Begin.
	Folder, Query func() string

	// Buffer lends OnRequest empty memory for a changed body. The gateway frees it.
	Buffer func(size int) []byte
	// Hold sets the middleware's own part of the memory budget, during OnRequest.
	Hold func(size int) *wire.Error

	mu    sync.Mutex // guards notes
	notes []string
}

// Failed notes, for `magpie why`, that the request went on without a plugin's hook.
// trace, which may be empty, says why and quotes nothing.
func (h *Call) Failed(plugin, hook, trace string) {
	h.Note(strings.TrimSuffix(hook+" of "+plugin+" failed, and the request went on: "+trace, ": "))
}

// Note adds a line for `magpie why`, once.
func (h *Call) Note(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.notes, text) {
		h.notes = append(h.notes, text)
	}
}

// Notes lists what was noted so far. The call may be nil.
func (h *Call) Notes() []string {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.notes)
}

// AsyncHooks may wait on I/O before a request is routed.
type AsyncHooks interface {
	// Before returns the body to go on with, or nil to keep it. If after is
	// set, it is called once, on a goroutine of its own, when the agent has its
	// answer: reply is that answer as an unstreamed body, or nil.
	Before(ctx context.Context, call *Call, body []byte) (changed []byte, after func(reply []byte, success bool))
}

// Middleware runs in process on requests and replies.
type Middleware interface {
	// Begin starts a request's hooks. Nil means that none wants it.
	Begin(call *Call) Exchange
}

// Exchange is the middleware of one request, called by one goroutine at a time.
// Where a method returns a nil body, the body stays as it was. No method
// keeps the bytes that it is given.
type Exchange interface {
	OnRequest(body jsonx.Value) (changed []byte, rejection *wire.Error)
	// OnProvider runs before each try, on the body that OnRequest left.
	OnProvider(body jsonx.Value, target Target) (changed []byte)
	// WantsEvents reports whether OnEvent is worth calling at all. It is asked
	// only once the reply streams, when no other hook is still to come.
	WantsEvents() bool
	// OnEvent emits what takes the event's place: itself, nothing or several.
	// The name is empty in Chat and Gemini. The data is a JSON object.
	OnEvent(name, data []byte, emit func(name, data []byte))
	// OnResponse sees a whole unstreamed reply, or an error's body.
	OnResponse(status int, body []byte) (changed []byte)
	// End is called once, last.
	End()
}

// AccountFilter is an Exchange that has a say in which subscriptions are tried.
type AccountFilter interface {
	// OnAccount runs before each try on one, and may have it passed over.
	OnAccount(target Target) (skip bool)
}

// Target is the provider that a try goes to.
type Target struct {
	ID, Name, Model string
	Account         string // the subscription's kind; empty for an API key
	AccountID       string
}
