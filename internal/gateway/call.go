package gateway

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"magpie/internal/access"
	"magpie/internal/capture"
	"magpie/internal/contain"
	"magpie/internal/gateway/intercept"
	"magpie/internal/ledger"
	"magpie/internal/lessons"
	"magpie/internal/media"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/dialects"
	"magpie/internal/wire/fit"
	"magpie/internal/wire/jsonx"
)

// The kinds of call that are treated apart. A conversation's kind is empty.
const (
	kindCount   = "count_tokens"
	kindCompact = "compact"
	kindDecide  = "systemone"
)

// statusHungUp is the status recorded for a caller that left.
const statusHungUp = 499

// A call is one request on its way through the gateway.
type call struct {
	g        *Gateway
	snapshot *Snapshot
	ctx      context.Context //nolint:containedctx // lives for one request
	http     *http.Request
	caller   *access.Caller
	dialect  wire.Dialect
	own      *Question // set when magpie itself asks

	// What the agent asked for. Hooks can change the model, but not the form in
	// which the agent waits for its answer.
	model       string
	stream      bool
	streamUsage bool

	body           body
	masked         body
	request        *wire.Request // decoded from body, until a try takes it
	sent           *wire.Request // as the current try fitted it, in case it is refused
	shape          fit.Shape
	tokens         int   // the prompt's estimated size
	limit, choices int64 // its output limit, and how many replies it asks for

	conversation, subagent string
	plan                   *route.Plan
	masking                bool
	workFolder             string            // for plugins' providers
	media                  *media.Request    // nil unless the call is for such an endpoint
	courses                []*lessons.Course // one for each model that needs remedies

	hookCall *intercept.Call // nil if no hook ran
	exchange intercept.Exchange
	hooked   hookMemory
	notify   func(reply []byte, success bool)

	gaveWay []*provider.Provider // those that were left for sending no headers

	visit visit
	out   output
	row   *ledger.Row
	watch capture.Watch
}

func (g *Gateway) newCall(w http.ResponseWriter, r *http.Request, api wire.API, kind string) *call {
	now := time.Now()
	c := &call{g: g, snapshot: g.options.Snapshot(), ctx: r.Context(), http: r, dialect: dialects.Of(api)}
	c.row = &ledger.Row{ID: ledger.NewID(now), Time: now, Kind: kind}
	if g.options.Traced {
		c.row.Trace = &ledger.Trace{Parent: c.header("Traceparent")}
	}
	c.out.ctx = c.ctx
	c.out.w = w
	c.out.dialect = c.dialect
	c.out.id = c.row.ID
	c.out.watch = &c.watch
	return c
}

// admit checks the caller and serves the call. A stranger's request is no call,
// and leaves no row.
func (c *call) admit(serve func(*call) *wire.Error) {
	var err *wire.Error
	if c.caller, err = c.snapshot.Policy.Check(c.http); err != nil {
		c.fail(err)
		return
	}
	_ = c.run(serve) // the agent has been told of any failure
}

// run serves the call, and accounts for it however it ends.
func (c *call) run(serve func(*call) *wire.Error) (err *wire.Error) {
	c.row.Agent = c.caller.Agent
	c.row.CallerKeyID = c.caller.KeyID
	c.row.CallerKeyName = c.caller.KeyName
	c.watch = c.g.options.Recorder.Watch(c.row, c.http, c.dialect.Style().API)
	defer c.finish()

	panicked := contain.Panic("a request", func() {
		if err = c.enter(); err == nil {
			err = serve(c)
		}
	})
	if panicked {
		err = errPanicked()
	}
	if err == nil {
		c.row.Status = http.StatusOK
		return nil
	}
	// net/http ends the context when an upload times out, though the agent is still there.
	if c.ctx.Err() != nil && err.Status != http.StatusRequestTimeout {
		err = hungUp(c.ctx)
	}
	c.row.Status = err.Status
	c.row.Fault = err.Fault
	c.fail(err)
	return err
}

