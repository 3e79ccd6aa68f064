package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"magpie/internal/ops/keys"
	"magpie/internal/plugin/plugintest"
	"magpie/internal/plugin/tools"
)

// toolClient is the official MCP client.
type toolClient struct {
	*mcp.ClientSession
	r *pluginRig
}

func (r *pluginRig) connectTools(path string) toolClient {
	r.t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.t.Context(), &mcp.StreamableClientTransport{Endpoint: r.URL + path}, nil)
	r.Must(err)
	r.t.Cleanup(func() { _ = session.Close() })
	return toolClient{session, r}
}

func (c toolClient) names() (names []string) {
	for tool, err := range c.Tools(c.r.t.Context(), nil) {
		c.r.Must(err)
		names = append(names, tool.Name)
	}
	return names
}

func (c toolClient) call(name string, args map[string]any) string {
	c.r.t.Helper()
	result, err := c.CallTool(c.r.t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	c.r.Must(err)
	return fmt.Sprintf("error=%v %s", result.IsError, result.Content[0].(*mcp.TextContent).Text)
}

const toolKit = `export default () => ({ tool: {
	add: { description: "Adds.", args: { $schema: "http://json-schema.org/draft-04/schema#", type: "object", properties: { a: { type: "integer" }, b: { type: "integer", default: 1 } }, required: ["a"] },
		execute: ({ a, b }) => ({ sum: a + b }) },
	who: { execute: (_args, ctx) => ({ title: "unseen", output: "called by " + ctx.agent }) },
	fail: { execute() { throw new Error("it broke") } },
	wait: { execute: (_args, ctx) => new Promise(() => { console.log("waiting"); ctx.abort.onabort = () => console.log("aborted") }) },
	long: { execute: () => "x".repeat(3e6) },
	"bad name": { execute() {} },
	inert: {},
} })`

func TestPluginToolsOverMCP(t *testing.T) {
	r := startPluginRig(t)
	client := r.connectTools(tools.Path)
	r.expect(client.names(), "[]")
	r.expect(r.add(plugintest.Files{"index.js": toolKit}.Write(t, "tools-my kit")).Warnings, "bad name is left out")
	r.add(plugintest.Files{"index.js": `export default () => ({ tool: { add: { execute: () => "the second" } } })`}.Write(t, "my-kit"))
	r.add("../../../examples/tools")
	r.expect(client.names(), "[my-kit_add my-kit_who my-kit_fail my-kit_wait my-kit_long my-kit_add_2 tools_now]")

	r.expect(client.call("my-kit_add", map[string]any{"a": 2}), `error=false {"sum":3}`)
	r.expect(client.call("my-kit_add", map[string]any{"a": "two"}), "error=true invalid arguments: a: type: two has")
	r.expect(client.call("my-kit_add", nil), `invalid arguments: required: missing properties: ["a"]`)
	r.expect(client.call("my-kit_add_2", nil), "error=false the second")
	r.expect(strings.Count(client.call("my-kit_long", nil), "x"), "3000000")
	r.expect(client.call("my-kit_fail", nil), "error=true it broke")
	r.expect(r.connectTools(tools.Path+"/tools").call("now", nil), " in UTC")
	_, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "my-kit_inert"})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != jsonrpc.CodeInvalidParams {
		t.Errorf("an unknown tool gave %v", err)
	}

	ctx, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = client.CallTool(ctx, &mcp.CallToolParams{Name: "my-kit_wait"}) }()
	r.Eventually("the tool runs", func() bool { return strings.Contains(r.Logged(), "waiting") })
	hangUp()
	r.Eventually("the tool is aborted", func() bool { return strings.Contains(r.Logged(), "aborted") })

	client = r.connectTools(tools.Path)
	r.Must(r.Command().Plugins.SwitchBuiltIn(t.Context(), "plugin-tools", false))
	r.expect(client.names(), "[]")
	r.expect(client.call("my-kit_add", map[string]any{"a": 2}), "error=true magpie's plugin tools are off")
	r.expect(r.row("../../../examples/tools").Warnings, "builtin on plugin-tools")
}

func TestListingToolsStartsNoHost(t *testing.T) {
	r := newPluginRig(t)
	folder := plugintest.Files{"index.js": `console.log("loaded"); export default (_, options) => ({ tool: { [options?.name ?? "one"]: { execute: () => "done" } } })`}.Write(t, "kit")
	command := r.Command()
	_, err := command.Plugins.Add(t.Context(), folder, nil)
	r.Must(err)
	r.Serve()
	loads := strings.Count(r.Logged(), "loaded")
	client := r.connectTools(tools.Path)
	r.expect(client.names(), "[kit_one]")
	if strings.Count(r.Logged(), "loaded") != loads {
		t.Error("listing started the host")
	}
	r.expect(client.call("kit_one", nil), "error=false done")
	r.Eventually("the call starts it", func() bool { return strings.Count(r.Logged(), "loaded") > loads })
	r.setOptions("kit", `{"name":"two"}`)
	r.expect(client.names(), "[kit_two]")
}

func TestWhoMayCallPluginTools(t *testing.T) {
	r := startPluginRig(t)
	r.add(plugintest.Files{"index.js": toolKit}.Write(t, "kit"))
	call := func(padding string, headers ...string) any {
		body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"kit_who"}}` + padding
		reply := r.Post(tools.Path, body, append(headers, "Accept: application/json, text/event-stream")...)
		return []any{reply.Status, reply.Body}
	}
	r.expect(call("", "User-Agent: codex-mcp-client/1"), "called by codex")
	r.expect(call(strings.Repeat(" ", 4<<20)), "[413 ")
	r.Must(r.Settings.Set(t.Context(), map[string]string{"corsOrigins": "https://chat.example"}))

	issued, err := r.Keys.Add(t.Context(), "ann", "sk-ann-0123456789abcdef0123456789")
	r.Must(err)
	key := "Authorization: Bearer sk-ann-0123456789abcdef0123456789"
	r.expect(call("", key), "[403 ")
	r.Must(r.Keys.SetGrants(t.Context(), issued.ID, []string{"tools"}, true))
	r.expect(call("", key, "Origin: https://chat.example"), "[403 magpie's tools do not answer web pages")
	r.Must(r.Keys.SetLimit(t.Context(), issued.ID, keys.Limit{Period: "total", Tokens: 1}))
	r.expect(call("", key), "called by")
	r.expect(r.Chat("mock/a", key).Status, "200")
	r.expect(call("", key), `"isError":true`)
}
