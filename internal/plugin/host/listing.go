package host

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/plugin"
	"magpie/internal/provider"
	"magpie/internal/store"
)

const (
	listingFile    = "plugin-providers.json"
	listingVersion = 1
)

// Listing is what the plugins last said they serve. It is kept on disk, so
// that magpie knows their models without starting Bun.
type Listing struct {
	Version   int         `json:"version"`
	Stamp     string      `json:"stamp"`    // of the plugins that it was made from
	ListedAt  time.Time   `json:"listedAt"` // to the hour, so that listing again seldom rewrites the file
	Plugins   []Loaded    `json:"plugins"`
	Providers []*Provider `json:"providers"`
}

// Provider is a provider as its plugin declares it.
type Provider struct {
	ID             string   `json:"id"` // the plugin's own; see Config.Name
	Name           string   `json:"name"`
	Plugin         string   `json:"plugin"` // the spec that serves it
	Pi             bool     `json:"pi,omitzero"`
	Icon           string   `json:"icon,omitzero"`
	Host           string   `json:"host,omitzero"`
	Methods        []Method `json:"methods"`
	MaxConcurrency int      `json:"maxConcurrency,omitzero"`
	Searches       bool     `json:"searches,omitzero"`
	Usage          bool     `json:"usage,omitzero"`  // it has a usage hook
	Renews         bool     `json:"renews,omitzero"` // it has a refresh hook
	RefreshLeadMs  int64    `json:"refreshLeadMs"`
	OnlyOnNeed     bool     `json:"onlyOnNeed,omitzero"` // an idle sign-in is not renewed
	ChecksIn       bool     `json:"checksIn,omitzero"`
	Switches       []Switch `json:"switches,omitempty"`

	Models   []*Model                  `json:"models"` // before anyone signs in
	Accounts map[string]*AccountModels `json:"accounts,omitempty"`
	Error    string                    `json:"error,omitzero"`
}

// Switch is a choice that a provider's plugin leaves to the user.
type Switch struct {
	Key         string       `json:"key"`
	Default     bool         `json:"default"`
	Label       plugin.Label `json:"label"`
	Description plugin.Label `json:"description"`
	Confirm     plugin.Label `json:"confirm"` // asked before it is turned on, if it has a title
}

// Method is a way to sign in.
type Method struct {
	Type  string `json:"type"` // "api" or "oauth"
	Label string `json:"label"`
}

// AccountModels is one account's own list.
type AccountModels struct {
	Host   string   `json:"host,omitzero"`
	Models []*Model `json:"models"`
}

// Model is a model with what the runtime needs to send a request to it.
type Model struct {
	provider.Model `json:",embed"`
	Route          jsontext.Value `json:"route"`
}

// Provider returns the provider of that id, or nil.
func (l *Listing) Provider(id string) *Provider {
	if i := slices.IndexFunc(l.Providers, func(p *Provider) bool { return p.ID == id }); i >= 0 {
		return l.Providers[i]
	}
	return nil
}

// cached is empty when the file is unreadable or another version's, since
// listing again brings all of it back.
func (h *Host) cached() *Listing {
	l, err := store.Read[Listing](h.Dir, listingFile)
	if err != nil || l.Version != listingVersion || slices.Contains(l.Providers, nil) {
		return &Listing{}
	}
	return &l
}

// lastListing returns a copy of the saved listing, and whether it is of the plugins with that stamp.
// Any command may have saved it, from newer code or in another environment, so
// it gives way to the last that this process trusted if it does not fit.
func (h *Host) lastListing(stamp string) (l *Listing, current bool) {
	saved := h.cached()
	trusted := h.trusted.Load()
	switch {
	case trusted == nil && saved.Stamp != stamp:
		return saved, false
	case saved.Stamp != stamp:
		// One with no stamp asks for the plugins to be listed again.
		return trusted.clone(), trusted.Stamp == stamp && saved.Stamp != ""
	case trusted != nil && trusted.Stamp == stamp && saved.lostPluginOf(trusted):
		return trusted.clone(), false
	}
	h.trusted.Store(saved.clone())
	return saved, true
}

// lostPluginOf reports whether a plugin failed that had loaded for the earlier listing.
func (l *Listing) lostPluginOf(earlier *Listing) bool {
	return slices.ContainsFunc(l.Plugins, func(now Loaded) bool {
		hadLoaded := func(then Loaded) bool { return then.Spec == now.Spec && !then.Failed() }
		return now.Failed() && slices.ContainsFunc(earlier.Plugins, hadLoaded)
	})
}

