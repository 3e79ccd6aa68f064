package app

import (
	"context"
	"slices"

	"magpie/internal/plugin"
	"magpie/internal/plugin/install"
)

// builtInTools is the id of the built-in plugin that serves plugins' tools over MCP.
const builtInTools = "plugin-tools"

// BuiltInPlugin is a feature of magpie's own that can be switched like a plugin.
type BuiltInPlugin struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
	On      bool   `json:"on"`
}

// BuiltInPlugins lists the features that can be switched.
func (a *App) BuiltInPlugins() ([]BuiltInPlugin, error) {
	doc, err := plugin.Read(a.Dir)
	return []BuiltInPlugin{{
		ID: builtInTools, Name: "Plugin tools", Summary: "Offers plugins' tools to every agent, over MCP.",
		On: !slices.Contains(doc.BuiltInOff, builtInTools),
	}}, err
}

// SwitchBuiltInPlugin turns one of BuiltInPlugins on or off.
func (a *App) SwitchBuiltInPlugin(ctx context.Context, id string, on bool) error {
	if id != builtInTools {
		return NotFound("there is no built-in plugin %q; `magpie plugin builtin` lists them", id)
	}
	err := plugin.Update(a.Dir, func(doc *plugin.Document) error {
		doc.BuiltInOff = slices.DeleteFunc(doc.BuiltInOff, func(off string) bool { return off == id })
		if !on {
			doc.BuiltInOff = append(doc.BuiltInOff, id)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.changed(ctx)
}

// ApplyBuiltInPreset turns on "all" the built-in plugins, or only the
// "essentials": those that a plugin which is on needs.
func (a *App) ApplyBuiltInPreset(ctx context.Context, preset string) error {
	if preset != "all" && preset != "essentials" {
		return Invalid("preset", "%q is not one of essentials, all", preset)
	}
	listing, err := a.PluginProviders(ctx)
	if err != nil {
		return err
	}
	return a.SwitchBuiltInPlugin(ctx, builtInTools, preset == "all" || slices.ContainsFunc(listing.Plugins, givesTools))
}

// PluginSetup is what is installed and switched on, as the files declare it.
type PluginSetup struct {
	BuiltIn []BuiltInPlugin `json:"builtIn"`
	Plugins []*PluginInfo   `json:"plugins"`
}

// PluginSetup runs no plugin, so it answers even while one hangs.
func (a *App) PluginSetup() (setup PluginSetup, err error) {
	if setup.BuiltIn, err = a.BuiltInPlugins(); err != nil {
		return setup, err
	}
	installed, err := plugin.List(a.Dir)
	for _, p := range installed {
		setup.Plugins = append(setup.Plugins, describePlugin(p, install.Check{}))
	}
	return setup, err
}
