package host

import (
	"context"
	"slices"
	"time"
)

// Plugins share one process, and so one thread. While that process is slow to
// start or does not answer, a call for one plugin goes to a standby: a process
// with only that plugin, and those that have a say in its requests.

// A standby is started by the first call that needs it.
type standby struct {
	*launch
	alone bool // it holds no other plugin
}

// processFor returns the process that a call for a plugin should go to. With no spec it is the shared one.
func (h *Host) processFor(ctx context.Context, spec string) (*process, error) {
	if spec != "" && len(h.config().sources) > 1 && !h.sharedAnswers(ctx, true) {
		if p := h.standbyFor(ctx, spec); p != nil {
			return p, nil
		}
	}
	l, err := h.launched(ctx)
	if err != nil {
		return nil, err
	}
	return l.process, nil
}

// Answers reports whether the shared process is running and would take a call promptly.
func (h *Host) Answers(ctx context.Context) bool { return h.sharedAnswers(ctx, false) }

func (h *Host) sharedAnswers(ctx context.Context, start bool) bool {
	h.mu.Lock()
	l := h.current
	if start {
		l = h.currentLaunch() // even while it gets no calls, for plugins' timers and servers
	}
	apart := h.apart
	h.mu.Unlock()
	if l == nil || apart {
		return false
	}
	if !closesBy(ctx, l.done, l.began.Add(h.limits.promptStart)) || l.err != nil {
		return false
	}
	ping, sent := l.process.sharedPing()
	return closesBy(ctx, ping.done, sent.Add(h.limits.promptAnswer)) && ping.err == nil
}

// closesBy waits for a channel until the deadline, which may have passed.
func closesBy(ctx context.Context, done <-chan struct{}, deadline time.Time) bool {
	if isClosed(done) {
		return true
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	case <-ctx.Done():
	}
	return isClosed(done)
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// standbyFor returns nil if the plugin does not load in a standby, as when it needs a port that the shared process has.
func (h *Host) standbyFor(ctx context.Context, spec string) *process {
	if ctx.Err() != nil {
		return nil
	}
	l := h.standbyLaunch(spec)
	if l == nil {
		return nil
	}
	select {
	case <-l.done:
	case <-ctx.Done():
		return nil
	}
	if l.err != nil || !slices.ContainsFunc(l.loaded, func(p Loaded) bool { return p.Spec == spec && !p.Failed() }) {
		return nil
	}
	return l.process
}

func (h *Host) standbyLaunch(spec string) *launch {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.standbys[spec]
	if last != nil && !last.over() {
		return last.launch
	}
	if h.closed {
		return nil
	}
	// What stopped the last standby may have been another plugin's hook.
	next := &standby{alone: last != nil && (last.alone || last.stalled())}
	s := h.setup
	next.launch = h.launch(s, func(ctx context.Context) (*process, []Loaded, error) {
		return h.loadAll(ctx, s, h.standbySources(s, spec, next.alone), false)
	})
	h.standbys[spec] = next
	if shared := h.current; shared != nil && !h.apart {
		go h.standDown(shared)
	}
	return next.launch
}

// standbySources goes by the last listing, so a new plugin, which may be the one that hangs, is not among them.
func (h *Host) standbySources(s *setup, spec string, alone bool) []source {
	listed := h.cached().Plugins
	return slices.DeleteFunc(slices.Clone(s.sources), func(plugin source) bool {
		if plugin.Spec == spec {
			return false
		}
		i := slices.IndexFunc(listed, func(l Loaded) bool { return l.Spec == plugin.Spec })
		return alone || i < 0 || !listed[i].affectsOthers()
	})
}

// affectsOthers reports whether the plugin may shape the requests of providers that are not its own.
func (l Loaded) affectsOthers() bool {
	if l.Failed() {
		return false
	}
	return l.has("chat.headers") || len(l.Providers) == 0 && l.has("config", "provider")
}

// standDown retires the standbys once the shared process answers again.
func (h *Host) standDown(shared *launch) {
	<-shared.done
	if shared.err == nil {
		ping, _ := shared.process.sharedPing()
		<-ping.done
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.apart {
		h.retireStandbys()
	}
}

// noteStall keeps the plugins apart from now on, if it is the shared process
// that stopped answering. In another one they would only stop each other again.
func (h *Host) noteStall(p *process) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.current; l != nil && isClosed(l.done) && l.process == p && len(h.setup.sources) > 1 {
		h.apart = true
	}
}

// retireStandbys needs mu.
func (h *Host) retireStandbys() {
	for _, s := range h.standbys {
		go s.retire()
	}
	clear(h.standbys)
}

// retireAll has the next call start afresh. It needs mu.
func (h *Host) retireAll() {
	if h.current != nil {
		go h.current.retire()
	}
	h.current = nil
	h.apart = false
	h.retireStandbys()
	h.throws.clear()
}
