package host_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// namedProxy answers every request itself, with its name.
func namedProxy(t *testing.T, name string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) }))
	t.Cleanup(server.Close)
	return server.URL
}

// socksProxy connects every client to one address, whichever it asks for.
func socksProxy(t *testing.T, to string) string {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	serve := func(client net.Conn) {
		defer client.Close()
		for _, reply := range []string{"\x05\x00", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"} {
			_, _ = client.Read(make([]byte, 512))
			_, _ = io.WriteString(client, reply)
		}
		far := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(to, "http://")))
		go func() { _, _ = io.Copy(far, client); far.Close() }()
		_, _ = io.Copy(client, far)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return "socks5://" + listener.Addr().String()
}

func TestProxiesHoldPerAccount(t *testing.T) {
	r := newSerialRig(t)
	environment := namedProxy(t, "environment")
	for name, value := range map[string]string{"HTTP_PROXY": environment, "NO_PROXY": "excepted.test"} {
		t.Setenv(name, value)
		t.Setenv(strings.ToLower(name), value)
	}
	var accountRequests atomic.Int32
	account := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		accountRequests.Add(1)
		_, _ = io.WriteString(w, "account")
	}))
	t.Cleanup(account.Close)
	proxies := map[string]string{
		"": namedProxy(t, "own"), "p": account.URL, "p#1": "", "p#2": socksProxy(t, namedProxy(t, "socks")), "p#3": "direct",
	}
	r.config.Proxy = func(_, account, _ string) string { return proxies[account] }
	r.config.ProxiesDiffer = true
	r.signIn(`{"p": {"type": "api"}, "p#1": {"type": "api"}, "p#2": {"type": "api"}, "p#3": {"type": "api"}}`)
	r.add("p.js", `import { fetch as bunFetch } from "bun"
import { Agent, get } from "node:http"
import { parentPort, SHARE_ENV, Worker, workerData } from "node:worker_threads"
import nodeFetch from "node-fetch"
import Socket from "ws"
import { request } from "undici"
const keptAlive = new Agent({ keepAlive: true })
const byNode = (...args) => new Promise((done, fail) => get(...args, (reply) => done(new Response(reply))).on("error", fail))
const atLoad = await (await fetch("http://vendor.test")).text()
const ways = {
  load: () => new Response(atLoad),
  remote: () => fetch(new Request("http://vendor.test")),
  undici: async () => (await import("undici")).fetch("http://vendor.test"),
  native: () => Bun.fetch("http://vendor.test"),
  imported: async () => new Response(await (await nodeFetch("http://vendor.test")).text()),
  required: async () => new Response(await (await require("node-fetch")("http://vendor.test")).text()),
  request: async () => new Response(await (await request("http://vendor.test")).body.text()),
  http: () => byNode("http://vendor.test"),
  agent: () => byNode({ host: "vendor.test", agent: keptAlive }),
  aware: () => byNode(process.env.HTTP_PROXY, { path: "http://vendor.test/" }),
  local: () => byNode(VENDOR + "/straight"),
  variables: () => new Response([process.env.HTTP_PROXY, { ...process.env }.http_proxy, "HTTP_PROXY" in process.env].join()),
  socket: () => new Promise((done) => (new WebSocket("ws://vendor.test/socket", "chat").onclose = () => done(new Response()))),
  ws: () => new Promise((done) => new Socket("ws://vendor.test/ws").on("error", () => done(new Response()))),
  worker: () => new Promise((done) => {
    const code = "postMessage(await (await Bun.fetch('http://vendor.test')).text())"
    new globalThis.Worker(URL.createObjectURL(new Blob([code]))).onmessage = ({ data }) => done(new Response(data))
  }),
  unwrapped: () => bunFetch("http://vendor.test"),
  excepted: () => fetch("http://excepted.test"),
  loopback: () => fetch(VENDOR + "/straight"),
  chosen: () => fetch("http://vendor.test", { proxy: "`+namedProxy(t, "chosen")+`" }),
  programs: async ($) => new Response([
    require("node:child_process").execSync("printf %s $HTTP_PROXY''"),
    await Bun.spawn(["sh", "-c", "printf %s $HTTP_PROXY''"]).stdout.text(),
    await $`+"`printf %s $HTTP_PROXY''`"+`.text(),
    await $`+"`printf %s $HTTP_PROXY''`"+`.env({ OTHER: "1" }).text(),
  ].join()),
}
const inWorker = (way) => new Promise((done, fail) => {
  new Worker(import.meta.path, { workerData: way, env: SHARE_ENV }).on("message", (text) => done(new Response(text))).on("error", fail)
})
if (workerData) parentPort.postMessage(await (await ways[workerData](Bun.$)).text())
export default ({ $ }) => ({
  config(c) { c.provider = { p: { api: VENDOR, models: { m: {} } } } },
  auth: { provider: "p", loader: () => ({ fetch: (url) => (url.includes("/in-worker/") ? inWorker(url.split("/").pop()) : ways[url.split("/").pop()]($)) }) },
})`)
	p := r.provider()
	for _, c := range []struct {
		account   int
		way, want string
	}{
		{0, "load", "own"}, {0, "excepted", "account"}, {0, "chosen", "chosen"},
		{0, "variables", proxies["p"] + "," + proxies["p"] + ",true"}, {3, "variables", ",,false"},
		{0, "programs", strings.Repeat(","+proxies["p"], 4)[1:]}, {3, "programs", ",,,"},
	} {
		same(t, c.way+" "+r.text(p, c.account, "/"+c.way), c.way+" "+c.want)
	}

	for _, way := range []string{"/remote", "/undici", "/native", "/imported", "/required", "/request", "/http", "/agent", "/worker"} {
		same(t, way+" "+r.text(p, 0, way)+" "+r.text(p, 2, way), way+" account socks")
	}
	checkWorkers := func() {
		t.Helper()
		for _, way := range []string{"remote", "undici", "native", "imported", "request", "http", "unwrapped"} {
			same(t, way+" "+r.text(p, 0, "/in-worker/"+way), way+" account")
		}
		same(t, r.text(p, 0, "/in-worker/programs"), strings.Repeat(","+account.URL, 4)[1:])
		contains(t, r.text(p, 0, "/in-worker/loopback"), "/straight")
	}
	checkWorkers()
	for _, way := range []string{"/socket", "/ws"} {
		before := accountRequests.Load()
		r.text(p, 0, way)
		if accountRequests.Load() == before {
			t.Errorf("%s passed the account's proxy by", way)
		}
	}
	same(t, r.text(p, 0, "/aware"), "account")
	contains(t, r.text(p, 0, "/local"), "/straight")
	contains(t, r.text(p, 0, "/unwrapped"), "request was stopped")

	proxies[""] = ""
	r.configure()
	contains(t, r.text(p, 0, "/unwrapped"), "request was stopped")
	same(t, r.text(p, 1, "/imported"), "environment")
	same(t, r.text(p, 1, "/remote")+" "+r.text(p, 0, "/excepted"), "environment account")
	same(t, r.text(p, 1, "/programs"), strings.Repeat(","+environment, 4)[1:])
	for account := range p.Accounts {
		contains(t, r.text(p, account, "/loopback"), "/straight")
	}

	proxies = map[string]string{"": proxies["p"], "p": proxies["p"]}
	r.config.ProxiesDiffer = false
	r.configure()
	for _, way := range []string{"/remote", "/native", "/imported", "/request", "/http", "/unwrapped", "/worker"} {
		same(t, way+" "+r.text(p, 0, way), way+" account")
	}
	checkWorkers()
}

