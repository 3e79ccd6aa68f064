package foreign

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

const liteLLM = "LiteLLM"

// liteLLMFile is a config.yaml with the files that it includes.
type liteLLMFile struct {
	reader
	// apiBase is the address of the models that have none of their own.
	apiBase     string
	credentials map[string]value
	groups      namedGroups
}

func (r reader) readLiteLLM(doc value, folder string) {
	docs := []value{doc}
	for _, name := range doc.get("include").list() {
		path := name.text()
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		_, missing := readStart(path)
		included, err := loadFile(path)
		r.skip(name.text(), cmp.Or(missing, err))
		if missing != nil || err != nil {
			r.unread = unreadDoubt(path)
		}
		docs = append(docs, included)
	}
	variables := r.loadSettings(absolute(filepath.Join(folder, ".env"))).whole().pairs()
	r.own = func(name string) string { return variables[name] }
	f := &liteLLMFile{reader: r, credentials: map[string]value{}}
	for _, doc := range docs {
		f.apiBase = cmp.Or(doc.get("litellm_settings", "api_base").text(), f.apiBase)
		for name, text := range doc.get("environment_variables").members() {
			variables[name] = text.text()
		}
		for _, credential := range doc.get("credential_list").list() {
			f.credentials[credential.get("credential_name").text()] = credential.get("credential_values")
		}
	}
	for _, doc := range docs {
		for _, entry := range doc.get("model_list").list() {
			name := entry.get("model_name").text()
			r.skip(name, f.readModel(name, entry.get("litellm_params")))
			r.skipOthers(name, entry, "model_name", "litellm_params")
		}
	}
	for _, doc := range docs {
		f.readSettings(doc)
	}
	r.Groups = append(r.Groups, f.groups.groups...)
}

// liteLLMParams are the parameters that readModel carries over.
var liteLLMParams = []string{
	"model", "api_base", "base_url", "api_key", "api_version", "extra_headers", "custom_llm_provider",
	"aws_region_name", "vertex_project", "vertex_location", "litellm_credential_name",
}

func (f *liteLLMFile) readModel(name string, params value) error {
	credentialName := params.get("litellm_credential_name").text()
	credential, found := f.credentials[credentialName]
	if credentialName != "" && !found { // LiteLLM may keep it in its database
		return problem.New("import.credential", "the credential %s is not in the file", credentialName)
	}
	param := func(key string) string { return f.resolve(cmp.Or(params.get(key).text(), credential.get(key).text())) }
	vendor, model := splitLiteLLMModel(param("model"), param("custom_llm_provider"))
	if model == "" {
		return problem.New("import.noModel", "it has no litellm_params.model")
	}
	e, err := f.endpoint(vendor, param)
	if err != nil {
		return err
	}
	e.doubt = cmp.Or(e.doubt, doubtFrom(strayAddress(params)), doubtFrom(strayAddress(credential)))
	e.Headers = params.get("extra_headers").pairs()
	for header, text := range e.Headers {
		e.Headers[header] = f.resolve(text)
	}
	wild := strings.Contains(model, "*")
	if wild {
		e.Scope = AllModels
	} else {
		e.Models = []string{model}
	}
	added := f.add(e)
	if added == nil {
		return nil
	}
	if !wild {
		f.groups.add(f.source, cmp.Or(name, model), Member{Endpoint: added, Model: model})
	}
	f.skipOthers(name, params, liteLLMParams...)
	return nil
}

// resolve fills in a reference to a variable that the file itself sets.
func (f *liteLLMFile) resolve(text string) string {
	if name, found := strings.CutPrefix(text, "os.environ/"); found {
		return cmp.Or(f.own(name), text)
	}
	return text
}

// splitLiteLLMModel parts <vendor>/<id>. LiteLLM knows some makers' ids without the first part.
func splitLiteLLMModel(name, vendor string) (_, model string) {
	prefix, model, found := strings.Cut(name, "/")
	switch {
	case vendor != "" && prefix != vendor:
		return vendor, name
	case found:
		for _, way := range []string{"converse/", "invoke/", "responses/"} { // these choose among the vendor's APIs
			model = strings.TrimPrefix(model, way)
		}
		return prefix, model
	case strings.HasPrefix(name, "claude"):
		return "anthropic", name
	case slices.ContainsFunc([]string{"gpt-", "o1", "o3", "o4", "text-embedding-"}, func(start string) bool { return strings.HasPrefix(name, start) }):
		return "openai", name
	}
	return "", name
}

