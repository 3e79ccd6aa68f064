package host_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"magpie/internal/plugin/upkeep"
	"magpie/internal/provider"
)

func TestOnlyThePluginHearsOfTheAgentsWork(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	r.addProvider(`loader: () => ({ fetch: (url, init) => fetch(url, { ...init, headers: { ...init.headers,
    heard: ["work-dir", "work-git", "session", "subagent"].map((name) => decodeURIComponent(init.headers["x-magpie-" + name])).join(" ").replace("é", "e") } }) })`)
	repository := t.TempDir()
	r.write(filepath.Join(repository, ".git"), "gitdir: elsewhere")
	p := r.provider()
	req := request(t.Context(), p.Models[0], "/chat/completions", "{}")
	call := provider.CallFrom(req.Context())
	call.Folder = filepath.Join(repository, "café")
	call.Subagent = "helper"
	sent := r.echo(p.Accounts[0].Transport, req).Headers
	same(t, sent["heard"], filepath.Join(repository, "cafe")+" yes session-1 helper")
	for name := range sent {
		if strings.HasPrefix(name, "x-magpie") {
			t.Errorf("the vendor got %s", name)
		}
	}
}

func TestNoClientPassesTheAgentsWorkOn(t *testing.T) {
	r := newRig(t)
	heard := make(chan http.Header, 1)
	vendor := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { heard <- req.Header }))
	vendor.Config.Protocols = new(http.Protocols)
	vendor.Config.Protocols.SetHTTP1(true)
	vendor.Config.Protocols.SetUnencryptedHTTP2(true)
	vendor.Start()
	t.Cleanup(vendor.Close)
	r.signIn(oneKey)
	r.add("p.js", `import { get, request } from "node:http"
import { connect } from "node:http2"
import { Worker, workerData } from "node:worker_threads"
import nodeFetch from "node-fetch"
import * as undici from "undici"
import Socket from "ws"
const url = "`+vendor.URL+`"
const ways = {
  native: (headers) => Bun.fetch(url, { headers }),
  request: (headers) => fetch(new Request(url, { headers })),
  pairs: (headers) => fetch(url, { headers: Object.entries(headers) }),
  http: (headers) => get(url, { headers }),
  raw: (headers) => get(url, { headers: ["host", "vendor", ...Object.entries(headers).flat()] }),
  later: (headers) => request(url).setHeaders(new Headers(headers)).end(),
  http2: (headers) => connect(url).on("error", () => {}).request({ ":path": "/", ...headers }).end(),
  undici: (headers) => undici.request(url, { headers }),
  imported: (headers) => nodeFetch(url, { headers }),
  socket: (headers) => new WebSocket(url.replace("http", "ws"), { headers }),
  ws: (headers) => new Socket(url.replace("http", "ws"), [], { headers }).on("error", () => {}),
  worker: (headers) => new Worker(import.meta.path, { workerData: headers }),
}
if (workerData) await ways.native(workerData)
export default () => ({
  config(c) { c.provider = { p: { api: VENDOR, models: { m: {} } } } },
  auth: { provider: "p", loader: () => ({ async fetch(address, { headers }) {
    const way = address.split("/").pop()
    await ways[way]({ ...headers, way })
    return new Response(headers["x-magpie-session"])
  } }) },
})`)
	p := r.provider()
	for way := range strings.FieldsSeq("native request pairs http raw later http2 undici imported socket ws worker") {
		if told := r.text(p, 0, "/"+way); told != "session-1" {
			t.Fatalf("%s: %s", way, told)
		}
		sent := await(t, way, heard)
		same(t, []string{sent.Get("Way"), sent.Get("X-Magpie-Session")}, []string{way, ""})
	}
}

func TestAForkedProgramHasBunsFetch(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	child := filepath.Join(t.TempDir(), "child.js")
	r.write(child, `process.send(typeof Bun.fetch); process.disconnect()`)
	r.addProvider(`loader: () => ({ fetch: () => new Promise((done) =>
  require("node:child_process").fork(` + strconv.Quote(child) + `).on("message", (type) => done(new Response(type)))) })`)
	same(t, r.text(r.provider(), 0, "/"), "function")
}

func TestA401AboutTheModelLeavesTheSignInAlone(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	r.addProvider(`loader: () => ({ fetch: (url) => Response.json({ error: { message: decodeURI(url.split("/").pop()) } }, { status: 401 }) })`)
	p := r.provider()
	r.text(p, 0, "/The model m is not available")
	same(t, r.expired(), false)
	r.text(p, 0, "/The model is not available: your token has expired")
	same(t, r.expired(), true)
}

func TestARenewedTokenThatIsRefusedTooMarksTheAccount(t *testing.T) {
	r := newRig(t)
	r.signIn(token(24 * time.Hour))
	r.addProvider(`refresh: () => ({ access: "access-" + ++count, expires: Date.now() + 864e5 }),
loader: (getAuth) => ({ async fetch(url) {
  const refused = url.endsWith("/always") || (await getAuth()).access === "access-0"
  return new Response(null, { status: refused ? 401 : 200 })
} })`)
	p := r.provider()
	for _, step := range [][2]string{
		{"/first", "[false access-1]"}, {"/always", "[true access-2]"}, {"/always", "[true access-2]"}, {"/mended", "[false access-2]"},
	} {
		r.text(p, 0, step[0])
		same(t, []any{r.expired(), r.saved()["p"]["access"]}, step[1])
	}
	same(t, time.Until(must(r.Accounts("p"))[0].Expires) < time.Hour, true)
}

func TestAnIdleSignInIsRenewedAndFailuresBackOff(t *testing.T) {
	r := newRig(t)
	r.SetRetry(0)
	r.signIn(token(time.Minute))
	r.addProvider(`refresh() { if (++count < 3) throw new Error("down"); return { access: "access-" + count, expires: Date.now() + 1e7 } }`)
	listed := r.list().Providers // whose look at the models is the first failure
	var renewer upkeep.Renewer
	start := time.Now()
	for _, look := range []struct {
		after time.Duration
		want  string
	}{{0, "access-0"}, {time.Second, "access-0"}, {time.Minute, "access-3"}} {
		if err := renewer.Renew(t.Context(), r.Host, listed, start.Add(look.after)); err != nil {
			t.Fatal(err)
		}
		same(t, r.saved()["p"]["access"], look.want)
	}
}

func TestHTTP2FollowsTheAccountsProxy(t *testing.T) {
	r := newRig(t)
	vendor := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { _, _ = io.WriteString(w, req.Proto) }))
	vendor.EnableHTTP2 = true
	vendor.StartTLS()
	t.Cleanup(vendor.Close)
	proxy := socksProxy(t, vendor.Listener.Addr().String())
	r.config.Proxy = func(_, account, _ string) string { return map[string]string{"p": proxy}[account] }
	r.config.ProxiesDiffer = true
	r.signIn(oneKey)
	r.addProvider(`loader: () => ({ async fetch() {
    const { connect } = await import("node:http2")
    return new Promise((done, fail) => connect("https://vendor.test", { rejectUnauthorized: false }).on("error", fail)
      .request({ ":path": "/" }).on("error", fail).on("data", (bytes) => done(new Response(bytes))).end())
  } })`)
	same(t, r.text(r.provider(), 0, "/"), "HTTP/2.0")
}