func (l *Listing) clone() *Listing {
	copied := *l
	copied.Plugins = slices.Clone(l.Plugins)
	copied.Providers = slices.Clone(l.Providers)
	return &copied
}

// Listed returns the last listing, less the plugins that are no longer on, and
// whether it is of the plugins and accounts as they are now. It starts nothing.
func (plan *Plan) Listed() (l *Listing, current bool) {
	h := plan.host
	s := plan.setup
	if !s.hasServers {
		return &Listing{}, true
	}
	l, current = h.lastListing(s.listStamp)
	isOff := func(spec string) bool {
		return !slices.ContainsFunc(s.sources, func(on source) bool { return on.Spec == spec })
	}
	l.Plugins = slices.DeleteFunc(l.Plugins, func(p Loaded) bool { return isOff(p.Spec) })
	l.Providers = slices.DeleteFunc(l.Providers, func(p *Provider) bool { return isOff(p.Plugin) })
	for _, p := range l.Providers {
		for _, in := range h.signIns.of(p.ID) {
			current = current && p.Accounts[in.key] != nil
		}
	}
	return l, current
}

// List asks the plugins for their providers and each account's models, and
// saves the answer. With no plugin that could serve one, it starts nothing.
func (h *Host) List(ctx context.Context) (*Listing, error) {
	select {
	case h.listing <- struct{}{}:
		defer func() { <-h.listing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s := h.config()
	if !s.hasServers {
		return &Listing{}, nil
	}
	launched, err := h.launched(ctx)
	if err != nil {
		return nil, err
	}
	l := &Listing{
		Version: listingVersion, Stamp: launched.stamp, ListedAt: time.Now().UTC().Truncate(time.Hour),
		Plugins: slices.Clone(launched.loaded),
	}
	if err := h.Call(ctx, "", "providers", nil, &l.Providers); err != nil {
		return nil, err
	}
	l.dropMisdeclared()
	if err := h.signIns.reload(); err != nil {
		return nil, err
	}
	h.listAccounts(ctx, s, l)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	h.trusted.Store(l.clone())
	return l, h.editListing(func(saved *Listing) {
		*saved = *l
		if launched.process.isRetired() { // a plugin that it left out may load by now
			saved.Stamp = ""
		}
	})
}

// dropMisdeclared turns a provider's error into its plugin's.
func (l *Listing) dropMisdeclared() {
	l.Providers = slices.DeleteFunc(l.Providers, func(p *Provider) bool {
		for i := range l.Plugins {
			if p.Error != "" && l.Plugins[i].Spec == p.Plugin {
				l.Plugins[i].Error = p.Error
			}
		}
		return p.Error != ""
	})
}

func (h *Host) listAccounts(ctx context.Context, s *setup, l *Listing) {
	old, _ := h.lastListing(l.Stamp)
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, p := range l.Providers {
		p.Accounts = map[string]*AccountModels{}
		for _, in := range h.signIns.of(p.ID) {
			var had *AccountModels
			if was := old.Provider(p.ID); was != nil {
				had = was.Accounts[in.key]
			}
			list := new(AccountModels)
			p.Accounts[in.key] = list
			asking.Go(func() { *list = h.account(s, p, in).listModels(ctx, had) })
		}
	}
}

// listModels keeps the list it had, which may be nil, if the vendor gave none.
func (a *account) listModels(ctx context.Context, had *AccountModels) AccountModels {
	var answer struct {
		AccountModels `json:",embed"`
		verdict       `json:",embed"`
		FellBack      bool `json:"fellBack"`
	}
	if err := a.call(ctx, "models", &answer); err != nil {
		answer.AccountModels = AccountModels{a.provider.Host, a.provider.Models}
		answer.FellBack = true
		if ctx.Err() == nil {
			a.host.log("", a.key+": the models were not listed: "+err.Error())
		}
	}
	a.host.judge(a.key, answer.verdict)
	if answer.FellBack && had != nil {
		return *had
	}
	return answer.AccountModels
}

func (h *Host) editListing(edit func(*Listing)) error {
	if h.cached().Version == 0 {
		if err := store.WriteFile(h.Dir.Path(listingFile), nil, 0o600); err != nil {
			return err
		}
	}
	return store.Update(h.Dir, listingFile, func(l *Listing) error {
		edit(l)
		return nil
	})
}
