package script

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"

	"magpie/internal/plugin/js"
	"magpie/internal/wire"
)

// contextMethods are the functions of ctx. A worker makes them once, and they act on its caller.
type contextMethods struct{ reject, skipSimilar, done js.Value }

func (w *worker) makeContextMethods() {
	method := func(act func(s *session, args js.Arguments)) js.Value {
		return w.Keep(w.NewFunction(func(args js.Arguments) js.Value {
			if w.caller != nil { // a routing or onUsage may have kept a ctx
				act(w.caller, args)
			}
			return js.Undefined
		}))
	}
	w.methods = contextMethods{
		reject:      method((*session).noteRejection),
		skipSimilar: method(func(s *session, _ js.Arguments) { s.skipAsked = true }),
		done:        method(func(s *session, _ js.Arguments) { s.done = true }),
	}
}

// context returns the request's ctx, brought up to date.
func (s *session) context() js.Value {
	w := s.worker
	if !s.ctx.IsObject() {
		s.ctx = w.Keep(w.Object(
			"protocol", string(s.call.API), "model", s.call.Model, "stream", s.call.Stream, "path", s.call.Path,
			"options", w.options, "state", w.Object(),
			"reject", w.methods.reject, "skipSimilar", w.methods.skipSimilar, "done", w.methods.done,
		))
		caller := &s.call.Caller
		w.Set(s.ctx, "caller", w.Object("agent", caller.Agent, "name", caller.Name, "via", caller.Via))
		if s.call.Agent != "" {
			w.Set(s.ctx, "agent", s.call.Agent)
		}
		s.outdated = true
	}
	if !s.outdated {
		return s.ctx
	}
	if t := s.target; t != nil {
		provider := w.Object("id", t.ID, "name", t.Name, "model", t.Model)
		if t.Account != "" {
			w.Set(provider, "account", t.Account)
		}
		w.Set(s.ctx, "provider", provider)
	}
	if s.account != nil {
		w.Set(s.ctx, "account", s.describeAccount())
	} else if s.hooks[onAccount] != nil {
		w.Set(s.ctx, "account", js.Undefined)
	}
	if s.status != 0 {
		w.Set(s.ctx, "status", s.status)
	}
	s.outdated = false
	return s.ctx
}

// describeAccount names the account by a reference that no other middleware gets for it.
func (s *session) describeAccount() js.Value {
	t := s.account
	sum := sha256.Sum256([]byte(s.Name + "\x00" + t.ID + "\x00" + t.AccountID))
	return s.worker.Object("ref", hex.EncodeToString(sum[:16]), "provider", t.ID, "name", t.Name, "kind", t.Account, "model", t.Model)
}

// A rejection is a call of ctx.reject. Only the first, made in onRequest, is heeded.
type rejection struct {
	status  int
	message string
}

const maxRejectionBytes = 64 << 10

func (s *session) noteRejection(args js.Arguments) {
	status, message := args.At(0), args.At(1)
	if status.IsString() && message.IsNothing() {
		message = status
	}
	made := rejection{status: s.worker.ToInt(status)}
	if made.status < 400 || made.status > 599 {
		made.status = http.StatusForbidden
	}
	if !message.IsNothing() {
		made.message = s.worker.Excerpt(message, maxRejectionBytes)
	}
	s.rejection = cmp.Or(s.rejection, &made)
}

func (r *rejection) asError(plugin string) *wire.Error {
	return wire.Errorf(r.status, wire.FaultRequest, "%s", cmp.Or(r.message, "the middleware "+plugin+" refused this request"))
}
