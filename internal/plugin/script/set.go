package script

import (
	"bytes"
	"log/slog"

	"magpie/internal/gateway/intercept"
	"magpie/internal/route"
)

// Config is an installed gateway module.
type Config struct {
	Key string // tells it from the others, across reloads
	Source
	Options []byte // JSON; empty for none
	Err     error  // why its plugin cannot be read just now
}

// Set is the gateway modules that are on, as loaded at one moment. The zero
// value holds none.
type Set struct {
	entries    []entry
	middleware []*plugin
}

// An entry is the last try at loading a module, and the last that worked.
type entry struct {
	key     string
	tried   *program
	options []byte
	err     error
	running *plugin
}

// Next returns the set that runs configs, in order. A module whose files and
// options are unchanged keeps its runtimes and statistics. One that fails to
// load keeps its last good version.
func (s *Set) Next(configs []Config) *Set {
	next := new(Set)
	for _, config := range configs {
		e := entry{key: config.Key}
		for _, old := range s.entries {
			if old.key == config.Key {
				e = old
			}
		}
		e.load(config)
		next.entries = append(next.entries, e)
		if p := e.running; p != nil && p.hasHookIn(onRequest, onResponse) {
			next.middleware = append(next.middleware, p)
		}
	}
	return next
}

func (p *plugin) hasHookIn(first, last hook) bool {
	for _, calls := range p.hooks[first : last+1] {
		if calls != nil {
			return true
		}
	}
	return false
}

func (e *entry) load(config Config) {
	if config.Err != nil {
		if e.running != nil && config.Watch != nil {
			for name := range e.running.stamps { // the one that is missing may come back
				config.Watch(name)
			}
		}
		e.tried = nil
		e.err = config.Err
		return
	}
	if e.tried != nil && !e.tried.stale(config.Source) && bytes.Equal(e.options, config.Options) {
		return
	}
	var loaded *plugin
	e.tried = newProgram(config.Source)
	loaded, e.err = newPlugin(e.tried, config.Options)
	e.tried.Watch = nil // it belongs to the caller's moment
	if e.err != nil && e.running != nil && !bytes.Equal(e.options, config.Options) {
		// New options still apply to the last good code, if it takes them.
		loaded, _ = newPlugin(e.running.program, config.Options)
	}
	e.options = config.Options
	if loaded != nil {
		e.running = loaded
	}
}

// LogFailures says which modules fail to load in s but did not, or not so, in before.
func (s *Set) LogFailures(before *Set) {
	known := before.Status()
	for _, e := range s.entries {
		if e.err == nil || e.tried == nil || e.err.Error() == known[e.key].Error {
			continue
		}
		message := "plugin: a module failed to load"
		if e.running != nil {
			message += ", so its last good version goes on"
		}
		slog.Warn(message, "plugin", e.tried.Name, "error", e.err)
	}
}

// Middleware is the set's request and reply hooks, or nil if it has none.
func (s *Set) Middleware() intercept.Middleware {
	if len(s.middleware) == 0 {
		return nil
	}
	return chain(s.middleware)
}

// Strategies is the set's routings, each named <plugin>/<name>.
func (s *Set) Strategies() map[string]route.Strategy {
	strategies := map[string]route.Strategy{}
	for _, e := range s.entries {
		if e.running != nil {
			for _, strategy := range e.running.strategies {
				strategies[strategy.fullName()] = strategy
			}
		}
	}
	return strategies
}

// Status is what a gateway module exports and how it has fared.
type Status struct {
	Hooks      []HookStatus `json:"hooks"` // empty if no version of it runs
	Events     []string     `json:"events,omitempty"`
	Strategies []string     `json:"strategies,omitempty"`
	Unserved   []string     `json:"unserved,omitempty"` // exports that are named like hooks
	Dropped    int64        `json:"dropped,omitzero"`   // usage rows that found its queue full
	// Error is why its files or options do not load. With Hooks, those are the last good version's.
	Error string `json:"error,omitempty"`
}

// Status reports on each module by its key.
func (s *Set) Status() map[string]Status {
	all := map[string]Status{}
	for _, e := range s.entries {
		var status Status
		if e.running != nil {
			status = e.running.status()
		}
		if e.err != nil {
			status.Error = e.err.Error()
		}
		all[e.key] = status
	}
	return all
}

func (p *plugin) status() Status {
	status := Status{Events: p.events, Unserved: p.unserved, Dropped: p.usage.dropped.Load()}
	for _, calls := range p.hooks {
		if calls != nil {
			status.Hooks = append(status.Hooks, calls.status())
		}
	}
	for _, strategy := range p.strategies {
		status.Hooks = append(status.Hooks, strategy.calls.status())
		status.Strategies = append(status.Strategies, strategy.fullName())
	}
	return status
}

// Check loads a module with its options, and keeps nothing.
func Check(config Config) (Status, error) {
	var e entry
	e.load(config)
	if e.err != nil {
		return Status{Error: e.err.Error()}, e.err
	}
	defer e.running.pool.close()
	return e.running.status(), nil
}
