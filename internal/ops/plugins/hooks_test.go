package plugins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magpie/internal/fakevendor"
	"magpie/internal/plugin/plugintest"
)

func startPluginRig(t testing.TB) *pluginRig {
	t.Helper()
	r := newPluginRig(t)
	r.AddMock("mock", fakevendor.Chat, "a", "b")
	r.Serve()
	return r
}

// addHooks adds a hooks file, with time enough for a loaded machine.
func (r *pluginRig) addHooks(name, code string) {
	r.t.Helper()
	r.add(filepath.Join(plugintest.Files{name + ".hooks.ts": code}.Write(r.t, "hooks"), name+".hooks.ts"))
	r.setOptions(name, `{"gatewayTimeoutMs": 10000, "word": "wren"}`)
}

// ask says text to mock/a in one API.
func (r *pluginRig) ask(api fakevendor.API, stream bool, system, text string) {
	r.t.Helper()
	path, body := "/v1/chat/completions", `{"model":"mock/a","stream":%[1]v,"messages":[{"role":"system","content":%[2]q},{"role":"user","content":%[3]q}]}`
	switch api {
	case fakevendor.Anthropic:
		path, body = "/v1/messages", `{"model":"mock/a","stream":%v,"max_tokens":99,"system":%q,"messages":[{"role":"user","content":%q}]}`
	case fakevendor.Responses:
		path, body = "/v1/responses", `{"model":"mock/a","stream":%v,"instructions":%q,"input":%q}`
	case fakevendor.Gemini:
		path = "/v1beta/models/mock/a:" + map[bool]string{true: "streamGenerateContent?alt=sse", false: "generateContent"}[stream]
		body = `{"systemInstruction":{"parts":[{"text":%[2]q}]},"contents":[{"role":"user","parts":[{"text":%[3]q}]}]}`
	}
	if reply := r.Post(path, fmt.Sprintf(body, stream, system, text), "User-Agent: claude-cli/2"); reply.Status != 200 {
		r.t.Fatalf("%s: %+v", api, reply)
	}
}

func TestAFailedReloadLeavesThePluginsRunning(t *testing.T) {
	r := startPluginRig(t)
	r.addHooks("greet", `export const onRequest = (body) => ({ ...body, messages: [{ role: "user", content: "from the hook" }] })`)
	plan := r.Host.Applied().Stamp()

	r.WriteConfig("agents.json", "{")
	r.WriteConfig("plugins.json", "{}")
	if err := r.Reload(t.Context()); err == nil || !strings.Contains(err.Error(), "agents.json") {
		t.Fatalf("the reload gave %v", err)
	}
	r.ask(fakevendor.Chat, false, "be brief", "hi")
	if got := r.Vendor.Last().Prompt(); got != "from the hook" || r.Host.Applied().Stamp() != plan {
		t.Errorf("the vendor got %q, and the host's plan went from %s to %s", got, plan, r.Host.Applied().Stamp())
	}

	r.WriteConfig("agents.json", "{}")
	r.Must(r.Reload(t.Context()))
	r.ask(fakevendor.Chat, false, "be brief", "hi")
	if got := r.Vendor.Last().Prompt(); got != "hi" {
		t.Errorf("once mended, the vendor got %q", got)
	}
}

var hookedAPIs = []fakevendor.API{fakevendor.Anthropic, fakevendor.Chat, fakevendor.Responses, fakevendor.Gemini}

func TestAsyncHooksSeeRequestAndFoldedReplyInEveryAPI(t *testing.T) {
	r := startPluginRig(t)
	r.addHooks("recall", `export async function onRequest(body: any, ctx: any) {
			await Bun.sleep(1)
			ctx.state.query = ctx.query
			ctx.report("ready", 7)
			ctx.report(ctx.query, 1)
			return JSON.parse(JSON.stringify(body).replace("BLANK", ctx.options.word))
		}
		export async function onResponse(reply: any, ctx: any) {
			const text = reply.content?.[0].text ?? reply.choices?.[0].message.content ?? reply.output?.[0].content[0].text ?? reply.candidates[0].content.parts[0].text
			console.log("saw", ctx.protocol, ctx.model, ctx.stream, ctx.agent, ctx.origin, ctx.state.query, ctx.success, JSON.stringify(ctx.request).includes("wren"), text)
		}`)
	for _, api := range hookedAPIs {
		for _, stream := range []bool{false, true} {
			r.Vendor.Enqueue(fakevendor.Reply{Text: "an answer in several pieces", Chunk: 4})
			r.ask(api, stream, "Say BLANK.", "hello")
			r.expect(r.Vendor.Last().System, "Say wren.")
			want := fmt.Sprintf("saw %s mock/a %v claude local hello true true an answer in several pieces", api, stream)
			r.Eventually(want, func() bool { return strings.Contains(r.Logged(), want) })
		}
	}
	status := r.row("recall").Hooks.Hooks[0]
	r.expect([]any{status.Name, status.Calls, status.Failures, status.Reports}, "[onRequest 8 0 map[ready:{8 56}]]")
	r.add("model-map") // it does not run on Bun
	r.expect([]any{r.row("recall").Hooks.Hooks[0].Calls}, "[8]")
	r.addHooks("other", `export function onRequest() {}`)
	r.expect([]any{r.row("recall").Hooks.Hooks[0].Calls}, "[0]")
}

