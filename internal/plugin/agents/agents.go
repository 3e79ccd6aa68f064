// Package agents turns a plugin's agent module into an agent.Descriptor.
package agents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/library"
	"magpie/internal/plugin"
	"magpie/internal/plugin/script"
	"magpie/internal/problem"
)

// Agent is a loaded agent module.
type Agent struct {
	*agent.Descriptor
	module   *script.Module
	declared *declaration
}

// Stale reports whether the module's files have changed since it was loaded.
func (a *Agent) Stale() bool { return a.module.Stale() }

// declaration is the module's `agent` export.
type declaration struct {
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Config  string          `json:"config"`
	Format  confedit.Format `json:"format"`
	Model   string          `json:"model"`
	Prefix  string          `json:"prefix"`
	Bin     string          `json:"bin"`
	Dir     string          `json:"dir"`
	UA      []string        `json:"ua"`
	Icon    string          `json:"icon"`
	Notice  string          `json:"notice"`
	Library places          `json:"library"`

	Aliases []string   `json:"aliases"`
	Base    string     `json:"base"`  // a second file, which is only read
	Merge   []string   `json:"merge"` // key paths whose members go beside the user's
	Startup *startup   `json:"startup"`
	Launch  *launching `json:"launch"`
	Effort  any        `json:"effort"` // every agent has that field

	Unknown map[string]jsontext.Value `json:",embed"`
}

// places are where the agent takes the Library's items from.
type places struct {
	agent.Library
	Unknown map[string]jsontext.Value `json:",embed"`
}

// startup is a second file, from which the agent takes the model that it starts with.
type startup struct {
	Config string          `json:"config"`
	Format confedit.Format `json:"format"`
	Model  string          `json:"model"`
	Keys   jsontext.Value  `json:"keys"` // further values, by key path

	Unknown map[string]jsontext.Value `json:",embed"`
}

// launching is how `magpie run` starts the agent.
type launching struct {
	Env   map[string]string `json:"env"`
	Model string            `json:"model"` // the flag that takes it
	Args  map[string]string `json:"args"`
	Plain []string          `json:"plain"`

	Unknown map[string]jsontext.Value `json:",embed"`
}

// Load runs a plugin's agent module and checks what it declares.
func Load(p *plugin.Installed) (*Agent, error) {
	module, err := script.Load(script.Source{Name: p.Short, Files: p.Files(), Entry: p.Agent})
	if err != nil {
		return nil, err
	}
	exported, err := module.Value("agent")
	if err != nil {
		return nil, err
	}
	if exported == nil {
		return nil, fmt.Errorf("%s has no `agent` export", p.Agent)
	}
	var declared declaration
	if err := json.Unmarshal(exported, &declared); err != nil {
		return nil, wrongType("agent", err)
	}
	if err := declared.check(module); err != nil {
		return nil, err
	}
	a := &Agent{declared.descriptor(p), module, &declared}
	a.Connect = a.connect
	for _, name := range module.Functions() {
		if name == "disconnect" || script.NamedLikeHook(name) {
			a.Unserved = append(a.Unserved, p.Agent+": "+name)
		}
	}
	if module.Has("own") {
		a.OwnModels = a.ownModels
	}
	if module.Has("launch") {
		a.Launch = a.launch
	} else if declared.Launch != nil {
		a.describeLaunch()
	}
	return a, nil
}

var validID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,39}$`) })

func (d *declaration) check(module *script.Module) error {
	d.Format = cmp.Or(d.Format, confedit.FormatOf(d.Config))
	if s := d.Startup; s != nil {
		s.Format = cmp.Or(s.Format, confedit.FormatOf(s.Config))
	}
	isBuiltIn := slices.ContainsFunc(agent.BuiltIn(), func(b *agent.Descriptor) bool { return b.ID == d.ID && !b.Yields })
	editable := []confedit.Format{confedit.JSON, confedit.YAML, confedit.TOML, confedit.Env}
	switch formats := library.MCPFormats(); {
	case !validID().MatchString(d.ID):
		return errors.New("agent.id must be up to 40 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit")
	case isBuiltIn || slices.Contains([]string{"all", "none", "magpie", "other"}, d.ID):
		return fmt.Errorf("agent.id %q is one of magpie's own", d.ID)
	case d.Config == "":
		return errors.New("agent.config must name the file to edit")
	case !slices.Contains(editable, d.Format):
		return errors.New("agent.format must be json, yaml, toml or env, unless agent.config ends that way")
	case d.Startup != nil && (d.Startup.Config == "" || d.Startup.Model == "" || !slices.Contains(editable, d.Startup.Format)):
		return errors.New("agent.startup needs config and model, and a format unless config's ending tells")
	case d.Launch != nil && d.Bin == "":
		return errors.New("agent.launch needs agent.bin, the command to start")
	case d.Model == "" && d.Startup == nil && !module.Has("connect"):
		return errors.New("an agent with no agent.model needs a `connect` export")
	case (d.Library.MCP != "" || d.Library.MCPFormat != "") && !slices.Contains(formats, d.Library.MCPFormat):
		return errors.New("agent.library.mcpFormat must be one of " + strings.Join(formats, ", "))
	}
	return nil
}

func (d *declaration) descriptor(p *plugin.Installed) *agent.Descriptor {
	described := &agent.Descriptor{
		ID: d.ID, Name: cmp.Or(d.Name, d.ID), Icon: cmp.Or(d.Icon, p.Icon), Plugin: p.Short, Notice: problem.Verbatim(d.Notice),
		Bin: d.Bin, Dir: d.Dir, Config: d.Config, Format: d.Format, Prefix: d.Prefix, Library: d.Library.Library,
		Aliases: d.Aliases, Unserved: d.unserved(),
	}
	if d.Model != "" {
		described.Model = keyPath(d.Format, d.Model)
	} else if s := d.Startup; s != nil { // the descriptor's file is the one with the model
		described.Config = s.Config
		described.Format = s.Format
		described.Model = keyPath(s.Format, s.Model)
	}
	for _, word := range d.UA {
		described.UA = append(described.UA, strings.ToLower(word))
	}
	return described
}

func (d *declaration) unserved() (names []string) {
	note := func(prefix string, unknown map[string]jsontext.Value) {
		for _, name := range slices.Sorted(maps.Keys(unknown)) {
			names = append(names, prefix+name)
		}
	}
	note("agent.", d.Unknown)
	note("agent.library.", d.Library.Unknown)
	if d.Startup != nil {
		note("agent.startup.", d.Startup.Unknown)
	}
	if d.Launch != nil {
		note("agent.launch.", d.Launch.Unknown)
		for _, flag := range d.Launch.flagsWithKey() {
			names = append(names, "agent.launch.args: {key} in "+flag)
		}
	}
	return names
}

// keyPath splits at dots, except in a .env, which has no nesting.
func keyPath(format confedit.Format, dotted string) confedit.Path {
	if format == confedit.Env {
		return confedit.Path{dotted}
	}
	return confedit.SplitPath(dotted)
}

func wrongType(what string, err error) error {
	if located, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s%s has the wrong type", what, strings.ReplaceAll(string(located.JSONPointer), "/", "."))
	}
	return fmt.Errorf("%s: %w", what, err)
}
