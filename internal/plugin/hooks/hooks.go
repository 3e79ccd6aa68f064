// Package hooks runs plugins' async request hooks on the Bun host. Whatever a
// hook does, the request goes on, within a bounded time.
package hooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/contain"
	"magpie/internal/gateway/intercept"
	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
)

const (
	defaultBudget = time.Second
	leastBudget   = 100 * time.Millisecond
	mostBudget    = 30 * time.Second
	mostChain     = 10 * time.Second // unless one hook alone has more
	leastChain    = 2 * time.Second
	// outerLimit bounds a notification, and the host's start with a chain of up to mostChain.
	outerLimit    = 11 * time.Second
	maxReplyBytes = 8 << 20
)

// Chain is the hooks of the plugins that are on, in run order.
type Chain struct {
	host   *host.Host
	log    *slog.Logger
	hooks  []*hook
	budget time.Duration
	stamp  string // of the host's configuration

	// Changed, if set before the first request, is shown what each hook changes.
	Changed func(plugin, hook string, before, after []byte)
}

type hook struct {
	spec, name string
	budget     time.Duration

	module                          atomic.Pointer[module] // as last loaded
	stall                           stallWatch
	onRequest, onResponse, onSignIn tally
}

// New returns the chain of those plugins, or nil if none has hooks. Unless the
// plan needs another process, that is before, with its statistics.
func New(plan *host.Plan, log *slog.Logger, plugins []*plugin.Installed, before *Chain) *Chain {
	c := &Chain{host: plan.Host(), log: log, stamp: plan.Stamp()}
	if before != nil && before.stamp == c.stamp {
		return before
	}
	for _, p := range plugins {
		if !p.Active() || p.Hooks == "" {
			continue
		}
		next := &hook{spec: p.Spec, name: p.Short}
		next.budget, _ = Budget(p.Options) // a bad one is the default, and listings say so
		c.hooks = append(c.hooks, next)
		c.budget += next.budget
	}
	if len(c.hooks) == 0 {
		return nil
	}
	c.budget = min(max(c.budget, leastChain), mostChain)
	for _, h := range c.hooks {
		c.budget = max(c.budget, h.budget)
	}
	return c
}

// Budget reads gatewayTimeoutMs from a plugin's options. With an error comes the default.
func Budget(options jsontext.Value) (time.Duration, error) {
	var set struct {
		Ms *float64 `json:"gatewayTimeoutMs"`
	}
	if options.Kind() != '{' {
		return defaultBudget, nil
	}
	err := json.Unmarshal(options, &set)
	if err != nil {
		return defaultBudget, errors.New("gatewayTimeoutMs must be a number, from 100 to 30000")
	}
	if set.Ms == nil {
		return defaultBudget, nil
	}
	ms := min(max(*set.Ms, float64(leastBudget.Milliseconds())), float64(mostBudget.Milliseconds()))
	return time.Duration(ms) * time.Millisecond, nil
}

// module is what a plugin's hooks file exports.
type module struct {
	OnRequest  bool     `json:"onRequest"`
	OnResponse bool     `json:"onResponse"`
	OnSignIn   bool     `json:"onSignIn"`
	Strays     []string `json:"strays"` // exports that are named like hooks
	Error      string   `json:"error"`
}

// loaded is what came of loading one hook.
type loaded struct {
	module
	err error
}

// load starts the host if need be, and has it import the hooks, side by side so that none waits for another.
func (c *Chain) load(ctx context.Context) []loaded {
	all := make([]loaded, len(c.hooks))
	var loading sync.WaitGroup
	for i, h := range c.hooks {
		loading.Go(func() {
			all[i].module, all[i].err = contain.Result("loading a hook", func() (module, error) { return c.loadOne(ctx, h) })
		})
	}
	loading.Wait()
	return all
}

func (c *Chain) loadOne(ctx context.Context, h *hook) (m module, err error) {
	if err := h.stall.check(ctx); err != nil {
		return m, err
	}
	err = c.host.Call(ctx, h.spec, "hooks.load", map[string]string{"spec": h.spec}, &m)
	if err == nil {
		h.module.Store(&m)
	} else if errors.Is(err, context.DeadlineExceeded) {
		h.stall.suspect(c.host, h.spec)
	}
	return m, err
}

