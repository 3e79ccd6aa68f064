package node

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"magpie/internal/agent"
	"magpie/internal/gcpace"
	"magpie/internal/plugin/host"
)

// pluginListWait is how long an edit waits for changed plugins to be listed.
// Slower ones join a later snapshot, when the watcher sees the listing's file change.
const pluginListWait = 2 * time.Second

// snapshot is the last configuration that was good.
func (s *Server) snapshot(context.Context) (*Snapshot, error) { return s.Node.current.Load(), nil }

func (s *Server) reload(ctx context.Context) error { return s.refresh(ctx) }

// refresh goes on if its caller hangs up, so it has no use for a context.
func (s *Server) refresh(context.Context) error {
	syncErr := s.Node.team.sync(s.ctx)
	s.Node.reloading.Lock()
	defer s.Node.reloading.Unlock()
	return cmp.Or(s.load(), syncErr)
}

// agentEnv goes by what was saved, since the gateway may have been started
// without the user's environment.
func (s *Server) agentEnv(saved map[string]string) *agent.Env { return agent.SavedEnv(saved) }

// load puts the configuration on disk in force, and has the plugins list their
// providers if they have changed. The caller holds Node.reloading.
func (s *Server) load() error {
	n := s.Node
	s.configErr = s.buildAndApply()
	if s.configErr == nil && n.current.Load().ListingOutdated && s.listPluginsInTime() {
		s.configErr = s.buildAndApply()
	}
	s.outdated.Store(s.configErr != nil)
	if s.configErr != nil {
		s.followKeysAlone()
		return s.configErr
	}
	if slices.ContainsFunc(n.current.Load().Listing.Plugins, host.Loaded.RunsOnItsOwn) {
		s.Go(func(ctx context.Context) {
			_, err := n.Host.Start(ctx)
			n.warnOfPlugins(ctx, err)
		})
	}
	return nil
}

// buildAndApply changes everything or, with an error, nothing.
func (s *Server) buildAndApply() error {
	n := s.Node
	s.watched = stampDocuments(n.Dir.Path())
	s.teamRevision = n.team.revision()
	next, err := n.build(forAgents, s.watched)
	if err != nil {
		return err
	}
	// The port can be refused by the system, so it moves before anything else does.
	if err := s.listenAs(next); err != nil {
		return err
	}
	next.Scripts.LogFailures(n.scripts())
	s.prepareLimits(next)
	n.apply(next)
	s.Gateway.EndRemovedKeys()
	gcpace.SetBudget(next.Gateway.Memory)
	return nil
}

// followKeysAlone puts a team's gateway keys in force beside the last good
// configuration. Whoever removes a key on another machine is not told that this
// replica cannot load the rest, as when it lacks a certificate's file.
func (s *Server) followKeysAlone() {
	n := s.Node
	last := n.current.Load()
	if last == nil || !n.Dir.InTeam() {
		return
	}
	next := *last
	if n.buildAccess(&next) != nil {
		return // the keys are what does not load
	}
	s.prepareLimits(&next)
	n.current.Store(&next)
	s.Gateway.EndRemovedKeys()
}

func (s *Server) prepareLimits(next *Snapshot) {
	if err := s.Node.Guard.Prepare(s.ctx, next.keys); err != nil {
		s.Node.Log.Error("keys with limits are refused until their usage can be read", "error", err)
	}
}

// listPluginsInTime reports whether the plugins were listed within pluginListWait.
func (s *Server) listPluginsInTime() bool {
	listed := make(chan error, 1)
	s.Go(func(ctx context.Context) { listed <- s.Node.listPlugins(ctx) })
	select {
	case err := <-listed:
		return err == nil
	case <-time.After(pluginListWait):
		return false
	}
}

func (s *Server) gatewayAddress(context.Context) (addr string, isThis bool) {
	return strings.TrimPrefix(localURL(s.listener.Addr().String()), "http://"), true
}
