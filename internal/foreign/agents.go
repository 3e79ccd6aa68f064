package foreign

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

// findAgent reads an agent's providers, and what it has of the Library's kinds.
func (r reader) findAgent(d *agent.Descriptor) {
	const dataHome = "${XDG_DATA_HOME:-~/.local/share}/"
	switch d.ID {
	case "claude":
		r.addIfSet(claudeEndpoint("", r.variables(d.Config, "env")))
		r.skipClaudeExtras(d)
	case "codex":
		r.readCodex(r.load(d.Config), r.load(d.Dir+"/auth.json"))
	case "gemini":
		r.addIfSet(geminiEndpoint("", r.variables(d.Dir+"/.env")))
		if r.path(d.Dir+"/oauth_creds.json") != "" {
			r.skip("Google", errSignIn)
		}
	case "opencode", "kilo":
		r.readOpenCode(r.load(d.Config), r.load(dataHome+d.ID+"/auth.json"))
	case "pi":
		r.readProviders(r.load(d.Dir+"/models.json").get("providers"), r.load(d.Dir+"/auth.json"))
	case "openclaw":
		r.readProviders(r.load(d.Config).get("models", "providers"), value{})
	case "crush", "kimi":
		r.readProviders(r.load(d.Config).get("providers"), value{})
	case "qwen":
		r.readQwen(r.load(d.Config))
	case "droid":
		r.readModelList(r.load(d.Config).get("customModels"))
	case "codebuddy":
		r.readModelList(r.load(d.Dir + "/models.json").get("models"))
	case "continue":
		r.readModelList(r.load(d.Config).get("models"))
	case "copilot":
		for _, entry := range r.load(d.Dir + "/providers.json").get("providers").list() {
			r.add(commonEndpoint(entry.get("name").text(), entry))
		}
	case "cline":
		r.readCline(r.load(d.Config))
	case "goose":
		config := r.load(d.Config)
		r.skipKeychain(append(config.get("providers").modelIDs(), config.get("GOOSE_PROVIDER").text()))
	case "zed":
		r.skipKeychain(r.load(d.Config).get("language_models", "openai_compatible").modelIDs())
	case "grok":
		for _, entry := range r.load(d.Config).get("model").members() {
			r.addIfSet(grokEndpoint("", entry))
		}
	}
	r.findLibrary(d)
}

// readAgentFile reads an agent's file that was copied from elsewhere, and reports whether it is one.
func (r reader) readAgentFile(doc value) bool {
	r.addIfSet(claudeEndpoint("", textsOf(doc.get("env"))))
	r.readCodex(doc, value{})
	r.readOpenCode(doc, value{})
	for _, format := range []string{"claude", "codex", "opencode"} {
		r.readServers(doc, format)
	}
	return doc.hasAny("env", "model_providers", "provider", "mcpServers", "mcp_servers", "mcp")
}

// addIfSet is add for an endpoint that may have been left empty.
func (r reader) addIfSet(e Endpoint) {
	if e.URL != "" || e.Keys[0].Key != "" {
		r.add(e)
	}
}

// texts looks up a variable.
type texts func(name string) string

func textsOf(object value) texts {
	return func(name string) string { return object.get(name).text() }
}

// variables looks up those that an agent's file sets. For a connected agent,
// it gives what they were before magpie replaced them.
func (r reader) variables(template string, under ...string) texts {
	doc := r.load(template)
	now := func(name string) string { return doc.get(append(under, name)...).text() }
	if !strings.Contains(now("ANTHROPIC_AUTH_TOKEN")+now("ANTHROPIC_CUSTOM_HEADERS")+now("GEMINI_API_KEY"), ownPrefix) || r.edits == nil {
		return now
	}
	return func(name string) string { return confedit.Text(r.edits.Before(r.path(template), append(under, name))) }
}

