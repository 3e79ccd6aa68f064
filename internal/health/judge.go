package health

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
)

// Judge derives health from one configuration.
type Judge struct {
	Table    *route.Table
	Troubles Troubles
}

// Caller narrows the seats that count. The zero Caller is the owner's own program.
type Caller struct {
	Agent  string       // its id, for a provider that forwards one agent's own sign-in; or AnyAgent
	Permit route.Permit // nil allows everything
}

// AnyAgent stands for whichever agent a provider serves.
const AnyAgent = "*"

// anyCaller is for what is judged apart from who will ask.
var anyCaller = Caller{Agent: AnyAgent}

func (c Caller) mayUse(seat route.Seat) bool {
	if seat.Provider.ForwardsToken && c.Agent != AnyAgent && c.Agent != seat.Provider.TokenAgent() {
		return false
	}
	return c.Permit == nil || c.Permit.Account(seat.Provider.ID, seat.Account.ID, seat.Account.Name)
}

// Account judges a key or a sign-in.
func (j Judge) Account(p *provider.Provider, a *provider.Account) Report {
	switch {
	case a.Off:
		return Report{Level: Off}
	case a.Expired:
		return Report{Problem, problem.Say("health.expired", "the sign-in %s of %s has expired", p.AccountTitle(a), p.ID), Fix{SignIn, p.ID}}
	}
	if trouble, found := j.Troubles[p.ID][a.ID]; found {
		return trouble
	}
	return Fine()
}

// Provider judges a provider by its accounts, its models and its fallbacks.
func (j Judge) Provider(p *provider.Provider) Report {
	if p.Off {
		return Report{Level: Off}
	}
	if accounts := j.accounts(p); accounts.Level != OK {
		return accounts
	}
	if len(p.Models) == 0 {
		return Report{Warning, problem.Say("health.noModels", "%s lists no models", p.ID), Fix{EditModels, p.ID}}
	}
	for _, name := range p.Fallback {
		if fallback := j.direct(name, anyCaller); !fallback.Serves() {
			reason := problem.Say("health.fallback", "%s cannot fall back on %s: %s", p.ID, name, fallback.Reason)
			return Report{Warning, reason, Fix{EditFallbacks, p.ID}}
		}
	}
	return Fine()
}

// accounts judges a provider's accounts together.
func (j Judge) accounts(p *provider.Provider) Report {
	switch {
	case len(p.Accounts) == 0 && p.HasSignIns():
		return Report{Problem, problem.Say("health.signedOut", "nobody is signed in to %s", p.ID), Fix{SignIn, p.ID}}
	case len(p.Accounts) == 0:
		return Report{Problem, problem.Say("health.noKey", "%s has no key", p.ID), Fix{AddKey, p.ID}}
	}
	serves := false
	var worst Report
	for _, a := range p.Accounts {
		account := j.Account(p, a)
		serves = serves || account.Serves()
		if account.Troubled() && worst.Level != Problem {
			worst = account
		}
	}
	switch {
	case serves && worst.Troubled():
		worst.Level = Warning
		return worst
	case serves:
		return Fine()
	case worst.Troubled():
		return worst
	}
	return Report{Problem, problem.Say("health.accountsOff", "%s has no key or sign-in that is on", p.ID), Fix{EditAccounts, p.ID}}
}

// Model judges any name that a request can ask for. It is OK if one of its seats is.
func (j Judge) Model(name string, caller Caller) Report {
	report := j.direct(name, caller)
	if report.Serves() {
		return report
	}
	listing, err := j.Table.Describe(name)
	if err != nil || listing.Provider == nil {
		return report
	}
	for _, fallback := range listing.Provider.Fallback {
		allowed := caller.Permit == nil || caller.Permit.Model(fallback)
		if allowed && j.direct(fallback, caller).Serves() {
			reason := problem.Say("health.fallsBack", "only the fallback %s answers: %s", fallback, report.Reason)
			return Report{Warning, reason, report.Fix}
		}
	}
	return report
}

// direct is Model without the provider's fallbacks.
func (j Judge) direct(name string, caller Caller) Report {
	seats, err := j.Table.Seats(name)
	if err != nil {
		return Report{Problem, problem.Describe(err), j.fixName(name)}
	}
	if best, found := j.bestSeat(seats, caller); found {
		return best
	}
	listing, _ := j.Table.Describe(name) // it fails only where Seats does
	noSeat := problem.Say("health.noSeat", "no account that is on may serve %s", listing.ID)
	if listing.Provider == nil {
		return Report{Problem, noSeat, j.fixName(listing.ID)}
	}
	if accounts := j.accounts(listing.Provider); accounts.Level == Problem {
		return accounts
	}
	return Report{Problem, noSeat, Fix{EditAccounts, listing.Provider.ID}}
}

func (j Judge) bestSeat(seats iter.Seq[route.Seat], caller Caller) (best Report, found bool) {
	for seat := range seats {
		if !caller.mayUse(seat) {
			continue
		}
		report := j.Account(seat.Provider, seat.Account)
		if report.Level == OK {
			return report, true
		}
		if !found || (report.Serves() && !best.Serves()) {
			best = report
			found = true
		}
	}
	return best, found
}

// fixName mends a name that leads nowhere, if what it begins with is still there.
func (j Judge) fixName(name string) Fix {
	if group, isGroup := strings.CutPrefix(name, route.GroupPrefix); isGroup {
		id, _, _ := strings.Cut(group, ":")
		if _, err := j.Table.Canonical(route.GroupPrefix + id); err != nil {
			return Fix{}
		}
		return Fix{EditGroup, id}
	}
	id, _, _ := strings.Cut(name, "/")
	switch p := j.Table.Provider(id); {
	case p == nil:
		return Fix{}
	case p.Off:
		return Fix{SwitchOn, p.ID}
	default:
		return Fix{EditModels, p.ID}
	}
}

// Ready yields the listed models and groups that would hold a conversation with
// the owner's own program.
func (j Judge) Ready(yield func(name string) bool) {
	for _, listing := range j.Table.Listings() {
		if !listing.Model.Decides && j.isReady(listing) && !yield(listing.ID) {
			return
		}
	}
}

// isReady spares most models a look-up by name, since there may be thousands.
func (j Judge) isReady(listing route.Listing) bool {
	p := listing.Provider
	expired := func(a *provider.Account) bool { return a.Expired }
	if p != nil && len(j.Troubles[p.ID]) == 0 && !slices.ContainsFunc(p.Accounts, expired) {
		return !p.ForwardsToken // a model is listed only if it has a seat
	}
	return j.direct(listing.ID, Caller{}).Serves()
}

// Or gives a Report that has no Fix of its own another.
func (r Report) Or(fix Fix) Report {
	r.Fix = cmp.Or(r.Fix, fix)
	return r
}
