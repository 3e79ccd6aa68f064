package internal

import (
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the packages of internal from the top down. A package may import
// only those in later rows, so two in one row cannot import each other.
var layers = [][]string{
	{"cli"},
	{"demo"},
	{"web", "app/apptest"},
	{"app"},
	{"ops/*"},
	{"node", "daemon", "foreign"},
	{"settings"},

	{"plugin/plugintest"},
	{"plugin/agents", "plugin/author", "plugin/hooks", "plugin/install", "plugin/market", "plugin/page", "plugin/searches", "plugin/tools", "plugin/upkeep"},
	{"plugin/host", "plugin/script", "plugin/github", "plugin/npm"},
	{"plugin", "plugin/js"},

	{"search", "search/searchtest"},
	{"gateway", "health", "library", "metrics", "redact", "traces"},
	{"gateway/hops", "inspect"},
	{"capture", "gateway/intercept", "gateway/modellist", "gateway/pricing", "media", "prompts"},
	{"access", "agent", "ledger", "lessons", "route"},
	{"allowance", "chatgpt", "ownlogin"},
	{"provider"},
	{"cloud"},
	{"postgres/pgtest"},
	{"catalog", "confedit", "control", "postgres"},
	{"download", "store"},

	{"wire/dialects", "wire/fit/advice"},
	{"wire/anthropic", "wire/chat", "wire/gemini", "wire/responses", "wire/fit"},
	{"wire/openai", "wire/fit/schema"},
	{"wire"},
	{"wire/sse"},
	{"wire/jsonx"},

	{"format", "keyed"},
	{"budget", "contain", "gcpace", "inbound", "logbook", "pause", "problem", "recent", "secret", "version"},

	// The stand-in vendor judges the gateway, so it shares no code with it.
	{"fakevendor/cmd/fakevendor", "fakevendor/fakeagent"},
	{"fakevendor"},
}

// layerOf returns the row that lists a package, or -1.
func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.Contains(layer, pkg) || slices.Contains(layer, path.Dir(pkg)+"/*")
	})
}

func TestImportsPointOneWay(t *testing.T) {
	eachSourceFile(t, func(name string, _ *token.FileSet, file *ast.File) {
		from, inInternal := strings.CutPrefix(path.Dir(name), "internal/")
		if !inInternal || strings.HasSuffix(name, "_test.go") {
			return
		}
		if layerOf(from) < 0 {
			t.Errorf("%s: give %s a place in layers", name, from)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if to, ours := strings.CutPrefix(imported, "magpie/internal/"); ours && layerOf(to) <= layerOf(from) {
				t.Errorf("%s imports %s, which is not below it", name, to)
			}
		}
	})
}