func TestBadAsyncHookCostsOnlyItself(t *testing.T) {
	r := startPluginRig(t)
	r.addHooks("first", `export const onRequest = (body) => ({ ...body, user: "first" })`)
	r.addHooks("bad", `export async function onRequest(body, ctx) {
			body.user = "spoilt"
			switch (ctx.query) {
				case "throws": throw new RangeError("a private prompt")
				case "text": return "text"
				case "cycle": body.self = body; return body
				case "model": return { ...body, model: "mock/b" }
				case "stream": return { ...body, stream: true }
				case "tools": body.tools.pop(); return body
				case "choice": return { ...body, tool_choice: "none" }
				case "slow": await new Promise((done) => ctx.signal.addEventListener("abort", done)); console.log("aborted"); return body
			}
		}
		export const onResponse = (reply, ctx) => console.log("notified of", ctx.query)`)
	r.addHooks("last", `export const onRequest = (body) => ({ ...body, user: body.user + " last" })`)
	r.addHooks("broken", "export const onRequest = (")
	r.expect(r.row("broken").Error, "broken.hooks.ts:1")

	for _, c := range [][2]string{
		{"throws", "threw RangeError"}, {"text", "other than an object"}, {"cycle", "threw TypeError"}, {"model", "changed model"},
		{"stream", "changed stream"}, {"tools", "changed tools"}, {"choice", "changed tool_choice"}, {"nothing", "changed tool_choice"}, {"slow", "ran out of time"},
	} {
		if c[0] == "slow" {
			r.setOptions("bad", `{"gatewayTimeoutMs": 100}`)
		}
		reply := r.Post("/v1/chat/completions", `{"model":"mock/a","seed":9007199254740993,"messages":[{"role":"user","content":"`+c[0]+`"}],
			"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}]}`)
		sent := r.Vendor.Last()
		r.expect([]any{reply.Status, sent.Model, len(sent.Tools)}, "[200 a 1]")
		r.expect(string(sent.Body), `"user":"first last"`)
		r.expect(string(sent.Body), `"seed":9007199254740993`)
		r.expect(r.row("bad").Hooks.Hooks[0].LastError, c[1])
	}
	r.Eventually("the signal aborts", func() bool { return strings.Contains(r.Logged(), "aborted") })
	if log := r.Logged(); strings.Contains(log, "private prompt") || strings.Contains(log, "notified of model") || !strings.Contains(log, "notified of nothing") {
		t.Errorf("the log:\n%s", log)
	}
	_, err := r.Plugins.SetOptions(t.Context(), "bad", `{"gatewayTimeoutMs": "long"}`)
	r.expect(err, "from 100 to 30000")
}

func TestAsyncHookChangesALargeBody(t *testing.T) {
	r := startPluginRig(t)
	r.addHooks("tag", `export const onRequest = (body) => ({ ...body, user: "tagged" })`)
	text := strings.Repeat("größe ", 50_000)
	r.ask(fakevendor.Chat, false, "Be brief.", text)
	if sent := r.Vendor.Last(); sent.Prompt() != text || !strings.Contains(string(sent.Body), `"user":"tagged"`) {
		t.Errorf("the vendor got %d bytes, which end in %q", len(sent.Body), sent.Body[len(sent.Body)-40:])
	}
}

func TestAsyncHookIsToldOfFailure(t *testing.T) {
	r := startPluginRig(t)
	r.addHooks("watch", `export const onResponse = (reply, ctx) => console.log("success is", ctx.success)`)
	r.Vendor.Enqueue(fakevendor.FailStatus(400))
	r.Chat("mock/a")
	r.Eventually("the hook is told", func() bool { return strings.Contains(r.Logged(), "success is false") })
}

func TestHooksExampleAddsTheProjectsNotes(t *testing.T) {
	r := startPluginRig(t)
	r.add("../../../examples/hooks")
	r.setOptions("hooks", `{"gatewayTimeoutMs": 10000}`)
	r.Must(os.WriteFile(filepath.Join(r.Home, "NOTES.md"), []byte("Use tabs."), 0o600))
	for _, api := range hookedAPIs {
		r.ask(api, true, "<env>\nWorking directory: "+r.Home+"\n</env>", "hello")
		r.expect(r.Vendor.Last().System, "Use tabs.")
		r.expect(r.Vendor.Last().System, "Working directory")
	}
}
