//go:build e2e

package e2e

import (
	"maps"
	"strings"
	"testing"
)

// Its page reports to the test what it could and could not do.
const servicePlugin = `const page = '<!doctype html><script src="../bridge.js"></script><script src="app.js"></script>'
const app = async () => {
  const attempt = (work) => Promise.resolve().then(work).catch(() => "refused")
  const socket = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"))
  const pushed = new Promise((done) => (socket.onmessage = ({ data }) => done(data)))
  const events = new EventSource("events")
  parent.postMessage({ report: {
    streamed: await new Promise((done) => (events.onmessage = ({ data }) => done(data))),
    pushed: await pushed,
    posted: await attempt(async () => (await fetch("echo", { method: "POST", body: "hi" })).text()),
    cookie: await attempt(() => document.cookie),
    storage: await attempt(() => localStorage.length + ""),
    parent: await attempt(() => parent.document.title),
    read: await attempt(async () => (await fetch("/agents", { credentials: "include" })).text()),
    act: await attempt(async () => (await fetch("/plugins/remove?plugin=served&confirmed=true", { method: "POST", mode: "no-cors", credentials: "include" })).type),
    bridge: await Promise.race([window.magpie.options.get().then(() => "answered"), new Promise((done) => setTimeout(done, 500, "silent"))]),
  } }, "*")
}
export default (_, { port }) => {
  const headers = { "access-control-allow-origin": "null", "set-cookie": "planted=1; Path=/" }
  const answer = (body, type) => new Response(body, { headers: { ...headers, "content-type": type } })
  Bun.serve({ hostname: "127.0.0.1", port, websocket: { open: (socket) => socket.send("over a socket"), message() {} }, async fetch(request, server) {
    switch (new URL(request.url).pathname) {
      case "/socket": return void server.upgrade(request)
      case "/app.js": return answer("(" + app + ")()", "text/javascript")
      case "/echo": return answer(await request.text() + " with the cookie " + request.headers.get("cookie"), "text/plain")
      case "/events": return answer(new ReadableStream({ start: (stream) => stream.enqueue("data: still open\n\n") }), "text/event-stream")
      case "/home": return answer(page, "text/html")
    }
    return Response.redirect("/home")
  } })
  return {}
}`

func TestAPagesServiceIsUntrustedContent(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	_, port, _ := strings.Cut(freeAddr(), ":")
	h.write("served/package.json", `{"name": "served", "main": "index.js", "magpie": {"page": {"title": "Served", "file": "ui/index.html", "service": {"port": `+port+`, "option": "port"}}}}`)
	h.write("served/index.js", servicePlugin)
	h.write("served/ui/index.html", `<!doctype html><script src="_magpie/bridge.js"></script><script src="launch.js"></script>`)
	h.write("served/ui/launch.js", `location.replace(magpie.service)`)
	h.serve()
	h.magpie("plugin", "add", h.path("served"))
	b := h.openWindow()
	b.tolerate("/agents", "/plugins/remove", "_magpie/base.css")
	b.visit("/pages/served")
	b.js(nil, `addEventListener("message", ({data}) => data.report && (window.report = data.report))`)

	var report map[string]string
	b.await(&report, `window.report`)
	want := map[string]string{
		"streamed": "still open", "pushed": "over a socket", "posted": "hi with the cookie null",
		"cookie": "refused", "storage": "refused", "parent": "refused", "read": "refused", "act": "refused", "bridge": "silent",
	}
	if !maps.Equal(report, want) {
		t.Errorf("got %q, want %q", report, want)
	}
	b.waitFor(".frame-host[data-state=ready] iframe")
	b.until(`!document.cookie.includes("planted")`)
	wantParts(t, h.magpie("plugin"), "Served")
}

func TestAPageHasItsBridgeAgainAfterItsService(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	_, port, _ := strings.Cut(freeAddr(), ":")
	h.write("served/package.json", `{"name": "served", "main": "index.js", "magpie": {"page": {"file": "ui/index.html", "service": {"port": `+port+`, "option": "port"}}}}`)
	h.write("served/index.js", `export default (_, { port }) => {
  const page = '<script>location.replace("../../settings.html?from=service")</script>'
  Bun.serve({ hostname: "127.0.0.1", port, fetch: () => new Response(page, { headers: { "content-type": "text/html" } }) })
  return {}
}`)
	h.write("served/ui/index.html", `<!doctype html><script src="_magpie/bridge.js"></script><script src="launch.js"></script>`)
	h.write("served/ui/launch.js", `magpie.options.set({ word: "kept" }).then(() => location.replace(magpie.service))`)
	h.write("served/ui/settings.html", `<!doctype html><script src="_magpie/bridge.js"></script><script src="settings.js"></script>`)
	h.write("served/ui/settings.js", `magpie.options.get().then(({ word }) => setInterval(() => parent.postMessage({ report: word + location.search }, "*"), 100))`)
	h.serve()
	h.magpie("plugin", "add", h.path("served"))
	b := h.openWindow()
	b.tolerate("_magpie/base.css")
	b.visit("/pages/served")
	b.js(nil, `addEventListener("message", ({data}) => data.report && (window.report = data.report))`)
	var report string
	b.await(&report, `window.report`)
	if want := "kept?from=service"; report != want {
		t.Errorf("got %s, want %s", report, want)
	}
}

func TestAPageSavesAPictureOnlyForItsUser(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write("card/package.json", `{"name": "card", "magpie": {"page": {"title": "Card", "file": "index.html"}}}`)
	h.write("card/index.html", `<!doctype html><script src="_magpie/bridge.js"></script><script src="card.js"></script>`)
	h.write("card/card.js", `const png = document.createElement("canvas").toDataURL()
const status = (sharing) => sharing.then(() => 200, (error) => error.status)
const unasked = magpie.ready.then(() => status(magpie.image.save(png, "unasked")))
unasked.then(() => setInterval(() => parent.postMessage({ waiting: true }, "*"), 50))
addEventListener("click", () => parent.postMessage({ clicked: true }, "*"))
addEventListener("click", async () => parent.postMessage({ report: [
  await unasked, await status(magpie.image.save(new Blob(["<html>"]))), await status(magpie.image.save(png, "../my card")), await status(magpie.image.copy(png)),
].join() }, "*"), { once: true })`)
	h.magpie("plugin", "add", h.path("card"))
	h.serve()
	b := h.openWindow()
	b.visit("/pages/card")
	b.js(nil, `window.heard = {}, addEventListener("message", ({data}) => Object.assign(heard, data)),
HTMLAnchorElement.prototype.click = function () { window.saved = this.download }`)
	b.until(`heard.waiting`)
	// A frame of another process gets no clicks until it has been drawn.
	eventually(t, "the page gets a click", func() (clicked bool) {
		b.click(".frame-host[data-state=ready] iframe")
		b.js(&clicked, `heard.clicked === true`)
		return clicked
	})
	var report string
	b.await(&report, `heard.report && heard.report + " " + saved`)
	if want := "403,400,200,200 -my card.png"; report != want {
		t.Errorf("got %s, want %s", report, want)
	}
}
