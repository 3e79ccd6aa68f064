package foreign

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"magpie/internal/confedit"
	"magpie/internal/problem"
)

const ccSwitch = "CC Switch"

var ccSwitchApps = []string{"claude", "claude-desktop", "codex", "gemini", "opencode", "openclaw", "pi", "hermes", "grokbuild"}

func (r reader) findCCSwitch() {
	folder := "~/.cc-switch"
	for _, data := range []string{"${XDG_DATA_HOME:-~/.local/share}", "~/Library/Application Support", "${APPDATA}"} {
		moved := r.load(data + "/com.ccswitch.desktop/app_paths.json").get("app_config_dir_override")
		folder = cmp.Or(moved.text(), folder)
	}
	if path := r.path(folder + "/cc-switch.db"); path != "" {
		r.skip("", r.readDatabase(path))
	} else {
		r.readCCSwitchJSON(r.load(folder + "/config.json"))
	}
}

func (r reader) readCCSwitchDatabase(db *database) error {
	providers, providersErr := db.rows("providers")
	servers, serversErr := db.rows("mcp_servers")
	prompts, promptsErr := db.rows("prompts")
	skills, skillsErr := db.rows("skills")
	if err := errors.Join(providersErr, serversErr, promptsErr, skillsErr); err != nil {
		return err
	}
	r.readCCSwitchProviders(providers)
	for _, server := range servers {
		config, err := parse(confedit.JSON, server["server_config"])
		r.skip(server["id"], err)
		if err == nil {
			r.readServer(server["id"], config)
		}
	}
	for _, prompt := range prompts {
		r.readCCSwitchPrompt(prompt["app_type"], prompt["name"], prompt["content"], prompt.isTrue("enabled"))
	}
	for _, skill := range skills {
		name := filepath.Base(skill["directory"])
		beside := filepath.Join(filepath.Dir(db.path), "skills", name)
		r.readSkill(cmp.Or(r.path(beside), r.path("~/.agents/skills/"+name), beside))
	}
	return nil
}

// readCCSwitchProviders also makes a group of each app's failover queue.
func (r reader) readCCSwitchProviders(providers []row) {
	place := func(p row) int {
		n, _ := strconv.Atoi(p["sort_index"])
		return n
	}
	slices.SortStableFunc(providers, func(a, b row) int { return cmp.Compare(place(a), place(b)) })
	queues := map[string][]Member{}
	for _, p := range providers {
		config, configErr := parse(confedit.JSON, p["settings_config"])
		meta, metaErr := parse(confedit.JSON, p["meta"])
		if err := cmp.Or(configErr, metaErr); err != nil {
			r.skip(p["name"], err)
			continue
		}
		e := r.readCCSwitchProvider(p["app_type"], p["name"], config, meta)
		switch {
		case e == nil || !p.isTrue("in_failover_queue"):
		case len(e.Models) == 0:
			r.skip(p["name"], problem.New("import.queueModel", "it names no model, so it has no place in the failover group"))
		default:
			queues[p["app_type"]] = append(queues[p["app_type"]], Member{Endpoint: e, Model: e.Models[0]})
		}
	}
	for _, app := range ccSwitchApps {
		if len(queues[app]) > 1 {
			r.Groups = append(r.Groups, Group{Source: r.source, Name: app + "-failover", Members: queues[app], Ordered: true})
		}
	}
}

