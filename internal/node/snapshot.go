package node

import (
	"cmp"

	"magpie/internal/access"
	"magpie/internal/catalog"
	"magpie/internal/gateway"
	"magpie/internal/plugin"
	"magpie/internal/plugin/hooks"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/script"
	"magpie/internal/plugin/searches"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/search"
	"magpie/internal/settings"
)

// Snapshot is the configuration at one moment, in run-time form. Nothing
// changes it once it is applied, so requests read it without a lock.
type Snapshot struct {
	Settings settings.Values
	Gateway  gateway.Snapshot // what a request sees

	Providers []*provider.Provider // the user's, then the plugins'
	Records   *provider.Document   // what the user stored about them
	Builder   *provider.Builder
	Catalog   *catalog.Catalog
	Groups    []route.Group
	Table     *route.Table

	Plugins []*plugin.Installed // in run order
	// PluginDocument is plugins.json, with what the user chose for plugins' providers.
	PluginDocument plugin.Document
	// Listing is what the plugins on Bun last said they serve. It is outdated
	// if they or their accounts have changed since. ListErr is why a command
	// could not renew it.
	Listing         *host.Listing
	ListingOutdated bool
	ListErr         error
	// PluginProviderID gives the id that magpie knows a plugin's provider by.
	PluginProviderID func(own string) string
	// Hooks and Scripts pass from one snapshot to the next while their plugins
	// are unchanged, and so keep their state and statistics.
	Hooks   *hooks.Chain // nil when no plugin has async hooks
	Scripts *script.Set
	ToolsOn bool // plugins' tools are offered to agents

	SearchServices []search.Service
	Searcher       string // the model that searches, if any
	SearchChain    search.Chain
	PluginSearches []searches.API // those that could be set up

	keys         []access.Key // the named gateway keys
	former       route.FormerNames
	purpose      purpose
	pluginModels map[string][]*provider.Model // by provider, before the user's choice among them
	hostPlan     *host.Plan
	justListed   bool // the plugins ran for this very snapshot
	watched      stamps
}

// Provider returns the provider of that id, or nil.
func (s *Snapshot) Provider(id string) *provider.Provider {
	for _, p := range s.Providers {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// OfferedModels lists the ids of all that a provider's vendor or plugin offers,
// whether the user exposes them or not.
func (s *Snapshot) OfferedModels(id string) (ids []string) {
	if c := s.Records.Find(id); c != nil && !c.Plugin {
		return s.Builder.Offered(c)
	}
	for _, m := range s.pluginModels[id] {
		ids = append(ids, m.ID)
	}
	return ids
}

// proxyFor returns an account's proxy, else its provider's, else the setting:
// a URL, "direct", or "" to follow the environment.
func (s *Snapshot) proxyFor(providerID, accountID, accountName string) string {
	own := s.Records.Find(providerID).ProxyFor(accountID, accountName)
	return provider.ProxyURL(cmp.Or(own, settings.Proxy.Of(s.Settings)))
}