func claudeEndpoint(name string, env texts) Endpoint {
	e := Endpoint{
		Name: name, Preset: "anthropic", API: wire.Anthropic, URL: env("ANTHROPIC_BASE_URL"), Scope: TheseInUse,
		Keys:    oneKey(cmp.Or(env("ANTHROPIC_AUTH_TOKEN"), env("ANTHROPIC_API_KEY"), env("OPENROUTER_API_KEY"), env("GOOGLE_API_KEY"))),
		Headers: map[string]string{},
	}
	for _, role := range []string{"", "DEFAULT_FABLE_", "DEFAULT_OPUS_", "DEFAULT_SONNET_", "DEFAULT_HAIKU_", "SMALL_FAST_"} {
		id, _, _ := strings.Cut(env("ANTHROPIC_"+role+"MODEL"), "[") // [1m] is Claude Code's own mark
		e.Models = append(e.Models, id)
	}
	for line := range strings.Lines(env("ANTHROPIC_CUSTOM_HEADERS")) {
		if header, text, found := strings.Cut(line, ":"); found {
			e.Headers[strings.TrimSpace(header)] = strings.TrimSpace(text)
		}
	}
	return e
}

func (r reader) skipClaudeExtras(d *agent.Descriptor) {
	if r.path(d.Dir+"/.credentials.json") != "" {
		r.skip("Claude", errSignIn)
	}
	settings := r.load(d.Config)
	if settings.hasAny("apiKeyHelper") {
		r.skip("apiKeyHelper", errKeyCommand)
	}
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY"} {
		if name := "CLAUDE_CODE_USE_" + cloud; settings.get("env", name).isTrue() {
			r.skip(name, errCloud)
		}
	}
}

var errCloud = problem.New("import.cloud", "it signs in to a cloud; add that with `magpie provider add bedrock`, `vertex` or `azure`")

func geminiEndpoint(name string, env texts) Endpoint {
	return Endpoint{
		Name: name, Preset: "google", API: wire.Gemini, URL: env("GOOGLE_GEMINI_BASE_URL"),
		Keys:   oneKey(cmp.Or(env("GEMINI_API_KEY"), env("GOOGLE_API_KEY"))),
		Models: []string{env("GEMINI_MODEL")}, Scope: TheseInUse,
	}
}

// readCodex reads config.toml and auth.json. The key in the second belongs to
// the provider in use, which need not be OpenAI.
func (r reader) readCodex(config, auth value) {
	active := config.get("model_provider").text()
	baseURL := config.get("openai_base_url").text()
	if active == ownName && r.edits != nil {
		active = confedit.Text(r.edits.Before(r.path("${CODEX_HOME:-~/.codex}/config.toml"), confedit.Path{"model_provider"}))
	}
	key := auth.get("OPENAI_API_KEY").text()
	if auth.get("tokens").isObject() {
		r.skip("ChatGPT", errSignIn)
	}
	for id, entry := range config.get("model_providers").members() {
		e := codexEndpoint(id, entry, config)
		if id == active && e.Keys[0].Key == "" {
			e.Keys = oneKey(key)
		}
		r.add(e)
	}
	if key != "" && !config.get("model_providers").hasAny(active) {
		r.add(Endpoint{Preset: "openai", API: wire.Responses, URL: baseURL, Keys: oneKey(key), Scope: AllModels})
	}
}

func codexEndpoint(id string, entry, config value) Endpoint {
	e := Endpoint{
		Name: id, URL: entry.get("base_url").text(), API: apiNamed(entry.get("wire_api").text(), wire.Responses),
		Keys: oneKey(entry.get("experimental_bearer_token").text()), Headers: entry.get("http_headers").pairs(), Scope: TheseInUse,
	}
	if name := entry.get("env_key").text(); name != "" && e.Keys[0].Key == "" {
		e.Keys = oneKey(envPrefix + name)
	}
	for header, name := range entry.get("env_http_headers").pairs() {
		if os.Getenv(name) != "" { // Codex too leaves out one that is not set
			e.Headers[header] = "${" + name + "}"
		}
	}
	query := url.Values{}
	for name, text := range entry.get("query_params").pairs() {
		query.Set(name, text)
	}
	if len(query) > 0 && e.URL != "" {
		e.URL += "?" + query.Encode()
	}
	users := []value{config}
	for _, profile := range config.get("profiles").members() {
		users = append(users, profile)
	}
	for _, user := range users {
		if user.get("model_provider").text() == id {
			e.Models = append(e.Models, user.get("model").text())
		}
	}
	return e
}

func (r reader) readOpenCode(config, auth value) {
	keys := r.readKeys(auth)
	for id, entry := range config.get("provider").members() {
		e := r.openCodeEndpoint(id, entry)
		e.Keys[0].Key = cmp.Or(e.Keys[0].Key, keys[id])
		delete(keys, id)
		r.addIfSet(e)
	}
	r.addKeys(keys)
}

