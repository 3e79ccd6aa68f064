package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"magpie/internal/catalog"
	"magpie/internal/node"
	"magpie/internal/plugin"
	"magpie/internal/plugin/install"
)

// installRetry is the pause before a replica tries a failed install again.
const installRetry = 30 * time.Second

// A replica installs the plugins of its team.
type replica struct{ *Service }

// followTeam has a replica install what the team lists, at the versions that it is
// pinned to. The replica is not ready until it has all of them, since it would
// otherwise serve without a provider, or without a middleware that guards prompts.
func (s replica) followTeam(server *node.Server) {
	if !s.node.Dir.InTeam() {
		return
	}
	ready := sync.OnceFunc(server.Preparing())
	server.Go(func(ctx context.Context) {
		changes := s.node.Changes(ctx)
		for ctx.Err() == nil {
			err := s.installListed(ctx)
			if err == nil {
				ready()
				select {
				case <-ctx.Done():
				case <-changes:
				}
			} else if ctx.Err() == nil {
				s.node.Log.Error("a plugin of the team's is not installed on this replica", "error", err)
				s.awaitOtherList(ctx, changes)
			}
		}
	})
}

// awaitOtherList waits for installRetry, or until the plugins that are listed change.
func (s replica) awaitOtherList(ctx context.Context, changes <-chan *node.Snapshot) {
	ctx, cancel := context.WithTimeout(ctx, installRetry)
	defer cancel()
	failed, _ := s.node.Dir.ReadBytes(plugin.File) // a team's is read from memory
	for listed := failed; ctx.Err() == nil && slices.Equal(listed, failed); {
		select {
		case <-ctx.Done():
		case <-changes:
			listed, _ = s.node.Dir.ReadBytes(plugin.File)
		}
	}
}

func (s replica) installListed(ctx context.Context) error {
	listed, err := plugin.List(s.node.Dir)
	if err != nil {
		return err
	}
	var failures []error
	changed := false
	for _, p := range listed {
		if p.Off {
			continue
		}
		installed, err := s.installHere(ctx, p)
		failures = append(failures, err)
		changed = changed || installed
	}
	if changed {
		failures = append(failures, s.node.RelistPlugins(ctx))
	}
	return errors.Join(failures...)
}

// installHere reports whether it has changed this machine's copy of the plugin.
func (s replica) installHere(ctx context.Context, p *plugin.Installed) (changed bool, err error) {
	for _, plan := range catalog.Plans() {
		if p.Err != nil && plan.Pi != "" && p.Source.Name == s.planPluginPath(&plan) {
			if err := s.writePlanPlugin(&plan); err != nil {
				return false, err
			}
			p = plugin.Load(s.node.Dir, p.Entry)
			changed = true
		}
	}
	if !install.NeedsRepair(p) {
		return changed, p.Err // such as a path that this machine lacks
	}
	installer, err := s.installer(nil)
	if err != nil {
		return changed, err
	}
	if _, err := installer.Repair(ctx, p); err != nil {
		return changed, err
	}
	if p = plugin.Load(s.node.Dir, p.Entry); install.NeedsRepair(p) {
		return changed, fmt.Errorf("%s is at %s after its install, and the team's is %s", p.Short, p.ExactRevision(), p.Pin)
	}
	s.node.Log.Info("installed a plugin of the team's", "plugin", p.Short, "version", p.Revision())
	return true, nil
}
