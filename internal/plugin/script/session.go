package script

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"magpie/internal/gateway/intercept"
	"magpie/internal/plugin/js"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// maxOverruns is how often a module may pass a limit in one request. A hook
// that hangs on every event would otherwise add its budget to each.
const maxOverruns = 3

// maxKeptOutput is the size of the largest buffer that is reused for the next event.
const maxKeptOutput = 16 << 10

// A session is one module's part in one request.
type session struct {
	*plugin
	call   *intercept.Call
	target *intercept.Target
	status int

	account  *intercept.Target // the subscription that onAccount last saw
	worker   *worker
	ctx      js.Value // kept in the worker, once it is an object
	outdated bool     // ctx lacks the latest target or status
	overruns int
	done     bool // it is called no more in this request

	rejection *rejection
	skipAsked bool // the running hook has called ctx.skipSimilar
	skipped   eventShape

	// added is how much longer each hook's last result was than its input. The
	// gateway holds those bytes for the plugin, so they count as the plugin's.
	added [hookCount]int

	out     []event // what the last event became; reused, with its bytes
	outData []byte
}

type event struct{ name, data []byte }

// leave gives the worker back, and calls no more hooks.
func (s *session) leave() {
	s.done = true
	s.releaseWorker()
}

func (s *session) releaseWorker() {
	if w := s.worker; w != nil {
		w.tidy(func() { w.Drop(s.ctx) })
		s.pool.release(w)
	}
	s.worker = nil
	s.ctx = js.Undefined
}

func (s *session) end() {
	s.leave()
	for h := range hookCount {
		s.countResult(h, 0)
	}
}

// forgetRequest follows the gateway, which lets a request go once its reply has begun.
func (s *session) forgetRequest() {
	s.countResult(onRequest, 0)
	s.countResult(onProvider, 0)
}

// countResult reports whether the plugin may hold a result that is longer than its input by added.
func (s *session) countResult(h hook, added int) bool {
	const ordinary = 64 << 10
	added = max(0, added-ordinary)
	allowed := s.pool.hold(added - s.added[h])
	s.added[h] = added
	if !allowed {
		s.countResult(h, 0)
	}
	return allowed
}

func (s *session) has(h hook) bool { return s.hooks[h] != nil && !s.done }

// invoke lets work call a hook, and reports whether all went well.
func (s *session) invoke(h hook, budget time.Duration, inputSize int, work func() error) bool {
	began := clock()
	err := s.runOnWorker(budget, inputSize, work)
	if errors.Is(err, js.ErrClosed) {
		// The runtime was lost, perhaps to another request. The module goes on with a new ctx.state.
		s.releaseWorker()
		err = s.runOnWorker(budget, inputSize, work)
	}
	if passedALimit(err) {
		s.overruns++
	}
	if s.done || s.overruns == maxOverruns {
		s.leave()
	}
	if !errors.Is(err, errNoObject) {
		s.hooks[h].count(began, err)
		if err != nil {
			s.noteFailure(h, err)
		}
	}
	return err == nil
}

func (s *session) noteFailure(h hook, err error) {
	if h != onRequest || !s.failsClosed {
		s.call.Failed(s.Name, hookNames[h], traceOf(err))
	} else if s.rejection == nil {
		message := "the middleware " + s.Name + " could not check this request, so it was not sent; `magpie plugin` shows why"
		s.rejection = &rejection{status: http.StatusBadRequest, message: message}
	}
}

func (s *session) runOnWorker(budget time.Duration, inputSize int, work func() error) (err error) {
	if s.worker == nil {
		if s.worker, err = s.pool.acquire(); err != nil {
			s.done = true
			return err
		}
	}
	w := s.worker
	return w.run(budget, inputSize, func() error {
		w.caller = s
		defer func() { w.caller = nil }()
		return work()
	})
}

// errNoObject is no failure of a hook: its input is not for hooks to see.
var errNoObject = errors.New("not a JSON object")

// rewrite returns what a hook made of a draft, or nil if it stays.
func (s *session) rewrite(h hook, d *draft) (changed []byte) {
	body := d.index
	size := len(body.Raw())
	ok := s.invoke(h, bodyBudget, size, func() error {
		w := s.worker
		input := w.Decode(body)
		result, err := w.call(w.hooks[h], input.Value, s.context())
		if err != nil || result.IsNothing() || h == onRequest && s.rejection != nil {
			return err
		}
		out, differs, err := w.encodeObject(d.room(size), result, input)
		if err != nil || !differs {
			return err
		}
		if !s.countResult(h, len(out)-size) {
			return errPluginFull
		}
		changed = out
		return nil
	})
	if !ok {
		return nil
	}
	return changed
}