func (r reader) readCCSwitchProvider(app, name string, config, meta value) *Endpoint {
	if meta.get("providerType").isOneOf("codex_oauth", "xai_oauth", "github_copilot") {
		r.skip(name, errSignIn)
		return nil
	}
	e, err := r.ccSwitchEndpoint(app, name, config)
	if err != nil {
		r.skip(name, err)
		return nil
	}
	if e.URL == "" && e.Keys[0].Key == "" { // its "official" entries, which use the agent's own login
		r.skip(name, errSignIn)
		return nil
	}
	if meta.get("isFullUrl").isTrue() && !namesEndpoint(e.URL) {
		r.skip(name, problem.New("import.fullURL", "its address is a whole endpoint at a path that no API has"))
		return nil
	}
	e.doubt = cmp.Or(e.doubt, doubtFrom(strayAddress(meta.get("custom_endpoints"))))
	own := e.API
	e.API = apiNamed(meta.get("apiFormat").text(), own)
	if e.API != own && e.URL != "" && strings.Count(strings.TrimRight(e.URL, "/"), "/") == 2 {
		e.URL = strings.TrimRight(e.URL, "/") + versionPath(e.API) // CC Switch adds it to a bare host
	}
	return r.add(e)
}

// ccSwitchEndpoint reads a provider, which is a copy of its agent's own settings.
func (r reader) ccSwitchEndpoint(app, name string, config value) (Endpoint, error) {
	switch app {
	case "claude", "claude-desktop":
		if env := config.get("env"); env.hasAny("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX") {
			return Endpoint{}, errCloud
		}
		return claudeEndpoint(name, textsOf(config.get("env"))), nil
	case "gemini":
		return geminiEndpoint(name, textsOf(config.get("env"))), nil
	case "opencode":
		return r.openCodeEndpoint(name, config), nil
	case "openclaw", "pi", "hermes":
		return commonEndpoint(name, config), nil
	case "grokbuild":
		toml, err := parse(confedit.TOML, config.get("config").text())
		return grokEndpoint(name, toml.get("model", toml.get("models", "default").text()), toml), err
	case "codex":
		toml, err := parse(confedit.TOML, config.get("config").text())
		active := codexProvider(toml)
		e := r.codexEndpoint(active, toml.get("model_providers", active), codexUsers(toml))
		e.doubt = cmp.Or(e.doubt, doubtFrom(strayAddress(toml.get("model_providers"))))
		if active != codexBuiltIn && !toml.get("model_providers").hasAny(active) {
			e.doubt = KeyMayBeFor(active)
		}
		e.Name = name
		e.Preset = "openai"
		e.URL = cmp.Or(e.URL, toml.first("openai_base_url", "base_url").text())
		e.Keys = oneKey(cmp.Or(config.get("auth", "OPENAI_API_KEY").text(), e.Keys[0].Key, toml.get("experimental_bearer_token").text()))
		e.Models = append(e.Models, config.get("modelCatalog", "models").modelIDs()...)
		return e, err
	}
	return Endpoint{}, problem.New("import.app", "it is for %s, whose settings magpie cannot read", app)
}

func (r reader) readCCSwitchPrompt(app, name, text string, enabled bool) {
	if enabled {
		r.addInstructions(text, app)
	} else {
		r.skip(name, errOff)
	}
}

func isCCSwitch(doc value) bool {
	return slices.ContainsFunc(ccSwitchApps, func(app string) bool { return doc.get(app, "providers").isObject() })
}

// readCCSwitchJSON reads the config.json of the releases before its database.
func (r reader) readCCSwitchJSON(doc value) {
	for _, app := range ccSwitchApps {
		for id, p := range doc.get(app, "providers").members() {
			r.readCCSwitchProvider(app, cmp.Or(p.get("name").text(), id), p.get("settingsConfig"), p.get("meta"))
		}
		for _, prompt := range doc.get("prompts", app, "prompts").members() {
			r.readCCSwitchPrompt(app, prompt.get("name").text(), prompt.get("content").text(), prompt.get("enabled").isTrue())
		}
		r.readCCSwitchServers(doc.get("mcp", app, "servers"))
	}
	r.readCCSwitchServers(doc.get("mcp", "servers"))
}

func (r reader) readCCSwitchServers(servers value) {
	for id, entry := range servers.members() {
		if entry.hasAny("server") {
			entry = entry.get("server")
		}
		r.readServer(id, entry)
	}
}
