package page

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/plugin"
	"magpie/internal/plugin/plugintest"
)

func loadPlugin(t *testing.T, name, fields string) *plugin.Installed {
	t.Helper()
	folder := plugintest.Files{
		"package.json":  `{"name": "` + name + `", "magpie": {` + fields + `}}`,
		"ui/index.html": "page", "ui/a b#.js": "odd name", "ui/deep/er.css": "deeper",
		"panel/index.html": "panel", "icon.svg": "icon", "secret.js": "secret",
	}.Write(t, name)
	source, err := plugin.PathSource(folder)
	if err != nil {
		t.Fatal(err)
	}
	p := plugin.LoadFrom("", source, plugin.Entry{Spec: folder})
	if p.Err != nil {
		t.Fatal(p.Err)
	}
	return p
}

func get(site *Site, p *plugin.Installed, address string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	site.Serve(reply, httptest.NewRequest(http.MethodGet, "http://127.0.0.1:3430"+address, nil), []*plugin.Installed{p}, Services{})
	return reply
}

func TestATokenOpensOneFolder(t *testing.T) {
	p := loadPlugin(t, "p", `"page": {"file": "ui/index.html", "icon": "icon.svg"}, "panels": [{"slot": "usage", "file": "panel/index.html"}]`)
	for link, target := range map[string]string{"ui/out.js": "../secret.js", "ui/up": "..", "ui/whole.js": p.Abs("secret.js"), "ui/in.html": "index.html"} {
		if err := os.Symlink(target, p.Abs(link)); err != nil {
			t.Fatal(err)
		}
	}
	site := new(Site)
	ui, icon := path.Dir(site.URL(p, p.Page.File)), path.Dir(site.IconURL(p))
	for address, want := range map[string]string{
		site.URL(p, p.Page.File): "page", site.URL(p, p.Panels[0].File): "panel", site.URL(p, "ui/a b#.js"): "odd name",
		ui + "/deep/er.css": "deeper", ui + "/in.html": "page", site.IconURL(p): "icon", icon + "/secret.js": "icon",
		ui + "/_magpie/bridge.js": "magpie:hello", ui + "/deep/_magpie/base.css": ":where(",
	} {
		if reply := get(site, p, address); reply.Code != http.StatusOK || !strings.Contains(reply.Body.String(), want) {
			t.Errorf("%s: %d %.40q, want %q", address, reply.Code, reply.Body, want)
		}
	}
	for _, name := range []string{"", "deep", "deep/", "../secret.js", "..%2Fsecret.js", "..%5Csecret.js", "out.js", "up/secret.js", "whole.js", "/etc/passwd", "_magpie/tsconfig.json", "a%00"} {
		if reply := get(site, p, ui+"/"+name); reply.Code != http.StatusNotFound {
			t.Errorf("%q: %d %.40q", name, reply.Code, reply.Body)
		}
	}

	if reply := get(new(Site), p, site.URL(p, p.Page.File)); reply.Code != http.StatusNotFound {
		t.Errorf("a token outlived its site: %d", reply.Code)
	}
	p.Off = true
	for _, address := range []string{site.URL(p, p.Page.File), site.IconURL(p)} {
		if reply := get(site, p, address); reply.Code != http.StatusNotFound {
			t.Errorf("%s is served while the plugin is off", address)
		}
	}
}

func TestEveryFileCarriesTheSandbox(t *testing.T) {
	p, site := loadPlugin(t, "p", `"page": {"file": "ui/index.html", "icon": "icon.svg"}`), new(Site)
	for _, address := range []string{site.URL(p, p.Page.File), site.IconURL(p)} {
		policy := get(site, p, address).Header().Get("Content-Security-Policy")
		for _, want := range []string{"sandbox allow-scripts;", "connect-src 'none'", "script-src http://127.0.0.1:3430" + path.Dir(address) + "/;"} {
			if !strings.Contains(policy, want) {
				t.Errorf("%s lacks %q: %s", address, want, policy)
			}
		}
	}
}

func TestTabsHaveNamesAndPlacesOfTheirOwn(t *testing.T) {
	var plugins []*plugin.Installed
	for range 4 {
		plugins = append(plugins, loadPlugin(t, "same", `"page": {"file": "ui/index.html", "replaces": "usage"}`))
	}
	plugins[0].Off = true
	var got []string
	for _, tab := range Tabs(plugins) {
		got = append(got, tab.Name+":"+tab.Takes)
	}
	if want := "same:usage same-2: same-3:"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachPluginMaySaveOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := new(Site)
		a := &plugin.Installed{Entry: plugin.Entry{Spec: "a"}}
		b := &plugin.Installed{Entry: plugin.Entry{Spec: "b"}}
		if !site.MaySave(a) || !site.MaySave(b) {
			t.Error("a first save was refused")
		}
		time.Sleep(SavePause - time.Nanosecond)
		if site.MaySave(a) {
			t.Error("a second save came too soon")
		}
		time.Sleep(time.Nanosecond)
		if !site.MaySave(a) {
			t.Error("a refused save put off the next")
		}
	})
}
