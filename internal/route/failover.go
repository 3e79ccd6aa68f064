package route

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"magpie/internal/wire"
)

const (
	shortestRest     = time.Second
	firstRest        = time.Minute
	longestErrorRest = 10 * time.Minute
	longestRateRest  = 30 * time.Minute
	creditRest       = 30 * time.Minute
	quotaRest        = 15 * time.Minute
	longestHint      = time.Hour
	longestQuotaRest = 8 * 24 * time.Hour
	strikesForgotten = time.Hour // after a rest's end
)

// rest keeps a seat, or a whole account, at the back of the line.
type rest struct {
	since, until instant
	fault        wire.Fault
	strikes      int    // rests in a row before this one
	model        string // the one that failed
	note         string
}

func (r *rest) inForce(now instant) bool { return r != nil && now < r.until }

// resting returns the seat's rest that lasts longest, or nil.
func (s *seatState) resting(now instant) *rest {
	own := s.rest.Load()
	shared := s.account.rest.Load()
	switch {
	case shared.inForce(now) && (own == nil || own.until < shared.until):
		return shared
	case own.inForce(now):
		return own
	}
	return nil
}

// Failed records a try that failed. It says whether another seat could do
// better, and how long this one now rests.
func (r *Router) Failed(seat *Seat, err *wire.Error) (next bool, pause time.Duration) {
	seat.markTried()
	switch err.Fault {
	case wire.FaultRequest, wire.FaultOverflow, wire.FaultCanceled:
		return false, 0
	case wire.FaultField, wire.FaultSignature, wire.FaultRefusal:
		return true, 0
	}
	if err == seat.refusal || seat.noteLogin(err) {
		return true, 0
	}

	now := clock()
	holder := &seat.state.rest
	if blamesAccount(err, seat) {
		holder = &seat.state.account.rest
	}
	last := holder.Load()
	strikes := strikesAfter(last, now)
	pause = max(restFor(err, seat.state, strikes, now), shortestRest)
	if until := now.add(pause); !last.inForce(until) || last.fault == err.Fault {
		holder.begin(&rest{
			since: now, until: until, fault: err.Fault, strikes: strikes, model: seat.Model.ID,
			note: fmt.Sprintf("resting until %s (%s)", briefly(until, now), err.Fault),
		})
	}
	if err.Fault == wire.FaultQuota && metered(seat.Provider, seat.Account) {
		r.refresh(seat.state.account, seat.Account)
	}
	return true, pause
}

// blamesAccount tells a failure that every model would meet from one model's.
func blamesAccount(err *wire.Error, seat *Seat) bool {
	switch err.Fault {
	case wire.FaultCredit, wire.FaultNetwork:
		return true
	case wire.FaultAuth:
		return err.Status != http.StatusForbidden
	case wire.FaultQuota:
		words := strings.FieldsFunc(strings.ToLower(err.Message), func(r rune) bool {
			return strings.ContainsRune(" \n\"'`,;()", r)
		})
		for _, word := range words {
			word = strings.TrimRight(word, ".:")
			if word == "model" || strings.EqualFold(word, seat.Model.WireID) {
				return false
			}
		}
		return !seat.state.gaugeAt(clock()).ownWindow
	}
	return false
}

// strikesAfter counts the rests in a row. A failure during a rest adds none,
// or a burst of parallel requests would reach the longest rest at once.
func strikesAfter(last *rest, now instant) int {
	switch {
	case last == nil || now.sub(last.until) > strikesForgotten:
		return 0
	case last.inForce(now):
		return last.strikes
	}
	return last.strikes + 1
}

func restFor(err *wire.Error, seat *seatState, strikes int, now instant) time.Duration {
	doubling := firstRest << min(strikes, 8)
	hint := min(err.RetryAfter, longestHint)
	switch err.Fault {
	case wire.FaultCredit:
		return creditRest
	case wire.FaultQuota:
		for _, reset := range []instant{instantOf(err.ResetAt), seat.gaugeAt(now).freeAt(spentAt)} {
			if reset > now {
				return min(reset.sub(now), longestQuotaRest)
			}
		}
		if hint > 0 {
			return hint
		}
		return quotaRest
	case wire.FaultRateLimit:
		if hint > 0 {
			return hint
		}
		return min(doubling, longestRateRest)
	}
	return min(doubling, longestErrorRest)
}

// Served records a reply: the seat is well again, and has the conversation.
func (r *Router) Served(plan *Plan, seat *Seat, outcome Outcome) {
	seat.markTried()
	now := clock()
	state := seat.state
	state.rest.end(seat.started)
	state.account.rest.end(seat.started)
	state.account.lastServed.Store(int64(now))
	state.measure(&outcome, now)
	seat.noteLoginAccepted()
	plan.noteMove(seat, now)
	if plan.conversation == (conversationKey{}) {
		return
	}
	if expired := plan.expiredLogin(); expired != nil {
		// The conversation stays there, or it would go on paying for a key after the sign-in is renewed.
		r.bind(plan, expired, wire.Usage{}, now)
		return
	}
	r.bind(plan, seat, outcome.Usage, now)
}
