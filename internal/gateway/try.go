package gateway

import (
	"cmp"
	"net/http"
	"time"

	"magpie/internal/capture"
	"magpie/internal/gateway/intercept"
	"magpie/internal/ledger"
	"magpie/internal/lessons"
	"magpie/internal/ownlogin"
	"magpie/internal/prompts"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/fit"
)

// A try is one attempt on a seat.
type try struct {
	*route.Seat
	last     bool // no other seat follows
	unsigned bool // signatures are to be left out
	course   *lessons.Course

	record     ledger.Try
	began      time.Time
	firstToken time.Duration
	took       time.Duration
	usage      wire.Usage
	stop       wire.Stop
	billing    billing
	fitted     *fit.Fitted     // nil until a conversation has been fitted
	prompt     *prompts.Prompt // that of its first exchange, once it is sent
	lastRound  bool            // the request's body will not be needed again once there is content
	skipped    bool            // the failure says nothing of the seat's health
	threw      bool            // the failure is a mistake in a plugin's code
}

// skip passes over a seat for a reason of magpie's own.
func (t *try) skip(why string, err *wire.Error) *wire.Error {
	t.skipped = true
	t.record.Note = why
	return err
}

// signed reports whether signatures were sent.
func (t *try) signed() bool { return t.fitted != nil && t.fitted.Signed }

func (c *call) beginTry(seat *route.Seat, last, unsigned bool) *try {
	t := &try{Seat: seat, last: last, unsigned: unsigned, course: c.course(seat), began: time.Now()}
	if last {
		seat.FirstToken = 0 // there is nowhere to move on to
	}
	c.sent = nil
	t.record = ledger.Try{Provider: t.Provider.ID, Account: t.Account.Name, Model: t.Model.ID, Status: http.StatusOK}
	c.out.setSeat(t.Seat)
	return t
}

// endTry writes the try into the call's row, and tells the router of a success.
func (c *call) endTry(t *try, err *wire.Error) {
	t.took = cmp.Or(t.took, time.Since(t.began))

	row := c.row
	t.record.Ms = t.took.Milliseconds()
	if err != nil {
		t.Account.HideSecrets(err)
		t.record.Status = err.Status
		t.record.Fault = err.Fault
	} else {
		row.Total = t.began.Add(t.took).Sub(row.Time)
		c.g.options.Router.Served(c.plan, t.Seat, route.Outcome{Usage: t.usage, FirstToken: t.firstToken, Total: t.took, Stream: c.stream})
	}
	c.watch.EndTry(&t.record, err)
	row.Why.Tries = append(row.Why.Tries, t.record)
	if row.Trace != nil {
		row.Trace.Tries = append(row.Trace.Tries, ledger.TracedTry{
			Began: t.began, Took: t.took, FirstToken: t.firstToken, Usage: t.usage, Stream: c.stream, MaxTokens: c.limit,
			Preset: t.Provider.Preset, Host: t.Provider.Host, Stop: t.stop,
		})
	}
	if t.record.Fault.OfKey() || (t.skipped && row.Provider != "") {
		return
	}
	row.Provider = t.Provider.ID
	row.Model = t.Model.ID
	row.ProviderKeyID = t.Account.ID
	row.ProviderKeyName = t.Account.Name
	row.ProviderAccount = ""
	if t.Account.Subscription {
		row.ProviderKeyName = ""
		row.ProviderAccount = t.Account.Name
	}
	row.FirstToken = 0
	if t.firstToken > 0 {
		row.FirstToken = t.began.Add(t.firstToken).Sub(row.Time)
	}
}

// lastTry is the record of the try that ended last.
func (c *call) lastTry() *ledger.Try { return &c.row.Why.Tries[len(c.row.Why.Tries)-1] }

// withinLimits makes the attempt once the caller's and the seat's limits allow it.
func (c *call) withinLimits(t *try, attempt func(*try) *wire.Error) (err *wire.Error) {
	if agent := t.Provider.TokenAgent(); agent != "" && agent != c.ownLogin() {
		return t.skip("the caller is not "+agent+" on its own sign-in", ownlogin.Refusal(t.Provider.ID, agent))
	}
	if filter, ok := c.exchange.(intercept.AccountFilter); ok && t.Account.Subscription && filter.OnAccount(targetOf(t.Seat)) {
		const why = "a middleware passed over the account"
		return t.skip(why, wire.Errorf(http.StatusServiceUnavailable, wire.FaultModel, "%s of %s", why, t.Provider.ID))
	}
	if refusal := c.reserve(t); refusal != nil {
		return refusal
	}
	defer func() { c.bill(t, err) }()
	release, refusal := c.g.options.Router.Acquire(c.ctx, t.Seat)
	if refusal != nil {
		t.record.Note = "the seat is at magpie's own limit for it"
		return refusal
	}
	defer release()
	c.watch.Passed(capture.Seat)
	return attempt(t)
}
