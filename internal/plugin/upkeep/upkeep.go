// Package upkeep looks after plugins' accounts between requests: it renews idle
// sign-ins, makes the daily check-ins, and tells hooks of sign-ins that need the user.
package upkeep

import (
	"context"
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/plugin/host"
	"magpie/internal/store"
)

const file = "plugin-upkeep.json"

// document goes by the accounts' keys.
type document struct {
	CheckIns map[string]CheckIn `json:"checkIns,omitempty"`
	Told     map[string]string  `json:"told,omitempty"` // the state that hooks last heard of
	Unknown  jsontext.Value     `json:",embed"`
}

// signedIn is an account and its provider.
type signedIn struct {
	host.Account
	provider *host.Provider
}

func accountsOf(h *host.Host, providers []*host.Provider) (all []signedIn, err error) {
	for _, p := range providers {
		accounts, err := h.Accounts(p.ID)
		if err != nil {
			return nil, err
		}
		for _, account := range accounts {
			all = append(all, signedIn{account, p})
		}
	}
	return all, nil
}

// The pauses of a Renewer. Each failure in a row doubles the next.
const (
	lookEvery    = 5 * time.Minute
	firstPause   = time.Minute
	longestPause = 30 * time.Minute
)

// Renewer renews the sign-ins that no request uses, since an unused refresh token
// may lapse. The zero value is ready, for one goroutine.
type Renewer struct {
	schedules map[string]schedule // by account
}

type schedule struct {
	next  time.Time
	pause time.Duration // after the last failure; zero after a success
}

// Renew looks at the accounts whose turn has come. Call it every minute.
func (r *Renewer) Renew(ctx context.Context, h *host.Host, providers []*host.Provider, now time.Time) error {
	accounts, err := accountsOf(h, providers)
	schedules := map[string]schedule{}
	for _, account := range accounts {
		if !account.provider.Renews || account.provider.OnlyOnNeed {
			continue
		}
		last := r.schedules[account.ID]
		switch {
		case now.Before(last.next):
			schedules[account.ID] = last
		case h.RenewIfDue(ctx, account.provider, account.ID):
			pause := min(max(2*last.pause, firstPause), longestPause)
			schedules[account.ID] = schedule{now.Add(pause), pause}
		default:
			schedules[account.ID] = schedule{next: now.Add(lookEvery)}
		}
	}
	r.schedules = schedules
	return err
}

// Notice is what onSignIn is told.
type Notice struct {
	Provider     string    `json:"provider"`
	ProviderName string    `json:"providerName"`
	Account      string    `json:"account"`
	State        string    `json:"state"` // "signed-out" or "ending"
	EndsAt       time.Time `json:"endsAt,omitzero"`
}

// endingNotice is how long before its end a sign-in that cannot be renewed is told of.
const endingNotice = 24 * time.Hour

func (a *signedIn) notice(now time.Time) Notice {
	notice := Notice{Provider: a.provider.ID, ProviderName: a.provider.Name, Account: a.Name}
	switch {
	case a.Expired:
		notice.State = "signed-out"
	case !a.Renewable && !a.provider.Renews && !a.Expires.IsZero() && a.Expires.Sub(now) < endingNotice:
		notice.State = "ending"
		notice.EndsAt = a.Expires
	}
	return notice
}

// NewNotices returns what hooks have not yet heard, and notes that they have. An
// account is told of again only after it has worked.
func NewNotices(h *host.Host, providers []*host.Provider, now time.Time) (notices []Notice, err error) {
	accounts, err := accountsOf(h, providers)
	if err != nil {
		return nil, err
	}
	saved, err := store.Read[document](h.Dir, file)
	if err != nil {
		return nil, err
	}
	told := map[string]string{}
	for _, account := range accounts {
		notice := account.notice(now)
		if notice.State == "" {
			continue
		}
		told[account.ID] = notice.State
		if saved.Told[account.ID] != notice.State {
			notices = append(notices, notice)
		}
	}
	if maps.Equal(told, saved.Told) {
		return nil, nil
	}
	err = store.Update(h.Dir, file, func(doc *document) error {
		doc.Told = told
		return nil
	})
	if err != nil {
		return nil, err // or they would be told again at every look
	}
	return notices, nil
}
