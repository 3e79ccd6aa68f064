// Package app wires the areas' services to a node, and holds what crosses
// areas: the doctor, what uses what, what follows a rename, and what plugins' pages may read.
// The command line and the window only parse input and present results.
package app

import (
	"context"
	"errors"

	"magpie/internal/node"
	"magpie/internal/ops/agents"
	"magpie/internal/ops/autostart"
	"magpie/internal/ops/debugging"
	"magpie/internal/ops/groups"
	"magpie/internal/ops/imports"
	"magpie/internal/ops/keys"
	"magpie/internal/ops/library"
	"magpie/internal/ops/plugins"
	"magpie/internal/ops/providers"
	"magpie/internal/ops/redaction"
	"magpie/internal/ops/transfer"
	"magpie/internal/ops/usage"
	"magpie/internal/ops/websearch"
	"magpie/internal/settings"
)

// App is every operation, on one node. It is safe for concurrent use.
type App struct {
	*node.Node

	Agents    *agents.Service
	Autostart *autostart.Service
	Debugging *debugging.Service
	Groups    *groups.Service
	Imports   *imports.Service
	Keys      *keys.Service
	Library   *library.Service
	Plugins   *plugins.Service
	Providers *providers.Service
	Redaction *redaction.Service
	Search    *websearch.Service
	Settings  *settings.Service
	Transfer  *transfer.Service
	Usage     *usage.Service
}

// Open returns a command's App. It checks the config folder and does nothing
// else: every part starts on first use.
func Open(o node.Options) (*App, error) {
	n, err := node.Open(o)
	if err != nil {
		return nil, err
	}
	return newApp(n), nil
}

// newApp gives each service what it needs of the others, which it cannot import.
func newApp(n *node.Node) *App {
	a := &App{Node: n}
	a.Library = library.New(n)
	a.Agents = agents.New(n, a.Library.Welcome)
	a.Autostart = autostart.New(n)
	a.Debugging = debugging.New(n)
	a.Groups = groups.New(n)
	a.Keys = keys.New(n)
	a.Providers = providers.New(n, followers{a})
	a.Plugins = plugins.New(n, agents.Rehearse, a.Providers)
	a.Redaction = redaction.New(n)
	a.Search = websearch.New(n)
	a.Settings = &settings.Service{Dir: n.Dir, Changed: n.Changed}
	a.Usage = usage.New(n)
	a.Imports = imports.New(n, a.importAreas())
	a.Transfer = transfer.New(n, a.transferAreas())
	n.OnChange = a.Agents.FollowChange
	return a
}

// Close stops whatever a command started, and saves what is pending.
func (a *App) Close() error {
	a.Plugins.EndSignIns()
	return a.Node.Close()
}

// Server is the running gateway, with the App that works inside it.
type Server struct {
	*node.Server
	App *App
}

// NewWindow makes the window that listens at addr. It lasts as long as s.
type NewWindow func(s *Server, addr string) (node.Window, error)

// Start makes this process the gateway of a's config folder, and returns once
// it answers. It runs until Stop. With no newWindow, it has no window.
func (a *App) Start(ctx context.Context, newWindow NewWindow) (*Server, error) {
	s := new(Server)
	_, err := node.Start(ctx, a.Options(), func(server *node.Server) {
		s.Server = server
		s.App = newApp(server.Node)
		s.App.Agents.Mount(server)
		s.App.Debugging.Mount(server)
		s.App.Keys.Mount(server)
		s.App.Plugins.Mount(server)
		s.App.Providers.Mount(server)
		s.App.Search.Mount(server)
		s.App.Transfer.Mount(server)
		s.App.Usage.Mount(server)
		if newWindow != nil {
			server.MountWindow(func(addr string) (node.Window, error) { return newWindow(s, addr) })
		}
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// ServeRuns is the gateway for as long as any `magpie run` lasts.
func (a *App) ServeRuns(ctx context.Context, newWindow NewWindow) error {
	server, err := a.Start(ctx, newWindow)
	if errors.Is(err, node.ErrRunning) {
		return nil // another run was quicker
	}
	if err != nil {
		return err
	}
	return server.StopAfterRuns(ctx)
}
