package route

import "magpie/internal/provider"

// Reconsider follows a change to a plugin's accounts, whose ids outlast a
// sign-in. One that is gone is forgotten, so that the next under its id starts
// afresh, and one that is no longer refused stops resting. after may be nil.
func (r *Router) Reconsider(before, after *provider.Provider) {
	now := map[string]*provider.Account{}
	if after != nil {
		for _, a := range after.Accounts {
			now[a.ID] = a
		}
	}
	for _, was := range before.Accounts {
		switch a := now[was.ID]; {
		case a == nil:
			r.accountState(before, was).endRests() // for the replicas that start later
			r.accounts.Delete(accountKey{before.ID, was.ID})
		case was.Expired && !a.Expired:
			r.accountState(before, was).endRests()
		}
	}
}

func (a *accountState) endRests() {
	now := clock()
	a.rest.end(now)
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, seat := range a.seats {
		seat.rest.end(now)
	}
}
