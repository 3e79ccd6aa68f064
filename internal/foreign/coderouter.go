package foreign

import (
	"cmp"
	"strings"

	"magpie/internal/confedit"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
)

const codeRouter = "claude-code-router"

func (r reader) findCodeRouter() {
	const folder = "~/.claude-code-router/"
	if path := cmp.Or(r.path(folder+"config.sqlite"), r.path("${APPDATA}/claude-code-router/config.sqlite")); path != "" {
		r.skip("", r.readDatabase(path))
	} else {
		r.readCodeRouter(r.load(folder + "config.json"))
	}
}

func (r reader) readCodeRouterDatabase(db *database) error {
	rows, err := db.rows("app_config")
	for _, stored := range rows {
		if stored["key"] == "default" {
			doc, err := parse(confedit.JSON, stored["value_json"])
			r.readCodeRouter(doc)
			return err
		}
	}
	return err
}

func (r reader) readCodeRouter(doc value) {
	byName := map[string]*Endpoint{}
	for _, entry := range doc.first("Providers", "providers").list() {
		e := Endpoint{
			Name: entry.get("name").text(), URL: entry.first("api_base_url", "baseUrl", "baseurl").text(),
			API:  apiNamed(entry.get("type").text(), wire.Chat),
			Keys: oneKey(entry.first("api_key", "apiKey", "apikey").text()),
			Off:  entry.get("enabled").isFalse(), Models: entry.get("models").modelIDs(), Proxy: doc.get("PROXY_URL").text(),
			doubt: doubtFrom(strayAddress(entry)),
		}
		for _, credential := range entry.get("credentials").list() {
			e.Keys = append(e.Keys, provider.Key{
				Key:    keyOf(credential.first("api_key", "apiKey", "apikey").text()),
				Weight: credential.get("weight").number(), Off: credential.get("enabled").isFalse(),
			})
		}
		r.skipPresent(e.Name, entry, "transformer")
		capabilities := entry.get("capabilities").list()
		if capabilities == nil {
			capabilities = []value{{}}
		}
		for _, capability := range capabilities {
			one := e
			one.URL = cmp.Or(capability.get("baseUrl").text(), e.URL)
			one.API = apiNamed(capability.get("type").text(), e.API)
			name := strings.ToLower(e.Name)
			byName[name] = cmp.Or(byName[name], r.add(one))
		}
	}
	r.readRouter(doc.get("Router"), byName)
	r.skipPresent("", doc, "transformers", "CUSTOM_ROUTER_PATH", "fallback")
	if !doc.get("APIKEY").isEmpty() {
		r.skip("APIKEY", errClientKeys)
	}
}

// readRouter makes one group, whose rules stand for the router's cases.
func (r reader) readRouter(router value, byName map[string]*Endpoint) {
	const usualThreshold = 60_000
	group := Group{Source: r.source, Name: "router", Ordered: true}
	for _, c := range []struct {
		name string
		when *route.Rule
	}{
		{"default", nil},
		{"image", &route.Rule{Images: true}},
		{"longContext", &route.Rule{Tokens: cmp.Or(router.get("longContextThreshold").number(), usualThreshold)}},
		{"think", &route.Rule{Effort: route.EffortOn}},
	} {
		name, model, _ := strings.Cut(router.get(c.name).text(), ",")
		e := byName[strings.ToLower(strings.TrimSpace(name))]
		model = strings.TrimSpace(model)
		if e != nil && model != "" {
			e.Models = append(e.Models, model)
			group.Members = append(group.Members, Member{e, model, c.when})
		} else if name != "" {
			r.skip("Router."+c.name, errNoProvider)
		}
	}
	if group.Members != nil {
		r.Groups = append(r.Groups, group)
	}
	if !router.get("background").isEmpty() {
		r.skip("Router.background", problem.New("import.background", "this is set on the agent, with `magpie claude haiku <model>`"))
	}
	r.skipOthers("Router", router, "default", "image", "longContext", "longContextThreshold", "think", "background")
}
