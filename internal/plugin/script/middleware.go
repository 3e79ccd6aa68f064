package script

import (
	"magpie/internal/gateway/intercept"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// A chain is the modules with request or reply hooks, in run order.
type chain []*plugin

// Begin starts no runtime: each module gets one when a hook of its own is due.
func (c chain) Begin(call *intercept.Call) intercept.Exchange {
	x := make(exchange, len(c))
	for i, p := range c {
		x[i] = session{plugin: p, call: call}
	}
	return x
}

// An exchange is one request's way through a chain.
type exchange []session

// A draft is a body on its way through the chain. It is indexed only when a hook is to see it.
type draft struct {
	json    []byte
	index   jsonx.Value
	changed []byte // nil while no hook has changed it

	spare []byte                // memory for the next result
	lend  func(size int) []byte // nil to allocate
}

// room returns empty memory for a result of about that size. Two buffers take
// turns, however long the chain is.
func (d *draft) room(size int) []byte {
	const usualAddition = 4 << 10
	switch {
	case cap(d.spare) >= size:
	case d.lend != nil:
		d.spare = d.lend(size + usualAddition)
	default:
		d.spare = make([]byte, 0, size+usualAddition)
	}
	return d.spare[:0]
}

func (d *draft) passThrough(s *session, h hook) {
	if !s.has(h) {
		return
	}
	if d.index.Kind() == jsonx.Missing {
		d.index, _ = jsonx.Parse(d.json) // what is not JSON is not for hooks
	}
	if d.index.Kind() != jsonx.Object {
		return
	}
	if next := s.rewrite(h, d); next != nil {
		if s.Changed != nil {
			s.Changed(s.Name, hookNames[h], d.index.Raw(), next)
		}
		*d = draft{json: next, changed: next, spare: d.changed, lend: d.lend}
	}
}

// claimRuntimes tells the gateway what the modules that are not done may hold for
// the request. Only the first claim can fail, since each later one is smaller. So
// a shortage refuses the request, and never skips a hook.
func (x exchange) claimRuntimes() *wire.Error {
	hold := x[0].call.Hold
	if hold == nil {
		return nil
	}
	size := 0
	for i := range x {
		if !x[i].done {
			size += x[i].pool.requestBytes()
		}
	}
	return hold(size)
}

func (x exchange) OnRequest(body jsonx.Value) (changed []byte, _ *wire.Error) {
	if refusal := x.claimRuntimes(); refusal != nil {
		for i := range x {
			x[i].leave()
		}
		return nil, refusal
	}
	d := draft{index: body, lend: x[0].call.Buffer}
	for i := range x {
		s := &x[i]
		d.passThrough(s, onRequest)
		if s.rejection != nil {
			return nil, s.rejection.asError(s.Name)
		}
		if !s.hasHookIn(onAccount, onResponse) {
			s.leave() // rather than hold a runtime while the vendor thinks
		}
	}
	return d.changed, x.claimRuntimes()
}

// OnAccount implements intercept.AccountFilter.
func (x exchange) OnAccount(target intercept.Target) (skip bool) {
	for i := range x {
		if x[i].has(onAccount) && x[i].skipsAccount(new(target)) {
			return true
		}
	}
	return false
}

func (x exchange) OnProvider(body jsonx.Value, target intercept.Target) []byte {
	d := draft{index: body}
	for i := range x {
		x[i].target = &target
		if target.Account == "" {
			x[i].account = nil
		}
		x[i].outdated = true
		d.passThrough(&x[i], onProvider)
	}
	return d.changed
}

func (x exchange) OnResponse(status int, body []byte) []byte {
	d := draft{json: body}
	for i := range x {
		x[i].status = status
		x[i].outdated = true
		d.passThrough(&x[i], onResponse)
	}
	return d.changed
}

// WantsEvents also frees the runtimes of modules that want none, since only events are still to come.
func (x exchange) WantsEvents() (wanted bool) {
	for i := range x {
		x[i].forgetRequest()
		if x[i].wantsEvents() {
			wanted = true
		} else {
			x[i].leave()
		}
	}
	return wanted
}

func (x exchange) OnEvent(name, data []byte, emit func(name, data []byte)) {
	for i := range x {
		if !x[i].wants(name, data) {
			continue
		}
		if events, replaced := x[i].event(name, data); replaced {
			for _, e := range events {
				x[i+1:].OnEvent(e.name, e.data, emit)
			}
			return
		}
	}
	emit(name, data)
}

func (x exchange) End() {
	for i := range x {
		x[i].end()
	}
}