// enter gives the call its part of the budgets, before its body is read.
func (c *call) enter() *wire.Error {
	if name := c.snapshot.LackedPlugin; name != "" {
		c.row.Why.Reason = "this replica lacks a plugin that may guard requests"
		return errLacksPlugin(name)
	}
	if c.own != nil { // it has no connection of its own
		c.visit.open(c.ctx, c.g, c.snapshot, c.caller)
		return c.visit.begin(nil, c.http.ContentLength)
	}
	if err := c.g.hop.Check(c.http.Header); err != nil {
		c.row.Why.Reason = "the request went round a loop of gateways"
		return err
	}
	if err := c.g.options.Guard.Spent(c.ctx, c.caller); err != nil {
		c.row.Why.Reason = "the caller's key is at its limit"
		return err
	}
	err := c.visit.enter(c.http, c.g, c.snapshot, c.caller)
	c.ctx = c.visit.ctx
	return err
}

func errLacksPlugin(name string) *wire.Error {
	err := wire.Errorf(http.StatusServiceUnavailable, wire.FaultServer, "this replica has yet to install the team's plugin %s, which may have to see each request; its log says why", name)
	err.RetryAfter = 2 * time.Second
	return err
}

func errPanicked() *wire.Error {
	return wire.Errorf(http.StatusInternalServerError, wire.FaultServer, "this request met a bug in magpie, whose log has the details")
}

// hungUp is the failure of a call whose context has ended. The agent may be
// there still, if it is the gateway that stops.
func hungUp(ctx context.Context) *wire.Error {
	return wire.Errorf(statusHungUp, wire.FaultCanceled, "the request was ended early: %v", context.Cause(ctx))
}

// fail tells the agent of an error: in its stream if that has begun, or is the
// only place where it looks.
func (c *call) fail(err *wire.Error) {
	if c.media != nil && c.out.content { // only a broken connection tells that a file is not whole
		if c.visit.conn != nil {
			_ = c.visit.conn.Close()
		}
		return
	}
	if err.Fault == wire.FaultCanceled {
		err = wire.Errorf(http.StatusServiceUnavailable, wire.FaultServer, "%s", err.Message)
	}
	err = c.withoutEndlessRetry(err)
	inStream := c.stream && err.Fault == wire.FaultOverflow && c.dialect.Style().StreamsOverflow
	c.out.stopKeepAlive()
	if c.out.begun || inStream {
		relay := c.out.relay
		if !c.out.content {
			relay = wire.NewRelay(c.dialect, true, false, nil)
		}
		relay.Fail(err)
		c.out.send(relay, true)
		return
	}
	var body jsonx.Writer
	c.dialect.EncodeError(&body, err)
	setErrorHeaders(c.out.w.Header(), err)
	c.out.whole(err.Status, body.B)
}

func (c *call) releasePrompt() {
	c.request = nil
	c.sent = nil
	c.body.release()
	c.masked.release()
	c.hooked.release()
	if c.notify == nil { // async hooks keep the body until they are told of the reply
		c.visit.free(forPrompt, forPromptNodes)
	}
}

func (c *call) finish() {
	defer c.leave()
	c.out.end()
	c.releasePrompt()
	if c.exchange != nil {
		c.exchange.End()
	}
	c.row.Why.Plugins = c.hookCall.Notes()
	c.row.Total = cmp.Or(c.row.Total, time.Since(c.row.Time))
	if c.visit.refusal != nil {
		c.row.Why.Reason = "there was no room in magpie's memory budget"
	}
	c.watch.End()
	c.g.options.Record(c.row)
}

// leave ends the call's visit. Async hooks hold its memory until they have seen the reply.
func (c *call) leave() {
	c.visit.leave()
	if c.notify == nil {
		c.visit.claim.Release()
		return
	}
	success := c.row.Fault == ""
	go contain.Panic("an async hook's notice", func() {
		defer c.visit.claim.Release()
		c.notifyHooks(c.out.recorded, c.out.begun, success)
	})
}
