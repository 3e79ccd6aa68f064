package foreign

import (
	"cmp"
	"slices"

	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

const (
	cliProxy   = "CLIProxyAPI"
	compatible = "openai-compatibility"
	// oldestGemini is where its first releases listed Gemini's keys.
	oldestGemini = "generative-language"
)

// cliProxyKind is one of its lists of keys.
type cliProxyKind struct {
	name   string
	preset string // for an entry with no address
	api    wire.API
}

var cliProxyKinds = []cliProxyKind{
	{"claude", "anthropic", wire.Anthropic},
	{"codex", "openai", wire.Responses},
	{"gemini", "google", wire.Gemini},
	{oldestGemini, "google", wire.Gemini},
	{"xai", "xai", wire.Responses},
	{"meta", "", wire.Responses},
	{"vertex", "", ""},
	{compatible, "", wire.Chat},
}

// legacyName is where the list is in a file from before version 8.
func (k cliProxyKind) legacyName() string {
	if k.name == compatible {
		return k.name
	}
	return k.name + "-api-key"
}

func isCLIProxy(doc value) bool {
	return doc.hasAny("config-version", "auth-dir", "api-keys") ||
		slices.ContainsFunc(cliProxyKinds, func(k cliProxyKind) bool { return doc.hasAny(k.legacyName()) })
}

func (r reader) readCLIProxy(doc value) {
	var aliases namedGroups
	var known []string
	read := []string{"config-version", "api-keys", "auth-dir", "proxy-url"}
	for _, kind := range cliProxyKinds {
		known = append(known, kind.name)
		read = append(read, kind.legacyName())
		entries := doc.get("api-keys", kind.name)
		if entries.raw == nil {
			entries = doc.get(kind.legacyName())
		}
		for _, entry := range entries.list() {
			keys := entry.first("keys", "api-key-entries", "api-keys").list()
			if keys == nil {
				keys = []value{entry}
			}
			for _, key := range keys {
				r.readCLIProxyKey(kind, []value{key, entry, doc}, &aliases)
			}
		}
	}
	r.Groups = append(r.Groups, aliases.groups...)
	r.skipOthers("", doc.whole(), read...)
	r.skipOthers("api-keys", doc.get("api-keys"), known...)
	if doc.get("api-keys").isList() {
		r.skip("api-keys", errClientKeys)
	}
	if doc.hasAny("auth-dir") {
		r.skip("auth-dir", errSignIn)
	}
}

var errClientKeys = problem.New("import.clientKeys", "this is for its own callers; `magpie gateway-key add` makes such a key")

// readCLIProxyKey reads one key. Of the layers, which are the key, its entry
// and the file, the first that has a field gives it.
func (r reader) readCLIProxyKey(kind cliProxyKind, layers []value, aliases *namedGroups) {
	field := func(name string) value {
		for _, layer := range layers {
			if found := layer.get(name); !found.isEmpty() {
				return found
			}
		}
		return value{}
	}
	key := provider.Key{Key: cmp.Or(field("api-key").text(), layers[0].text()), Weight: field("weight").number()}
	e := Endpoint{
		Name: layers[1].get("name").text(), Preset: kind.preset, API: kind.api, URL: field("base-url").text(),
		Keys: []provider.Key{key}, Headers: field("headers").pairs(), Proxy: field("proxy-url").text(),
		Off: field("disabled").isTrue(), Scope: AllModels, doubt: doubtFrom(strayAddress(layers[0])),
	}
	label := cmp.Or(e.Name, kind.legacyName())
	if kind.api == "" {
		r.skip(label, errCloud)
		return
	}
	models := field("models").list()
	for _, model := range models {
		e.Models = append(e.Models, cmp.Or(model.get("name").text(), model.text()))
		e.Scope = OnlyThese
	}
	added := r.add(e)
	if added == nil {
		return
	}
	for _, model := range models {
		if id := model.get("name").text(); id != "" {
			aliases.add(r.source, cmp.Or(model.get("alias").text(), id), Member{Endpoint: added, Model: id})
		}
	}
	r.skipOthers(label, layers[1], "name", "api-key", "api-key-entries", "api-keys", "keys", "weight", "base-url", "headers", "proxy-url", "disabled", "models")
}

// namedGroups gathers the models that a file lists under each name.
type namedGroups struct {
	groups []Group
	places map[string]int
}

func (n *namedGroups) add(source, name string, member Member) {
	place, known := n.places[name]
	if !known {
		if n.places == nil {
			n.places = map[string]int{}
		}
		place = len(n.groups)
		n.places[name] = place
		n.groups = append(n.groups, Group{Source: source, Name: name})
	}
	n.groups[place].Members = append(n.groups[place].Members, member)
}

// find returns the group of that name, or nil.
func (n *namedGroups) find(name string) *Group {
	if place, known := n.places[name]; known {
		return &n.groups[place]
	}
	return nil
}
