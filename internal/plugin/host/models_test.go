package host_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestDeclaredModels(t *testing.T) {
	r := newRig(t)
	r.add("p.js", `export default () => ({
  config(c) { c.provider = { p: { name: "P", npm: "@ai-sdk/anthropic", api: "https://p.example/v1", searches: true, decide: true, models: {
    large: { name: "Large", id: "large-2", limit: { context: 400000, output: 64000 }, reasoning: true, modalities: { input: ["text", "image"] },
      cost: { input: 3, output: 15, cache_read: 0.3 }, variants: { high: {}, low: {}, odd: {}, max: { disabled: true } }, rate: "x0.5", rateWas: 1, free: true },
    plain: { variants: { low: {} }, provider: { npm: "@ai-sdk/google" }, limit: { context: "lots" } },
    "gpt-5.1": { provider: { npm: "@ai-sdk/github-copilot" } },
    "gpt-5-mini": { provider: { npm: "@ai-sdk/github-copilot" } },
    azure: { provider: { npm: "@ai-sdk/azure" } },
    judge: { decides: true }, "jev-1": {}, hidden: { disabled: true }, old: { status: "deprecated" },
  } } } },
  auth: { provider: "p", maxConcurrency: 3, icon: "https://p.example/i.svg", methods: [{ type: "api", label: "API key" }, { type: "api", label: "Token" }] },
})`)
	p := r.provider()
	same(t, []any{p.Name, p.Host, p.Searches, p.MaxConcurrency, p.Icon}, []any{"P", "p.example", true, 3, "https://p.example/i.svg"})
	same(t, r.list().Providers[0].Methods, "[{api P API key} {api Token}]")
	same(t, string(must(json.Marshal(p.Model("large")))),
		`{"id":"large","wireId":"large-2","name":"Large","apis":["anthropic"],"context":400000,"output":64000,"levels":["low","high"],`+
			`"price":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":0},"reasoning":true,"images":true,"free":true,"known":true,"rate":0.5,"rateWas":1}`)
	same(t, string(must(json.Marshal(p.Model("plain")))), `{"id":"plain","wireId":"plain","name":"plain","apis":["gemini"],"known":true}`)
	var apis []any
	for _, m := range p.Models[2:] {
		apis = append(apis, m.ID, m.APIs[0])
	}
	same(t, apis, "[gpt-5.1 responses gpt-5-mini chat azure responses judge decide jev-1 decide]")
}

func TestAPluginWithNoConfigHookStartsFromTheCatalogue(t *testing.T) {
	r := newRig(t)
	r.config.OpenCode = []byte(`{"provider": {"anthropic": {"models": {"mine": {}}}}}`)
	r.add("p.js", `export default () => ({ auth: { provider: "anthropic", loader(_, provider) {
  for (const model of Object.values(provider.models)) model.cost = { input: 0, output: 0 }
} } })`)
	p := r.provider()
	first := p.Models[0]
	same(t, []any{p.Host, first.APIs, first.Context > 0, first.Price != nil, p.Model("mine").APIs}, "[api.anthropic.com [anthropic] true true [anthropic]]")

	r.signIn(`{"anthropic": {"type": "api", "key": "first-key"}}`)
	same(t, r.provider().Models[0].Price, nil)
}

func TestEachAccountHasItsOwnModels(t *testing.T) {
	r := newRig(t)
	r.signIn(`{"p": {"type": "api", "key": "small"}, "p#00000a": {"type": "api", "key": "large", "metadata": {"email": "b@example.com"}}}`)
	r.addProvider("", `provider: { id: "p", models: ({ models: { m } }, { auth }) => ({
  m, [auth.key]: { ...m, id: auth.key, serviceTiers: ["priority"], decides: true }, alias: { ...m, id: "alias", api: { ...m.api, id: "real" } },
}) }`)
	p := r.provider()
	same(t, p.Accounts[0].Models, "map[alias:true m:true small:true]")
	same(t, []any{p.Accounts[1].Name, p.Accounts[1].Models}, "[b@example.com map[alias:true large:true m:true]]")
	large := p.Model("large")
	same(t, []any{large.WireID, large.ServiceTiers, large.Decides, p.Model("alias").WireID}, "[large [priority] false real]")
}

func TestTheOldListIsKeptWhenTheVendorGivesNone(t *testing.T) {
	r := newRig(t)
	var mode atomic.Value
	r.vendor.HandleFunc("/mode", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(mode.Load().(string))) })
	r.vendor.HandleFunc("/down", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	r.signIn(oneKey)
	r.addProvider("", `provider: { id: "p", async models(provider, { auth }) {
  switch (await (await fetch(VENDOR + "/mode")).text()) {
    case "fetched": return { fetched: {} }
    case "down": await fetch(VENDOR + "/down"); return provider.models
    case "throws": throw new Error("no list for " + auth.key)
    case "marked": return { spare: {}, [Symbol.for("magpie.fellBack")]: true }
    case "expired": throw Object.assign(new Error("refused"), { signIn: "expired" })
    default: return provider.models
  }
} }`)
	for _, step := range [][2]string{
		{"marked", "spare"}, {"fetched", "fetched"}, {"down", "fetched"}, {"throws", "fetched"}, {"marked", "fetched"}, {"expired", "fetched"}, {"static", "m"},
	} {
		mode.Store(step[0])
		same(t, []any{step[0], modelIDs(r.Applied().Providers(r.list())[0])}, []any{step[0], step[1:]})
		if step[0] != "static" {
			same(t, r.expired(), step[0] == "expired")
		}
	}
	contains(t, r.logs.String(), "no list for [secret]")
}

func TestUsage(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	r.addProvider(`async usage(getAuth, provider) {
  return [{
    plan: provider.name, user: (await getAuth()).type, until: 1800000000, balance: 12.4, resets: { count: 2, until: "not a date" },
    windows: [{ name: "5 hours", used: "37", resetsAt: 1800000000000, span: 18000, model: "opus" }, { amount: 1, limit: 4, resetsAt: "2027-01-15T09:00:00+01:00" }, { aside: true }],
  }, { error: "Please sign in again" }, { error: "down" }, { signIn: "kept" }, { windows: [{ resetSecs: 3600 }] }][count++]
}`)
	read := r.provider().Accounts[0].Quota
	same(t, string(must(json.Marshal(must(read(t.Context()))))), strings.ReplaceAll(
		`{"plan":"P","user":"api","until":T,"balance":"12.4","windows":[{"name":"5 hours","used":37,"resetsAt":T,"span":18000,"model":"opus"},`+
			`{"name":"","used":25,"resetsAt":T,"amount":1,"limit":4},{"name":"","used":0,"usedUnknown":true,"aside":true}],"resets":{"count":2}}`,
		":T", `:"2027-01-15T08:00:00Z"`))
	for _, want := range []string{"Please sign in again", "down", ""} {
		same(t, []any{must(read(t.Context())).Error, r.expired()}, []any{want, true})
	}
	same(t, []any{must(read(t.Context())).Windows[0].ResetsAt.IsZero(), r.expired()}, "[false false]")
}

func TestAProvidersIconIsAURLOrAName(t *testing.T) {
	for icon, want := range map[string]string{
		"github-copilot":         "github-copilot",
		"../icon.svg":            "",
		"http://p.example/i.svg": "",
	} {
		t.Run(icon, func(t *testing.T) {
			r := newRig(t)
			r.add("p.js", `export default async () => ({ auth: { provider: "p", icon: "`+icon+`", methods: [{ type: "api", label: "Key" }] } })`)
			same(t, r.provider().Icon, want)
		})
	}
}
