package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Loaded says how one plugin loaded.
type Loaded struct {
	Spec      string   `json:"spec"`
	Error     string   `json:"error,omitempty"`
	Providers []string `json:"providers,omitempty"` // the ids it signs in to, served by it or not
	Exports   []Export `json:"exports,omitempty"`
}

// Failed reports whether the plugin did not load.
func (l Loaded) Failed() bool { return l.Error != "" }

// RunsOnItsOwn reports whether the plugin has code but no hook that magpie
// would start it for: it is there for its timers or its server.
func (l Loaded) RunsOnItsOwn() bool {
	called := slices.ContainsFunc(l.Exports, func(e Export) bool {
		return slices.ContainsFunc(e.Hooks, func(hook string) bool {
			return slices.Contains([]string{"auth", "config", "provider", "chat.headers", "tool"}, hook)
		})
	})
	return l.Error == "" && len(l.Exports) > 0 && !called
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
	cancel context.CancelFunc
	done   chan struct{}
	// Set before done is closed.
	process *process
	loaded  []Loaded
	err     error
}

func (l *launch) over() bool {
	select {
	case <-l.done:
		return l.err != nil || l.process.ended()
	default:
		return false
	}
}

func (l *launch) retire() {
	l.cancel()
	<-l.done
	if l.process != nil {
		l.process.retire()
	}
}

// launched returns the launch that matches the configuration, once it is ready.
func (h *Host) launched(ctx context.Context) (*launch, error) {
	for {
		h.mu.Lock()
		if h.current == nil || h.current.over() {
			if h.closed {
				h.mu.Unlock()
				return nil, errClosed
			}
			h.current = h.launch(h.setup)
		}
		l := h.current
		h.mu.Unlock()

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

func (h *Host) launch(s *setup) *launch {
	ctx, cancel := context.WithCancel(context.Background())
	l := &launch{stamp: s.listStamp, cancel: cancel, done: make(chan struct{})}
	h.processes.Go(func() {
		defer close(l.done)
		defer cancel()
		l.process, l.loaded, l.err = h.load(ctx, s, s.sources)
		if _, ended := errors.AsType[*endedError](l.err); ended {
			l.process, l.loaded, l.err = h.loadSurvivors(ctx, s, l.err)
		}
	})
	return l
}

// load starts a process and loads these plugins into it.
func (h *Host) load(ctx context.Context, s *setup, sources []source) (*process, []Loaded, error) {
	proxy, err := h.bridges.reachable(s.Proxy("", "", ""))
	if err != nil {
		return nil, nil, err
	}
	p, err := h.spawn(ctx, s, sources)
	if err != nil {
		return nil, nil, err
	}
	params := map[string]any{"directory": h.Dir.Path(), "plugins": sources, "prefer": s.Prefer, "proxy": proxy, "proxiesDiffer": s.ProxiesDiffer}
	if len(s.OpenCode) > 0 {
		params["config"] = s.OpenCode
	}
	var loaded []Loaded
	if err := p.call(ctx, "init", params, &loaded); err != nil {
		p.stop()
		return nil, nil, err
	}
	return p, loaded, nil
}

// loadSurvivors follows a process that crashed or blocked while loading. Each
// plugin is tried in a process of its own, and those that do it again are left out.
func (h *Host) loadSurvivors(ctx context.Context, s *setup, cause error) (*process, []Loaded, error) {
	faults := make([]error, len(s.sources))
	if len(s.sources) == 1 {
		faults[0] = cause
	} else {
		var trials sync.WaitGroup
		for i := range s.sources {
			trials.Go(func() {
				var p *process
				if p, _, faults[i] = h.load(ctx, s, s.sources[i:i+1]); p != nil {
					p.stop()
				}
			})
		}
		trials.Wait()
	}

	var survivors []source
	for i, plugin := range s.sources {
		if faults[i] == nil {
			survivors = append(survivors, plugin)
		}
	}
	p, loaded, err := h.load(ctx, s, survivors)
	if err != nil {
		return nil, nil, err
	}
	for i, plugin := range s.sources {
		if faults[i] != nil {
			reason := fmt.Sprintf("while it was loading, %v", faults[i])
			h.log("", plugin.Name+" did not load: "+reason)
			loaded = slices.Insert(loaded, i, Loaded{Spec: plugin.Spec, Error: reason})
		}
	}
	return p, loaded, nil
}
