package agent

import (
	_ "embed"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/confedit"
	"magpie/internal/wire"
)

const (
	codexDir       = "${CODEX_HOME:-~/.codex}"
	codexCatalogue = codexDir + "/magpie-models.json"

	// The built-in provider takes no key and no header from the config, but sends
	// this variable as OpenAI-Project, where the gateway looks for a key too.
	codexKeyVariable = "OPENAI_PROJECT"

	// codexWindow outranks the catalogue, whichever model is in use.
	codexWindow = "model_context_window"
)

// A catalogue entry must bring its own system prompt.
//
//go:embed codex_prompt.md
var codexPrompt string

func codex() *Descriptor {
	return &Descriptor{
		ID: "codex", Name: "Codex", Icon: "openai", Bin: "codex", Dir: codexDir,
		UA:     []string{"codex"},
		Config: codexDir + "/config.toml", Model: confedit.Path{"model"},
		Connect: connectCodex,
		Launch:  launchCodex,
		Project: ProjectSettings{Files: []string{".codex/config.toml"}},
		Library: Library{codexDir + "/AGENTS.md", codexDir + "/config.toml", "codex", codexDir + "/skills"},
		Rivals:  Rivals{Project: []string{".codex/config.toml"}, Keys: []confedit.Path{{"profile"}}, Own: codexProfile},
	}
}

// codexProfile sets aside what the default profile says of the model. Its
// sandbox and approvals stay in force.
func codexProfile(read Reader) (asides []Aside) {
	profile := confedit.Text(read("profile"))
	if profile == "" {
		return nil
	}
	for _, key := range []string{"model", "model_provider", "model_catalog_json", codexWindow} {
		asides = append(asides, Aside{Path: confedit.Path{"profiles", profile, key}})
	}
	return asides
}

func connectCodex(w *Wiring) error {
	config := w.Config()
	if w.Model.OwnToken {
		// Only Codex's built-in provider sends the ChatGPT sign-in.
		config.set("model_provider", "openai")
		config.set("openai_base_url", w.V1())
		w.file(codexDir+"/.env").set(codexKeyVariable, w.Key)
		return nil
	}
	catalogue := w.file(codexCatalogue)
	entries := make([]codexModel, len(w.Models))
	for i, m := range w.Models {
		entries[i] = codexEntry(m)
	}
	catalogue.set("models", entries)
	config.set("model_provider", ours)
	config.set("model_catalog_json", catalogue.File())
	config.unset(codexWindow)
	provider := config.in("model_providers", ours)
	provider.set("name", ours)
	provider.anchor("base_url", w.V1())
	provider.set("wire_api", "responses")
	provider.set("experimental_bearer_token", w.Key)
	return nil
}

// codexModel is an entry of the catalogue. There may be thousands, and a struct
// with its members in order is much quicker to encode and compare than a map.
type codexModel struct {
	PatchTool    string       `json:"apply_patch_tool_type"`
	Instructions string       `json:"base_instructions"`
	Context      int          `json:"context_window"`
	DefaultLevel wire.Effort  `json:"default_reasoning_level,omitempty"`
	Description  string       `json:"description"`
	Name         string       `json:"display_name"`
	Experimental []string     `json:"experimental_supported_tools"`
	Skills       bool         `json:"include_skills_usage_instructions"`
	Inputs       []string     `json:"input_modalities"`
	Priority     int          `json:"priority"`
	Tiers        []codexTier  `json:"service_tiers,omitempty"`
	Shell        string       `json:"shell_type"`
	Slug         string       `json:"slug"`
	Verbosity    bool         `json:"support_verbosity"`
	InAPI        bool         `json:"supported_in_api"`
	Levels       []codexLevel `json:"supported_reasoning_levels"`
	Truncation   codexLimit   `json:"truncation_policy"`
	Visibility   string       `json:"visibility"`
}

type codexLevel struct {
	Description wire.Effort `json:"description"`
	Effort      wire.Effort `json:"effort"`
}

type codexTier struct {
	Description string `json:"description"`
	ID          string `json:"id"`
	Name        string `json:"name"`
}

type codexLimit struct {
	Limit int    `json:"limit"`
	Mode  string `json:"mode"`
}

func codexEntry(m Model) codexModel {
	levels := m.Levels
	if len(levels) == 0 && (m.Reasoning || !m.Known) {
		levels = []wire.Effort{wire.EffortLow, wire.EffortMedium, wire.EffortHigh}
	}
	entry := codexModel{
		Slug: m.ID, Name: m.ID, Description: m.Name,
		Priority: 1, Visibility: "list", InAPI: true,
		Context: m.context(), Inputs: m.inputs(),
		Shell: "unified_exec", PatchTool: "freeform", Truncation: codexLimit{10_000, "tokens"},
		Instructions: codexPrompt, Skills: true,
	}
	for _, level := range levels {
		entry.Levels = append(entry.Levels, codexLevel{level, level})
	}
	for _, id := range m.ServiceTiers {
		tier := codexTier{Description: "The vendor's " + id + " tier", ID: id, Name: id}
		if id == "priority" {
			tier.Name = "Fast" // as Codex names its own
		}
		entry.Tiers = append(entry.Tiers, tier)
	}
	if m.Reasoning {
		entry.DefaultLevel = wire.EffortMedium.Nearest(levels)
	}
	return entry
}

func launchCodex(w *Wiring, l *Launch) error {
	if w.Model.OwnToken {
		l.Env[codexKeyVariable] = w.Key
	}
	for _, edit := range l.edits {
		switch {
		case edit.File != w.Config().File():
			continue
		case edit.Value == nil: // a flag cannot take a key out, but can give it our value
			if edit.Value = codexRunValue(w, l, edit.Path); edit.Value == nil {
				continue
			}
		case edit.Secret: // other users can read a command line
			l.Env[KeyVariable] = w.Key
			edit.Path = confedit.Path{"model_providers", ours, "env_key"}
			edit.Value = confedit.Value(KeyVariable)
		case slices.Equal(edit.Path, confedit.Path{"model_catalog_json"}):
			catalogue, err := l.overlay(w.file(codexCatalogue))
			if err != nil {
				return err
			}
			edit.Value = confedit.Value(catalogue)
		}
		l.Args = append(l.Args, "-c", confedit.TOMLPair(edit.Path, edit.Value))
	}
	return nil
}

// codexRunValue is the value, for one run, of a key that connecting takes out.
// It is nil where the user's file does not set the key.
func codexRunValue(w *Wiring, l *Launch, path confedit.Path) jsontext.Value {
	config := w.Config()
	if own, err := confedit.Load(config.file, config.format); err != nil || own.Get(path) == nil {
		return nil
	}
	switch key := path[len(path)-1]; key {
	case codexWindow:
		return confedit.Value(w.Model.context())
	case "model", "model_provider":
		ours := slices.IndexFunc(l.edits, func(e confedit.Edit) bool { return slices.Equal(e.Path, confedit.Path{key}) })
		return l.edits[ours].Value
	}
	return nil
}
