// Package gateway serves the four APIs to agents, and carries each request to a
// seat that answers it. The way of a request is converse, in converse.go.
package gateway

import (
	"context"
	"net/http"
	"sync"

	"magpie/internal/access"
	"magpie/internal/budget"
	"magpie/internal/capture"
	"magpie/internal/gateway/hops"
	"magpie/internal/gateway/intercept"
	"magpie/internal/inbound"
	"magpie/internal/ledger"
	"magpie/internal/lessons"
	"magpie/internal/prompts"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/fit"
)

// Options holds what outlives a change of configuration.
type Options struct {
	Version  string
	Router   *route.Router
	Guard    *access.Guard
	Lessons  *lessons.Book     // nil keeps them in memory alone
	Recorder *capture.Recorder // is shown each stage of each request; may be nil
	Snapshot func() *Snapshot
	Record   func(*ledger.Row) // must not block
	Traced   bool              // rows are to have a Trace
}

// Snapshot is the configuration that one request sees. Nothing changes it.
type Snapshot struct {
	Table  *route.Table
	Policy *access.Policy
	Agents map[string]AgentChoice
	Memory int64 // the budget for all requests in flight, in bytes; 0 is DefaultMemory
	// LackedPlugin names one whose hooks the team's other replicas run, and this one cannot.
	LackedPlugin string

	// A stage that is nil is off.
	AsyncHooks intercept.AsyncHooks
	Middleware intercept.Middleware
	Masker     Masker
	Searcher   Searcher
}

// AgentChoice is what the user picked for a connected agent.
type AgentChoice struct {
	Model   string
	Effort  wire.Effort
	Visible func(id string) bool // which models its lists show; nil for all
}

// Gateway is an http.Handler.
type Gateway struct {
	options Options
	mux     *http.ServeMux
	mounted sync.Map // pattern → http.Handler
	memory  *fit.Memory
	folders folderMemory
	prompts *prompts.History
	hop     hops.Hop

	tenants       sync.Map // tenantID → *tenant
	memoryBudget  budget.Budget
	requestBudget budget.Budget // of the port's connections
}

// New returns a gateway with the model endpoints mounted.
func New(options Options) *Gateway {
	if options.Lessons == nil {
		options.Lessons = lessons.NewBook(nil, nil)
	}
	g := &Gateway{memory: fit.NewMemory(), folders: newFolderMemory(), prompts: prompts.NewHistory(), options: options, mux: http.NewServeMux()}
	g.hop = hops.New()
	g.mount()
	return g
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn := inboundConn(r.Context())
	conn.BeginRequest()
	defer conn.EndRequest()
	inbound.WithUpload(w, r, g.dispatch)
}

func (g *Gateway) dispatch(w http.ResponseWriter, r *http.Request) {
	if r.Header["Origin"] != nil && g.options.Snapshot().Policy.CORS(w, r) {
		return
	}
	g.mux.ServeHTTP(w, r)
}

// Handle mounts an endpoint for callers that hold the grant.
func (g *Gateway) Handle(pattern string, grant access.Grant, handler http.Handler) {
	g.HandleOpen(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.serveMounted(w, r, grant, handler); err != nil {
			WriteError(w, r, err)
		}
	}))
}

// A mounted handler takes a body of mountedBody at most, and decodes it into maps
// that are up to mountedCopies times as large.
const (
	mountedBody   = 4 << 20
	mountedCopies = 32
)

func (g *Gateway) serveMounted(w http.ResponseWriter, r *http.Request, grant access.Grant, handler http.Handler) *wire.Error {
	snapshot := g.options.Snapshot()
	caller, err := snapshot.Policy.Check(r)
	if err != nil {
		return err
	}
	if err := caller.Require(grant); err != nil {
		return err
	}
	var v visit
	defer v.claim.Release()
	defer v.leave()
	if err := v.enter(r, g, snapshot, caller); err != nil {
		return err
	}
	size := min(r.ContentLength, mountedBody)
	if size < 0 {
		size = mountedBody
	}
	if err := v.need(forPrompt, int(size)*mountedCopies); err != nil {
		return err
	}
	handler.ServeHTTP(w, r.WithContext(context.WithValue(v.ctx, callerKey{}, caller)))
	return nil
}

// HandleOpen mounts an endpoint that spends and reveals nothing, for anyone.
// Mounting a pattern again replaces its handler, as a server that starts over does.
func (g *Gateway) HandleOpen(pattern string, handler http.Handler) {
	if _, again := g.mounted.Swap(pattern, handler); !again {
		g.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			latest, _ := g.mounted.Load(pattern)
			latest.(http.Handler).ServeHTTP(w, r)
		})
	}
}

type callerKey struct{}

// CallerFrom returns who made the request that ctx belongs to, inside a handler
// mounted by Handle or a Searcher. Elsewhere it is nil.
func CallerFrom(ctx context.Context) *access.Caller {
	caller, _ := ctx.Value(callerKey{}).(*access.Caller)
	return caller
}
