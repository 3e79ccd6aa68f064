package foreign

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

// findAgent reads an agent's providers, and what it has of the Library's kinds.
func (r reader) findAgent(d *agent.Descriptor) {
	switch d.ID {
	case "claude":
		e := claudeEndpoint("", r.variables(d.Config, "env"))
		r.addIfSet(r.withShellAddress(e, "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"))
		r.skipClaudeExtras(d)
	case "codex":
		r.findCodex(d)
	case "gemini":
		r.own = r.variables(d.Dir + "/.env")
		r.addIfSet(r.withShellAddress(geminiEndpoint("", r.own), "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "GOOGLE_API_KEY"))
		if r.path(d.Dir+"/oauth_creds.json") != "" {
			r.skip("Google", errSignIn)
		}
	case "opencode", "kilo":
		r.findOpenCode(d)
	case "pi":
		models := r.loadSettings(d.Dir + "/models.json")
		r.readProviders(models.get("providers"), r.readKeys(r.load(d.Dir+"/auth.json")))
	case "openclaw":
		r.findOpenClaw(d)
	case "crush", "kimi":
		r.readProviders(r.load(d.Config).get("providers"), nil)
	case "qwen":
		r.readQwen(r.load(d.Config), r.load(d.Dir+"/.env"))
	case "droid":
		r.readModelList(r.load(d.Config).get("customModels"))
	case "codebuddy":
		r.readModelList(r.load(d.Dir + "/models.json").get("models"))
	case "continue":
		r.findContinue(d)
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
		config := r.load(d.Config)
		for _, entry := range config.get("model").members() {
			r.addIfSet(grokEndpoint("", entry, config))
		}
	}
	r.findLibrary(d)
}

// readAgentFile reads an agent's file that was copied from elsewhere, and reports whether it is one.
func (r reader) readAgentFile(doc value) bool {
	r.addIfSet(claudeEndpoint("", textsOf(doc.get("env"))))
	r.readCodex(doc, nil, value{})
	r.readOpenCode(doc, value{}, value{})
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
	if env("ANTHROPIC_MODEL")+env("ANTHROPIC_DEFAULT_OPUS_MODEL")+env("ANTHROPIC_DEFAULT_SONNET_MODEL") == "" {
		e.Scope = AllModels // its main model is one of Claude's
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

// keyEndpoints makes an endpoint of each key that has only its vendor's name.
func keyEndpoints(keys map[string]string) (endpoints []Endpoint) {
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		endpoints = append(endpoints, Endpoint{Name: id, Keys: oneKey(keys[id]), Scope: AllModels})
	}
	return endpoints
}

// readProviders reads providers that are keyed by name, and the keys that are kept apart from them.
func (r reader) readProviders(providers value, keys map[string]string) {
	for name, entry := range providers.members() {
		if entry.hasAny("oauth") {
			r.skip(name, errSignIn)
			continue
		}
		e := commonEndpoint(name, entry)
		e.Keys[0].Key = cmp.Or(keys[name], e.Keys[0].Key)
		delete(keys, name)
		e.Off = entry.get("disable").isTrue()
		r.add(e)
	}
	for _, e := range keyEndpoints(keys) {
		r.add(e)
	}
}

// commonEndpoint reads a provider in the words that most agents have for one.
func commonEndpoint(name string, entry value) Endpoint {
	kind := entry.first("api", "api_mode", "api_backend", "type", "provider")
	key := entry.first("apiKey", "api_key")
	e := Endpoint{
		Name: name, URL: entry.first("baseUrl", "base_url", "apiBase", "url").text(),
		API:     apiNamed(kind.text(), wire.Chat),
		Keys:    oneKey(key.text()),
		Headers: entry.first("headers", "extra_headers").pairs(),
		Models:  entry.get("models").modelIDs(), Scope: TheseInUse,
		doubt: doubtFrom(strayAddress(entry)),
	}
	if key.isObject() {
		e.Keys, e.fault = referredKey(key)
	}
	if kind.isOneOf("ollama") {
		e.URL = ollamaBase(e.URL)
	}
	return e
}

// readModelList reads models that each have an address and a key of their own.
func (r reader) readModelList(models value) {
	for _, entry := range models.list() {
		e := commonEndpoint("", entry)
		e.Preset = entry.get("provider").text()
		e.Models = []string{entry.first("model", "id").text()}
		r.add(e)
	}
}

func grokEndpoint(name string, entry, config value) Endpoint {
	e := commonEndpoint(name, entry)
	e.Preset = "xai"
	e.doubt = cmp.Or(e.doubt, doubtFrom(strayAddress(config.get("endpoints"))), doubtFrom(strayAddress(config.get("model_providers"))))
	e.Models = []string{entry.get("model").text()}
	if variable := entry.get("env_key").text(); variable != "" && e.Keys[0].Key == "" {
		e.Keys = oneKey(envPrefix + variable)
	}
	return e
}

func (r reader) readQwen(settings, dotEnv value) {
	r.own = func(name string) string { return cmp.Or(dotEnv.get(name).text(), settings.get("env", name).text()) }
	for api, models := range settings.get("modelProviders").members() {
		for _, entry := range models.list() {
			e := commonEndpoint("", entry)
			e.Preset = api
			e.API = apiNamed(api, wire.Chat)
			e.Models = []string{entry.get("id").text()}
			if name := entry.get("envKey").text(); name != "" {
				e.Keys = oneKey(envPrefix + name)
				if name != variablePrefix(api)+"_API_KEY" { // api names a protocol, which many vendors speak
					e.doubt = KeyMayBeFor(strings.TrimSuffix(name, "_API_KEY"))
				}
			}
			e.doubt = cmp.Or(e.doubt, doubtFrom(strayAddress(settings.get("security", "auth"))))
			r.add(e)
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
		r.add(e)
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
