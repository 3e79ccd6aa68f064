package plugins

import (
	"context"
	"slices"
	"strings"

	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/upkeep"
	"magpie/internal/problem"
	"magpie/internal/provider"
)

// Listing is what the plugins that run on Bun provide.
type Listing struct {
	Plugins   []host.Loaded `json:"plugins"`
	Providers []Provider    `json:"providers"`
}

// Provider is a provider that a plugin signs in to.
type Provider struct {
	ID       string            `json:"id"`    // what agents call it
	OwnID    string            `json:"ownId"` // what the plugin calls it; differs when that id is taken
	Name     string            `json:"name"`
	Plugin   string            `json:"plugin"` // the spec of the plugin that serves it
	Icon     string            `json:"icon,omitempty"`
	Methods  []host.Method     `json:"methods"`
	Accounts []host.Account    `json:"accounts"`
	Models   []*provider.Model `json:"models"`
	Switches []Switch          `json:"switches,omitempty"`
	CheckIn  *CheckIn          `json:"checkIn,omitzero"` // nil if the plugin has none
}

// Listing returns what the plugins last listed. It runs them only if
// they have changed since.
func (s *Service) Listing(ctx context.Context) (*Listing, error) {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	checkIns, err := upkeep.CheckIns(s.node.Dir)
	if err != nil {
		return nil, err
	}
	listing := &Listing{Plugins: snapshot.Listing.Plugins}
	for _, p := range snapshot.Listing.Providers {
		view := Provider{ID: snapshot.PluginProviderID(p.ID), OwnID: p.ID, Name: p.Name, Plugin: p.Plugin, Icon: p.Icon, Methods: p.Methods}
		if view.Accounts, err = s.node.Host.Accounts(p.ID); err != nil {
			return nil, err
		}
		if served := snapshot.Provider(view.ID); served != nil {
			view.Models = served.Models
		}
		view.addChoices(p, &snapshot.PluginDocument, checkIns)
		listing.Providers = append(listing.Providers, view)
	}
	return listing, nil
}

// Relist runs the plugins as they are now, and asks each account for
// its models. After an edit, follow it with the node's Changed.
func (s *Service) Relist(ctx context.Context) (*Listing, error) {
	if err := s.node.RelistPlugins(ctx); err != nil {
		return nil, err
	}
	return s.Listing(ctx)
}

// find takes a provider's id, the plugin's own id for it, or the name of a
// plugin that serves only it.
func (l *Listing) find(installed []*plugin.Installed, name string) (*Provider, error) {
	var ids, ofPlugin []string
	named, _ := plugin.Find(installed, name)
	for _, p := range l.Providers {
		ids = append(ids, p.ID)
		if named != nil && p.Plugin == named.Spec {
			ofPlugin = append(ofPlugin, p.ID)
		}
	}
	for _, matches := range []func(Provider) bool{
		func(p Provider) bool { return p.ID == name },
		func(p Provider) bool { return p.OwnID == name },
		func(p Provider) bool { return len(ofPlugin) == 1 && p.ID == ofPlugin[0] },
	} {
		if i := slices.IndexFunc(l.Providers, matches); i >= 0 {
			return &l.Providers[i], nil
		}
	}
	switch {
	case named != nil && named.Off:
		return nil, problem.NotFound("plugin.providerOff", "the plugin %s is off; `magpie plugin on %[1]s` turns it on", named.Short)
	case named != nil && l.loaded(named.Spec).Error != "":
		return nil, problem.NotFound("plugin.providerFailed", "the plugin %s did not load: %s", named.Short, l.loaded(named.Spec).Error)
	case len(ids) == 0:
		return nil, problem.NotFound("signIn.noPlugin", "no plugin signs in to %q; `magpie plugin add` adds one", name)
	}
	return nil, problem.NotFound("signIn.otherPlugins", "no plugin signs in to %q; choose from %s", name, strings.Join(ids, ", "))
}

func (l *Listing) loaded(spec string) host.Loaded {
	if i := slices.IndexFunc(l.Plugins, func(p host.Loaded) bool { return p.Spec == spec }); i >= 0 {
		return l.Plugins[i]
	}
	return host.Loaded{}
}

