package foreign

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/wire"
)

// codexBuiltIn is the provider that Codex uses unless it is told another.
const codexBuiltIn = "openai"

func (r reader) findCodex(d *agent.Descriptor) {
	r.own = textsOf(r.loadSettings(d.Dir + "/.env"))
	config := r.loadSettings(d.Config)
	var profileFiles []value
	entries, _ := os.ReadDir(r.path(d.Dir)) // loading config.toml has reported a fault of the folder
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".config.toml") {
			profileFiles = append(profileFiles, r.loadSettings(d.Dir+"/"+entry.Name()))
		}
	}
	r.restoreCodex(config, r.path(d.Config))
	r.readCodex(config, profileFiles, r.load(d.Dir+"/auth.json"))
}

// restoreCodex puts back, in memory, the provider and model that connecting replaced.
func (r reader) restoreCodex(config value, file string) {
	connected := config.get("model_provider").text() == ownName || r.isGateway(config.get("openai_base_url").text())
	if !connected || r.edits == nil {
		return
	}
	profile := config.get("profile").text()
	r.skip("", config.doc.Delete(confedit.Path{"model"})) // it is one of magpie's
	replaced := []confedit.Path{
		{"model"}, {"model_provider"}, {"openai_base_url"}, {"profiles", profile, "model"}, {"profiles", profile, "model_provider"},
	}
	for _, path := range replaced {
		if before := r.edits.Before(file, path); before != nil {
			r.skip("", config.doc.Set(path, before))
		}
	}
}

// codexProvider is the id of the provider in use.
func codexProvider(config value) string {
	profile := config.get("profiles", config.get("profile").text())
	id := cmp.Or(profile.get("model_provider").text(), config.get("model_provider").text())
	if id == "" || id == ownName {
		return codexBuiltIn
	}
	return id
}

// codexUsers lists the settings and then their profiles.
func codexUsers(config value, profileFiles ...value) []value {
	users := append([]value{config}, profileFiles...)
	for _, profile := range config.get("profiles").members() {
		users = append(users, profile)
	}
	return users
}

// readCodex reads config.toml, the profiles' files and auth.json. The key in the
// last belongs to the provider in use, which need not be OpenAI.
func (r reader) readCodex(config value, profileFiles []value, auth value) {
	if auth.get("tokens").isObject() {
		r.skip("ChatGPT", errSignIn)
	}
	active := codexProvider(config)
	key := auth.get("OPENAI_API_KEY").text()
	users := codexUsers(config, profileFiles...)
	builtIn := Endpoint{Preset: "openai", API: wire.Responses, Keys: oneKey(key), Scope: AllModels}
	if address := config.get("openai_base_url").text(); !r.isGateway(address) {
		builtIn.URL = address
	}
	keyTaken := key == ""
	for _, user := range users {
		builtIn.doubt = cmp.Or(builtIn.doubt, r.doubtUnlessOpenAI(user.get("openai_base_url").text()))
		for id, entry := range user.get("model_providers").members() {
			e := r.codexEndpoint(id, entry, users)
			switch {
			case key == "":
			case e.Keys[0].Key != "":
				keyTaken = keyTaken || e.Keys[0].Key == key
			case id == active:
				e.Keys = oneKey(key)
				keyTaken = true
			case entry.get("requires_openai_auth").isTrue() || isRemote(e.URL):
				// It gets the key whenever it is chosen, so either of the two may own it.
				e.fault = KeyMayBeFor(active)
				builtIn.doubt = KeyMayBeFor(id)
			}
			r.add(e)
		}
	}
	if active != codexBuiltIn {
		builtIn.fault = KeyMayBeFor(active)
	}
	if !keyTaken {
		r.add(builtIn)
	}
}

func (r reader) doubtUnlessOpenAI(address string) error {
	openAI := Endpoint{Preset: "openai"}
	if r.isGateway(address) || openAI.isVendors(address) {
		return nil
	}
	return doubtFrom(address)
}

func isRemote(text string) bool {
	address, err := parseAddress(text)
	return err == nil && !isLocal(address.Hostname())
}

// codexEndpoint reads a provider. users are the settings and then their profiles, which name its models.
func (r reader) codexEndpoint(id string, entry value, users []value) Endpoint {
	e := Endpoint{
		Name: id, URL: entry.get("base_url").text(), API: apiNamed(entry.get("wire_api").text(), wire.Responses),
		Keys: oneKey(entry.get("experimental_bearer_token").text()), Headers: entry.get("http_headers").pairs(), Scope: TheseInUse,
		doubt: doubtFrom(strayAddress(entry)),
	}
	if name := entry.get("env_key").text(); name != "" && e.Keys[0].Key == "" {
		e.Keys = oneKey(envPrefix + name)
	}
	for header, name := range entry.get("env_http_headers").pairs() {
		if r.lookUp(name) != "" { // Codex too leaves out one that is not set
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
	for _, user := range users {
		if cmp.Or(user.get("model_provider").text(), users[0].get("model_provider").text()) == id {
			e.Models = append(e.Models, user.get("model").text())
		}
	}
	return e
}
