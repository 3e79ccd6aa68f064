package route

import (
	"net/http"
	"time"

	"magpie/internal/allowance"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

// heardLimits are the headers of an account's latest reply that told of rate
// limits. They are read only when someone asks to see them.
type heardLimits struct {
	header http.Header
	model  string
	at     time.Time
}

// Hear takes in what the headers of a reply say of the seat's allowance. It may
// keep them, so nothing must change them afterwards.
func (s *Seat) Hear(header http.Header) {
	signs := allowance.Glance(header)
	if s.state == nil || signs == (allowance.Signs{}) {
		return
	}
	account := s.state.account
	if signs.Plan {
		account.hearOfPlan(allowance.PlanWindows(header))
	}
	if signs.RateLimits {
		account.limits.Store(&heardLimits{header, s.state.model, time.Now()})
	}
	if signs.NoneLeft {
		s.state.restUntil(allowance.NoRequestsUntil(allowance.RateLimits(header, time.Now())))
	}
}

// hearOfPlan yields to the vendor's endpoint, which tells more than headers do.
func (a *accountState) hearOfPlan(windows []provider.Window) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(windows) == 0 || a.endpointTells {
		return
	}
	a.heard = windows
	var quota provider.Quota
	if last := a.reading.Load(); last != nil && last.windows != nil {
		quota = *last.windows
	}
	quota.Windows = windows
	a.learn(&quota, nil)
}

// restUntil spares the seat's next request the refusal that it would get.
func (s *seatState) restUntil(reset time.Time) {
	now := clock()
	until := min(instantOf(reset), now.add(longestHint))
	if until > now && !s.rest.Load().inForce(until) {
		note := "resting until " + briefly(until, now) + " (no requests left)"
		s.rest.begin(&rest{since: now, until: until, fault: wire.FaultRateLimit, model: s.model, note: note})
	}
}

// RateLimits returns the limits that the account's latest reply told of, and when it came.
func (r *Router) RateLimits(p *provider.Provider, a *provider.Account) (windows []provider.Window, at time.Time) {
	heard := r.accountState(p, a).limits.Load()
	if heard == nil {
		return nil, at
	}
	windows = allowance.RateLimits(heard.header, heard.at)
	for i := range windows {
		windows[i].Models = []string{heard.model}
	}
	return windows, heard.at
}
