package node

import (
	"magpie/internal/plugin"
	"magpie/internal/plugin/script"
)

func (n *Node) buildScripts(s *Snapshot) error {
	var configs []script.Config
	for _, p := range s.Plugins {
		// A command needs only the routings, and no ready-made plugin has one.
		unneeded := s.purpose == forCommand && p.Source.Origin == plugin.FromBinary
		if unneeded || !MayRunScript(p) {
			continue
		}
		config := ScriptConfig(p)
		config.Changed = n.trying.Changed
		if p.Source.Origin == plugin.FromPath {
			s.watched.add(p.Source.Name)
		}
		if p.Root != "" {
			s.watched.add(p.Abs("package.json"))
			config.Watch = func(name string) { s.watched.add(p.Abs(name)) }
		}
		configs = append(configs, config)
	}
	s.Scripts = n.scripts().Next(configs)
	s.Gateway.Middleware = s.Scripts.Middleware()
	return nil
}

// scripts returns the gateway modules in force.
func (n *Node) scripts() *script.Set {
	if s := n.current.Load(); s != nil {
		return s.Scripts
	}
	return new(script.Set)
}

// MayRunScript includes a broken plugin, whose last good version may be running.
func MayRunScript(p *plugin.Installed) bool { return !p.Off && (p.Middleware != "" || p.Err != nil) }

// ScriptConfig describes a plugin's gateway module to the script engine.
func ScriptConfig(p *plugin.Installed) script.Config {
	source := script.Source{Name: p.Short, Files: p.Files(), Entry: p.Middleware}
	return script.Config{Key: p.Spec, Source: source, Options: p.Options, Err: p.Err}
}