func (r reader) openCodeEndpoint(name string, entry value) Endpoint {
	options := entry.get("options")
	key := options.get("apiKey").text()
	if template, found := strings.CutPrefix(key, "{file:"); found {
		template = strings.TrimSuffix(template, "}")
		text, err := os.ReadFile(cmp.Or(r.path(template), r.path("$XDG_CONFIG_HOME/opencode/"+template), template))
		r.skip(name, err)
		key = strings.TrimSpace(string(text))
	}
	e := Endpoint{
		Name: name, URL: options.get("baseURL").text(), API: apiNamed(entry.get("npm").text(), apiNamed(name, wire.Chat)),
		Keys: oneKey(key), Headers: options.get("headers").pairs(), Scope: TheseInUse,
	}
	for id, model := range entry.get("models").members() {
		e.Models = append(e.Models, cmp.Or(model.get("id").text(), id))
	}
	return e
}

// readKeys reads the auth.json of OpenCode or pi, by vendor.
func (r reader) readKeys(auth value) map[string]string {
	keys := map[string]string{}
	for id, entry := range auth.whole().members() {
		if entry.get("type").isOneOf("api", "api_key") {
			keys[id] = keyOf(entry.get("key").text())
		} else {
			r.skip(id, errSignIn)
		}
	}
	return keys
}

func (r reader) addKeys(keys map[string]string) {
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		r.add(Endpoint{Name: id, Keys: oneKey(keys[id]), Scope: AllModels})
	}
}

// readProviders reads providers that are keyed by name.
func (r reader) readProviders(providers, auth value) {
	keys := r.readKeys(auth)
	for name, entry := range providers.members() {
		if entry.hasAny("oauth") {
			r.skip(name, errSignIn)
			continue
		}
		e := commonEndpoint(name, entry)
		e.Keys[0].Key = cmp.Or(keys[name], e.Keys[0].Key)
		delete(keys, name)
		r.addIfSet(e)
	}
	r.addKeys(keys)
}

// commonEndpoint reads a provider in the words that most agents have for one.
func commonEndpoint(name string, entry value) Endpoint {
	return Endpoint{
		Name: name, URL: entry.first("baseUrl", "base_url", "apiBase", "url").text(),
		API:     apiNamed(entry.first("api", "api_mode", "api_backend", "type", "provider").text(), wire.Chat),
		Keys:    oneKey(entry.first("apiKey", "api_key").text()),
		Headers: entry.first("headers", "extra_headers").pairs(),
		Models:  entry.get("models").modelIDs(), Scope: TheseInUse,
	}
}

// readModelList reads models that each have an address and a key of their own.
func (r reader) readModelList(models value) {
	for _, entry := range models.list() {
		e := commonEndpoint("", entry)
		e.Preset = entry.get("provider").text()
		e.Models = []string{entry.first("model", "id").text()}
		r.addIfSet(e)
	}
}

func grokEndpoint(name string, entry value) Endpoint {
	e := commonEndpoint(name, entry)
	e.Preset = "xai"
	e.Models = []string{entry.get("model").text()}
	if variable := entry.get("env_key").text(); variable != "" && e.Keys[0].Key == "" {
		e.Keys = oneKey(envPrefix + variable)
	}
	return e
}

func (r reader) readQwen(settings value) {
	for api, models := range settings.get("modelProviders").members() {
		for _, entry := range models.list() {
			e := commonEndpoint("", entry)
			e.Preset = api
			e.API = apiNamed(api, wire.Chat)
			e.Models = []string{entry.get("id").text()}
			if name := entry.get("envKey").text(); name != "" {
				e.Keys = oneKey(cmp.Or(settings.get("env", name).text(), envPrefix+name))
			}
			r.addIfSet(e)
		}
	}
}

func (r reader) readCline(config value) {
	for name, entry := range config.get("providers").members() {
		settings := entry.get("settings")
		if entry.get("tokenSource").isOneOf("oauth") {
			r.skip(name, errSignIn)
			continue
		}
		e := commonEndpoint("", settings)
		e.Preset = name
		e.Models = []string{settings.get("model").text()}
		r.addIfSet(e)
	}
}

// skipKeychain names the providers of an agent that keeps no key in its files.
func (r reader) skipKeychain(names []string) {
	for _, name := range names {
		if name != "" && name != ownName {
			r.skip(name, problem.New("import.keychain", "its key is in the system's keychain, which magpie does not read for other programs"))
		}
	}
}
