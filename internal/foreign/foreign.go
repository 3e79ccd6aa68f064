// Package foreign reads the set-up that a user has in other programs: coding
// agents, CC Switch, claude-code-router, CLIProxyAPI and LiteLLM. It never
// writes their files, and never takes a sign-in.
package foreign

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/library"
	"magpie/internal/problem"
	"magpie/internal/route"
)

// Setup is what the other programs hold. One thing may be in it many times.
type Setup struct {
	Endpoints    []*Endpoint
	Groups       []Group
	Servers      []Server
	Skills       []Skill
	Instructions []Instructions
	Skipped      []Skipped
}

// Group is a name that stands for one model or several.
type Group struct {
	Source, Name string
	Members      []Member
	Ordered      bool // a member is used only when those before it fail
}

// Member is one of a group's models.
type Member struct {
	Endpoint *Endpoint
	Model    string
	When     *route.Rule // the conditions that put it first, if any
}

// Server is an MCP server.
type Server struct {
	Source string
	library.Server
}

// Skill is a folder with a SKILL.md.
type Skill struct{ Source, Name, Folder string }

// Instructions is a text that an agent is given in every project.
type Instructions struct {
	Source, Text string
	Agent        string // the id of the agent that has it already
}

// Skipped is something that cannot be taken.
type Skipped struct {
	Source string          `json:"source"`
	Name   string          `json:"name,omitempty"`
	Reason problem.Message `json:"reason"`
}

// reader adds what one program holds to a Setup.
type reader struct {
	*Setup
	source string
	env    *agent.Env
	// edits knows what magpie has replaced in the agents' files. It may be nil.
	edits *confedit.Tx
	// gatewayURL is where this magpie listens.
	gatewayURL string
	// own looks up the variables that the program's own files set. It may be nil.
	own texts
	// unread is set if a file that may hold a key's address could not be read.
	unread error
}

func (r reader) ownVariable(name string) string {
	if r.own == nil {
		return ""
	}
	return r.own(name)
}

// lookUp gives a variable as the program sees it.
func (r reader) lookUp(name string) string { return cmp.Or(r.ownVariable(name), os.Getenv(name)) }

func (r reader) from(source string) reader {
	r.source = source
	return r
}

// skip records why something is left out, unless err is nil.
func (r reader) skip(name string, err error) {
	if err == nil {
		return
	}
	skipped := Skipped{r.source, name, problem.Describe(err)}
	same := func(s Skipped) bool {
		return s.Source == skipped.Source && s.Name == name && s.Reason.Text == skipped.Reason.Text
	}
	// A repeat is close to its first, and a file may have thousands of entries.
	const lookBack = 64
	if !slices.ContainsFunc(r.Skipped[max(len(r.Skipped)-lookBack, 0):], same) {
		r.Skipped = append(r.Skipped, skipped)
	}
}

// path expands one of agent.Env's templates, and is "" if there is no such file.
func (r reader) path(template string) string {
	path, err := r.env.Expand(template)
	if err != nil {
		return ""
	}
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return ""
	}
	return path
}

// load reads the file at a template. One that is missing or faulty is empty.
func (r reader) load(template string) value { return r.loadSettings(template) }

// loadSettings is load for a file that may hold the address of a key that is
// kept elsewhere. If it is faulty, r takes no such key to be its vendor's.
func (r *reader) loadSettings(template string) value {
	path := r.path(template)
	if path == "" {
		return value{}
	}
	doc, err := loadFile(path)
	if err != nil {
		r.skip("", err)
		r.unread = unreadDoubt(path)
	}
	return doc
}

// Find looks in the usual places of the agents, CC Switch and claude-code-router.
// A file that cannot be read is among the Skipped.
func Find(agents []*agent.Descriptor, env *agent.Env, edits *confedit.Tx, gatewayURL string) *Setup {
	r := reader{Setup: new(Setup), env: env, edits: edits, gatewayURL: gatewayURL}
	// These two come first, since they have names for what they write into the agents.
	r.from(ccSwitch).findCCSwitch()
	r.from(codeRouter).findCodeRouter()
	for _, d := range agents {
		r.from(d.Name).findAgent(d)
	}
	return r.Setup
}

// ReadFile reads one file, and tells whose it is by its content.
func ReadFile(path string, env *agent.Env, gatewayURL string) (*Setup, error) {
	r := reader{Setup: new(Setup), env: env, gatewayURL: gatewayURL}
	start, err := readStart(path)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(start, []byte("SQLite format 3\x00")):
		return r.Setup, r.readDatabase(path)
	case bytes.Contains(start, []byte("-- CC Switch SQLite")):
		return nil, problem.New("import.sqlDump", "%s is CC Switch's SQL export; give its database instead, ~/.cc-switch/cc-switch.db", path)
	}
	doc, err := loadFile(path)
	if err != nil {
		return nil, err
	}
	switch {
	case doc.hasAny("model_list", "include", "litellm_settings"):
		r.from(liteLLM).readLiteLLM(doc, filepath.Dir(path))
	case isCLIProxy(doc):
		r.from(cliProxy).readCLIProxy(doc)
	case doc.first("Providers", "providers").isList():
		r.from(codeRouter).readCodeRouter(doc)
	case isCCSwitch(doc):
		r.from(ccSwitch).readCCSwitchJSON(doc)
	case !r.from(filepath.Base(path)).readAgentFile(doc):
		return nil, unknownFormat(path)
	}
	return r.Setup, nil
}

func unknownFormat(path string) error {
	return problem.New("import.unknownFormat", "%s is not a magpie export, nor a configuration of LiteLLM, CLIProxyAPI, claude-code-router, CC Switch, Claude Code, Codex or OpenCode", path)
}

// readStart returns enough of a file to tell its kind.
func readStart(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, problem.New("file.irregular", "%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 64))
}

func (r reader) readDatabase(path string) error {
	db, err := openDatabase(path)
	if err != nil {
		return err
	}
	defer db.Close()
	switch {
	case slices.Contains(db.tables, "providers"):
		return r.from(ccSwitch).readCCSwitchDatabase(db)
	case slices.Contains(db.tables, "app_config"):
		return r.from(codeRouter).readCodeRouterDatabase(db)
	}
	return unknownFormat(path)
}
