package foreign

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/library"
	"magpie/internal/problem"
)

// findLibrary reads an agent's MCP servers, skills and instructions.
func (r reader) findLibrary(d *agent.Descriptor) {
	if d.Library.MCP != "" && !isOpenCode(d) { // findOpenCode reads them from several files
		r.readServers(r.load(d.Library.MCP), d.Library.MCPFormat)
	}
	if folder := r.path(d.Library.Skills); folder != "" {
		entries, err := os.ReadDir(folder)
		r.skip("", err)
		for _, entry := range entries {
			// A hidden folder holds the skills that come with the agent.
			if !strings.HasPrefix(entry.Name(), ".") && !entry.Type().IsRegular() {
				r.readSkill(filepath.Join(folder, entry.Name()))
			}
		}
	}
	if path := r.path(d.Library.Instructions); path != "" {
		r.skip("", r.readInstructions(path, d.ID))
	}
}

func (r reader) readServers(doc value, format string) {
	for name, entry := range doc.get(library.ServersKey(format)).members() {
		r.readServer(name, entry)
	}
	if format != "claude" {
		return
	}
	for folder, project := range doc.get("projects").members() {
		for name := range project.get("mcpServers").members() {
			r.skip(name, problem.New("import.projectServer", "it belongs to the project %s, and the Library's servers go to every project", folder))
		}
	}
}

// serverSettings are those that a server needs in order to work, and that the Library has no place for.
var serverSettings = []string{
	"cwd", "bearer_token_env_var", "env_http_headers", "env_vars", "env_keys", "oauth", "headersHelper", "auth_type", "auth_value",
	"apiKey", "requestOptions",
}

// readServer takes a server in any agent's spelling.
func (r reader) readServer(name string, entry value) {
	kind := entry.first("type", "transport")
	if kind.isOneOf("builtin", "platform") { // a part of Goose
		return
	}
	s := library.Server{
		Name: name, URL: entry.first("httpUrl", "url", "serverUrl", "uri").text(),
		Env: entry.first("env", "environment", "envs").pairs(), Headers: entry.first("headers", "http_headers", "static_headers").pairs(),
	}
	var words []string
	for _, word := range append(entry.first("command", "cmd").list(), entry.get("args").elements()...) {
		words = append(words, cmp.Or(confedit.Text(word.raw), word.text()))
	}
	if s.URL == "" && words != nil {
		s.Command = words[0]
		s.Args = words[1:]
	}
	for _, setting := range serverSettings {
		if held := entry.get(setting); len(held.pairs())+len(held.elements()) > 0 || held.text() != "" && !held.isFalse() && !held.isOneOf("none") {
			r.skip(name, problem.New("import.serverSetting", "it has the setting %s, which not every agent can be given", setting))
			return
		}
	}
	_, badAddress := parseAddress(s.URL)
	switch reference := referenceIn(s); {
	case entry.get("disabled").isTrue() || entry.get("enabled").isFalse():
		r.skip(name, errOff)
	case kind.isOneOf("sse"):
		r.skip(name, problem.New("import.sse", "it speaks MCP over SSE, and the Library has only commands and Streamable HTTP"))
	case s.URL == "" && s.Command == "":
		r.skip(name, problem.New("import.noCommand", "it has neither a command nor a URL"))
	case reference != "":
		r.skip(name, problem.New("import.serverVariable", "it refers to $%s, which not every agent would fill in", reference))
	case s.URL != "" && badAddress != nil:
		r.skip(name, badAddress)
	default:
		r.Servers = append(r.Servers, Server{r.source, s})
	}
}

// referenceIn names a variable that the server's agent fills in, or is "". Arguments
// do not count, since a shell or the server itself may fill those in, unless
// they hold one of Continue's secrets.
func referenceIn(s library.Server) string {
	for _, argument := range s.Args {
		if found := variable().FindString(argument); strings.HasPrefix(found, "${{") {
			return variableName(found)
		}
	}
	texts := slices.Concat([]string{s.URL}, slices.Sorted(maps.Values(s.Env)), slices.Sorted(maps.Values(s.Headers)))
	for _, text := range texts {
		// A bare $A amid other text may be part of a password.
		if found := variable().FindString(text); strings.Contains(found, "{") || found != "" && found == strings.TrimPrefix(text, "Bearer ") {
			return variableName(found)
		}
	}
	return ""
}

func (r reader) readSkill(folder string) {
	name, _, err := library.ReadSkill(folder)
	if err != nil {
		r.skip(filepath.Base(folder), err)
		return
	}
	r.Skills = append(r.Skills, Skill{r.source, name, folder})
}

// readInstructions leaves out the block that the Library itself wrote.
func (r reader) readInstructions(path, agentID string) error {
	doc, err := confedit.Load(path, confedit.Markdown)
	if err != nil {
		return err
	}
	if err := doc.Delete(confedit.Path{"instructions"}); err != nil {
		return err
	}
	r.addInstructions(string(doc.Bytes()), agentID)
	return nil
}

func (r reader) addInstructions(text, agentID string) {
	if text = library.PlainText(text); text != "" {
		r.Instructions = append(r.Instructions, Instructions{r.source, text, agentID})
	}
}
