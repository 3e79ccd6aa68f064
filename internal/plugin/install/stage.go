package install

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/plugin"
	"magpie/internal/problem"
	"magpie/internal/store"
)

const (
	stagePrefix   = ".stage-"
	retiredPrefix = ".retired-"
)

// change is one plugin's way from old, which may be nil, to a new state.
type change struct {
	source     plugin.Source // what plugins.json will say
	fetch      plugin.Source // what Bun is asked for
	old        *plugin.Installed
	unattended bool // nobody asked, so the plugin may gain nothing
	following  bool // another machine of the team has made the change, and plugins.json says so already
}

// lock takes the install lock, and tidies up after an install that was killed.
func (in *Installer) lock(ctx context.Context) (unlock func(), err error) {
	unlock, err = in.Dir.Lock(ctx, lockName)
	if err != nil {
		return nil, err
	}
	leftovers, _ := os.ReadDir(in.Dir.Path(plugin.ProjectsFolder)) // there may be no folder yet
	for _, entry := range leftovers {
		name := in.Dir.Path(plugin.ProjectsFolder, entry.Name())
		key, retired := strings.CutPrefix(entry.Name(), retiredPrefix)
		if project := in.Dir.Path(plugin.ProjectsFolder, key); retired && !exists(project) {
			err = errors.Join(err, os.Rename(name, project))
		} else if retired || strings.HasPrefix(entry.Name(), stagePrefix) {
			_ = os.RemoveAll(name) // a running host may hold it; the next install tries again
		}
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// install stages, checks and commits a change. The caller holds the lock.
func (in *Installer) install(ctx context.Context, c change) (*plugin.Installed, error) {
	entry := plugin.Entry{Spec: in.specOf(c.source)}
	if c.old != nil {
		entry.Off = c.old.Off
		entry.Options = c.old.Options
	}
	stage := in.Dir.Path(plugin.ProjectsFolder, stagePrefix+c.source.Key())
	defer os.RemoveAll(stage)
	staged, err := in.stage(ctx, stage, entry, c)
	if err != nil {
		return nil, err
	}
	if err := in.vet(ctx, staged, c); err != nil {
		return nil, err
	}
	if in.Dir.InTeam() {
		entry.TeamFacts = staged.Facts()
	}
	if err := in.commit(stage, entry, c); err != nil {
		return nil, err
	}
	installed := plugin.Load(in.Dir, entry)
	return installed, in.forget(installed)
}

// specOf keeps a path inside a team's config folder relative, since each machine has its own.
func (in *Installer) specOf(source plugin.Source) string {
	if source.Origin == plugin.FromPath && in.Dir.InTeam() {
		return plugin.SpecWithin(in.Dir.Path(), source.Name)
	}
	return source.String()
}

// stage fills a new Bun project. It makes none for a local plugin that needs nothing.
func (in *Installer) stage(ctx context.Context, project string, entry plugin.Entry, c change) (*plugin.Installed, error) {
	if c.source.Remote() {
		if err := in.fetch(ctx, project, c); err != nil {
			return nil, problem.New("plugin.cannotInstall", "cannot install %s: %w", c.fetch.Redacted(), err)
		}
		if err := writeReceipt(project); err != nil {
			return nil, err
		}
	}
	staged := plugin.LoadFrom(project, c.source, entry)
	if staged.Err != nil {
		return nil, &refusal{problem.New("plugin.cannotUse", "cannot use %s: %w", c.fetch.Redacted(), staged.Err)}
	}
	if companions := missingCompanions(staged); len(companions) > 0 {
		if err := in.bunAdd(ctx, project, false, companions...); err != nil {
			return nil, problem.New("plugin.cannotInstallNeeded", "cannot install %s, which %s needs: %w", strings.Join(companions, " and "), staged.Short, err)
		}
	}
	if !c.source.Remote() {
		if err := exposeOpenCode(project); err != nil {
			return nil, err
		}
	}
	if staged.NeedsBun() {
		if _, err := BunThrough(ctx, in.Client, in.Progress); err != nil {
			return nil, err
		}
	}
	return staged, nil
}

// fetch has Bun add the package: by its name, or from a tarball if only the community's index has it.
func (in *Installer) fetch(ctx context.Context, project string, c change) error {
	tarball, err := in.indexedTarball(ctx, c.fetch)
	if err != nil {
		return err
	}
	if tarball == nil {
		return in.bunAdd(ctx, project, c.unattended, c.fetch.String())
	}
	const file = "package.tgz"
	if err := store.WriteFile(filepath.Join(project, file), tarball, 0o600); err != nil {
		return err
	}
	// Under its name, so that the tarball cannot pass for another package.
	return in.bunAdd(ctx, project, c.unattended, c.fetch.Name+"@./"+file)
}

// indexedTarball returns nil for a package that Bun is to fetch itself.
func (in *Installer) indexedTarball(ctx context.Context, source plugin.Source) ([]byte, error) {
	if source.Origin != plugin.FromNPM || !strings.HasPrefix(source.Name, plugin.CommunityScope) {
		return nil, nil
	}
	registry, err := in.Registry(ctx)
	if err != nil {
		return nil, err
	}
	pkg, err := registry.Package(ctx, source.Name)
	if err != nil || !pkg.FromIndex {
		return nil, err
	}
	release, err := pkg.Release(cmp.Or(source.Ref, "latest"))
	if err != nil {
		return nil, err
	}
	return registry.Tarball(ctx, release)
}

// refusal is a fault of the release itself, which trying again would not mend.
type refusal struct{ error }

func (r *refusal) Unwrap() error { return r.error }

// vet keeps a working package from being replaced by one that does not load.
// A first install is not tried: it may need options before it can load.
func (in *Installer) vet(ctx context.Context, staged *plugin.Installed, c change) error {
	if c.old == nil || c.old.Err != nil || !c.source.Remote() || c.following {
		return nil
	}
	kept := func(reason error) error {
		return &refusal{problem.New("plugin.stays", "%s stays at %s: %s %w", c.old.Short, c.old.Revision(), staged.Revision(), reason)}
	}
	if c.unattended {
		// Before Try, so that code with a new reach does not run at all.
		if err := errors.Join(adds(c.old.Kinds(), staged.Kinds()), adds(c.old.Permissions, staged.Permissions)); err != nil {
			return kept(err)
		}
	}
	kinds, loadErr := in.Try(ctx, staged)
	if loadErr == nil && !c.unattended {
		return nil
	}
	oldKinds, oldErr := in.Try(ctx, c.old)
	if loadErr != nil && (oldErr == nil || c.unattended) {
		return kept(problem.New("plugin.doesNotLoad", "does not load: %w", loadErr))
	}
	if err := adds(oldKinds, kinds); err != nil && c.unattended {
		return kept(err)
	}
	return ctx.Err()
}

func adds[T ~string](had, has []T) error {
	for _, item := range has {
		if !slices.Contains(had, item) {
			return problem.New("plugin.addsMore", "adds %q, so it waits for `magpie plugin update`", item)
		}
	}
	return nil
}

// commit swaps the staged project in and saves the entry, or does neither.
func (in *Installer) commit(stage string, entry plugin.Entry, c change) (err error) {
	project := in.Dir.Path(plugin.ProjectsFolder, c.source.Key())
	retired := in.Dir.Path(plugin.ProjectsFolder, retiredPrefix+c.source.Key())
	if err := moveIfThere(project, retired); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(project), moveIfThere(retired, project))
			return
		}
		_ = os.RemoveAll(retired) // as in lock
	}()
	if err := moveIfThere(stage, project); err != nil || c.following {
		return err
	}
	return plugin.Update(in.Dir, func(doc *plugin.Document) error {
		spec := entry.Spec
		at := slices.IndexFunc(doc.Plugins, func(e plugin.Entry) bool { return c.old != nil && e.Spec == c.old.Spec })
		if at < 0 {
			doc.Plugins = append(doc.Plugins, entry)
			return nil
		}
		doc.Plugins[at].Spec = spec
		doc.Plugins[at].TeamFacts = entry.TeamFacts
		for id, preferred := range doc.Prefer {
			if preferred == c.old.Spec {
				doc.Prefer[id] = spec
			}
		}
		return nil
	})
}

func moveIfThere(from, to string) error {
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
