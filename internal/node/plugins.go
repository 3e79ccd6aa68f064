package node

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"magpie/internal/catalog"
	"magpie/internal/pause"
	"magpie/internal/plugin"
	"magpie/internal/plugin/hooks"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/install"
	"magpie/internal/plugin/tools"
	"magpie/internal/provider"
)

func (n *Node) newHost() *host.Host {
	return host.New(host.Options{
		Dir:       n.Dir,
		CacheHome: n.CacheHome,
		Log:       n.Log,
		Bun:       n.Bun,
		Transport: func(proxy string) http.RoundTripper { return n.Connections.Via(proxy) },
		Gateway:   func(ctx context.Context) (string, bool) { return n.process.gatewayAddress(ctx) },
		Record:    n.recordOwnCall,
		StandIn:   n.trying.StandIn,
		Catalog:   func(id string) *catalog.Provider { return catalog.Open(n.CacheHome).Provider(id) },
	})
}

// Bun returns the path of the Bun that plugins run on, and downloads it on first need.
func (n *Node) Bun(ctx context.Context) (string, error) {
	client, err := n.HTTPClient()
	if err != nil {
		return "", err
	}
	announce := sync.OnceFunc(func() { n.Log.Info("downloading Bun " + install.BunVersion + ", which plugins run on") })
	return install.BunThrough(ctx, client, func(int64, int64) { announce() })
}

// buildPlugins reads the installed plugins, and plans the host that runs them.
func (n *Node) buildPlugins(s *Snapshot) (err error) {
	if s.PluginDocument, err = plugin.Read(n.Dir); err != nil {
		return err
	}
	s.Plugins = s.PluginDocument.Load(n.Dir)
	s.watchLocalPlugins()
	if s.purpose == forAgents && n.Dir.InTeam() {
		s.Gateway.LackedPlugin = firstLacked(s.Plugins)
	}
	s.ToolsOn = !slices.Contains(s.PluginDocument.BuiltInOff, tools.BuiltInID)
	s.PluginProviderID = pluginProviderIDs(s.Providers)
	s.hostPlan, err = n.Host.Plan(host.Config{
		Plugins:       s.Plugins,
		OpenCode:      s.PluginDocument.Config,
		Prefer:        s.PluginDocument.Prefer,
		Switches:      s.PluginDocument.Switches,
		Name:          s.PluginProviderID,
		Proxy:         s.proxyFor,
		ProxiesDiffer: slices.ContainsFunc(s.Records.Providers, isPluginsWithProxy),
	})
	if err != nil {
		return err
	}

	var before *hooks.Chain
	if last := n.current.Load(); last != nil {
		before = last.Hooks
	}
	s.Hooks = hooks.New(s.hostPlan, n.Log, s.Plugins, before)
	if s.Hooks != nil && s.Hooks != before {
		s.Hooks.Changed = n.trying.Changed
	}
	if s.Hooks != nil {
		s.Gateway.AsyncHooks = s.Hooks
	}
	return nil
}

// firstLacked names a plugin that this machine cannot load, and that may guard requests.
func firstLacked(plugins []*plugin.Installed) string {
	for _, p := range plugins {
		if p.LacksHooks() {
			return p.Short
		}
	}
	return ""
}

func isPluginsWithProxy(c *provider.Config) bool {
	return c.Plugin && (c.Proxy != "" || len(c.AccountProxies) > 0)
}

// pluginProviderIDs names plugins' providers, given the user's own.
func pluginProviderIDs(users []*provider.Provider) func(string) string {
	return func(id string) string {
		if catalog.Reserves(id) || provider.IsReservedID(id) {
			id += "-plugin"
		}
		for slices.ContainsFunc(users, func(p *provider.Provider) bool { return p.ID == id }) {
			id += "-plugin"
		}
		return id
	}
}

// buildPluginProviders adds the providers that the plugins last listed, with
// the user's choices laid over them.
func (n *Node) buildPluginProviders(s *Snapshot) error {
	listing, current := s.hostPlan.Listed()
	s.Listing = listing
	s.ListingOutdated = !current
	s.pluginModels = map[string][]*provider.Model{}
	for _, p := range s.hostPlan.Providers(listing) {
		if c := s.Records.Find(p.ID); c != nil && c.Plugin {
			s.pluginModels[p.ID] = p.Models
			p = c.Apply(p)
		}
		s.Providers = append(s.Providers, p)
	}
	return nil
}

// watchLocalPlugins notices one that is moved away, or back. A folder is known by
// its package.json where it has one, since a plugin may keep its own state beside that.
func (s *Snapshot) watchLocalPlugins() {
	for _, p := range s.Plugins {
		switch {
		case p.Source.Origin != plugin.FromPath:
		case p.Root == p.Source.Name && p.Package != "":
			s.watched.add(p.Abs("package.json"))
		default:
			s.watched.add(p.Source.Name)
		}
	}
}

// followPluginAccounts tells the router of sign-ins that were removed or mended.
func (n *Node) followPluginAccounts(last, next *Snapshot) {
	for _, p := range last.Providers {
		if p.HasSignIns() {
			n.Router.Reconsider(p, next.Provider(p.ID))
		}
	}
}

// listPlugins runs the plugins, and saves what they serve for the next build.
func (n *Node) listPlugins(ctx context.Context) error {
	_, err := n.Host.List(ctx)
	n.warnOfPlugins(ctx, err)
	return err
}

func (n *Node) warnOfPlugins(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		n.Log.Warn("the plugins did not run", "error", err)
	}
}

// RelistPlugins runs the plugins as they are now, and asks each account for
// its models. After an edit, follow it with Changed.
func (n *Node) RelistPlugins(ctx context.Context) error {
	if err := n.Refresh(ctx); err != nil {
		return err
	}
	s, err := n.Snapshot(ctx)
	if err != nil {
		return err
	}
	if s.justListed {
		return s.ListErr
	}
	if _, err := n.Host.List(ctx); err != nil {
		return err
	}
	return n.Refresh(ctx)
}

// keepListingFresh lists the plugins again when they may have more to tell.
// The watcher then sees the listing's file change.
func (n *Node) keepListingFresh(ctx context.Context) {
	const maxAge = 6 * time.Hour
	// What failed to load may have lacked only the network.
	if slices.ContainsFunc(n.current.Load().Listing.Plugins, host.Loaded.Failed) {
		_ = n.listPlugins(ctx) // it logs the error
	}
	for pause.For(ctx, time.Minute) {
		listing := n.current.Load().Listing
		if n.Host.Running() && len(listing.Providers) > 0 && time.Since(listing.ListedAt).Abs() > maxAge {
			_ = n.listPlugins(ctx) // it logs the error
		}
	}
}
