package route

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"magpie/internal/contain"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

const (
	readingFresh      = time.Minute
	emptyReadingFresh = 30 * time.Minute // for an account that has no plan to tell of
	firstReadingWait  = 3 * time.Second
	readingTimeout    = 30 * time.Second
)

// Reading is the latest answer to the question of an account's allowance.
type Reading struct {
	// If the question failed, Error is set, and Windows and At are those of the last answer that had any.
	provider.Quota
	At time.Time

	at instant // when it was asked, on the router's clock
	// windows is what routing goes by: the last answer that was not an error.
	windows *provider.Quota
}

func (r *Reading) freshFor() time.Duration {
	if len(r.Windows) == 0 && r.Balance == "" && r.Error == "" {
		return emptyReadingFresh
	}
	return readingFresh
}

// Exhausted reports whether the account can serve nothing: a window that counts
// every model has reached limit, or 100 if that is 0; or, where each window
// counts only some models, all have.
func (r *Reading) Exhausted(limit int) bool {
	full := float64(fullAt)
	if limit > 0 {
		full = float64(limit)
	}
	var general, partial struct{ windows, full int }
	for i := range r.Windows {
		w := &r.Windows[i]
		if w.Aside || w.UsedUnknown {
			continue
		}
		kind := &general
		if w.Model != "" || len(w.Models) > 0 {
			kind = &partial
		}
		kind.windows++
		if windowAt(w, clock()).used >= full {
			kind.full++
		}
	}
	if general.windows > 0 {
		return general.full > 0
	}
	return partial.windows > 0 && partial.full == partial.windows
}

// refresh is a reading under way.
type refresh struct {
	began instant
	done  chan struct{}
}

// metered reports whether routing should read the account. A plain key may
// have a balance to show, but it has no windows.
func metered(p *provider.Provider, a *provider.Account) bool {
	return a.Quota != nil && (a.Subscription || a.Metered || p.Plugin != "")
}

// Read returns the account's allowance, asking the vendor unless the last
// reading is younger than maxAge. It is nil if neither the vendor nor a reply
// has told it, or if ctx ends before the first.
func (r *Router) Read(ctx context.Context, p *provider.Provider, a *provider.Account, maxAge time.Duration) *Reading {
	state := r.accountState(p, a)
	if a.Quota == nil {
		return state.reading.Load()
	}
	if last := state.reading.Load(); last == nil || clock().sub(last.at) >= maxAge {
		select {
		case <-r.refresh(state, a).done:
		case <-ctx.Done():
		}
	}
	return state.reading.Load()
}

// keepFresh renews old readings in the background. If the order depends on
// them, it waits a little for an account that has never been read.
func (r *Router) keepFresh(ctx context.Context, slots []*slot, now instant, wait bool) {
	var first []*refresh
	for _, s := range slots {
		switch last := s.state.account.reading.Load(); {
		case last == nil:
			first = append(first, r.refresh(s.state.account, s.account))
		case now.sub(last.at) > last.freshFor():
			r.refresh(s.state.account, s.account)
		}
	}
	if !wait {
		return
	}
	for _, pending := range first {
		select {
		case <-pending.done:
		case <-ctx.Done():
		case <-time.After(pending.began.add(firstReadingWait).sub(clock())):
		}
	}
}

// refresh starts a reading, or joins the one under way.
func (r *Router) refresh(state *accountState, a *provider.Account) *refresh {
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.refreshing != nil {
		return state.refreshing
	}
	pending := &refresh{began: clock(), done: make(chan struct{})}
	state.refreshing = pending
	go func() {
		defer close(pending.done)
		ctx, cancel := context.WithTimeout(r.background, readingTimeout)
		defer cancel()
		quota, err := contain.Result("reading an allowance", func() (*provider.Quota, error) { return a.Quota(ctx) })
		state.mu.Lock()
		defer state.mu.Unlock()
		state.refreshing = nil
		state.learnFromEndpoint(quota, err)
	}()
	return pending
}

