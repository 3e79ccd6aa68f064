package app

import (
	"context"
	"errors"
	"slices"

	"magpie/internal/plugin"
	"magpie/internal/plugin/install"
	"magpie/internal/provider"
)

func (a *App) findPlugin(name string) (*plugin.Installed, error) {
	installed, err := plugin.List(a.Dir)
	if err != nil {
		return nil, err
	}
	p, err := plugin.Find(installed, name)
	if errors.Is(err, plugin.ErrNoPlugin) {
		return nil, NotFound("%v", err)
	}
	return p, blame("plugin", err)
}

// PluginNames lists the short names, and runs no plugin.
func (a *App) PluginNames() ([]string, error) {
	installed, err := plugin.List(a.Dir)
	var names []string
	for _, p := range installed {
		names = append(names, p.Short)
	}
	return names, err
}

// AddPlugin adds an npm package, a git repository, a path or a ready-made
// plugin, and returns the list with only that plugin in it. One whose code
// fails to load is still added, with its Error. progress may be nil.
func (a *App) AddPlugin(ctx context.Context, spec string, progress install.Progress) (*PluginList, error) {
	if _, err := install.Resolve(spec); err != nil {
		return nil, blame("spec", err)
	}
	installer, err := a.installer(progress)
	if err != nil {
		return nil, err
	}
	p, err := installer.Add(ctx, spec)
	if err != nil {
		return nil, err
	}
	return a.pluginChanged(ctx, p.Spec)
}

// pluginChanged ends an edit of one plugin. The plugins run here first, so
// that the gateway finds their providers listed when it is told.
func (a *App) pluginChanged(ctx context.Context, spec string) (*PluginList, error) {
	if err := a.rebuild(ctx); err != nil {
		return nil, err
	}
	if _, err := a.Snapshot(ctx); err != nil {
		return nil, err
	}
	if err := a.changed(ctx); err != nil {
		return nil, err
	}
	list, err := a.listPlugins(ctx, a.serving())
	if err != nil {
		return nil, err
	}
	return list.only(spec), nil
}

// RemovePlugin removes a plugin. Its sign-ins and a local plugin's files stay.
func (a *App) RemovePlugin(ctx context.Context, name string) (short string, err error) {
	p, err := a.findPlugin(name)
	if err != nil {
		return "", err
	}
	installer, err := a.installer(nil)
	if err != nil {
		return "", err
	}
	if err := installer.Remove(ctx, p); err != nil {
		return "", err
	}
	return p.Short, a.changed(ctx)
}

// SwitchPlugin turns a plugin on or off. On, it first gets whatever it lacks.
func (a *App) SwitchPlugin(ctx context.Context, name string, on bool, progress install.Progress) (*PluginList, error) {
	p, err := a.findPlugin(name)
	if err != nil {
		return nil, err
	}
	if on {
		installer, err := a.installer(progress)
		if err != nil {
			return nil, err
		}
		if p, err = installer.Repair(ctx, p); err != nil {
			return nil, err
		}
	}
	if err := a.editPluginEntry(p, func(e *plugin.Entry) { e.Off = !on }); err != nil {
		return nil, err
	}
	return a.pluginChanged(ctx, p.Spec)
}

func (a *App) editPluginEntry(p *plugin.Installed, edit func(*plugin.Entry)) error {
	return plugin.Update(a.Dir, func(doc *plugin.Document) error {
		at := slices.IndexFunc(doc.Plugins, func(e plugin.Entry) bool { return e.Spec == p.Spec })
		if at < 0 {
			return NotFound("%s was removed meanwhile", p.Short)
		}
		edit(&doc.Plugins[at])
		return nil
	})
}

// installer serves one operation. progress, of Bun's download, may be nil.
func (a *App) installer(progress install.Progress) (*install.Installer, error) {
	settings, err := a.loadSettings()
	if err != nil {
		return nil, err
	}
	client, err := a.httpClient()
	if err != nil {
		return nil, err
	}
	return &install.Installer{
		Dir: a.Dir, Cache: a.CacheHome, Client: client, Progress: progress, Try: a.tryPlugin,
		Env: installerProxyEnv(provider.ProxyURL(proxySetting.of(settings))),
	}, nil
}

// installerProxyEnv gives Bun and git the proxy of the settings.
func installerProxyEnv(proxy string) []string {
	switch proxy {
	case "":
		return nil
	case provider.Direct:
		proxy = ""
	}
	env := []string{"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		env = append(env, name+"="+proxy)
	}
	return env
}
