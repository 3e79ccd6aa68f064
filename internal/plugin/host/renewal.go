package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/store"
)

// errStillRenewing sends a call on with the old token, for the vendor's answer to tell.
var errStillRenewing = errors.New("the sign-in is still being renewed")

// An accountLock lets one party at a time, in any process, act on a token that is due.
type accountLock struct {
	turn chan struct{} // queues this process's goroutines, so that only one polls the file lock

	mu      sync.Mutex
	holder  *heldLock // a call that may renew the token by itself
	renewal *renewal  // the refresh hook, while it runs
}

// A heldLock is the right to act on an account's token.
type heldLock struct {
	release  func()
	released chan struct{}
}

type renewal struct {
	done chan struct{}
	// settled, set before done is closed, says that the token needs nothing more.
	settled bool
}

func (s *signIns) lockOf(key string) *accountLock {
	l, _ := s.locks.LoadOrStore(key, &accountLock{turn: make(chan struct{}, 1)})
	return l.(*accountLock)
}

// lock waits for the account's lock, then reads its sign-in again.
func (s *signIns) lock(ctx context.Context, key string) (*heldLock, error) {
	l := s.lockOf(key)
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	unlock, err := s.dir.LockTeam(ctx, "account-"+key)
	if err != nil {
		<-l.turn
		return nil, err
	}
	unlockPending, pendingErr := s.lockPending(key)
	h := &heldLock{released: make(chan struct{})}
	h.release = sync.OnceFunc(func() {
		unlockPending()
		unlock()
		<-l.turn
		close(h.released)
	})
	// In this order, so that a token which is saved between the two is read.
	if err := cmp.Or(pendingErr, s.reload()); err != nil {
		h.release()
		return nil, err
	}
	return h, nil
}

// tokenSaved lets the next request in without waiting for this one's reply.
func (l *accountLock) tokenSaved() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holder != nil {
		l.holder.release()
	}
}

// shield returns a context that ends with ctx, but not while the plugin may be
// exchanging a token: its answer would be lost, and the old token spent.
func (h *heldLock) shield(ctx context.Context, longest time.Duration) context.Context {
	shielded, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		defer cancel()
		select {
		case <-h.released:
		case <-time.After(longest):
		}
	})
	return shielded
}

// use runs a call for the account with a sign-in that is fit to use: renewed
// by the plugin's hook, or else held against everyone else while it is due,
// since the plugin may renew it during the call.
func (a *account) use(ctx context.Context, do func(context.Context, scope) error) error {
	signIns := a.host.signIns
	seen := signIns.get(a.key)
	needsLock := seen.due(a.lead())
	renewing := false
	if needsLock && a.provider.Renews {
		var err error
		needsLock, err = a.awaitRenewal(ctx)
		renewing = errors.Is(err, errStillRenewing)
		if err != nil && !renewing {
			return err
		}
	}
	if needsLock {
		held, err := signIns.lock(ctx, a.key)
		if seen.servesWithoutLock(err) {
			return a.inScope(ctx, seen, true, do)
		}
		if err != nil {
			return err
		}
		defer held.release()
		l := signIns.lockOf(a.key)
		if signIns.get(a.key).due(a.lead()) {
			if !a.host.delayClose(func() { <-held.released }) {
				return errClosed
			}
			l.mu.Lock()
			l.holder = held
			l.mu.Unlock()
			ctx = held.shield(ctx, a.host.limits.renewalWait)
		} else {
			held.release()
		}
	}
	return a.inScope(ctx, seen, renewing, do)
}

// inScope runs do on the latest sign-in. With renewing, the plugin must not renew the one that was seen.
func (a *account) inScope(ctx context.Context, seen *signIn, renewing bool, do func(context.Context, scope) error) error {
	in := a.host.signIns.get(a.key)
	s, err := a.scope(in)
	if err != nil {
		return err
	}
	s.Renewing = renewing && in.secrets() == seen.secrets()
	return do(ctx, s)
}

// servesWithoutLock reports whether a token that is due is still to be used, as it is,
// after its lock could not be had: a team's database is down, and it has not run out.
func (in *signIn) servesWithoutLock(lockErr error) bool {
	unavailable := errors.Is(lockErr, store.ErrUnavailable) || errors.Is(lockErr, errPendingElsewhere)
	return unavailable && time.Now().Before(time.UnixMilli(in.expires))
}

// renewable is false during the pause after a failed renewal. Processes share its
// end as a wall time, so one further off than a pause means that the clock was set back.
func (in *signIn) renewable(pause time.Duration) bool {
	wait := time.Until(in.mark.RetryAt)
	return in.expires != 0 && !in.mark.NoRenewal && (wait <= 0 || wait > pause)
}

