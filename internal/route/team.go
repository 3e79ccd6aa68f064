package route

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/postgres"
	"magpie/internal/wire"
)

// Team is what makes the routers of several replicas act as one. Each tells the
// others of its rests and bindings, so planning a request never waits for them.
type Team interface {
	AwaitSeat(context.Context, postgres.SeatLimits) (release func(), err error)
	// Post sends a note to the other routers' Hear, and does not wait.
	Post(postgres.Note)
}

// awaitInTeam holds a seat to its limits over all replicas. While the team cannot be
// asked, it lets the request through, and this replica's own limiter is the only one.
func (r *Router) awaitInTeam(ctx context.Context, seat *Seat) (release func(), refusal *wire.Error) {
	p := seat.Provider
	if r.options.Team == nil || p.MaxConcurrency <= 0 && p.MaxRPM <= 0 {
		return releaseNothing, nil
	}
	release, err := r.options.Team.AwaitSeat(ctx, postgres.SeatLimits{
		Line: seat.state.limitName(p.ConcurrencyPerModel), AtOnce: p.MaxConcurrency, QueueLimit: p.QueueLimit, QueueWait: p.QueueWait,
		Rate: seat.state.limitName(p.RPMPerModel), PerMinute: p.MaxRPM, LongestWait: longestRateWait,
	})
	tooFast, _ := errors.AsType[*postgres.RateError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return release, canceled()
	case errors.Is(err, postgres.ErrQueueFull):
		return release, queueFull(p)
	case errors.Is(err, postgres.ErrQueueWait):
		return release, waitedInVain(p)
	case tooFast != nil:
		return release, rateReached(p, tooFast.Wait)
	}
	return release, nil
}

// limitName names what limiterFor returns.
func (s *seatState) limitName(perModel bool) string {
	if perModel && s.remembered {
		return s.key
	}
	return s.account.key.provider + "/" + s.account.key.account
}

// news is the body of a note. It has one of its last two members.
type news struct {
	At      time.Time    `json:"at"`
	Rest    *restNews    `json:"rest,omitzero"`
	Binding *bindingNews `json:"binding,omitzero"`
}

// restNews tells of a rest or, with no Until, of the end of any that began by At.
type restNews struct {
	Provider string `json:"provider"`
	Account  string `json:"account"`
	Model    string `json:"model,omitempty"` // empty if the whole account rests

	Until   time.Time  `json:"until,omitzero"`
	Fault   wire.Fault `json:"fault,omitempty"`
	Strikes int        `json:"strikes,omitzero"`
	Failed  string     `json:"failed,omitempty"` // the model that failed
	Note    string     `json:"note,omitempty"`
}

type bindingNews struct {
	Key     conversationKey `json:"key"`
	Binding *binding        `json:"binding"`
}

func post(team Team, note postgres.Note, n *news) {
	body, err := json.Marshal(n, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		note.At = n.At
		note.Body = string(body)
		team.Post(note)
	}
}

// A restHolder keeps the rest of an account, or of one model on it.
type restHolder struct {
	atomic.Pointer[rest]
	account *accountState
	model   string // empty for the account's own
}

// begin starts a rest, on every replica.
func (h *restHolder) begin(r *rest) {
	h.Store(r)
	told := restNews{Until: r.until.time(), Fault: r.fault, Strikes: r.strikes, Failed: r.model, Note: r.note}
	h.tell(r.since, r.until, &told)
}

// end clears a rest on every replica, unless it began after the try that succeeded: a
// long stream that ends well says nothing of a quota that ran out meanwhile.
func (h *restHolder) end(started instant) {
	if ended := h.clear(started); ended != nil {
		h.tell(started, ended.until, &restNews{})
	}
}

func (h *restHolder) clear(started instant) (ended *rest) {
	if last := h.Load(); last != nil && last.since <= started && h.CompareAndSwap(last, nil) {
		return last
	}
	return nil
}

func (h *restHolder) tell(at, until instant, told *restNews) {
	team := h.account.team
	if team == nil {
		return
	}
	told.Provider = h.account.key.provider
	told.Account = h.account.key.account
	told.Model = h.model
	subject := "rest " + told.Provider + "/" + told.Account + "/" + told.Model
	post(team, postgres.Note{Subject: subject, Until: until.add(strikesForgotten).time(), Urgent: true}, &news{At: at.time(), Rest: told})
}

// tellOfBinding hurries only if the next request of the same turn would go elsewhere without it.
func tellOfBinding(team Team, key conversationKey, b, last *binding) {
	moved := last == nil || last.Seat != b.Seat || !slices.Equal(last.Choices, b.Choices)
	note := postgres.Note{Subject: "binding " + hex.EncodeToString(key[:]), Until: b.At.add(bindingLife).time(), Urgent: moved}
	post(team, note, &news{At: b.At.time(), Binding: &bindingNews{key, b}})
}

// Hear takes in a note from another replica, unless this one knows something later.
func (r *Router) Hear(body string) {
	var n news
	if json.Unmarshal([]byte(body), &n) != nil {
		return // costs one refusal, or one cold cache
	}
	at := min(instantOf(n.At), clock())
	if n.Rest != nil {
		r.hearOfRest(n.Rest, at)
	}
	if told := n.Binding; told != nil && told.Binding != nil {
		told.Binding.At = at
		if last, _ := r.conversations.bindings.Get(told.Key); last == nil || last.At <= at {
			r.conversations.bindings.Put(told.Key, told.Binding)
		}
	}
}

func (r *Router) hearOfRest(told *restNews, at instant) {
	account := r.accountStateOf(accountKey{told.Provider, told.Account})
	holder := &account.rest
	if told.Model != "" {
		holder = &account.seatState(told.Model).rest
	}
	if told.Until.IsZero() {
		holder.clear(at)
	} else if last := holder.Load(); last == nil || last.since <= at {
		holder.Store(&rest{since: at, until: instantOf(told.Until), fault: told.Fault, strikes: told.Strikes, model: told.Failed, note: told.Note})
	}
}
