package plugins_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"magpie/internal/plugin/plugintest"
)

func (r *pluginRig) search(query string) (specs, problems []string) {
	r.t.Helper()
	result, err := r.Plugins.Search(r.t.Context(), query, nil)
	r.Must(err)
	for _, p := range result.Plugins {
		specs = append(specs, p.Source+":"+p.Kind+":"+p.Spec)
	}
	for _, p := range result.Problems {
		problems = append(problems, p.Text)
	}
	return specs, problems
}

func TestPluginSearch(t *testing.T) {
	r := newPluginRig(t)
	repo := func(name string, stars int, more string) string {
		return fmt.Sprintf(`{"full_name": %q, "html_url": "https://github.example/%[1]s", "stargazers_count": %d, "description": "for wren"%s}`, name, stars, more)
	}
	pages := plugintest.Files{
		"/list.json": `{"version": 1, "plugins": [{"package": "listed-wren", "kind": "page", "summary": {"en": "A page."}},
			{"package": "/etc/wren"}, {"package": "@magpie-community/middleware-model-map"}, {"package": "listed-other"}]}`,
		"/search/repositories": `{"items": [` + strings.Join([]string{
			repo("ada/committed", 1, ""), repo("ada/published", 5, ""), repo("ada/unbuilt", 9, ""), repo("eve/claims", 3, ""),
			repo("bob/committed", 9, `, "fork": true`), repo("cy/committed", 9, `, "archived": true`), repo("magpie-community/committed", 9, ""), repo("ada/empty", 9, ""),
		}, ",") + `]}`,
		"/raw/ada/published/HEAD/package.json": `{"name": "published", "main": "dist/index.js"}`,
		"/raw/ada/unbuilt/HEAD/package.json":   `{"name": "unbuilt", "main": "dist/index.js"}`,
		"/raw/eve/claims/HEAD/package.json":    `{"name": "published"}`,
		"/raw/eve/claims/HEAD/index.js":        "",
	}
	for _, owner := range []string{"ada", "bob", "cy", "magpie-community"} {
		pages["/raw/"+owner+"/committed/HEAD/package.json"] = `{"name": "committed", "magpie": {"agent": "a.js"}}`
		pages["/raw/"+owner+"/committed/HEAD/a.js"] = ""
	}
	var asked atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		asked.Add(1)
		if page, ok := pages[req.URL.Path]; ok {
			_, _ = w.Write([]byte(page))
		} else {
			http.NotFound(w, req)
		}
	}))
	defer web.Close()
	t.Setenv("GITHUB_API_URL", web.URL)
	t.Setenv("MAGPIE_PLUGIN_MARKET", web.URL+"/list.json")
	published := pluginRelease("published", "1.0.0", "", `, "repository": {"url": "git+https://github.com/Ada/published.git"}`)
	published["README.md"] = "# Read me"
	r.npm.Publish(published, 0)
	r.npm.Publish(pluginRelease("opencode-wren-auth", "1.0.0", "", ""), 0)
	r.npm.Publish(pluginRelease("opencode-wren-theme", "1.0.0", "", ""), 0)
	r.npm.Publish(pluginRelease("pi-wren", "1.0.0", "", `, "keywords": ["pi-package", "provider"]`), 0)
	r.npm.Publish(pluginRelease("pi-snake", "1.0.0", "", `, "keywords": ["pi-package"]`), 0)

	specs, problems := r.search("wren")
	r.expect([]any{specs, problems}, "[[list:page:listed-wren npm:provider:opencode-wren-auth npm:provider:pi-wren "+
		"github:provider:published github:provider:github:eve/claims github:agent:github:ada/committed] []]")
	r.expect(r.npm.Searches(), "[wren opencode keywords:pi-package wren]")

	before := asked.Load()
	specs, _ = r.search("")
	if all := fmt.Sprint(specs); asked.Load() != before || strings.Count(all, "model-map") != 1 || strings.Contains(all, "copilot") {
		t.Errorf("after %d more requests, found %s", asked.Load()-before, all)
	}

	t.Setenv("MAGPIE_PLUGIN_MARKET", web.URL+"/gone.json")
	specs, problems = r.search("")
	r.expect(specs, "list:provider:opencode-copilot-auth")
	r.expect(problems, "404")

	details, err := r.Plugins.Describe(t.Context(), "npm:published", nil)
	r.Must(err)
	r.expect([]any{details.Version, details.Readme, details.Installed}, "[1.0.0 # Read me <nil>]")
}