// wantsEvents reports whether any event of this request is for the module.
func (s *session) wantsEvents() bool {
	named := s.call.API == wire.Anthropic || s.call.API == wire.Responses
	return s.has(onEvent) && (s.events == nil || named && len(s.events) > 0)
}

func (s *session) wants(name, data []byte) bool {
	if !s.has(onEvent) || s.skipped.matches(name, data) {
		return false
	}
	s.skipped.clear()
	return s.events == nil || slices.ContainsFunc(s.events, func(wanted string) bool { return wanted == string(name) })
}

// event returns the events that take one's place, valid until the next call.
func (s *session) event(name, data []byte) (events []event, replaced bool) {
	if cap(s.outData) > maxKeptOutput {
		s.out = nil
		s.outData = nil
	}
	s.out = s.out[:0]
	s.outData = s.outData[:0]
	s.skipAsked = false
	ok := s.invoke(onEvent, eventBudget, len(data), func() error {
		w := s.worker
		source, err := w.Index(data)
		if err != nil || source.Kind() != jsonx.Object {
			return errNoObject
		}
		input := w.Decode(source)
		result, err := w.call(w.hooks[onEvent], input.Value, s.context())
		if err != nil {
			return err
		}
		if s.skipAsked {
			s.skipped.set(name, source)
		}
		if replaced, err = s.addEvents(name, result, input); err != nil {
			return err
		}
		if !s.countResult(onEvent, len(s.outData)-len(data)) {
			return errPluginFull
		}
		return nil
	})
	if !ok {
		s.out = nil
		s.outData = nil
	}
	if ok && replaced && s.Changed != nil {
		s.showEvents(data)
	}
	return s.out, ok && replaced
}

func (s *session) showEvents(before []byte) {
	if len(s.out) == 0 {
		s.Changed(s.Name, hookNames[onEvent], before, nil)
	}
	for _, e := range s.out {
		s.Changed(s.Name, hookNames[onEvent], before, e.data)
	}
}

// skipsAccount asks onAccount. A hook that fails has no say.
func (s *session) skipsAccount(target *intercept.Target) (skip bool) {
	s.account = target
	s.outdated = true
	ok := s.invoke(onAccount, eventBudget, 0, func() error {
		w := s.worker
		result, err := w.call(w.hooks[onAccount], s.describeAccount(), s.context())
		if err != nil || !result.IsObject() {
			return err
		}
		if asked := w.Get(result, "skip"); asked.IsBool() {
			skip = w.ToInt(asked) == 1
		}
		return nil
	})
	return ok && skip
}

func (s *session) addEvents(name []byte, result js.Value, input js.Decoded) (replaced bool, err error) {
	switch {
	case result.IsUndefined():
		return false, nil
	case result.IsNull():
		return true, nil
	case !s.worker.IsList(result):
		return s.addEvent(name, result, input)
	}
	for i := range s.worker.Length(result) {
		if _, err := s.addEvent(name, s.worker.Item(result, i), input); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (s *session) addEvent(name []byte, value js.Value, input js.Decoded) (changed bool, err error) {
	w := s.worker
	start := len(s.outData)
	if s.outData, changed, err = w.encodeObject(s.outData, value, input); err != nil {
		return false, err
	}
	// Where events are named, the name is the type.
	if changed && len(name) > 0 {
		if kind := w.Get(value, "type"); kind.IsString() {
			name = []byte(w.String(kind))
		}
		if bytes.ContainsAny(name, "\r\n") {
			return false, errors.New("returned an event whose type has a line break")
		}
	}
	s.out = append(s.out, event{name, s.outData[start:]})
	return changed, nil
}

// encodeObject is Encode for a result that must be an object.
func (in *instance) encodeObject(out []byte, value js.Value, input js.Decoded) (_ []byte, changed bool, err error) {
	if in.IsPlain(value) {
		start := len(out)
		out, changed, err = in.Encode(out, value, input)
		if err != nil || out[start] == '{' {
			return out, changed, err
		}
	}
	return out, false, fmt.Errorf("returned %s, not an object", in.kindOf(value))
}