// awaitRenewal joins the account's renewal, starting it if need be. It reports
// whether the token is still for the plugin itself to renew.
func (a *account) awaitRenewal(ctx context.Context) (unsettled bool, err error) {
	in := a.host.signIns.get(a.key)
	if !in.renewable(a.host.limits.retry) {
		return true, nil
	}
	r, err := a.startRenewal(in)
	if err != nil {
		return false, err
	}
	select {
	case <-r.done:
		return !r.settled, nil
	case <-time.After(a.host.limits.renewalWait):
		return false, errStillRenewing
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (a *account) startRenewal(seen *signIn) (*renewal, error) {
	h := a.host
	l := h.signIns.lockOf(a.key)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewal != nil {
		return l.renewal, nil
	}
	r := &renewal{done: make(chan struct{})}
	started := h.delayClose(func() {
		// No caller's context: one who hangs up must not cut the exchange short.
		ctx, cancel := context.WithTimeout(context.Background(), h.limits.renewal)
		defer cancel()
		var err error
		// An outage of a team's database is logged once, and not for each request.
		if r.settled, err = a.renew(ctx, seen); err != nil && !errors.Is(err, store.ErrUnavailable) {
			h.log("", fmt.Sprintf("%s: the sign-in was not renewed: %v", a.key, err))
		}
		l.mu.Lock()
		l.renewal = nil
		l.mu.Unlock()
		close(r.done)
	})
	if !started {
		return nil, errClosed
	}
	l.renewal = r
	return r, nil
}

// renew locks, reads again, calls the refresh hook and saves its answer.
func (a *account) renew(ctx context.Context, seen *signIn) (settled bool, err error) {
	signIns := a.host.signIns
	held, err := signIns.lock(ctx, a.key)
	if err != nil {
		return false, err
	}
	defer held.release()
	in := signIns.get(a.key)
	// A token that another has just renewed will do, even one so brief that it is due already.
	if !in.due(a.lead()) || in.secrets() != seen.secrets() && time.Now().Before(time.UnixMilli(in.expires)) {
		return true, nil
	}
	if !in.renewable(a.host.limits.retry) {
		return false, nil
	}
	s, err := a.scope(in)
	if err != nil {
		return false, err
	}

	var renewed map[string]jsontext.Value
	if a.refresh != nil {
		renewed, err = a.refresh(ctx, in.auth)
	} else {
		err = a.host.Call(ctx, a.provider.Plugin, "refresh", s, &renewed)
	}
	thrown, _ := errors.AsType[*CallError](err)
	switch {
	case err == nil && len(renewed) == 0: // once the token has run out, fetch may renew it
		return time.Now().Before(time.UnixMilli(in.expires)), nil
	case err == nil:
		return true, a.saveRenewed(in, renewed)
	case thrown == nil && ctx.Err() == nil: // the process ended, which says nothing of the vendor
		return false, err
	}
	if reloadErr := signIns.reload(); reloadErr != nil || signIns.get(a.key).secrets() != in.secrets() {
		return reloadErr == nil, reloadErr
	}
	return false, errors.Join(err, signIns.editMark(a.key, in.credential, func(m *mark) {
		if thrown != nil && thrown.SignIn == signInExpired {
			m.Expired = true
			m.NoRenewal = true
		} else {
			m.RetryAt = time.Now().Add(a.host.limits.retry)
		}
	}))
}

// saveRenewed lays the hook's fields over the account's, unless the user has
// signed out or in again meanwhile.
func (a *account) saveRenewed(old *signIn, renewed map[string]jsontext.Value) error {
	err := a.host.signIns.renewAuths(func(auths authDocument) (err error) {
		current := auths[a.key]
		if current == nil || readCredential(current).secrets() != old.secrets() {
			return nil
		}
		auths[a.key], err = overlaid(current, renewed)
		return err
	})
	if err != nil {
		return err
	}
	defer a.host.mirrorToPi(a.key)
	return a.host.signIns.editMark(a.key, old.credential, func(m *mark) { *m = mark{} })
}

// expireEarly follows a 401 for that revision of the sign-in. It makes a token
// due that was thought good, and reports whether a second try could have a new one.
func (a *account) expireEarly(revision uint64) bool {
	signIns := a.host.signIns
	if signIns.reload() != nil {
		return false
	}
	in := signIns.get(a.key)
	if in.kind != "oauth" || in.refresh == "" || in.expires == 0 || in.mark.Expired {
		return false
	}
	if in.revision != revision {
		return true // another request has seen to it
	}
	if in.due(a.lead()) {
		return false
	}
	return a.saveExpiry(in, time.Now().Add(-time.Second)) == nil
}

// judgeRenewed follows a second 401 for one request, which began on the sign-in first.
// If that was for a new token, the account is marked. The vendor may only have had a
// bad moment, so the token is made due before long: a renewal clears the mark.
func (a *account) judgeRenewed(first *signIn, revision uint64) {
	const secondChance = 30 * time.Minute
	signIns := a.host.signIns
	err := signIns.reload()
	in := signIns.get(a.key)
	if in.revision != revision || in.secrets() == first.secrets() || in.mark.Expired {
		return
	}
	if soon := time.Now().Add(a.lead() + secondChance); err == nil && soon.UnixMilli() < in.expires {
		err = a.saveExpiry(in, soon)
	}
	err = errors.Join(err, signIns.editMark(a.key, in.credential, func(m *mark) { m.Expired = true }))
	if err != nil {
		a.host.Log.Warn("a sign-in was not marked", "account", a.key, "error", err)
	}
}

func (a *account) saveExpiry(in *signIn, at time.Time) error {
	return a.saveRenewed(in, map[string]jsontext.Value{"expires": strconv.AppendInt(nil, at.UnixMilli(), 10)})
}
