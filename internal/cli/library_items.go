package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/library"
)

func mcpCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{Use: "mcp", Short: "List and change the MCP servers", Example: "  magpie library mcp", RunE: listLibrary(c, library.KindMCP)})
}

func skillCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{Use: "skill", Short: "List and change the skills", Example: "  magpie library skill", RunE: listLibrary(c, library.KindSkill)})
}

func mcpAddCommand(c *CLI) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add <name> <url|command…> [agents=a,b] [env.NAME=value…] [header.Name=value…]",
		Short: "Add an MCP server",
		Long: `Add an MCP server. All installed agents get it unless agents= says which.
Options may also come first; after --, every word is the command's.`,
		Example: `  magpie library mcp add files npx -y @modelcontextprotocol/server-filesystem /srv
  magpie library mcp add docs https://example.com/mcp 'header.Authorization=Bearer …' agents=claude,codex
  magpie library mcp add db env.DB_URL=postgres://localhost/app -- db-mcp --read-only`,
		Args: cobra.MinimumNArgs(2),
		RunE: syncing(c, func(ctx context.Context, a *app.App, args []string) (library.Outcome, error) {
			return a.Library.AddMCPServer(ctx, parseMCPServer(args[0], args[1:]))
		}),
	}
	cmd.Flags().SetInterspersed(false) // the command has flags of its own
	return cmd
}

func mcpSetCommand(c *CLI) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set <name> [<url|command…>] [agents=a,b] [env.NAME=value…] [header.Name=value…]",
		Short: "Change an MCP server",
		Long:  "Change what is given of an MCP server, and leave the rest. An empty value removes a variable or a header.",
		Example: `  magpie library mcp set files npx -y @modelcontextprotocol/server-filesystem /home
  magpie library mcp set db env.DB_URL=postgres://localhost/test env.DEBUG=`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: c.complete(itemNames(library.KindMCP)),
		RunE: syncing(c, func(ctx context.Context, a *app.App, args []string) (library.Outcome, error) {
			return a.Library.SetMCPServer(ctx, parseMCPServer(args[0], args[1:]))
		}),
	}
	cmd.Flags().SetInterspersed(false) // the command has flags of its own
	return cmd
}

func parseMCPServer(name string, words []string) library.NewServer {
	s := library.NewServer{Name: name, Env: map[string]string{}, Headers: map[string]string{}}
	option := func(word string) bool {
		key, value, assigns := strings.Cut(word, "=")
		switch kind, name, named := strings.Cut(key, "."); {
		case assigns && key == "agents":
			s.Agents = append([]string{}, format.ParseList(value)...)
		case assigns && named && kind == "env":
			s.Env[name] = value
		case assigns && named && kind == "header":
			s.Headers[name] = value
		default:
			return false
		}
		return true
	}
	for len(words) > 0 && option(words[0]) {
		words = words[1:]
	}
	if len(words) > 0 && words[0] == "--" {
		s.Target = words[1:]
		return s
	}
	for len(words) > 0 && option(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	s.Target = words
	return s
}

func skillAddCommand(c *CLI) *cobra.Command {
	var skill library.NewSkill
	cmd := &cobra.Command{
		Use:   "add <folder|repository> [agents=a,b]",
		Short: "Copy a skill into the Library, from a folder or from git",
		Example: `  magpie library skill add ./review agents=claude,codex
  magpie library skill add github:acme/skills//review
  magpie library skill add https://git.example.com/review.git#v2`,
		Args: cobra.RangeArgs(1, 2),
		RunE: syncing(c, func(ctx context.Context, a *app.App, args []string) (out library.Outcome, err error) {
			skill.Folder = args[0]
			if len(args) == 2 {
				list, found := strings.CutPrefix(args[1], "agents=")
				if !found {
					return out, usagef("after the folder comes only agents=a,b; the skill's name is in its SKILL.md")
				}
				skill.Agents = append([]string{}, format.ParseList(list)...)
			}
			_, out, err = a.Library.AddSkill(ctx, skill)
			return out, err
		}),
	}
	cmd.Flags().BoolVar(&skill.Replace, "replace", false, "take the place of a skill of its name, which goes to the backups")
	return cmd
}

func itemAgentsCommand(c *CLI, kind library.Kind) *cobra.Command {
	return &cobra.Command{
		Use:               "agents <name> <a,b|all|none>",
		Short:             "Say which agents get it",
		Example:           "  magpie library " + string(kind) + " agents review claude,codex",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: c.complete(itemNames(kind), agentIDs),
		RunE: syncing(c, func(ctx context.Context, a *app.App, args []string) (library.Outcome, error) {
			return a.Library.SetAgents(ctx, kind, args[0], format.ParseList(args[1]))
		}),
	}
}

func itemRemoveCommand(c *CLI, kind library.Kind) *cobra.Command {
	return &cobra.Command{
		Use:               "rm <name>",
		Short:             "Take it out of the Library and of every agent",
		Example:           "  magpie library " + string(kind) + " rm review",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.complete(itemNames(kind)),
		RunE: syncing(c, func(ctx context.Context, a *app.App, args []string) (library.Outcome, error) {
			return a.Library.Remove(ctx, kind, args[0])
		}),
	}
}

func itemNames(kind library.Kind) completer {
	return func(_ context.Context, a *app.App) ([]string, error) {
		l, err := a.Library.Contents()
		names := map[library.Kind][]string{}
		for _, s := range l.Servers {
			names[library.KindMCP] = append(names[library.KindMCP], s.Name)
		}
		for _, s := range l.Skills {
			names[library.KindSkill] = append(names[library.KindSkill], s.Name)
		}
		return names[kind], err
	}
}
