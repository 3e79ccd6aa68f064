package host

import (
	"cmp"
	"time"

	"magpie/internal/provider"
	"magpie/internal/secret"
)

// Providers turns a listing into providers like any other, with the accounts
// that are signed in now. It starts nothing.
func (plan *Plan) Providers(l *Listing) []*provider.Provider {
	providers := make([]*provider.Provider, len(l.Providers))
	for i, p := range l.Providers {
		providers[i] = plan.host.provider(plan.setup, p)
	}
	return providers
}

func (h *Host) provider(s *setup, p *Provider) *provider.Provider {
	built := &provider.Provider{
		ID: s.Name(p.ID), Name: p.Name, Icon: p.Icon, Plugin: p.Plugin,
		MaxConcurrency: p.MaxConcurrency, Searches: p.Searches,
	}
	offered := map[string]bool{}
	offer := func(models []*Model) {
		for _, m := range models {
			if !offered[m.ID] {
				offered[m.ID] = true
				built.Models = append(built.Models, m.served())
			}
		}
	}
	for _, in := range h.signIns.of(p.ID) {
		list := cmp.Or(p.Accounts[in.key], &AccountModels{p.Host, p.Models})
		offer(list.Models)
		built.Host = cmp.Or(built.Host, list.Host)
		built.Accounts = append(built.Accounts, h.account(s, p, in).serving(in, list.Models))
	}
	if len(built.Accounts) == 0 {
		offer(p.Models)
		built.Host = p.Host
	}
	return built
}

func (a *account) serving(in *signIn, models []*Model) *provider.Account {
	built := &provider.Account{
		ID: in.key, Name: in.name(), Subscription: true, Expired: in.mark.Expired,
		Models: make(map[string]bool, len(models)), Transport: a,
	}
	if in.kind == "api" {
		built.MaskedKey = secret.Mask(in.apiKey)
	}
	a.models = make(map[string]*Model, len(models))
	for _, m := range models {
		a.models[m.ID] = m
		built.Models[m.ID] = true
	}
	if a.provider.Usage {
		built.Quota = a.quota
	} else {
		built.Quota = a.meterReader(in)
	}
	return built
}

// Account is a sign-in, without its secrets.
type Account struct {
	ID      string    `json:"id"` // its key in plugin-auth.json
	Name    string    `json:"name"`
	Type    string    `json:"type"`             // "api" or "oauth"
	Expires time.Time `json:"expires,omitzero"` // of its token
	Expired bool      `json:"expired"`          // the vendor refused it

	Renewable bool `json:"-"` // it has a refresh token
}

// String gives the account's name, and its id if that says more.
func (a Account) String() string {
	if a.Name == a.ID {
		return a.ID
	}
	return a.Name + " (" + a.ID + ")"
}

// Accounts reads the sign-ins of a provider, whether or not a plugin serves it.
func (h *Host) Accounts(provider string) ([]Account, error) {
	if err := h.signIns.reload(); err != nil {
		return nil, err
	}
	var accounts []Account
	for _, in := range h.signIns.of(provider) {
		account := Account{ID: in.key, Name: in.name(), Type: in.kind, Expired: in.mark.Expired, Renewable: in.refresh != ""}
		if expires := time.UnixMilli(in.expires); in.expires > 0 && expires.Year() < 10_000 {
			account.Expires = expires.UTC()
		}
		accounts = append(accounts, account)
	}
	return accounts, nil
}

func (m *Model) served() *provider.Model {
	served := m.Model
	served.Known = true
	if served.Decides {
		served.APIs = append(served.APIs[:0:0], provider.Decide)
	}
	return &served
}
