package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// Loaded says how one plugin loaded.
type Loaded struct {
	Spec      string   `json:"spec"`
	Error     string   `json:"error,omitempty"`
	Providers []string `json:"providers,omitempty"` // the ids it signs in to, served by it or not
	Exports   []Export `json:"exports,omitempty"`

	Searches []SearchAPI `json:"searches,omitempty"`

	port int // of its page's service, in this process
}

// SearchAPI is a way to search the web that a plugin adds.
type SearchAPI struct {
	ID       string `json:"id"`
	Name     string `json:"name,omitzero"`
	KeysURL  string `json:"keysURL,omitzero"`
	NeedsKey bool   `json:"needsKey,omitzero"`
	Provider string `json:"provider,omitzero"` // the one whose sign-in it uses, if any
	Error    string `json:"error,omitzero"`    // why it is not offered
}

// Failed reports whether the plugin did not load.
func (l Loaded) Failed() bool { return l.Error != "" }

// RunsOnItsOwn reports whether the plugin has code but no hook that magpie
// would start it for: it is there for its timers or its server.
func (l Loaded) RunsOnItsOwn() bool {
	return !l.Failed() && len(l.Exports) > 0 && !l.has("auth", "config", "provider", "chat.headers", "tool", "search")
}

// has reports whether the plugin has any of those hooks.
func (l Loaded) has(hooks ...string) bool {
	return slices.ContainsFunc(l.Exports, func(e Export) bool {
		return slices.ContainsFunc(e.Hooks, func(hook string) bool { return slices.Contains(hooks, hook) })
	})
}

