package plugins_test

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"magpie/internal/app/apptest"
	"magpie/internal/plugin/plugintest"
)

// accountPlugin answers with what its fetch was given. Its vendor takes only renewed tokens.
const accountPlugin = `export default ({ client }) => ({
  config(c) { c.provider = { p: { api: "https://p.example", models: { m: {}, draw: { modalities: { output: ["image"] } } } } } },
  auth: {
    provider: "p", methods: [],
    checkin: () => ({ outcome: "claimed", streak: globalThis.checkIns = (globalThis.checkIns ?? 0) + 1 }),
    loader: (getAuth) => ({ async fetch(url, { headers }) {
      const auth = await getAuth()
      if (auth.expires < Date.now()) await client.auth.set({ path: { id: "p" }, body: { ...auth, access: "renewed-token", expires: Date.now() + 3e6 } })
      const { access, accountId } = await getAuth()
      if (access !== "renewed-token") return Response.json({ error: { message: "no" } }, { status: 401 })
      if (url.endsWith("/images/generations")) return Response.json({ data: [{ b64_json: "drawn" }] })
      const content = [accountId, process.env.MAGPIE_ADDR, headers["x-magpie-fallback"]].join(" ")
      return Response.json({ choices: [{ message: { content }, finish_reason: "stop" }] })
    } }),
  },
})`

func newAccountRig(t *testing.T, files plugintest.Files) *pluginRig {
	r := newPluginRig(t)
	files["index.js"] = accountPlugin
	r.add(files.Write(t, "p"))
	r.WriteConfig("plugin-auth.json", fmt.Sprintf(`{
"p": {"type": "oauth", "accountId": "ada", "access": "dropped-token", "refresh": "r", "expires": %d},
"p#000001": {"type": "api", "accountId": "bob", "key": "bobs-key"}}`, time.Now().Add(time.Hour).UnixMilli()))
	_, err := r.Plugins.List(t.Context())
	r.Must(err)
	r.Serve()
	return r
}

func TestAnAccountOutlivesADroppedToken(t *testing.T) {
	r := newAccountRig(t, plugintest.Files{})
	apptest.WantReply(t, "a dropped token", r.Chat("p/m", "X-Magpie-Account: ada"), 200, "ada "+strings.TrimPrefix(r.URL, "http://"))
	apptest.WantReply(t, "a seat to follow", r.Chat("p/m"), 200, ` 1"`)
	apptest.WantReply(t, "an image", r.Post("/v1/images/generations", `{"model": "p/draw", "prompt": "a gate"}`), 200, "drawn")
	apptest.WantReply(t, "the list", r.Get("/v1/models"), 200, "p/m", "!p/draw")

	streaks := func() (all []int) {
		r.Must(r.Plugins.CheckInDue(t.Context()))
		p, err := r.Plugins.Provider(t.Context(), "p")
		r.Must(err)
		for _, last := range p.CheckIn.Last {
			all = append(all, last.Streak)
		}
		return all
	}
	if got := streaks(); got != nil {
		t.Errorf("checked in unasked: %v", got)
	}
	_, err := r.Plugins.SwitchCheckIn(t.Context(), "p", true)
	r.Must(err)
	for range 2 {
		if got := streaks(); !slices.Equal(got, []int{1, 2}) {
			t.Errorf("want each account checked in once, got %v", got)
		}
	}
}

func TestHooksHaveASayInAccounts(t *testing.T) {
	heard := filepath.Join(t.TempDir(), "heard")
	r := newAccountRig(t, plugintest.Files{
		"package.json": `{"main": "index.js", "magpie": {"middleware": "gate.js", "hooks": "hooks.js"}}`,
		"gate.js":      `export const onAccount = (account, ctx) => ({ skip: ctx.caller.agent === "codex" && /^[0-9a-f]{32}$/.test(ctx.account.ref) && account.kind === "p" })`,
		"hooks.js": fmt.Sprintf(`import { appendFileSync } from "node:fs"
export const onRequest = (body, ctx) => appendFileSync(%[1]q, [ctx.kind, ctx.caller.via, ctx.query] + "\n")
export const onSignIn = (event) => appendFileSync(%[1]q, [event.provider, event.account, event.state] + "\n")`, heard),
	})
	ask := `{"model": "p/m", "messages": [{"role": "user", "content": "<system-reminder>not mine</system-reminder> mine"}]}`
	apptest.WantReply(t, "skipped", r.Post("/v1/chat/completions", ask, "User-Agent: codex_cli_rs/1", "X-Openai-Subagent: collab_spawn"), 503, "passed over")
	r.Chat("p/m", "X-Magpie-Account: bob")
	r.Eventually("the hooks have heard", func() bool {
		text, _ := os.ReadFile(heard)
		return string(text) == "subagent,local,mine\n,local,hello\np,bob,signed-out\n"
	})
}

func TestACommunityPackageIsFoundByNameAndCheckedByItsSum(t *testing.T) {
	r := newPluginRig(t)
	const name = "@magpie-community/agent-owl"
	tarball := plugintest.Files{
		"package.json": `{"name": "` + name + `", "version": "1.0.0", "magpie": {"agent": "a.js"}}`,
		"a.js":         `export const agent = { id: "owl", config: "~/owl.json", model: "model" }`,
	}.Tarball("package")
	sum := sha512.Sum512(tarball)
	release := func(version string, sum []byte) string {
		return fmt.Sprintf(`%q: {"file": "tgz/owl.tgz", "integrity": "sha512-%s", "manifest": {}}`, version, base64.StdEncoding.EncodeToString(sum))
	}
	pages := map[string]string{
		"/list.json":        `{"version": 1, "plugins": [{"package": "` + name + `", "name": "Barn Owl", "providers": ["bird"]}, {"package": "wren-auth", "providers": ["bird"]}]}`,
		"/dist/index.json":  `{"packages": {"` + name + `": {"latest": "1.0.0", "versions": {` + release("1.0.0", sum[:]) + "," + release("0.9.0", sum[1:]) + `}}}}`,
		"/dist/tgz/owl.tgz": string(tarball),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { _, _ = io.WriteString(w, pages[req.URL.Path]) }))
	defer server.Close()
	t.Setenv("MAGPIE_PLUGIN_INDEX", server.URL+"/dist/index.json")
	refused := func(typed, want string) {
		t.Helper()
		if _, err := r.Plugins.Add(t.Context(), typed, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", typed, err, want)
		}
	}
	t.Setenv("MAGPIE_PLUGIN_MARKET", server.URL+"/broken.json")
	refused("owl", "npm:owl")
	t.Setenv("MAGPIE_PLUGIN_MARKET", server.URL+"/list.json")
	refused("bird", "could be")
	refused("owl@0.9.0", "checksum")
	if added := r.add("barn owl"); added.Spec != name || added.Agent != "owl" {
		t.Errorf("got %+v", added)
	}
	if update := r.update(); !update.Error.IsZero() || update.To != "1.0.0" {
		t.Errorf("got %+v", update)
	}
}
