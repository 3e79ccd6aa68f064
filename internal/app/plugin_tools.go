package app

import (
	"context"
	"slices"
	"strings"

	"magpie/internal/ops/library"
	"magpie/internal/plugin/tools"
)

// ToolsServer is the name that the MCP server of plugins' tools has in the Library.
const ToolsServer = "magpie-tools"

// ToolsGiven reports whether the Library has an MCP server with every plugin's tools.
func (a *App) ToolsGiven() bool {
	contents, _ := a.Library.Contents() // giving them would have the same error
	return slices.ContainsFunc(contents.Servers, func(server library.Server) bool {
		return strings.HasSuffix(strings.TrimSuffix(server.URL, "/"), tools.Path)
	})
}

// GiveTools puts that server in the Library, for those agents' ids or for "all".
func (a *App) GiveTools(ctx context.Context, agents []string) (library.Outcome, error) {
	status, err := a.Status(ctx)
	if err != nil {
		return library.Outcome{}, err
	}
	return a.Library.AddMCPServer(ctx, library.NewServer{Name: ToolsServer, Target: []string{status.URL + tools.Path}, Agents: agents})
}
