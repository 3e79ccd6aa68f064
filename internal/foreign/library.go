package foreign

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/library"
	"magpie/internal/problem"
)

// findLibrary reads an agent's MCP servers, skills and instructions.
func (r reader) findLibrary(d *agent.Descriptor) {
	if d.Library.MCP != "" {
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
}

// readServer takes a server in any agent's spelling.
func (r reader) readServer(name string, entry value) {
	kind := entry.first("type", "transport")
	if kind.isOneOf("builtin", "platform") { // a part of Goose
		return
	}
	s := library.Server{
		Name: name, URL: entry.first("httpUrl", "url", "serverUrl", "uri").text(),
		Env: entry.first("env", "environment", "envs").pairs(), Headers: entry.first("headers", "http_headers").pairs(),
	}
	var words []string
	for _, word := range append(entry.first("command", "cmd").list(), entry.get("args").elements()...) {
		words = append(words, cmp.Or(confedit.Text(word.raw), word.text()))
	}
	if s.URL == "" && words != nil {
		s.Command = words[0]
		s.Args = words[1:]
	}
	for _, setting := range []string{"cwd", "bearer_token_env_var", "env_http_headers", "env_vars", "oauth"} {
		if held := entry.get(setting); len(held.pairs())+len(held.elements()) > 0 || held.text() != "" && !held.isFalse() {
			r.skip(name, problem.New("import.serverSetting", "it has the setting %s, which not every agent can be given", setting))
			return
		}
	}
	switch {
	case entry.get("disabled").isTrue() || entry.get("enabled").isFalse():
		r.skip(name, errOff)
	case kind.isOneOf("sse"):
		r.skip(name, problem.New("import.sse", "it speaks MCP over SSE, and the Library has only commands and Streamable HTTP"))
	case s.URL == "" && s.Command == "":
		r.skip(name, problem.New("import.noCommand", "it has neither a command nor a URL"))
	default:
		r.Servers = append(r.Servers, Server{r.source, s})
	}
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