// Provider finds a provider by its id, or by its plugin's name.
func (s *Service) Provider(ctx context.Context, name string) (*Provider, error) {
	if p, err := s.chatGPTProvider(ctx, name); p != nil || err != nil {
		return p, err
	}
	listing, err := s.Listing(ctx)
	if err != nil {
		return nil, err
	}
	installed, err := plugin.List(s.node.Dir)
	if err != nil {
		return nil, err
	}
	if p, err := listing.find(installed, name); err == nil || !slices.ContainsFunc(listing.Plugins, host.Loaded.Failed) {
		return p, err
	}
	if listing, err = s.Relist(ctx); err != nil { // it may load this time
		return nil, err
	}
	return listing.find(installed, name)
}

// SignOut forgets one account of a plugin's provider, by its id or name, or
// with none given all of them. It returns those that it forgot.
func (s *Service) SignOut(ctx context.Context, providerName, account string) ([]host.Account, error) {
	// Sign-ins outlive their plugin, so one that is gone is no obstacle.
	ownID := providerName
	providerID := providerName
	p, notServed := s.Provider(ctx, providerName)
	if notServed == nil {
		ownID = p.OwnID
		providerID = p.ID
		account = s.accountID(ctx, p.ID, account)
	}
	accounts, err := s.node.Host.Accounts(ownID)
	switch {
	case err != nil:
		return nil, err
	case len(accounts) == 0 && notServed != nil:
		return nil, notServed
	case account != "":
		if accounts, err = pickPluginAccount(accounts, account); err != nil {
			return nil, err
		}
	}
	for _, account := range accounts {
		if err := s.node.Host.SignOut(account.ID); err != nil {
			return nil, err
		}
		if err := s.providers.ForgetAccount(providerID, account.ID, account.Name); err != nil {
			return nil, err
		}
	}
	return accounts, s.node.Changed(ctx)
}

// accountID turns a name that the user gave an account into its id, and leaves any other as it is.
func (s *Service) accountID(ctx context.Context, providerID, name string) string {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil || snapshot.Records.Find(providerID) == nil {
		return name
	}
	for id, given := range snapshot.Records.Find(providerID).AccountNames {
		if given == name {
			return id
		}
	}
	return name
}

func pickPluginAccount(accounts []host.Account, name string) ([]host.Account, error) {
	var named []host.Account
	var known []string
	for _, account := range accounts {
		if account.ID == name {
			return []host.Account{account}, nil
		}
		if account.Name == name {
			named = append(named, account)
		}
		known = append(known, account.String())
	}
	if len(named) != 1 {
		return nil, problem.Invalid("account", "signIn.account", "%q does not name one account; signed in: %s", name, strings.Join(known, ", "))
	}
	return named, nil
}

// Use picks which plugin serves a provider that several sign in to.
func (s *Service) Use(ctx context.Context, pluginName, providerName string) (*Provider, error) {
	installed, err := plugin.List(s.node.Dir)
	if err != nil {
		return nil, err
	}
	chosen, err := plugin.Find(installed, pluginName)
	if err != nil {
		return nil, problem.At("plugin", err)
	}
	if chosen.Off {
		return nil, problem.Invalid("plugin", "plugin.off", "%s is off; `magpie plugin on %[1]s` turns it on", chosen.Short)
	}
	listing, err := s.Relist(ctx)
	if err != nil {
		return nil, err
	}
	p, err := listing.find(nil, providerName)
	switch loaded := listing.loaded(chosen.Spec); {
	case loaded.Failed():
		return nil, problem.Invalid("plugin", "plugin.failed", "%s did not load: %s", chosen.Short, loaded.Error)
	case err != nil:
		return nil, err
	case !slices.Contains(loaded.Providers, p.OwnID):
		return nil, problem.Invalid("provider", "plugin.otherProvider", "%s does not sign in to %s", chosen.Short, p.ID)
	}

	err = plugin.Update(s.node.Dir, func(doc *plugin.Document) error {
		if doc.Prefer == nil {
			doc.Prefer = map[string]string{}
		}
		doc.Prefer[p.OwnID] = chosen.Spec
		return nil
	})
	if err != nil {
		return nil, err
	}
	if listing, err = s.Relist(ctx); err != nil {
		return nil, err
	}
	if err := s.node.Changed(ctx); err != nil {
		return nil, err
	}
	return listing.find(nil, p.ID)
}