// Export is one function of a plugin's entry file, and what came of calling it.
type Export struct {
	Name    string   `json:"name"`
	IsHooks bool     `json:"isHooks"` // false for a helper, exported by mistake
	Hooks   []string `json:"hooks,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// launch is one attempt to have a process with the plugins loaded.
type launch struct {
	stamp  string // the listStamp of its setup
	began  time.Time
	cancel context.CancelFunc
	done   chan struct{}
	// Set before done is closed.
	process *process
	loaded  []Loaded
	err     error
}

func (l *launch) over() bool {
	return isClosed(l.done) && (l.err != nil || l.process.ending() != nil)
}

// stalled reports whether a launch that is over ended with a process that stopped answering.
func (l *launch) stalled() bool { return l.process != nil && l.process.ending().how == endedByStall }

func (l *launch) retire() {
	l.cancel()
	<-l.done
	if l.process != nil {
		l.process.retire()
	}
}

// currentLaunch returns the shared launch, which it starts if need be, or nil once the host is closed. It needs mu.
func (h *Host) currentLaunch() *launch {
	if h.current != nil && !h.current.over() {
		return h.current
	}
	if h.closed {
		return nil
	}
	s := h.setup
	h.current = h.launch(s, func(ctx context.Context) (*process, []Loaded, error) { return h.loadShared(ctx, s) })
	return h.current
}

// launched returns the shared launch that matches the configuration, once it is ready.
func (h *Host) launched(ctx context.Context) (*launch, error) {
	for {
		h.mu.Lock()
		l := h.currentLaunch()
		h.mu.Unlock()
		if l == nil {
			return nil, errClosed
		}
		select {
		case <-l.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if !errors.Is(l.err, context.Canceled) { // else it was replaced meanwhile
			return l, l.err
		}
	}
}

func (h *Host) launch(s *setup, load func(context.Context) (*process, []Loaded, error)) *launch {
	ctx, cancel := context.WithCancel(context.Background())
	l := &launch{stamp: s.listStamp, began: time.Now(), cancel: cancel, done: make(chan struct{})}
	h.processes.Go(func() {
		defer close(l.done)
		defer cancel()
		l.process, l.loaded, l.err = load(ctx)
	})
	return l
}

func (h *Host) loadShared(ctx context.Context, s *setup) (*process, []Loaded, error) {
	hung := h.knownHung(s.sources)
	p, loaded, err := h.loadAll(ctx, s, s.sources, true)
	if err != nil {
		return nil, nil, err
	}
	for _, plugin := range s.sources {
		if hung[plugin.Spec] != "" {
			h.processes.Go(func() { h.retryHung(s, plugin, p) })
		}
	}
	return p, loaded, nil
}

// loadAll starts a process with these plugins, less those that crash or hang while they load.
func (h *Host) loadAll(ctx context.Context, s *setup, sources []source, shared bool) (*process, []Loaded, error) {
	leftOut := h.knownHung(sources)
	tried := without(sources, leftOut)
	p, results, err := h.load(ctx, s, tried, shared)
	if ended, ok := errors.AsType[*endedError](err); ok {
		maps.Copy(leftOut, h.findCulprits(ctx, s, tried, ended))
		tried = without(sources, leftOut)
		p, results, err = h.load(ctx, s, tried, shared)
	}
	if err != nil {
		return nil, nil, err
	}
	var loaded []Loaded
	for i, result := range results {
		if result.Hung {
			h.noteHung(tried[i], result.Error)
		}
		result.port = result.Port
		loaded = append(loaded, result.Loaded)
	}
	for i, plugin := range sources {
		if reason := leftOut[plugin.Spec]; reason != "" {
			h.log("", plugin.Name+" did not load: "+reason)
			loaded = slices.Insert(loaded, i, Loaded{Spec: plugin.Spec, Error: reason})
		}
	}
	return p, loaded, nil
}

// loadResult is the runtime's account of one plugin.
type loadResult struct {
	Loaded `json:",embed"`
	Hung   bool `json:"hung"` // it failed only after a long wait
	Port   int  `json:"port"`
}

// load starts a process and loads these plugins into it. Only the gateway's shared
// process gives pages' services the ports that they ask for.
func (h *Host) load(ctx context.Context, s *setup, sources []source, shared bool) (*process, []loadResult, error) {
	proxy, err := h.bridges.reachable(s.Proxy("", "", ""))
	if err != nil {
		return nil, nil, err
	}
	gateway, isGateway := h.Gateway(ctx)
	p, err := h.spawn(ctx, sources, gateway)
	if err != nil {
		return nil, nil, err
	}
	params := map[string]any{
		"directory": h.Dir.Path(), "plugins": sources, "prefer": s.Prefer, "switches": s.Switches,
		"proxy": proxy, "proxiesDiffer": s.ProxiesDiffer, "standIn": h.StandIn, "servesPages": shared && isGateway,
	}
	if len(s.OpenCode) > 0 {
		params["config"] = s.OpenCode
	}
	var results []loadResult
	if err := p.call(ctx, "init", params, &results); err != nil {
		p.stop()
		if len(h.knownHung(sources)) > 0 {
			p.kill("was stopped") // it would not hear of the stop, and a command would wait for it
		}
		return nil, nil, err
	}
	return p, results, nil
}

// findCulprits follows a process that crashed or blocked while loading. Each
// plugin is tried alone, and those that do it again are returned, by spec, with the reason.
func (h *Host) findCulprits(ctx context.Context, s *setup, sources []source, cause *endedError) map[string]string {
	reasons := make([]string, len(sources))
	if len(sources) == 1 {
		reasons[0] = h.blame(sources[0], cause)
	} else {
		var trials sync.WaitGroup
		for i, plugin := range sources {
			trials.Go(func() { reasons[i] = h.trial(ctx, s, plugin) })
		}
		trials.Wait()
	}
	culprits := map[string]string{}
	for i, plugin := range sources {
		culprits[plugin.Spec] = reasons[i]
	}
	return culprits
}

// trial loads a plugin in a process of its own. If it crashes or hangs there, the result says how.
func (h *Host) trial(ctx context.Context, s *setup, plugin source) (reason string) {
	p, results, err := h.load(ctx, s, []source{plugin}, false)
	if err != nil {
		return h.blame(plugin, err)
	}
	p.stop()
	if len(results) == 1 && results[0].Hung {
		h.noteHung(plugin, results[0].Error)
		return results[0].Error
	}
	return ""
}

func (h *Host) blame(plugin source, err error) (reason string) {
	reason = fmt.Sprintf("while it was loading, %v", err)
	if ended, ok := errors.AsType[*endedError](err); ok && ended.how == endedByStall {
		h.noteHung(plugin, reason)
	}
	return reason
}
