// Package web is the window: magpie in a browser. A handler reads its input,
// calls an operation of an ops package and renders the result with templ.
//
// There are three kinds of handler. A page is a whole document. A part is a
// fragment, such as a dialog. An action changes something, and answers with an
// outcome. After an action, or a change made elsewhere, the browser fetches
// its page again and patches it in place, so no page keeps state of its own.
package web

import (
	"crypto/rand"
	"net/http"
	"sync"

	"magpie/internal/app"
	"magpie/internal/node"
	"magpie/internal/problem"
)

// window is built when it is first asked for, and lasts as long as the gateway.
type window struct {
	app    *app.App
	server *app.Server
	addr   string
	door   *door
	demo   bool

	guarded, unguarded *http.ServeMux
	// static is the folder of this run's assets. It differs from run to run, so
	// browsers may keep them for good.
	static string
	states sync.Map // see stateOf

	mu      sync.Mutex
	latest  *node.Snapshot
	version int64
}

// New is an app.NewWindow.
func New(s *app.Server, addr string) (node.Window, error) {
	return newWindow(s, addr, false)
}

// NewDemo is New for a throw-away folder. It changes no agent's files, since
// the way back would be thrown away too.
func NewDemo(s *app.Server, addr string) (node.Window, error) {
	return newWindow(s, addr, true)
}

func newWindow(s *app.Server, addr string, demo bool) (node.Window, error) {
	door, err := newDoor(addr)
	if err != nil {
		return nil, err
	}
	w := &window{
		app: s.App, server: s, addr: addr, door: door, demo: demo,
		guarded: http.NewServeMux(), unguarded: http.NewServeMux(),
		static: "/_magpie/static/" + rand.Text()[:8] + "/",
	}
	w.routes()
	return w, nil
}

// routes lists everything that the window serves. An area's routes are in its file.
func (w *window) routes() {
	w.unguarded.HandleFunc("/", w.serveGuarded)
	w.open("GET /_magpie/static/{run}/{file...}", serveAsset)
	w.raw("GET /_magpie/events", w.serveEvents)
	w.raw("GET /{$}", func(rw http.ResponseWriter, c *call) { http.Redirect(rw, c.Request, homePath, http.StatusSeeOther) })
	w.page("/", func(*call) (view, error) { return nil, problem.NotFound("window.noPage", "there is no such page") })

	w.agentRoutes()
	w.projectRoutes()
	w.importRoutes()
	w.pickerRoutes()
	w.providerRoutes()
	w.accountRoutes()
	w.modelRoutes()
	w.signInRoutes()
	w.planRoutes()
	w.routingRoutes()
	w.gatewayRoutes()
	w.usageRoutes()
	w.sessionRoutes()
	w.captureRoutes()
	w.libraryRoutes()
	w.pluginRoutes()
	w.pluginExtraRoutes()
	w.marketRoutes()
	w.frameRoutes()
	w.settingsRoutes()
	w.loginRoutes()
	w.redactionRoutes()
	w.searchRoutes()
}

const homePath = "/agents"

func (w *window) Link() string {
	path := homePath
	if w.demo { // where its requests are
		path = "/gateway"
	}
	return "http://" + w.addr + path + "?k=" + w.door.issueKey()
}

// versionOf numbers the configurations, so that a page can say which it shows.
func (w *window) versionOf(s *node.Snapshot) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s != w.latest {
		w.latest = s
		w.version++
	}
	return w.version
}

// stateOf returns the window's one T, for what an area keeps between requests.
func stateOf[T any](w *window) *T {
	state, _ := w.states.LoadOrStore((*T)(nil), new(T))
	return state.(*T)
}
