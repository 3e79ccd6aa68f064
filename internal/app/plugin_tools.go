package app

import (
	"context"
	"slices"

	"magpie/internal/access"
	"magpie/internal/plugin"
	"magpie/internal/plugin/tools"
)

type pluginToolsSnapshot struct {
	toolsOn, mayGiveTools bool
}

func (a *App) buildPluginTools(_ context.Context, s *Snapshot) error {
	s.toolsOn = !slices.Contains(s.pluginDocument.BuiltInOff, builtInTools)
	s.mayGiveTools = slices.ContainsFunc(s.installed, func(p *plugin.Installed) bool { return p.Active() && len(p.Server) > 0 })
	return nil
}

func (a *App) startPluginTools(_ context.Context, srv *Server) error {
	server := &tools.Server{Version: Version(), Host: a.host(), Guard: a.guard(), State: func() (on, anyPlugin bool) {
		s := a.current.Load()
		return s.toolsOn, s.mayGiveTools
	}}
	srv.Gateway.Handle(tools.Path, access.Tools, server)
	srv.Gateway.Handle(tools.Path+"/{plugin...}", access.Tools, server)
	return nil
}
