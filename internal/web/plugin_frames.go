package web

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/app"
	"magpie/internal/plugin"
	pluginpage "magpie/internal/plugin/page"
	"magpie/internal/problem"
)

const bridgePath = "/_magpie/bridge/"

func (w *window) frameRoutes() {
	w.open(pluginpage.Prefix, func(rw http.ResponseWriter, r *http.Request) {
		c := w.newCall(r)
		frameSite(c).Serve(rw, r, c.snapshot.Plugins, pluginpage.Services{Port: c.app.Host.ServicePort, Down: c.t("frame.serviceDown")})
	})
	w.raw("POST "+bridgePath+"{token}/{what}", serveBridge)
	w.page("/pages/{name}", func(c *call) (view, error) {
		for _, own := range c.pluginTabs() {
			if own.Name == c.PathValue("name") {
				return pluginPage(own), nil
			}
		}
		return nil, problem.NotFound("frame.noPage", "no plugin that is on has this page")
	})
}

func frameSite(c *call) *pluginpage.Site { return stateOf[pluginpage.Site](c.window) }

func (c *call) pluginTabs() []pluginpage.Tab { return pluginpage.Tabs(c.snapshot.Plugins) }

func pluginPagePath(own pluginpage.Tab) string {
	if own.Takes != "" {
		return "/" + own.Takes
	}
	return "/pages/" + url.PathEscape(own.Name)
}

// withPluginTabs returns the sidebar's own tabs, with any that a plugin
// replaces, and the tabs that plugins add.
func withPluginTabs(c *call, own []tab) (replaced, added []tab) {
	at := func(path string) int { return slices.IndexFunc(own, func(item tab) bool { return item.Href == path }) }
	if n := c.app.Plugins.PendingUpdates(c.snapshot); n > 0 {
		own[at("/plugins")].Note = c.tn("plugins.updates", n)
	}
	for _, p := range c.pluginTabs() {
		item := tab{Label: p.Page.In(c.lang), Href: pluginPagePath(p), Icon: "page", Image: frameSite(c).IconURL(p.Installed)}
		if i := at(item.Href); i >= 0 {
			item.Icon = own[i].Icon
			item.Current = own[i].Current
			own[i] = item
			continue
		}
		item.Current = c.URL.Path == "/pages/"+p.Name
		added = append(added, item)
	}
	return own, added
}

// replacedPage is the plugin's page that stands in c.section()'s place, or nil.
func replacedPage(c *call) view {
	for _, own := range c.pluginTabs() {
		if own.Takes != "" && own.Takes == c.section() {
			return pluginPage(own)
		}
	}
	return nil
}

func (c *call) panels(slot string) []pluginpage.Panel {
	return pluginpage.Panels(c.snapshot.Plugins, slot)
}

// frameSetup is what plugin-frame.js needs to know. When any of it changes, the
// frame loads again.
type frameSetup struct {
	URL         string              `json:"url"`
	Bridge      string              `json:"bridge"`
	Revision    string              `json:"revision"`
	Permissions []string            `json:"permissions"`
	Panel       bool                `json:"panel"`
	Service     string              `json:"service,omitempty"`
	KeepAlive   bool                `json:"keepAlive,omitzero"`
	Context     map[string]frameRow `json:"context"`
}

// frameRow is all that a plugin is told of a provider or an agent.
type frameRow struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (c *call) frameSetup(p *plugin.Installed, file string) frameSetup {
	return frameSetup{URL: frameSite(c).URL(p, file), Bridge: bridgePath + frameSite(c).Token(p, file), Revision: p.Revision(), Permissions: p.Permissions}
}

func pageSetup(c *call, p *plugin.Installed) frameSetup {
	setup := c.frameSetup(p, p.Page.File)
	setup.Service = frameSite(c).ServiceURL(p)
	setup.KeepAlive = p.Page.KeepAlive
	return setup
}

func (c *call) panelSetup(panel pluginpage.Panel, provider frameRow) frameSetup {
	setup := c.frameSetup(panel.Plugin, panel.File)
	setup.Panel = true
	if provider.ID != "" {
		setup.Context = map[string]frameRow{"provider": provider}
	}
	return setup
}

// pickedAction is what a menu item's link asks to have passed to the page, as
// JSON, or "" if the plugin has no such item.
func (c *call) pickedAction(p *plugin.Installed) string {
	for _, action := range p.Actions {
		if action.ID == c.value("action") {
			return asJSON(map[string]any{"id": action.ID, action.Menu: frameRow{c.value("id"), c.value("name")}})
		}
	}
	return ""
}

func asJSON(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // plain data
	return string(text)
}

var (
	errSavedTooSoon = errors.New("options can be saved once a second at most")
	errFrameGone    = problem.NotFound("frame.gone", "this plugin is no longer on")
)

// serveBridge answers what the window asks on a frame's behalf.
func serveBridge(rw http.ResponseWriter, c *call) {
	c.Body = http.MaxBytesReader(rw, c.Body, pluginpage.MaxOptions)
	result, err := answerFrame(c)
	status := http.StatusInternalServerError
	switch {
	case err == nil:
		writeJSON(rw, http.StatusOK, map[string]any{"result": result})
		return
	case errors.Is(err, app.ErrNotPermitted):
		status = http.StatusForbidden
	case problem.IsNotFound(err):
		status = http.StatusNotFound
	case errors.Is(err, errSavedTooSoon):
		status = http.StatusTooManyRequests
	case errors.As(err, new(*http.MaxBytesError)):
		status = http.StatusRequestEntityTooLarge
		err = errors.New("a page may send 64 KiB at most")
	case problem.FieldOf(err) != "":
		status = http.StatusBadRequest
	default:
		c.app.Log.Warn("a plugin's page was not answered", "error", err)
		err = errors.New("magpie could not answer; its log says why") // the cause may name the user's files
	}
	writeJSON(rw, status, map[string]any{"error": err.Error()})
}

func answerFrame(c *call) (any, error) {
	p, _ := frameSite(c).Find(c.snapshot.Plugins, c.PathValue("token"))
	if p == nil {
		return nil, errFrameGone
	}
	body, err := io.ReadAll(c.Body)
	if err != nil {
		return nil, err
	}
	switch c.PathValue("what") {
	case "read":
		var read app.PageRead
		if json.Unmarshal(body, &read) != nil {
			return nil, problem.Invalid("read", "frame.read", "takes a name and an object, such as { period: \"today\" }")
		}
		return c.app.ReadForPage(c.ctx, p, read)
	case "save":
		if !frameSite(c).MaySave(p) {
			return nil, errSavedTooSoon
		}
		return jsontext.Value(body), c.app.Plugins.SavePageOptions(c.ctx, p, body)
	case "options":
		if strings.HasPrefix(string(p.Options), "{") {
			return p.Options, nil
		}
		return struct{}{}, nil
	}
	return nil, problem.NotFound("frame.noCall", "the bridge has no such call")
}
