package gateway

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"magpie/internal/route"
	"magpie/internal/wire"
)

// lastSeatPauses are the waits before the last seat's further tries.
var lastSeatPauses = []time.Duration{time.Second, 2 * time.Second}

// shortRetry is the wait that an agent is told when a rate limit named none.
const shortRetry = 10 * time.Second

// A seatLine gives out a call's seats: in the plan's order, and then those that
// waited because they would lose part of the request.
type seatLine struct {
	plan        *route.Plan // a seat that gives way is added to its end
	taken       int
	waiting     []*route.Seat
	lossAllowed bool // it is the turn of those that waited
}

// ahead lists the plan's seats that have not had their turn.
func (l *seatLine) ahead() []route.Seat { return l.plan.Seats[l.taken:] }

func (l *seatLine) isEmpty() bool { return len(l.ahead())+len(l.waiting) == 0 }

func (l *seatLine) next() *route.Seat {
	if ahead := l.ahead(); len(ahead) > 0 {
		l.taken++
		return &ahead[0]
	}
	l.lossAllowed = true
	seat := l.waiting[0]
	l.waiting = l.waiting[1:]
	return seat
}

// A failover takes a call from seat to seat.
type failover struct {
	*call
	line     seatLine
	failures failures
}

// failOver tries each seat in turn, until one answers or content has gone out.
func (c *call) failOver(attempt func(*try) *wire.Error) *wire.Error {
	f := failover{call: c, line: seatLine{plan: c.plan}}
	for !f.line.isEmpty() {
		if settled, err := f.trySeat(f.line.next(), attempt); settled {
			return err
		}
	}
	return f.failures.verdict()
}

// trySeat asks one seat, and again while there is a reason to. Unless that
// settles the call, with an answer or a final error, the next seat has its turn.
func (f *failover) trySeat(seat *route.Seat, attempt func(*try) *wire.Error) (settled bool, err *wire.Error) {
	unsigned := false
	pauses := lastSeatPauses
	for !f.mustWait(seat) {
		t := f.beginTry(seat, f.line.isEmpty(), unsigned)
		err = f.withinLimits(t, attempt)
		f.endTry(t, err)
		switch {
		case err == nil:
			f.learn(t)
			return true, nil
		case f.ctx.Err() != nil:
			return true, hungUp(f.ctx)
		case f.out.content:
			f.failed(t, err)
			return true, err
		case err.Fault == wire.FaultSignature && t.signed() && !unsigned:
			unsigned = true
			continue
		}
		if err = f.remedy(t, err); err == nil {
			f.lastTry().Remedied = true
			continue
		}
		next, rest := f.failed(t, err)
		if !next {
			return true, err
		}
		f.failures.add(err, rest, t.skipped)
		if !t.last || len(pauses) == 0 || t.skipped || t.threw || !mayPass(err) || (f.own != nil && f.own.Once) {
			return false, nil
		}
		if !f.pause(pauses[0]) {
			return true, hungUp(f.ctx)
		}
		pauses = pauses[1:]
	}
	f.putBack(seat)
	return false, nil
}

// failed tells the router of a try's failure. It says whether another seat could
// do better, and how long this one rests.
func (f *failover) failed(t *try, err *wire.Error) (next bool, rest time.Duration) {
	if t.skipped {
		return err.Fault != wire.FaultRequest, 0
	}
	next, rest = f.g.options.Router.Failed(t.Seat, err)
	f.lastTry().RestMs = rest.Milliseconds()
	return next, rest
}

// putBack sends a seat to the end of the line, and says so in the call's row.
func (f *failover) putBack(seat *route.Seat) {
	const remark = "seats that would lose the images or the web search go last"
	why := &f.row.Why
	if len(f.line.waiting) == 0 {
		why.Order = strings.TrimPrefix(why.Order+"; "+remark, "; ")
	}
	f.line.waiting = append(f.line.waiting, seat)
}

// mayPass reports whether the same try could succeed a moment later.
func mayPass(err *wire.Error) bool {
	return !err.PastLimit && (err.Fault == wire.FaultNetwork || (err.Fault == wire.FaultServer && err.Status >= 500))
}

func (f *failover) pause(d time.Duration) (waited bool) {
	select {
	case <-time.After(d):
		return true
	case <-f.ctx.Done():
		return false
	}
}

// failures gathers why the seats failed, to tell the agent what matters most.
type failures struct {
	last      *wire.Error
	fromSeat  bool // last is a vendor's, and not magpie's reason for passing one over
	count     int
	unlimited bool // some seat failed for another reason than a limit
	soonest   time.Duration
}

func (f *failures) add(err *wire.Error, rest time.Duration, skipped bool) {
	if skipped && f.fromSeat {
		return
	}
	if !skipped && !f.fromSeat {
		*f = failures{}
	}
	f.last = err
	f.fromSeat = !skipped
	f.count++
	wait := err.RetryAfter
	switch err.Fault {
	case wire.FaultRateLimit, wire.FaultKeyLimit:
		wait = cmp.Or(wait, shortRetry)
	case wire.FaultQuota:
		wait = cmp.Or(wait, rest)
	default:
		f.unlimited = f.unlimited || err.Fault != wire.FaultCredit
		return
	}
	if f.soonest == 0 || wait < f.soonest {
		f.soonest = wait
	}
}

// verdict is the last error, or 429 with the soonest wait if all were limited.
func (f *failures) verdict() *wire.Error {
	err := *f.last
	if f.soonest > 0 && (!f.unlimited || err.Status == http.StatusTooManyRequests) {
		err.RetryAfter = f.soonest
		if err.Status != http.StatusTooManyRequests && (f.count > 1 || err.API != wire.Anthropic) {
			err.Status = http.StatusTooManyRequests
			err.Fault = wire.FaultRateLimit
			err.Body = nil
		}
	}
	return &err
}
