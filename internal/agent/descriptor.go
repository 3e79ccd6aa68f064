// Package agent points coding agents at the gateway. A Descriptor says where
// one agent keeps its settings and what must stand there; package confedit
// writes that and keeps the way back.
package agent

import (
	"os"
	"os/exec"

	"magpie/internal/confedit"
	"magpie/internal/problem"
)

// Descriptor is all that magpie knows of an agent, built in or from a plugin.
// Its paths are templates for Env.Expand.
type Descriptor struct {
	ID, Name, Icon string
	Plugin         string // the plugin that gave it, if any
	// Yields lets a plugin give the agent instead, as one may have done before magpie knew it.
	Yields bool
	// Unserved names what its plugin declares and magpie does nothing with.
	Unserved []string
	// Aliases are further ids that commands take.
	Aliases []string
	// Notice is shown after a change of model.
	Notice problem.Message
	// NoticeOn, if set, gives one in its place that depends on the model.
	NoticeOn func(Model) problem.Message
	// Bin is its command and Dir its folder; either shows that it is installed.
	Bin, Dir string
	// UA holds lower-case beginnings of its User-Agent.
	UA []string

	// Config is the file that holds the key Model, which is set to Prefix and
	// the model's name. With no such key the agent is only on or off.
	Config string
	Format confedit.Format // if the file's name does not tell
	Model  confedit.Path
	Prefix string
	// Shorthand says that the model's name may stand in place of the object that holds Model.
	Shorthand bool
	// OwnModel, if set, finds the model of an agent that keeps its own at another key.
	OwnModel func(Reader) string
	// Required gives the top-level keys that its Config is not valid without a value
	// to keep, for when it goes back and the file has become the user's.
	Required map[string]string
	// Displaced, if set, names the list in which the user has put another model ahead of ours, or gives nil.
	Displaced func(Reader) confedit.Path
	// Tidies are keys of ours that the agent removes or rewrites in its own form, to the same effect.
	Tidies []confedit.Path
	// Roles are the jobs for which it may use another model than the main one.
	Roles []Role

	// Connect adds the keys that it needs beside the model.
	Connect func(*Wiring) error
	// Launch, if set, passes the same to one run, through no file of the agent's.
	Launch func(*Wiring, *Launch) error
	// LaunchNeedsFiles says that a run works only while the agent is connected.
	LaunchNeedsFiles bool
	// Plain lists the first arguments with which a run gets nothing of ours.
	Plain []string
	// OwnModels, if set, lists the models that it reaches without the gateway. current is the one in its file.
	OwnModels func(env *Env, current string) ([]OwnModel, error)

	Project ProjectSettings
	Library Library
	Rivals  Rivals
}

// OwnModel is a model that an agent reaches by itself.
type OwnModel struct {
	Value  string `json:"value"` // as its file names it
	Model  string `json:"model"`
	Direct string `json:"direct"` // whose it is
}

// Role is a job that may have a model of its own.
type Role struct{ Name, Help string }

// Library says where an agent reads what the Library holds. It gets nothing of
// a kind whose place is empty.
type Library struct {
	Instructions string `json:"instructions"`
	MCP          string `json:"mcp"`
	MCPFormat    string `json:"mcpFormat"`
	Skills       string `json:"skills"`
}

// ours is the name of the provider that agents are given. It must never change:
// Codex files its sessions under it.
const ours = "magpie"

// KeyVariable holds the key for agents that take it from the environment.
const KeyVariable = "MAGPIE_API_KEY"

// BuiltIn lists the agents that need no plugin.
func BuiltIn() []*Descriptor {
	return []*Descriptor{
		claude(), codex(), opencode(), gemini(), qwen(), pi(), copilot(),
		crush(), goose(), droid(), zed(), cline(), kimi(),
		openClaw(), grok(), kilo(), codeBuddy(), continueAgent(),
	}
}

// Installed reports whether there is any sign of the agent. One that names no
// signs is taken to be.
func (d *Descriptor) Installed(env *Env) bool {
	if d.Bin == "" && d.Dir == "" {
		return true
	}
	for _, template := range []string{d.Dir, d.Config} {
		if path, err := env.Expand(template); err == nil {
			if _, err := os.Stat(path); err == nil {
				return true
			}
		}
	}
	_, err := exec.LookPath(d.Bin)
	return err == nil
}

// ConfigFile is the file that holds the agent's model.
func (d *Descriptor) ConfigFile(env *Env) (string, confedit.Format, error) {
	name, err := env.Expand(d.Config)
	if d.Format != "" {
		return name, d.Format, err
	}
	return name, confedit.FormatOf(name), err
}
