package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"net/netip"

	"magpie/internal/access"
	"magpie/internal/capture"
	"magpie/internal/gateway/intercept"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// runRequestHooks runs the async hooks, then the middleware's onRequest.
func (c *call) runRequestHooks() *wire.Error {
	async, middleware := c.snapshot.AsyncHooks, c.snapshot.Middleware
	if c.row.Kind != "" {
		async = nil
	}
	if c.own != nil || (async == nil && middleware == nil) {
		return nil
	}
	about := &intercept.Call{
		API: c.dialect.Style().API, Model: c.model, Stream: c.stream, Path: c.http.URL.Path,
		Agent: c.caller.Agent, Origin: c.origin(), Session: c.row.Session,
		Caller: describeCaller(c), Subagent: c.header("X-Claude-Code-Agent-Id") != "" || c.header("X-Openai-Subagent") == "collab_spawn",
		Folder: c.request.Folder, Query: c.request.LatestUserText,
	}
	c.hookCall = about
	if middleware != nil {
		about.Buffer = c.hooked.buffer
		about.Hold = c.visit.holdForHooks
		c.exchange = middleware.Begin(about)
	}
	if c.exchange == nil && async == nil {
		return nil
	}
	if about.API == wire.Gemini {
		c.adopt(new(jsonx.Writer).Lit(`{"model":`).String(c.model).Rest(c.body.value, "model").End().B)
	}
	if async != nil {
		c.body.share() // a hook's onResponse is shown the request after it has ended
		var changed []byte
		changed, c.notify = async.Before(c.ctx, about, c.body.value.Raw())
		c.adopt(changed)
		c.out.recording = c.notify != nil
		c.watch.Hooked(c.body.value.Raw(), changed != nil)
	}
	if c.exchange != nil {
		c.out.exchange = c.exchange
		changed, rejection := c.exchange.OnRequest(c.body.value)
		c.watch.Passed(capture.OnRequest)
		if rejection != nil {
			c.row.Why.Reason = "a middleware turned the request away"
			return rejection
		}
		c.adopt(changed)
	}
	return nil
}

// hookMemory is the pooled memory of the bodies that hooks made before routing.
type hookMemory []body

func (m *hookMemory) buffer(size int) []byte {
	b := getBuffer(size)
	*m = append(*m, body{buffer: b})
	return b.b
}

func (m *hookMemory) doc() *jsonx.Doc {
	doc := jsonx.BorrowDoc()
	*m = append(*m, body{doc: doc})
	return doc
}

func (m *hookMemory) release() {
	for _, b := range *m {
		b.release()
	}
	*m = nil
}

// adopt goes on with the body that a hook made, if it made one that will do.
func (c *call) adopt(changed []byte) {
	if changed == nil {
		return
	}
	if r := c.readHooked(c.hooked.doc(), changed); r != nil {
		c.body.value = r.Src
		c.request = r
		if r.Model != c.model {
			c.hookCall.Note(fmt.Sprintf("a plugin changed the model to %.200q", r.Model))
		}
		c.model = r.Model
	}
}

// readHooked decodes a hook's body. A bad hook costs only itself: the result is
// nil, and the request goes on as it was.
func (c *call) readHooked(doc *jsonx.Doc, changed []byte) (r *wire.Request) {
	body, err := parseObject(doc, changed, c.body.value)
	if err == nil {
		r, err = c.decode(body)
	}
	if err == nil {
		r.Model = body.Get("model").String()
		if r.Model != "" {
			return r
		}
		err = errNoModel()
	}
	c.hookCall.Note("a plugin returned a request that is not valid, so its change was left out")
	slog.Warn("a plugin returned a request that is not valid, so its change was left out", "request", c.row.ID, "reason", err.Message)
	return nil
}

func describeCaller(c *call) provider.Caller {
	return provider.Caller{Agent: c.caller.Agent, Name: cmp.Or(c.caller.KeyName, c.caller.Agent), Via: c.origin()}
}

func (c *call) origin() string {
	if c.caller.KeyID != "" {
		return "gateway-key"
	}
	if peer, _ := netip.ParseAddrPort(c.http.RemoteAddr); !peer.Addr().IsLoopback() || access.Forwarded(c.http) {
		return "remote"
	}
	return "local"
}

func targetOf(seat *route.Seat) intercept.Target {
	target := intercept.Target{ID: seat.Provider.ID, Name: seat.Provider.Name, Model: seat.Model.ID, AccountID: seat.Account.ID}
	if seat.Account.Subscription {
		target.Account = seat.Provider.ID
	}
	return target
}

// runProviderHook gives the body for one seat.
func (c *call) runProviderHook(seat *route.Seat) jsonx.Value {
	if c.exchange == nil {
		return c.body.value
	}
	defer c.watch.Passed(capture.OnProvider)
	changed := c.exchange.OnProvider(c.body.value, targetOf(seat))
	if changed == nil {
		return c.body.value
	}
	if r := c.readHooked(new(jsonx.Doc), changed); r != nil {
		c.request = r
		return r.Src
	}
	return c.body.value
}

// notifyHooks shows the async hooks what the agent received, as a whole reply.
func (c *call) notifyHooks(reply []byte, streamed, success bool) {
	if streamed && reply != nil {
		relay := wire.NewRelay(c.dialect, false, false, nil)
		relay.Begin(c.dialect, false, withoutSearchNotes(c.dialect))
		err := relay.Stream(reply)
		reply = relay.Out.B
		if err != nil {
			reply = nil
		}
	}
	c.notify(bytes.TrimSpace(reply), success && len(reply) > 0)
}

// withoutSearchNotes drops the summaries of searches that a dialect's own parts
// tell of already.
func withoutSearchNotes(dialect wire.Dialect) wire.Stage {
	return func(next wire.Sink) wire.Sink {
		return func(e wire.Event) {
			if e.Part == nil || e.Part.Kind != wire.PartSearch || !dialect.Style().NamedEvents {
				next(e)
			}
		}
	}
}
