// Package install adds, updates and removes plugins, and gets the Bun that
// runs them. A package is installed and tried in a staging folder, and takes
// the old one's place by a rename, so a failure leaves everything as it was.
package install

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"magpie/internal/plugin"
	"magpie/internal/plugin/npm"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// Installer changes the plugins of one config folder. It looks for the npm
// registry once, so make a new one for each operation.
type Installer struct {
	Dir      *store.Dir
	Cache    string // the folder that holds Bun's package cache
	Client   *http.Client
	Env      []string // added to Bun's and git's environment: the proxy
	Progress Progress // of Bun's download; may be nil
	// Try loads a plugin that is not yet in place, and returns the kinds that
	// only running it shows.
	Try func(context.Context, *plugin.Installed) ([]plugin.Kind, error)

	mu        sync.Mutex
	registry  *npm.Registry
	askBun    sync.Once
	askBunErr error
}

const lockName = "plugin-install"

// Add installs what the user typed and lists it last. A plugin that is
// already listed keeps its place, its options and its switch.
func (in *Installer) Add(ctx context.Context, typed string) (*plugin.Installed, error) {
	source, err := Resolve(typed)
	if err != nil {
		return nil, err
	}
	unlock, err := in.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	old, err := in.listed(source)
	if err != nil {
		return nil, err
	}
	return in.install(ctx, change{source: source, fetch: source, old: old})
}

// Resolve reads a spec as people type it: a ready-made plugin may go by its
// name, and a path need not start with a dot.
func Resolve(typed string) (plugin.Source, error) {
	if name := strings.TrimPrefix(typed, plugin.CommunityScope+"middleware-"); slices.Contains(plugin.ReadyMade(), name) {
		return plugin.Source{Origin: plugin.FromBinary, Name: name}, nil
	}
	source, err := plugin.ParseSpec(typed, ".")
	info, statErr := os.Stat(typed)
	switch {
	case source.Origin == plugin.FromPath || statErr != nil && !plugin.NamesModule(typed):
		return source, err
	case source.Origin == plugin.FromNPM && statErr == nil && info.IsDir():
		// A guess would run either a stranger's package or a checkout's folder.
		return source, problem.New("plugin.folderOrPackage", "%q is both a folder here and a package name: write ./%[1]s or npm:%[1]s", typed)
	default:
		return plugin.PathSource(typed)
	}
}

// listed returns the installed plugin from that source, or nil.
func (in *Installer) listed(source plugin.Source) (*plugin.Installed, error) {
	list, err := plugin.List(in.Dir)
	for _, p := range list {
		if p.Source.Key() == source.Key() {
			return p, nil
		}
	}
	return nil, err
}

// Remove takes a plugin off the list and deletes what magpie installed for
// it. Its sign-ins stay, and so do the files of a local plugin.
func (in *Installer) Remove(ctx context.Context, p *plugin.Installed) error {
	unlock, err := in.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	err = plugin.Update(in.Dir, func(doc *plugin.Document) error {
		doc.Plugins = slices.DeleteFunc(doc.Plugins, func(e plugin.Entry) bool { return e.Spec == p.Spec })
		maps.DeleteFunc(doc.Prefer, func(_, spec string) bool { return spec == p.Spec })
		return nil
	})
	if err != nil || p.Project == "" || in.usedOutsideTeam(p) {
		return err
	}
	return os.RemoveAll(p.Project)
}

// usedOutsideTeam reports whether the folder's own set-up, which a team's hides, lists the plugin too.
func (in *Installer) usedOutsideTeam(p *plugin.Installed) bool {
	if !in.Dir.InTeam() {
		return false
	}
	own, err := plugin.List(in.Dir.Local())
	return err != nil || slices.ContainsFunc(own, func(other *plugin.Installed) bool { return other.Project == p.Project })
}

// NeedsRepair reports whether a listed plugin lacks its own package, the version that
// it is pinned to, or a library that its code has begun to import.
func NeedsRepair(p *plugin.Installed) bool {
	return p.OffPin() || errors.Is(p.Err, plugin.ErrNotInstalled) || p.Err == nil && len(missingCompanions(p)) > 0
}

// Repair installs what a plugin that NeedsRepair lacks. It does nothing for a whole one.
func (in *Installer) Repair(ctx context.Context, p *plugin.Installed) (*plugin.Installed, error) {
	if !NeedsRepair(p) {
		return p, nil
	}
	c := change{source: p.Source, fetch: p.Source, old: p}
	if p.Source.Remote() && p.Pin != "" {
		c.fetch.Ref = p.Pin
		c.following = true
	}
	return in.reinstall(ctx, c)
}

// reinstall is install for a plugin that was listed before the lock was taken.
func (in *Installer) reinstall(ctx context.Context, c change) (*plugin.Installed, error) {
	unlock, err := in.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	now, err := in.listed(c.source)
	if err != nil {
		return nil, err
	}
	if now == nil || now.Spec != c.old.Spec {
		return nil, problem.New("plugin.changedMeanwhile", "%s was changed by another command meanwhile", c.old.Short)
	}
	c.old = now
	return in.install(ctx, c)
}
