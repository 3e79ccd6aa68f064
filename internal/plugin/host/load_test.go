package host_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
)

func providerIDs(l *host.Listing) (ids []string) {
	for _, p := range l.Providers {
		ids = append(ids, p.ID)
	}
	return ids
}

const signsInTo = `const to = (provider) => async () => ({ auth: { provider, methods: [] } });`

func TestExportStyles(t *testing.T) {
	r := newRig(t)
	r.add("v1.js", signsInTo+`export default { id: "x", server: to("v1") }; export const ignored = to("ignored")`)
	r.add("named.ts", signsInTo+`let calls: number = 0
export const A = async () => ({ auth: { provider: "once" + ++calls, methods: [] } })
export const Alias = A
export const B = { server: to("wrapped") }
export const _internal = { helper: to("hidden") }
export function helper() { throw new Error("not a plugin") }
export const makeURL = () => ({ url: "x" })`)
	r.add("common.cjs", signsInTo+`module.exports = to("cjs")`)
	l := r.list()
	same(t, providerIDs(l), []string{"v1", "once1", "wrapped", "cjs"})
	same(t, l.Plugins[1].Error, "")
	contains(t, l.Plugins[1].Exports[2].Error, "not a plugin, at helper (", "named.ts:7:")
	same(t, l.Plugins[1].Exports[3:], []host.Export{{Name: "makeURL"}})
}

func TestFirstEntryThatExportsAPluginLoads(t *testing.T) {
	r := newRig(t)
	folder := t.TempDir()
	r.write(filepath.Join(folder, "package.json"), `{"exports": {"./server": "./data.js"}, "main": "main.js"}`)
	r.write(filepath.Join(folder, "data.js"), `export const version = 1`)
	r.write(filepath.Join(folder, "main.js"), signsInTo+`export default to("main")`)
	r.config.Plugins = []*plugin.Installed{plugin.Load(r.dir, plugin.Entry{Spec: folder})}
	r.configure()
	same(t, providerIDs(r.list()), []string{"main"})
}

func TestABadPluginFailsAlone(t *testing.T) {
	r := newRig(t)
	cases := [][2]string{
		{`throw new Error("at the top")`, "at the top"},
		{`export default () => { throw new Error("in the function") }`, "in the function"},
		{"export const a = 1\nlet = = 2", "bad.js:3"},
		{`import "not-installed"; export default () => ({})`, "not-installed"},
		{`export const nothing = 1`, "exports no plugin"},
		{`process.exit(3)`, "process.exit(3)"},
		{`export default () => ({ config() { throw new Error("no") } })`, "the config hook: no"},
		{`export default () => ({ auth: { provider: "a/b" } })`, "auth.provider"},
		{`export default () => ({ auth: { provider: "odd", methods: [null] } })`, "declared wrongly"},
	}
	for _, c := range cases {
		r.add("bad.js", c[0])
	}
	r.addProvider("")
	l := r.list()
	for i, c := range cases {
		contains(t, l.Plugins[i].Error, c[1])
	}
	same(t, providerIDs(l), []string{"p"})
}

func TestAPluginThatEndsTheProcessFailsAlone(t *testing.T) {
	r := newRig(t)
	r.add("crash.js", `process.kill(process.pid, "SIGKILL")`)
	r.addProvider("")
	l := r.list()
	contains(t, l.Plugins[0].Error, "while it was loading, the plugin host ended")
	same(t, providerIDs(l), []string{"p"})
}

func TestPrintingAndStrayErrorsHarmNothing(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	r.addProvider(`loader: (getAuth) => ({ async fetch() {
  console.log("by console", (await getAuth()).key)
  process.stdout.write('{"id":2,"result":null}\n')
  require("node:fs").writeSync(1, "by descriptor\n")
  await $` + "`echo by shell`" + `
  await client.app.log({ body: { service: "svc", level: "warn", message: "by client" } })
  await client.tui.showToast({ body: { message: "by toast", variant: "info" } })
  Promise.reject(new Error("unhandled"))
  setTimeout(() => { throw new Error("uncaught") })
  await Bun.sleep(5)
  return new Response("stdin: " + await Bun.stdin.text())
} })`)
	same(t, r.text(r.provider(), 0, "/"), "stdin: ")
	for _, line := range []string{"plugin: by console [secret]", "by descriptor", "by shell", "plugin [warn]: [svc] by client", "by toast", "unhandled", "uncaught"} {
		eventually(t, line, func() bool { return strings.Contains(r.logs.String(), line) })
	}
}

