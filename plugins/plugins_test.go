package plugins_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"strings"
	"testing"

	"magpie/internal/gateway/intercept"
	"magpie/internal/plugin/script"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
	"magpie/plugins"
)

func config(name, options string) script.Config {
	source := script.Source{Name: name, Files: plugins.FS, Entry: name + "/index.js"}
	return script.Config{Key: name, Source: source, Options: []byte(options)}
}

// load returns a plugin, and fails the test at its end if a hook failed.
func load(t testing.TB, name, options string) intercept.Middleware {
	t.Helper()
	set := new(script.Set).Next([]script.Config{config(name, options)})
	if failure := set.Status()[name].Error; failure != "" {
		t.Fatal(failure)
	}
	t.Cleanup(func() {
		for _, hook := range set.Status()[name].Hooks {
			if hook.Failures > 0 {
				t.Errorf("%s with %.80s: %s", hook.Name, options, hook.LastError)
			}
		}
	})
	return set.Middleware()
}

func begin(m intercept.Middleware, api wire.API) intercept.Exchange {
	return m.Begin(&intercept.Call{API: api, Model: "asked", Path: "/v1/x", Agent: "codex"})
}

func or(changed []byte, body string) string {
	if changed != nil {
		return string(changed)
	}
	return body
}

// A rewrite is a request and what a plugin makes of it: JSON, a refusal, or "" for no change.
type rewrite struct {
	api                 wire.API
	options, body, want string
}

func checkRewrites(t *testing.T, name string, cases []rewrite) {
	t.Helper()
	for _, c := range cases {
		x := begin(load(t, name, c.options), c.api)
		changed, rejection := x.OnRequest(indexed(c.body))
		got := or(changed, c.body)
		got = or(x.OnProvider(indexed(got), intercept.Target{ID: "acme", Model: "Big-1"}), got)
		if rejection != nil {
			got = fmt.Sprint(rejection.Status, " ", rejection.Message)
		}
		if !sameJSON(got, c.want) && (c.want != "" || got != c.body) {
			t.Errorf("%s with %s\n  on %s\n got %s\nwant %s", c.api, c.options, c.body, got, c.want)
		}
	}
}

func sameJSON(a, b string) bool {
	var x, y any
	return a == b || json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

func TestEachLoadsWithNoOptionsAndWithThoseItSuggests(t *testing.T) {
	manifests, _ := fs.Glob(plugins.FS, "*/package.json")
	if len(manifests) != 5 {
		t.Errorf("found %v", manifests)
	}
	for _, manifest := range manifests {
		var pkg struct {
			Magpie struct{ Options json.RawMessage }
		}
		if text, _ := plugins.FS.ReadFile(manifest); json.Unmarshal(text, &pkg) != nil || pkg.Magpie.Options == nil {
			t.Fatalf("%s suggests no options", manifest)
		}
		load(t, path.Dir(manifest), string(pkg.Magpie.Options))
		for _, api := range wire.APIs {
			checkRewrites(t, path.Dir(manifest), []rewrite{{api, "", `{"model": "m", "messages": [{"role":"user","content":"hi"}]}`, ""}})
		}
	}
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for _, c := range [][3]string{
		{"model-map", `{"mapping":[]}`, "mapping must be an object"},
		{"model-map", `{"maping":{"a":"b"}}`, "the target of maping must be a string"},
		{"model-map", `{"/(/":"b"}`, "/(/ is not a valid regular expression"},
		{"param-override", `{"operations":{}}`, "operations must be a list"},
		{"param-override", `{"operations":[{"mode":"sett"}]}`, "operations[0].mode must be one of set, delete"},
		{"param-override", `{"operations":[{"mode":"set","value":1}]}`, "operations[0].path must be a string, not missing"},
		{"param-override", `{"operations":[{"mode":"prune_objects","value":{}}]}`, "operations[0].value must be a type"},
		{"param-override", `{"operations":[{"mode":"delete","path":"a","conditions":[{"path":"a","mode":"eq"}]}]}`, "operations[0].conditions[0].mode"},
		{"system-prompt", `{"prompt":"x"}`, "prompt is not an option; there are system_prompt"},
		{"system-prompt", `{"agents":"codex"}`, "agents must be a list"},
		{"word-guard", `{"patterns":["ok","[a"]}`, "patterns[1] is not a valid regular expression"},
		{"word-guard", `{"replies":"yes"}`, `replies must be true or false, not "yes"`},
		{"think-tags", `{"mode":"hide"}`, "mode must be one of strip, to_content"},
	} {
		if _, err := script.Check(config(c[0], c[1])); err == nil || !strings.HasPrefix(err.Error(), "options: "+c[2]) {
			t.Errorf("%s with %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func indexed(body string) jsonx.Value {
	value, _ := jsonx.Parse([]byte(body))
	return value
}
