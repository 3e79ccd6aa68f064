package plugins

import (
	"context"
	"errors"
	"slices"
	"time"

	"magpie/internal/node"
	"magpie/internal/pause"
	"magpie/internal/plugin"
	"magpie/internal/plugin/install"
	"magpie/internal/problem"
	"magpie/internal/settings"
)

const (
	// firstPluginCheck keeps the network out of the gateway's start.
	firstPluginCheck = time.Minute
	pluginCheckEvery = time.Hour
)

// Update says what an update did to one plugin.
type Update struct {
	Name     string          `json:"name"`
	Spec     string          `json:"spec"`
	From     string          `json:"from"` // a version or commit; empty if it was not installed
	To       string          `json:"to"`   // equals From when nothing changed
	Unpinned bool            `json:"unpinned,omitzero"`
	Error    problem.Message `json:"error,omitzero"`
}

// Update updates the named plugins, or with no names all of them. A
// plugin that fails stays as it was, with its Error, and the others go on.
func (s *Service) Update(ctx context.Context, names []string, progress install.Progress) ([]Update, error) {
	chosen, err := s.pluginsNamed(names)
	if err != nil {
		return nil, err
	}
	installer, err := s.installer(progress)
	if err != nil {
		return nil, err
	}
	var updates []Update
	for _, p := range chosen {
		update := Update{Name: p.Short, Spec: p.Source.Redacted(), From: p.Revision(), To: p.Revision()}
		now, err := installer.Update(ctx, p)
		if err != nil {
			update.Error = problem.Describe(err)
		} else {
			update.Spec = now.Source.Redacted()
			update.To = now.Revision()
			update.Unpinned = now.Spec != p.Spec
		}
		if p.Source.Remote() || err != nil || len(names) > 0 {
			updates = append(updates, update)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	_, err = s.pluginChanged(ctx, "")
	return updates, err
}

// CheckUpdates asks, for the named plugins or all, whether there is
// something newer, and installs nothing. To is what an update would bring.
func (s *Service) CheckUpdates(ctx context.Context, names []string) ([]Update, error) {
	chosen, err := s.pluginsNamed(names)
	if err != nil {
		return nil, err
	}
	installer, err := s.installer(nil)
	if err != nil {
		return nil, err
	}
	var updates []Update
	for _, p := range slices.DeleteFunc(chosen, func(p *plugin.Installed) bool { return !p.Source.Remote() }) {
		update := Update{Name: p.Short, Spec: p.Source.Redacted(), From: p.Revision(), To: p.Revision()}
		if offer, err := installer.Offer(ctx, p); err != nil {
			update.Error = problem.Describe(err)
		} else if offer != "" {
			update.To = offer
		}
		updates = append(updates, update)
	}
	return updates, ctx.Err()
}

func (s *Service) pluginsNamed(names []string) ([]*plugin.Installed, error) {
	if len(names) == 0 {
		return plugin.List(s.node.Dir)
	}
	var chosen []*plugin.Installed
	for _, name := range names {
		p, err := s.findPlugin(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, p)
	}
	return chosen, nil
}

func (s *Service) tendPluginsHourly(ctx context.Context) {
	for wait := firstPluginCheck; pause.For(ctx, wait); wait = pluginCheckEvery {
		if err := s.Tend(ctx); err != nil && ctx.Err() == nil {
			s.node.Log.Warn("plugin updates", "error", err)
		}
	}
}

// Tend is the gateway's hourly round: it looks for updates, and applies
// those that need nobody's consent.
func (s *Service) Tend(ctx context.Context) error {
	installed, err := plugin.List(s.node.Dir)
	if err != nil || !slices.ContainsFunc(installed, func(p *plugin.Installed) bool { return p.Source.Remote() }) {
		return err
	}
	values, err := settings.Load(s.node.Dir)
	if err != nil {
		return err
	}
	installer, err := s.installer(nil)
	if err != nil {
		return err
	}
	var failures []error
	for _, p := range installed {
		if offer, err := installer.Offer(ctx, p); err != nil || offer == "" || !settings.PluginAutoUpdate.Of(values) {
			failures = append(failures, err)
			continue
		}
		now, err := installer.UpdateUnattended(ctx, p)
		if err == nil && now.Version != p.Version {
			s.node.Log.Info("updated a plugin", "plugin", p.Short, "from", p.Version, "to", now.Version)
			err = s.node.Changed(ctx)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// PendingUpdates counts the plugins for which the last check found
// something newer.
func (s *Service) PendingUpdates(snapshot *node.Snapshot) (n int) {
	checks, _ := install.ReadChecks(s.node.Dir) // listing the plugins reports it
	for _, p := range snapshot.Plugins {
		if checks[p.Spec].Offer(p) != "" {
			n++
		}
	}
	return n
}