// markTried notes that a reply has had its chance to tell the seat's allowance.
func (s *Seat) markTried() {
	if s.Account.Learns {
		s.state.account.tried.Store(true)
	}
}

// learnFromEndpoint stores what the account's Quota function gave. If that has no
// windows, those that replies told of stand. The caller holds a.mu.
func (a *accountState) learnFromEndpoint(quota *provider.Quota, err error) {
	if err == nil && quota != nil && quota.Error == "" {
		a.endpointTells = len(quota.Windows) > 0
		if !a.endpointTells {
			quota = new(*quota)
			quota.Windows = a.heard
		}
	}
	a.learn(quota, err)
}

// learn stores a reading. The caller holds a.mu.
func (a *accountState) learn(quota *provider.Quota, err error) {
	last := a.reading.Load()
	next := &Reading{At: time.Now(), at: clock()}
	if quota != nil {
		next.Quota = *quota
	}
	if err != nil {
		next.Error = err.Error()
	}
	if next.Error == "" {
		next.windows = quota
	} else {
		next.keepWindowsOf(cmp.Or(last, new(Reading)))
	}
	a.reading.Store(next)

	if last == nil || last.windows == nil || next.Error != "" || quota == nil {
		return
	}
	endIfRenewed(&a.rest, last, next)
	for _, seat := range a.seats {
		endIfRenewed(&seat.rest, last, next)
	}
}

// keepWindowsOf lets what was known stand through a reading that failed.
func (r *Reading) keepWindowsOf(last *Reading) {
	r.windows = last.windows
	r.Windows = last.Windows
	if len(r.Windows) > 0 {
		r.Plan = cmp.Or(r.Plan, last.Plan)
		r.At = last.At
	}
}

// endIfRenewed ends a quota rest when usage has fallen. A figure that is
// merely low is not enough, since it may lag behind the refusal.
func endIfRenewed(holder *restHolder, last, next *Reading) {
	rested := holder.Load()
	if rested == nil || rested.fault != wire.FaultQuota {
		return
	}
	// Both at the same moment: a window that renewed on time is not what the vendor named a later reset for.
	before := newGauge(last.windows, rested.model, next.at)
	after := newGauge(next.windows, rested.model, next.at)
	if after.known() && after.used < spentAt && after.used < before.used {
		holder.end(rested.since)
	}
}

// Health is what the Router has learned of an account from its requests.
type Health struct {
	LastServed time.Time
	Rests      []Rest
	Move       *Move    // the latest away from it, while that is news
	Reading    *Reading // the latest, however old
	// LoginExpired is set if the vendor refused the last sign-in that an agent sent of its own.
	LoginExpired bool
}

// Rest is a spell at the back of the line.
type Rest struct {
	Model string     `json:"model,omitempty"` // empty for the whole account
	Fault wire.Fault `json:"fault"`
	Until time.Time  `json:"until"`
}

// Health reports when the account last served, and the rests now in force.
func (r *Router) Health(p *provider.Provider, a *provider.Account) Health {
	var health Health
	state := r.accountState(p, a)
	now := clock()
	if at := instant(state.lastServed.Load()); at != 0 {
		health.LastServed = at.time()
	}
	if move := state.move.Load(); move != nil && now < move.until {
		health.Move = move
	}
	health.Reading = state.reading.Load()
	health.LoginExpired = state.loginExpiredAt.Load() != 0
	add := func(model string, rested *rest) {
		if rested.inForce(now) {
			health.Rests = append(health.Rests, Rest{model, rested.fault, rested.until.time()})
		}
	}
	add("", state.rest.Load())
	state.mu.Lock()
	defer state.mu.Unlock()
	for _, model := range slices.Sorted(maps.Keys(state.seats)) {
		add(model, state.seats[model].rest.Load())
	}
	return health
}