// Before implements intercept.AsyncHooks.
func (c *Chain) Before(ctx context.Context, call *intercept.Call, body []byte) (changed []byte, after func(reply []byte, success bool)) {
	ctx, cancel := context.WithTimeout(ctx, outerLimit+max(0, c.budget-mostChain))
	defer cancel()
	modules := c.load(ctx)
	ctx, cancel = context.WithTimeout(ctx, c.budget)
	defer cancel()

	ticket, facts := rand.Text(), factsOf(call)
	var waiting []*hook
	for i, h := range c.hooks {
		if err := modules[i].err; err != nil {
			c.count(h, &h.onRequest, 0, &outcome{}, err)
			call.Failed(h.name, "onRequest", "")
			continue
		}
		m := modules[i].module
		if !m.OnRequest && !m.OnResponse {
			continue
		}
		if m.OnResponse {
			waiting = append(waiting, h)
		}
		if next := c.request(ctx, call, h, m, map[string]any{"spec": h.spec, "ticket": ticket, "facts": facts}, body); next != nil {
			if c.Changed != nil {
				c.Changed(h.name, "async onRequest", body, next)
			}
			body = next
			changed = next
		}
	}
	if len(waiting) == 0 {
		return changed, nil
	}
	return changed, func(reply []byte, success bool) { c.notify(waiting, ticket, body, reply, success) }
}

func factsOf(call *intercept.Call) map[string]any {
	kind := ""
	if call.Subagent {
		kind = "subagent"
	}
	return map[string]any{
		"kind": kind, "caller": call.Caller,
		"protocol": call.API, "model": call.Model, "stream": call.Stream, "path": call.Path, "agent": call.Agent,
		"origin": call.Origin, "session": call.Session, "cwd": call.Folder(), "query": call.Query(),
	}
}

// request returns the body that the hook left, or nil to keep it.
func (c *Chain) request(ctx context.Context, call *intercept.Call, h *hook, m module, params any, body []byte) []byte {
	ctx, cancel := context.WithTimeout(ctx, h.budget)
	defer cancel()
	var result outcome
	if !m.OnRequest {
		_ = c.host.Call(ctx, h.spec, "hooks.request", params, nil) // it only sets up ctx for onResponse
		return nil
	}
	start := time.Now()
	changed, err := c.host.Exchange(ctx, h.spec, "hooks.request", params, body, &result)
	c.count(h, &h.onRequest, time.Since(start), &result, err)
	if result.Failure != "" {
		call.Failed(h.name, "onRequest", result.Failure)
	}
	if err == nil {
		h.stall.count.Store(0)
	} else if errors.Is(err, context.DeadlineExceeded) {
		h.stall.suspect(c.host, h.spec)
	}
	return changed
}

func (c *Chain) notify(hooks []*hook, ticket string, request, reply []byte, success bool) {
	if len(reply) > maxReplyBytes {
		reply = nil
		success = false
	}
	ctx, cancel := context.WithTimeout(context.Background(), outerLimit)
	defer cancel()
	both := slices.Concat(request, reply)
	var calls sync.WaitGroup
	for _, h := range hooks {
		tell := func() {
			var result *outcome // stays nil if the host no longer waits for this reply
			params := map[string]any{"spec": h.spec, "ticket": ticket, "success": success, "requestBytes": len(request)}
			start := time.Now()
			if _, err := c.host.Exchange(ctx, h.spec, "hooks.response", params, both, &result); err != nil {
				c.count(h, &h.onResponse, time.Since(start), &outcome{}, err)
			} else if result != nil {
				c.count(h, &h.onResponse, time.Since(start), result, nil)
			}
		}
		calls.Go(func() { contain.Panic("an async hook's notice", tell) })
	}
	calls.Wait()
}

// TellSignIn gives an event to each onSignIn.
func (c *Chain) TellSignIn(ctx context.Context, event any) {
	for _, h := range c.hooks {
		var result *outcome // stays nil if the module has no such hook
		start := time.Now()
		ctx, cancel := context.WithTimeout(ctx, outerLimit)
		err := c.host.Call(ctx, h.spec, "hooks.signIn", map[string]any{"spec": h.spec, "event": event}, &result)
		cancel()
		if err != nil || result != nil {
			c.count(h, &h.onSignIn, time.Since(start), cmp.Or(result, &outcome{}), err)
		}
	}
}