func TestHTTPSIsTunnelledThroughSOCKS(t *testing.T) {
	r := newRig(t)
	secure := httptest.NewTLSServer(r.vendor)
	t.Cleanup(secure.Close)
	socks := socksProxy(t, "http://"+secure.Listener.Addr().String())
	r.config.Proxy = func(_, _, _ string) string { return socks }
	r.signIn(oneKey)
	r.addProvider(`loader: () => ({ fetch(url) {
		const [address, tls] = ["https://vendor.test/tunnelled", { rejectUnauthorized: false }]
		if (url.endsWith("/fetch")) return fetch(address, { tls })
		return new Promise((done, fail) => require("node:https").get(address, tls, (reply) => done(new Response(reply))).on("error", fail))
	} })`)
	contains(t, r.text(r.provider(), 0, "/fetch"), "/tunnelled")
	contains(t, r.text(r.provider(), 0, "/node"), "/tunnelled")
}

func TestRedirectsKeepSecretsOnTheirSite(t *testing.T) {
	r := newRig(t)
	elsewhere := namedProxy(t, "elsewhere")
	for path, to := range map[string]string{"same": "/moved", "other": elsewhere, "loop": "/v1/loop"} {
		r.vendor.Handle("/v1/"+path, http.RedirectHandler(to, http.StatusTemporaryRedirect))
	}
	r.signIn(oneKey)
	r.addProvider(`loader: () => ({ fetch: (url, init) => url.endsWith("?bare") ? fetch(url) : fetch(new Request(url, init)) })`)
	p := r.provider()
	e := r.echo(p.Accounts[0].Transport, request(t.Context(), p.Models[0], "/same", "prompt"))
	same(t, fmt.Sprint(e.URL, " ", e.Headers["authorization"], " ", string(e.Body)), "/moved Bearer first-key prompt")
	contains(t, r.text(p, 0, "/other"), "is not sent on to another site")
	contains(t, r.text(p, 0, "/loop"), "more than 10 times")
	same(t, r.text(p, 0, "/other?bare"), "elsewhere")
}
