package plugins

import (
	"context"

	"magpie/internal/keyed"
	"magpie/internal/plugin"
	"magpie/internal/plugin/install"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/settings"
)

func (s *Service) findPlugin(name string) (*plugin.Installed, error) {
	installed, err := plugin.List(s.node.Dir)
	if err != nil {
		return nil, err
	}
	p, err := plugin.Find(installed, name)
	if problem.IsNotFound(err) {
		return nil, err
	}
	return p, problem.At("plugin", err)
}

// Names lists the short names, and runs no plugin.
func (s *Service) Names() ([]string, error) {
	installed, err := plugin.List(s.node.Dir)
	var names []string
	for _, p := range installed {
		names = append(names, p.Short)
	}
	return names, err
}

// Add adds an npm package, a git repository, a path or a ready-made
// plugin, and returns the list with only that plugin in it. One whose code
// fails to load is still added, with its Error. progress may be nil.
func (s *Service) Add(ctx context.Context, spec string, progress install.Progress) (*List, error) {
	spec, err := s.lookUp(ctx, spec)
	if err != nil {
		return nil, err
	}
	installer, err := s.installer(progress)
	if err != nil {
		return nil, err
	}
	p, err := installer.Add(ctx, spec)
	if err != nil {
		return nil, err
	}
	return s.pluginChanged(ctx, p.Spec)
}

// pluginChanged ends an edit of one plugin. The plugins run here first, so
// that the gateway finds their providers listed when it is told.
func (s *Service) pluginChanged(ctx context.Context, spec string) (*List, error) {
	if err := s.node.Refresh(ctx); err != nil {
		return nil, err
	}
	if _, err := s.node.Snapshot(ctx); err != nil {
		return nil, err
	}
	if err := s.node.Changed(ctx); err != nil {
		return nil, err
	}
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	// The gateway does not wait long for a plugin to be listed, but its editor does.
	list, err := s.listPlugins(ctx, snapshot.ListingOutdated && snapshot.ListErr == nil)
	if err != nil {
		return nil, err
	}
	return list.only(spec), nil
}

// Remove removes a plugin. Its sign-ins and a local plugin's files stay.
func (s *Service) Remove(ctx context.Context, name string) (short string, err error) {
	p, err := s.findPlugin(name)
	if err != nil {
		return "", err
	}
	installer, err := s.installer(nil)
	if err != nil {
		return "", err
	}
	if err := installer.Remove(ctx, p); err != nil {
		return "", err
	}
	return p.Short, s.node.Changed(ctx)
}

// Switch turns a plugin on or off. On, it first gets whatever it lacks.
func (s *Service) Switch(ctx context.Context, name string, on bool, progress install.Progress) (*List, error) {
	p, err := s.findPlugin(name)
	if err != nil {
		return nil, err
	}
	if on {
		installer, err := s.installer(progress)
		if err != nil {
			return nil, err
		}
		if p, err = installer.Repair(ctx, p); err != nil {
			return nil, err
		}
	}
	err = s.editPluginEntry(p, func(e *plugin.Entry) {
		e.Off = !on
		if on && p.Err == nil && s.node.Dir.InTeam() { // one that came with an import has none yet
			e.TeamFacts = p.Facts()
		}
	})
	if err != nil {
		return nil, err
	}
	return s.pluginChanged(ctx, p.Spec)
}

// Move makes a plugin run at a place among the others, counted from 1.
func (s *Service) Move(ctx context.Context, name string, place int) (*List, error) {
	p, err := s.findPlugin(name)
	if err != nil {
		return nil, err
	}
	err = plugin.Update(s.node.Dir, func(doc *plugin.Document) error { return entriesOf(doc, p).Move(p.Spec, place) })
	if err != nil {
		return nil, err
	}
	if _, err := s.pluginChanged(ctx, p.Spec); err != nil {
		return nil, err
	}
	return s.Known(ctx)
}

func entriesOf(doc *plugin.Document, edited *plugin.Installed) keyed.List[string, plugin.Entry] {
	return keyed.List[string, plugin.Entry]{
		Items: &doc.Plugins,
		Key:   func(e *plugin.Entry) string { return e.Spec },
		Missing: func(string) error {
			return problem.NotFound("plugin.removedMeanwhile", "%s was removed meanwhile", edited.Short)
		},
	}
}

func (s *Service) editPluginEntry(p *plugin.Installed, edit func(*plugin.Entry)) error {
	return plugin.Update(s.node.Dir, func(doc *plugin.Document) error {
		entry, err := entriesOf(doc, p).Find(p.Spec)
		if err == nil {
			edit(entry)
		}
		return err
	})
}

// installer serves one operation. progress, of Bun's download, may be nil.
func (s *Service) installer(progress install.Progress) (*install.Installer, error) {
	values, err := settings.Load(s.node.Dir)
	if err != nil {
		return nil, err
	}
	client, err := s.node.HTTPClient()
	if err != nil {
		return nil, err
	}
	return &install.Installer{
		Dir: s.node.Dir, Cache: s.node.CacheHome, Client: client, Progress: progress, Try: s.tryPlugin,
		Env: provider.ProxyEnv(settings.Proxy.Of(values)),
	}, nil
}