// liteLLMKeys are the variables that LiteLLM reads a key from, where that is not <VENDOR>_API_KEY.
var liteLLMKeys = map[string]string{"together_ai": "TOGETHERAI_API_KEY", "huggingface": "HF_TOKEN"}

func (f *liteLLMFile) endpoint(vendor string, param texts) (e Endpoint, err error) {
	e = Endpoint{Preset: vendor, API: apiNamed(vendor, wire.Chat), URL: cmp.Or(param("api_base"), param("base_url")), Keys: oneKey(param("api_key"))}
	known := (&Endpoint{Preset: vendor}).findPreset()
	if !known && (e.URL == "" || !slices.Contains([]string{"", "openai_like", "custom_openai", "litellm_proxy", "azure_ai"}, vendor)) {
		return e, problem.New("import.vendor", "magpie has no preset for the vendor of %s; add it by its address with `magpie provider add`", param("model"))
	}
	keyVariable := cmp.Or(liteLLMKeys[vendor], strings.ToUpper(vendor)+"_API_KEY")
	switch vendor {
	case "bedrock":
		e.doubt = doubtFrom(e.URL)
		e.URL = ""
		e.CloudCredentials = e.Keys[0].Key == ""
		e.Region, err = f.expand(param("aws_region_name"))
		return e, err
	case "vertex_ai":
		e.doubt = doubtFrom(e.URL)
		e.URL = ""
		project, projectErr := f.expand(param("vertex_project"))
		region, regionErr := f.expand(param("vertex_location"))
		e.Place = catalog.Place{Project: project, Region: region}
		return e, cmp.Or(projectErr, regionErr)
	case "ollama", "ollama_chat":
		e.URL, err = f.expand(e.URL)
		e.URL = ollamaBase(e.URL)
		return e, err
	case "lm_studio", "hosted_vllm":
		return e, nil
	case "azure":
		e.URL = cmp.Or(e.URL, "${AZURE_API_BASE}")
	}
	// A vendor's own key is not assumed for somebody else's address.
	if e.Keys[0].Key == "" && (e.URL == "" || vendor == "azure") {
		e.Keys = oneKey(envPrefix + keyVariable)
	}
	if e.URL == "" {
		e.URL = f.sharedAddress(vendor, e.Keys[0].Key)
	}
	return e, nil
}

// sharedAddress is where LiteLLM sends a vendor's models that have no address, or
// "" for the vendor's own. LiteLLM may run under another shell, so this one's
// address counts only for a key that comes from the shell too.
func (f *liteLLMFile) sharedAddress(vendor, key string) string {
	prefix := variablePrefix(vendor)
	names := []string{prefix + "_API_BASE", prefix + "_BASE_URL"}
	if vendor == "openai" {
		slices.Reverse(names)
	}
	address := cmp.Or(f.apiBase, f.own(names[0]), f.own(names[1]))
	name, isVariable := strings.CutPrefix(key, envPrefix)
	if address != "" || !isVariable || f.own(name) != "" {
		return address
	}
	address = cmp.Or(os.Getenv(names[0]), os.Getenv(names[1]))
	if name != prefix+"_API_KEY" || f.isGateway(address) {
		return ""
	}
	return address
}

// readSettings adds each name's fallbacks to its group, after its own models.
func (f *liteLLMFile) readSettings(doc value) {
	own := map[string][]Member{}
	for _, group := range f.groups.groups {
		own[group.Name] = slices.Clip(group.Members)
	}
	for _, section := range []string{"litellm_settings", "router_settings"} {
		for _, entry := range doc.get(section, "fallbacks").list() {
			for name, fallbacks := range entry.members() {
				for _, fallback := range fallbacks.modelIDs() {
					group := f.groups.find(name)
					if group == nil || own[fallback] == nil {
						f.skip(name+" → "+fallback, errNoProvider)
						continue
					}
					group.Members = append(group.Members, own[fallback]...)
					group.Ordered = true
				}
			}
		}
		f.skipOthers(section, doc.get(section), "fallbacks", "api_base")
	}
	if doc.get("general_settings").hasAny("master_key") {
		f.skip("master_key", errClientKeys)
	}
	f.skipOthers("general_settings", doc.get("general_settings"), "master_key")
	f.skipPresent("", doc, "guardrails", "search_tools", "vector_store_registry", "prompts")
	for name, entry := range doc.get("mcp_servers").members() {
		f.readServer(name, entry)
	}
}
