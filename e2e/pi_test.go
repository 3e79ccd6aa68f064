//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magpie/internal/fakevendor"
)

var anthropicJS = needNPM("@anthropic-ai/sdk@0.52.0", "--ignore-scripts")

// postMessages sends a request to the gateway, and returns the reply's status and body as text.
func (h *home) postMessages(body string) string {
	h.t.Helper()
	resp, err := http.Post(h.url+"/v1/messages", "application/json", strings.NewReader(body))
	if err != nil {
		h.t.Fatal(err)
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	return resp.Status + "\n" + string(reply)
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestPiOwnExampleSignsInAndCarriesATurn(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.republish(piAgent.modules)
	example := filepath.Join(piAgent.modules, "@earendil-works/pi-coding-agent/examples/extensions/custom-provider-anthropic")
	if err := os.CopyFS(h.path("extension"), os.DirFS(example)); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(anthropicJS, h.path("extension/node_modules")); err != nil {
		t.Fatal(err)
	}
	sites, proxy := h.impersonate("console.anthropic.com", "api.anthropic.com")
	vendor, _ := startVendor(t, fakevendor.Config{Keys: []string{"sk-ant-oat-renewed"}})
	sites.Handle("api.anthropic.com/", vendor)
	sites.Handle("console.anthropic.com/v1/oauth/token", oauthVendor(t, "sk-ant-oat-lapsed", "sk-ant-oat-renewed"))
	h.magpie("plugin", "add", h.path("extension"))
	h.magpie("provider", "set", "custom-anthropic", "proxy="+proxy)

	h.login("pasted-code#state\n", "custom-anthropic", "oauth")
	h.loopThroughGateway(claudeCode, "custom-anthropic/claude-sonnet-4-5")
	if signedReplays(vendor) == 0 {
		t.Error("the thinking's signature did not come back to the vendor")
	}
	wantParts(t, h.read(".config/magpie/pi/auth.json"), `"custom-anthropic"`, "refresh-2")
	h.magpie("plugin", "logout", "custom-anthropic")
	wantParts(t, h.read(".config/magpie/pi/auth.json"), "{}")
}

func signedReplays(vendor *fakevendor.Vendor) (signed int) {
	for _, r := range vendor.Requests(fakevendor.Generate) {
		for _, message := range r.Messages {
			signed += message.Signed
		}
	}
	return signed
}

// piProviders registers a provider for each API that pi speaks, and one whose
// sign-in uses every kind of dialog.
const piProviders = `import type { ExtensionAPI } from "@earendil-works/pi-coding-agent"
import { SelectList, Input } from "@earendil-works/pi-tui"

const model = (id) => ({ id, name: id, reasoning: true, input: ["text"], cost: { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 }, contextWindow: 200000, maxTokens: 32000 })
const plain = new Proxy({}, { get: () => (text) => text })

export default function (pi: ExtensionAPI) {
  let ui
  pi.on("session_start", (_, ctx) => { ui = ctx.ui })
  pi.registerCommand("unused", { handler() { throw new Error("a command ran") } })
  pi.registerProvider("pi-gemini", { baseUrl: "VENDOR/v1beta", api: "google-generative-ai", apiKey: "$UNSET", models: [model("gemini-3-pro-preview")] })
  pi.registerProvider("pi-responses", { baseUrl: "VENDOR/v1", api: "openai-responses", apiKey: "$UNSET", models: [model("gpt-5")] })
  pi.registerProvider("pi-chat", {
    baseUrl: "VENDOR/v1", api: "openai-completions", models: [model("basic")],
    async refreshModels({ credential, allowNetwork, stored, publish }) {
      if (!allowNetwork) return [model("basic")]
      const id = stored?.models[0].id ?? "plan-" + credential.plan
      await publish({ persist: { models: [model(id)] } })
      return [model(id)]
    },
    oauth: {
      name: "Dialogs",
      async login({ onPrompt }) {
        const plan = await ui.select("Plan", ["small", "large"])
        const said = [await ui.confirm("Sure?", "It is free."), await ui.input("Team"), await ui.editor("Note", "as it was")]
        said.push(await ui.custom((_tui, _theme, _keys, done) => {
          const list = new SelectList(["north", "south", "west"].map((value) => ({ value, label: "The " + value })), 2, plain)
          list.onSelect = (item) => done(item.value)
          return { render: (width) => ["Region", ...list.render(width)], handleInput: (keys) => list.handleInput(keys), invalidate() {} }
        }))
        said.push(await ui.custom((_tui, _theme, _keys, done) => Object.assign(new Input(), { onSubmit: done })))
        return { access: await onPrompt({ message: "Token" }), refresh: plan, expires: Date.now() + 3600000, plan, said: said.join() }
      },
      refreshToken: async (credential) => credential,
      getApiKey: (credential) => credential.access,
    },
  })
}`

func TestPiProviders(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.republish(piAgent.modules)
	vendor, root := startVendor(t, fakevendor.Config{Keys: []string{vendorKey, "second-key"}})
	h.magpie("plugin", "add", h.write("providers.ts", strings.ReplaceAll(piProviders, "VENDOR", root)))
	h.login(vendorKey+"\n", "pi-gemini")
	h.login(vendorKey+"\n", "pi-responses")
	h.login("small\nyes\ncore\n\nThe west\ntyped\n"+vendorKey+"\n", "pi-chat")
	h.login("large\nno\ncore\nnew\n2\n\nsecond-key\n", "pi-chat")
	wantParts(t, h.read(".config/magpie/plugin-auth.json"), "true,core,as it was,west,typed", `"false,core,new,south,"`)
	h.serve()

	for _, model := range []string{"pi-gemini/gemini-3-pro-preview", "pi-responses/gpt-5"} {
		before := signedReplays(vendor)
		h.point(claudeCode, h.url, "magpie", model)
		h.toolLoop(claudeCode)
		if signedReplays(vendor) == before {
			t.Errorf("%s: no signature came back to the vendor", model)
		}
	}

	ask := func(model string, stream bool) string {
		return h.postMessages(fmt.Sprintf(`{"model": %q, "max_tokens": 99, "stream": %v, "messages": [{"role": "user", "content": "Hi"}]}`, model, stream))
	}
	for model, key := range map[string]string{"pi-chat/plan-small": vendorKey, "pi-chat/plan-large": "second-key"} {
		wantParts(t, ask(model, false), "200 OK", fakevendor.Greeting)
		if used := vendor.Last().Key; used != key {
			t.Errorf("%s was asked with the key %s", model, used)
		}
	}
	const tools = `"tools": [{"name": "look", "input_schema": {"type": "object"}}, {"name": "leap", "input_schema": {"type": "object"}}]`
	askWith := func(members, content string) string {
		return h.postMessages(`{"model": "pi-chat/plan-large", "max_tokens": 99, "stream": true, ` + members + `, "messages": [{"role": "user", "content": ` + content + `}]}`)
	}
	const answer = "give_structured_answer"
	for _, c := range []struct {
		schema string
		reply  fakevendor.Reply
		want   string
	}{
		{"object", fakevendor.Reply{Text: "Here:", Calls: []fakevendor.Call{{Name: answer, Args: `{"n":1}`}}}, `"text":"{\"n\":1}"`},
		{"array", fakevendor.Reply{Calls: []fakevendor.Call{{Name: answer, Args: `{"value":[1]}`}}}, `"text":"[1]"`},
		{"object", fakevendor.Reply{Text: "{}"}, `"text":"{}"`},
		{"object", fakevendor.Reply{Calls: []fakevendor.Call{{Name: "look"}}}, `"stop_reason":"tool_use"`},
		{"object", fakevendor.Reply{Text: "No."}, "answered in prose"},
	} {
		vendor.Enqueue(c.reply)
		got := askWith(tools+`, "output_config": {"format": {"type": "json_schema", "schema": {"type": "`+c.schema+`"}}}`, `"Hi"`)
		if !strings.Contains(got, c.want) || strings.Contains(got, answer) || strings.Contains(got, "Here:") {
			t.Errorf("want %s alone in:\n%s", c.want, got)
		}
		wantParts(t, string(vendor.Last().Body), `"name":"`+answer+`"`)
	}
	wantParts(t, askWith(tools, `[{"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERg=="}}]`), "400", "does not support a PDF")
	const forced = tools + `, "tool_choice": {"type": "tool", "name": "leap"}`
	vendor.Enqueue(fakevendor.Reply{Text: "No."})
	wantParts(t, askWith(forced, `"Hi"`), "400", "the model made none")
	vendor.Enqueue(fakevendor.Reply{Calls: []fakevendor.Call{{Name: "leap"}}})
	wantParts(t, askWith(forced, `"Hi"`), "200 OK", `"name":"leap"`, "message_stop")
	if sent := string(vendor.Last().Body); strings.Contains(sent, `"look"`) || !strings.Contains(sent, "calling the tool leap") {
		t.Errorf("a forced call was asked for as:\n%s", sent)
	}

	vendor.Enqueue(fakevendor.Reply{Text: strings.Repeat("word ", 40), Break: fakevendor.Cut, After: 3})
	if cut := ask("pi-chat/plan-large", true); !strings.Contains(cut, "event: error") || strings.Contains(cut, "message_stop") {
		t.Errorf("a cut stream came as:\n%s", cut)
	}
	vendor.Enqueue(fakevendor.FailFor(fakevendor.RateLimit, time.Minute))
	wantParts(t, ask("pi-chat/plan-small", true), "429", "rate_limit_error")
}
