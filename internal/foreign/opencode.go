package foreign

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/wire"
)

// isOpenCode is also true of Kilo, which is built on OpenCode.
func isOpenCode(d *agent.Descriptor) bool { return d.ID == "opencode" || d.ID == "kilo" }

// findOpenCode merges the user's settings in the order in which the agent does.
func (r reader) findOpenCode(d *agent.Descriptor) {
	variable := variablePrefix(d.ID) + "_CONFIG"
	inFolder := func(folder string) []string {
		return []string{folder + "/" + d.ID + ".json", folder + "/" + d.ID + ".jsonc"}
	}
	files := append([]string{d.Dir + "/config.json"}, inFolder(d.Dir)...)
	if d.ID == "kilo" {
		files = append(files, d.Dir+"/opencode.json", d.Dir+"/opencode.jsonc")
	}
	if file := os.Getenv(variable); file != "" {
		files = append(files, absolute(file))
	}
	files = append(files, inFolder("~/."+d.ID)...)
	if folder := os.Getenv(variable + "_DIR"); folder != "" {
		files = append(files, inFolder(absolute(folder))...)
	}
	config := r.loadMerged(files)
	if text := os.Getenv(variable + "_CONTENT"); text != "" {
		content, err := parse(confedit.JSON, text)
		if err != nil {
			r.unread = unreadDoubt("$" + variable + "_CONTENT")
		}
		config = config.merged(content.whole())
	}
	auth := r.load("${XDG_DATA_HOME:-~/.local/share}/" + d.ID + "/auth.json")
	project := r.loadMerged(append(inFolder(absolute(".")), inFolder(absolute("."+d.ID))...))
	r.readOpenCode(config, auth, project)
	r.readServers(config, d.Library.MCPFormat)
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // with no working folder, it names no file
	return path
}

func (r *reader) loadMerged(templates []string) (all value) {
	for _, template := range templates {
		all = all.merged(r.loadSettings(template).whole())
	}
	return all
}

// readOpenCode takes no address from the project's settings, which anybody may
// have written. One that is there still casts doubt on the vendor's.
func (r reader) readOpenCode(config, auth, project value) {
	keys := r.readKeys(auth)
	var endpoints []Endpoint
	for id, entry := range config.get("provider").members() {
		e := r.openCodeEndpoint(id, entry)
		e.Keys[0].Key = cmp.Or(e.Keys[0].Key, keys[id])
		delete(keys, id)
		endpoints = append(endpoints, e)
	}
	for _, e := range append(endpoints, keyEndpoints(keys)...) {
		e.doubt = cmp.Or(e.doubt, doubtFrom(strayAddress(project.get("provider", e.Name))))
		e.Off = isTurnedOff(config, e.Name)
		if e.URL == "" && e.Keys[0].Key == "" && auth.hasAny(e.Name) {
			continue // readKeys has named its sign-in
		}
		if e.Keys[0].Key == "" && slices.Contains(openCodeClouds, e.Name) {
			e.fault = cmp.Or(e.fault, errCloud)
		}
		r.add(e)
	}
}

// openCodeClouds are the providers that, with no key, sign in through their cloud's own tools.
var openCodeClouds = []string{"amazon-bedrock", "google-vertex", "google-vertex-anthropic"}

func isTurnedOff(config value, id string) bool {
	enabled := config.get("enabled_providers")
	return slices.Contains(config.get("disabled_providers").modelIDs(), id) || enabled.isList() && !slices.Contains(enabled.modelIDs(), id)
}

func (r reader) openCodeEndpoint(name string, entry value) Endpoint {
	options := entry.get("options")
	e := Endpoint{
		Name: name, URL: options.get("baseURL").text(), API: apiNamed(entry.get("npm").text(), apiNamed(name, wire.Chat)),
		Keys: oneKey(options.get("apiKey").text()), Headers: options.get("headers").pairs(), Scope: TheseInUse,
		doubt: doubtFrom(strayAddress(entry)),
	}
	if name == "amazon-bedrock" {
		e.Region = options.get("region").text()
	}
	if template, found := strings.CutPrefix(e.Keys[0].Key, "{file:"); found {
		template = strings.TrimSuffix(template, "}")
		text, err := os.ReadFile(cmp.Or(r.path(template), r.path("$XDG_CONFIG_HOME/opencode/"+template), template))
		e.Keys = oneKey(strings.TrimSpace(string(text)))
		e.fault = err
	}
	for id, model := range entry.get("models").members() {
		e.Models = append(e.Models, cmp.Or(model.get("id").text(), id))
	}
	return e
}
