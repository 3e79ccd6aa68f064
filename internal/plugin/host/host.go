// Package host runs plugins in one Bun process, started on need and replaced
// when it dies, hangs or is out of date; standbys serve while it hangs. It turns the providers that they
// serve into ordinary providers, and keeps their sign-ins: no refresh token is
// spent twice, by this process or another, and a new one is on disk before use.
//
// The process's own source is the TypeScript in runtime/.
package host

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/catalog"
	"magpie/internal/store"
)

// Options is what a Host needs of the rest of magpie.
type Options struct {
	Dir       *store.Dir
	CacheHome string // the runtime is unpacked here
	Log       *slog.Logger
	Bun       func(context.Context) (path string, err error)
	// Transport makes the requests that need no process, through a proxy as Config.Proxy gives it. It may be nil.
	Transport func(proxy string) http.RoundTripper
	// Catalog describes the provider of that models.dev id, or returns nil.
	Catalog func(id string) *catalog.Provider

	// Gateway gives the gateway's loopback address, and whether this process is that gateway.
	Gateway func(context.Context) (addr string, isThis bool)
	// Record takes a call that a plugin made by itself.
	Record func(OwnCall)
	// StandIn, if set, is the address of a vendor that answers in place of every provider's.
	StandIn string
}

// OwnCall is a request that a plugin sent to its vendor, for no agent.
type OwnCall struct {
	Provider   string `json:"provider"` // the plugin's own id for it
	Account    string `json:"account"`
	Kind       string `json:"kind"`
	Model      string `json:"model"`
	Input      int64  `json:"input"`
	Output     int64  `json:"output"`
	CacheRead  int64  `json:"cacheRead"`
	CacheWrite int64  `json:"cacheWrite"`
	Status     int    `json:"status"`
	Ms         int64  `json:"ms"`
	Failed     bool   `json:"failed"`
}

// limits are fields so that tests need not wait for them.
type limits struct {
	promptStart  time.Duration // a call waits this long for the shared process to load, before it takes a standby
	promptAnswer time.Duration // and this long for it to answer a ping
	stall        time.Duration // a process that answers no ping for this long is replaced
	renewalWait  time.Duration // requests wait this long for a renewal
	renewal      time.Duration // a refresh hook is given up after this long
	retry        time.Duration // the pause after a failed renewal
}

var errClosed = errors.New("the plugin host is closed")

// Host is safe for concurrent use.
type Host struct {
	Options
	limits  limits
	signIns *signIns
	bridges socksBridges
	throws  throwLog

	renewals  sync.WaitGroup
	processes sync.WaitGroup
	listing   chan struct{} // held while the providers are listed

	keepsCode atomic.Bool             // see KeepingCode
	trusted   atomic.Pointer[Listing] // the last that was of this process's plugins; never edited

	mu        sync.Mutex
	setup     *setup
	current   *launch             // of the shared process
	standbys  map[string]*standby // by spec
	apart     bool                // calls go to standbys, since a shared process of this setup hung
	live      map[*process]bool
	abandoned *process // the last that was retired for a sign-in that nobody finished
	closed    bool
}

// New starts nothing: the first call that needs the process does.
func New(o Options) *Host {
	if o.Log == nil {
		o.Log = slog.Default()
	}
	if o.Gateway == nil {
		o.Gateway = func(context.Context) (string, bool) { return "", false }
	}
	return &Host{
		Options: o,
		limits: limits{
			promptStart: 2 * time.Second, promptAnswer: 500 * time.Millisecond, stall: 15 * time.Second,
			renewalWait: 15 * time.Second, renewal: 2 * time.Minute, retry: 30 * time.Second,
		},
		signIns:  newSignIns(o.Dir, o.Log),
		listing:  make(chan struct{}, 1),
		setup:    newSetup(Config{}),
		standbys: map[string]*standby{},
		live:     map[*process]bool{},
	}
}

// Start has the process running, and says how each plugin loaded.
func (h *Host) Start(ctx context.Context) ([]Loaded, error) {
	l, err := h.launched(ctx)
	if err != nil {
		return nil, err
	}
	return l.loaded, nil
}

// ServicePort has the process running, and says where a plugin's page has its service.
func (h *Host) ServicePort(ctx context.Context, spec string) (int, error) {
	l, err := h.launched(ctx)
	if err != nil {
		return 0, err
	}
	at := slices.IndexFunc(l.loaded, func(p Loaded) bool { return p.Spec == spec })
	if at < 0 || l.loaded[at].port == 0 {
		return 0, errors.New("the plugin's service is not running")
	}
	return l.loaded[at].port, nil
}

// Restart has the next call load every plugin afresh. Calls under way finish first.
func (h *Host) Restart() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retireAll()
	for _, plugin := range h.setup.sources {
		h.forgetHung(plugin.Spec)
	}
}

// Running reports whether a call would find the process there or on its way.
func (h *Host) Running() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.current != nil && !h.current.over()
}

// Close waits for renewals, whose new tokens would otherwise be lost, and
// ends every process.
func (h *Host) Close() error {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.renewals.Wait()

	h.mu.Lock()
	if h.current != nil {
		h.current.cancel()
	}
	for _, s := range h.standbys {
		s.cancel()
	}
	for p := range h.live {
		p.stop()
	}
	h.mu.Unlock()
	h.processes.Wait()
	h.bridges.close()
	return h.signIns.close()
}

// delayClose runs work that Close will wait for, unless it is too late.
func (h *Host) delayClose(work func()) (started bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.closed {
		h.renewals.Go(work)
	}
	return !h.closed
}

func (h *Host) config() *setup {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.setup
}

// answer serves the runtime's calls to magpie.
func (h *Host) answer(method string, params []byte) (any, error) {
	var p struct {
		change `json:",embed"`
		ID     string `json:"id"`
	}
	if err := json.Unmarshal(params, &p, lenient); err != nil {
		return nil, err
	}
	switch method {
	case "catalog":
		if h.Catalog == nil {
			return nil, nil
		}
		return declaration(h.Catalog(p.ID)), nil
	case "usage.record":
		var call OwnCall
		err := json.Unmarshal(params, &call, lenient)
		if err == nil && h.Record != nil {
			h.Record(call)
		}
		return nil, err
	case "auth.get":
		err := h.signIns.reload()
		return h.signIns.get(p.Key).saved(), err
	case "auth.set":
		key, err := h.saveFromPlugin(p.change)
		return h.signIns.get(key).saved(), err
	}
	return nil, errors.New("magpie has no method " + method)
}

// log shows what plugins print, less any sign-in that they print.
func (h *Host) log(level, line string) {
	if level != "" {
		level = " [" + level + "]"
	}
	h.Log.Info("plugin" + level + ": " + h.signIns.withoutSecrets(line))
}
