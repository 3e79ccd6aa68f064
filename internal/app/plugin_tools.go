package app

import (
	"context"
	"slices"
	"strings"

	"magpie/internal/ops/library"
	"magpie/internal/plugin/tools"
	"magpie/internal/problem"
)

// ToolsServer is the name that the MCP server of plugins' tools has in the Library.
const ToolsServer = "magpie-tools"

// FindToolsServer returns the Library's MCP server with every plugin's tools, or nil.
func (a *App) FindToolsServer() *library.Server {
	contents, _ := a.Library.Contents() // giving them would have the same error
	for _, server := range contents.Servers {
		if strings.HasSuffix(strings.TrimSuffix(server.URL, "/"), tools.Path) {
			return &server
		}
	}
	return nil
}

// ToolsGiven reports whether the Library gives that server to any agent.
func (a *App) ToolsGiven() bool {
	server := a.FindToolsServer()
	return server != nil && (server.Agents.IsZero() || len(server.Agents) > 0)
}

// GiveTools gives that server to those agents' ids or to "all". Agents that have it keep it.
func (a *App) GiveTools(ctx context.Context, agents []string) (library.Outcome, error) {
	if server := a.FindToolsServer(); server != nil {
		return a.giveToMore(ctx, server, agents)
	}
	status, err := a.Status(ctx)
	if err != nil {
		return library.Outcome{}, err
	}
	return a.Library.AddMCPServer(ctx, library.NewServer{Name: ToolsServer, Target: []string{status.URL + tools.Path}, Agents: agents})
}

func (a *App) giveToMore(ctx context.Context, server *library.Server, agents []string) (library.Outcome, error) {
	all := []string{"all"}
	if slices.Equal(agents, all) {
		return a.Library.SetAgents(ctx, library.KindMCP, server.Name, all)
	}
	if !server.Agents.IsZero() {
		return a.Library.SetAgents(ctx, library.KindMCP, server.Name, slices.Concat(server.Agents, agents))
	}
	// It is for all already, so the Library would not look at the ids.
	roster, _ := a.Roster() // it still has the built-in agents
	for _, id := range agents {
		if known := roster.Find(id); known == nil || known.Library.MCP == "" {
			return library.Outcome{}, problem.Invalid("agents", "library.agent", "%q is not an agent that takes this; `magpie ls --all` lists the agents", id)
		}
	}
	return a.Library.SetAgents(ctx, library.KindMCP, server.Name, all)
}
