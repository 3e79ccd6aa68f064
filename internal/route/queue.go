package route

import (
	"container/list"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"magpie/internal/provider"
	"magpie/internal/wire"
)

const (
	longestRateWait    = 2 * time.Minute
	statusClientClosed = 499
)

// limiter holds an account, or one model on it, to its provider's limits, within one process.
type limiter struct {
	mu      sync.Mutex
	limit   int
	active  int
	waiting list.List // of chan struct{}, closed on admission
	sends   []instant // the last minute's, and those promised, in order, on monotonicClock
}

func (s *seatState) limiterFor(perModel bool) *limiter {
	if perModel && s.remembered { // or each new name for it would get a new limiter
		return &s.limiter
	}
	return &s.account.limiter
}

func releaseNothing() {}

// Acquire waits until the seat may take another request. Call release once the
// try has ended. A refusal may be given to Failed, and rests nobody.
func (r *Router) Acquire(ctx context.Context, seat *Seat) (release func(), err *wire.Error) {
	p := seat.Provider
	leaveTeam, err := r.awaitInTeam(ctx, seat)
	release = leaveTeam
	if p.MaxConcurrency > 0 && err == nil {
		l := seat.state.limiterFor(p.ConcurrencyPerModel)
		if err = l.enter(ctx, p); err == nil {
			release = sync.OnceFunc(func() {
				l.leave()
				leaveTeam()
			})
		}
	}
	if p.MaxRPM > 0 && err == nil {
		err = seat.state.limiterFor(p.RPMPerModel).pace(ctx, p)
	}
	seat.refusal = err
	if err != nil {
		release()
		return releaseNothing, err
	}
	seat.started = clock()
	return release, nil
}

func (l *limiter) enter(ctx context.Context, p *provider.Provider) *wire.Error {
	l.mu.Lock()
	l.limit = p.MaxConcurrency
	l.admit()
	if l.active < l.limit {
		l.active++
		l.mu.Unlock()
		return nil
	}
	if p.QueueLimit > 0 && l.waiting.Len() >= p.QueueLimit {
		l.mu.Unlock()
		return queueFull(p)
	}
	admitted := make(chan struct{})
	place := l.waiting.PushBack(admitted)
	l.mu.Unlock()

	var timeout <-chan time.Time
	if p.QueueWait > 0 {
		timeout = time.After(p.QueueWait)
	}
	var err *wire.Error
	select {
	case <-admitted:
		return nil
	case <-timeout:
		err = waitedInVain(p)
	case <-ctx.Done():
		err = canceled()
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-admitted: // at the same moment, so the place is passed on
		l.active--
		l.admit()
	default:
		l.waiting.Remove(place)
	}
	return err
}

func (l *limiter) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active--
	l.admit()
}

func (l *limiter) admit() {
	for l.active < l.limit && l.waiting.Len() > 0 {
		l.active++
		close(l.waiting.Remove(l.waiting.Front()).(chan struct{}))
	}
}

// pace waits for a moment at which sending keeps any 60 seconds within MaxRPM.
func (l *limiter) pace(ctx context.Context, p *provider.Provider) *wire.Error {
	l.mu.Lock()
	now := monotonicClock()
	for len(l.sends) > 0 && now.sub(l.sends[0]) >= time.Minute {
		l.sends = l.sends[1:]
	}
	at := now
	if n := len(l.sends); n >= p.MaxRPM {
		at = max(l.sends[n-p.MaxRPM].add(time.Minute), l.sends[n-1])
	} else if n > 0 {
		at = max(now, l.sends[n-1])
	}
	wait := at.sub(now)
	if wait > longestRateWait {
		l.mu.Unlock()
		return rateReached(p, wait)
	}
	l.sends = append(l.sends, at)
	l.mu.Unlock()
	if wait <= 0 {
		return nil
	}

	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i, found := slices.BinarySearch(l.sends, at); found {
		l.sends = slices.Delete(l.sends, i, i+1)
	}
	return canceled()
}

func queueFull(p *provider.Provider) *wire.Error {
	return tooBusy(time.Second, "%s is busy: its queue of %d is full", p.ID, p.QueueLimit)
}

func waitedInVain(p *provider.Provider) *wire.Error {
	return tooBusy(time.Second, "%s is busy: no place came free in %s", p.ID, p.QueueWait)
}

func rateReached(p *provider.Provider, wait time.Duration) *wire.Error {
	return tooBusy(wait-longestRateWait, "%s is at its limit of %d requests a minute", p.ID, p.MaxRPM)
}

func tooBusy(retryAfter time.Duration, format string, args ...any) *wire.Error {
	err := wire.Errorf(http.StatusTooManyRequests, wire.FaultRateLimit, format, args...)
	err.RetryAfter = max(retryAfter, time.Second)
	return err
}

func canceled() *wire.Error {
	return wire.Errorf(statusClientClosed, wire.FaultCanceled, "the caller hung up while waiting for a seat")
}