func TestAnUncaughtErrorIsItsPluginsAndItsMessageIsNotLogged(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	r.add("bystander.js", `export default () => ({})`)
	r.addProvider(`loader: () => ({ fetch() {
  Promise.reject(new RangeError("private words"))
  Promise.reject("private words, with no stack")
  setTimeout(() => { throw "private words in a timer" })
  return new Response()
} })`)
	p := r.provider()
	r.text(p, 0, "/")
	for _, line := range []string{"class=RangeError", "p.js:6:", "unhandled rejection: string", `hook="uncaught error"`} {
		eventually(t, line, func() bool { return strings.Contains(r.logs.String(), line) })
	}
	same(t, strings.Contains(r.logs.String(), "private"), false)
	messages := map[string]string{}
	for _, throw := range r.Throws()[p.Plugin] {
		messages[throw.Hook] = throw.Message
	}
	same(t, messages, map[string]string{"unhandled rejection": "private words", "uncaught error": "private words in a timer"})
}

func TestInput(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	r.config.OpenCode = []byte(`{"theme": "dark"}`)
	r.add("p.js", `export default async (input, options) => ({
  config(c) { c.provider = { p: { api: VENDOR, models: { m: {} } } } },
  auth: { provider: "p", loader: () => ({ async fetch() {
    const { data } = await input.client.config.get()
    return Response.json([options, input.directory === input.worktree, input.project.id, input.directory === require("node:path").dirname(process.cwd()),
      data.theme, Object.keys(data.provider), await input.client.session.deep.prompt({}), input.serverUrl instanceof URL])
  } }) },
})`)
	r.config.Plugins[0].Options = []byte(`{"n": 1}`)
	r.configure()
	same(t, r.text(r.provider(), 0, "/"), `[{"n":1},true,"magpie",true,"dark",["p"],{},true]`)
}

func TestTwoPluginsForOneID(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	rival := func(name string) string {
		return r.add(name+".js", strings.ReplaceAll(`export default () => ({
  config(c) { (c.provider ??= {}).p ??= { name: "NAME", api: VENDOR } },
  auth: { provider: "p" },
  provider: { id: "p", models: () => ({ NAME: {} }) },
})`, "NAME", name))
	}
	first, last := rival("first"), rival("last")
	p := r.provider()
	same(t, []any{p.Plugin, p.Name, modelIDs(p)}, []any{last, "last", []string{"last"}})

	r.config.Prefer = map[string]string{"p": first}
	r.configure()
	p = r.provider()
	same(t, []any{p.Plugin, p.Name, modelIDs(p)}, []any{first, "first", []string{"first"}})
}

func TestBunRunsOnlyOnNeed(t *testing.T) {
	r := newRig(t)
	r.add("only.middleware.js", `export function onRequest() {}`)
	r.list()
	same(t, r.PIDs(), []int{})

	r.signIn(oneKey)
	r.addProvider("")
	r.list()
	later := r.another()
	p := later.provider()
	same(t, []any{modelIDs(p), len(later.PIDs())}, []any{[]string{"m"}, 0})
	contains(t, later.text(p, 0, "/chat/completions"), "/v1/chat/completions")
}

func TestAnEditOutdatesTheListing(t *testing.T) {
	r := newRig(t)
	path := r.add("p.js", signsInTo+`export default to("before")`)
	same(t, r.provider().ID, "before")
	r.write(path, signsInTo+`export default to("after")`)
	r.configure()
	same(t, r.provider().ID, "after")

	r.write(r.dir.Path("plugin-providers.json"), "{ damaged")
	same(t, r.provider().ID, "after")
}

func TestAnotherProcessListsWithoutHarm(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	needed := filepath.Join(t.TempDir(), "needed.js")
	r.write(needed, "")
	r.addProvider(`loader: () => ({ fetch: () => new Response("first code") })`, `...(await import(`+strconv.Quote(needed)+`)).hooks`)
	path := r.provider().Plugin
	stillServes := func() {
		t.Helper()
		same(t, r.another().list().Plugins[0].Failed(), true)
		_ = r.KeepingCode(func() error { r.configure(); return nil })
		l, _ := r.Applied().Listed()
		same(t, providerIDs(l), []string{"p"})
		same(t, r.text(r.provider(), 0, "/"), "first code")
	}
	r.write(needed, "broken(") // which no stamp covers
	stillServes()
	r.write(path, "broken(")
	stillServes()
	same(t, r.Outdated(), []string{path})

	r.configure()
	same(t, r.list().Plugins[0].Failed(), true)
}
