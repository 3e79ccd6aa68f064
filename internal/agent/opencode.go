package agent

import (
	"slices"

	"github.com/go-json-experiment/json"

	"magpie/internal/confedit"
)

const (
	opencodeDir    = "$XDG_CONFIG_HOME/opencode"
	opencodeConfig = opencodeDir + "/opencode.jsonc?|" + opencodeDir + "/opencode.json"
)

func opencode() *Descriptor {
	return &Descriptor{
		ID: "opencode", Name: "OpenCode", Icon: "opencode", Bin: "opencode", Dir: opencodeDir,
		UA:     []string{"opencode"},
		Config: opencodeConfig, Model: confedit.Path{"model"}, Prefix: ours + "/",
		Roles:   []Role{{"small", "Titles and other light work"}},
		Connect: connectOpenCode,
		Launch:  launchOpenCode,
		Project: ProjectSettings{Files: []string{"opencode.jsonc", "opencode.json"}, Whole: true},
		Library: Library{opencodeDir + "/AGENTS.md", opencodeConfig, "opencode", opencodeDir + "/skills"},
		Rivals: Rivals{
			Variables: []string{"OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT"},
			Project:   []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
			Own:       openCodeProviderLists,
		},
	}
}

func connectOpenCode(w *Wiring) error {
	models := object{}
	for _, m := range w.Models {
		limit := object{"context": m.window(), "output": m.output()}
		if m.Input > 0 {
			limit["input"] = m.Input
		}
		inputs := m.inputs()
		if slices.Contains(m.Files, "pdf") {
			inputs = append(inputs, "pdf")
		}
		models[m.ID] = object{
			"reasoning":  m.Reasoning,
			"modalities": object{"input": inputs, "output": []string{"text"}},
			"limit":      limit,
		}
	}
	provider := w.Config().in("provider", ours)
	provider.anchor("npm", "@ai-sdk/openai-compatible")
	provider.in("options").set("baseURL", w.V1())
	provider.in("options").set("apiKey", w.Key)
	provider.set("models", models)
	w.Config().in("agent", "build").unset("model")
	w.Config().in("agent", "plan").unset("model")
	w.Config().unset("small_model")
	if small, given := w.Roles["small"]; given {
		w.Config().set("small_model", w.Agent.Prefix+small.ID)
	}
	return nil
}

// openCodeProviderLists lets our provider through the lists that limit which
// may be used. Left out, it is passed over for the next that has a key.
func openCodeProviderLists(read Reader) (asides []Aside) {
	var enabled, disabled []string
	if json.Unmarshal(read("enabled_providers"), &enabled) == nil && enabled != nil {
		if !slices.Contains(enabled, ours) {
			enabled = append(enabled, ours)
		}
		asides = append(asides, Aside{confedit.Path{"enabled_providers"}, confedit.Value(enabled)})
	}
	if json.Unmarshal(read("disabled_providers"), &disabled) == nil && disabled != nil {
		disabled = slices.DeleteFunc(disabled, func(id string) bool { return id == ours })
		asides = append(asides, Aside{confedit.Path{"disabled_providers"}, confedit.Value(disabled)})
	}
	return asides
}

// The content outranks a project's own file, but an environment variable has
// no room for a long list of models.
func launchOpenCode(w *Wiring, l *Launch) error {
	w.Models = []Model{w.Model}
	for _, m := range w.Roles {
		w.Models = append(w.Models, m)
	}
	var err error
	if l.edits, err = w.Edits(); err != nil {
		return err
	}
	// It cannot take a key out of the user's file, so those that name a model get ours.
	for i, edit := range l.edits {
		if edit.Value == nil {
			l.edits[i].Value = confedit.Value(w.Agent.Prefix + w.Model.ID)
		}
	}
	doc, err := l.doc(w.Config(), nil)
	if err != nil {
		return err
	}
	delete(l.Env, "OPENCODE_CONFIG")
	l.Env["OPENCODE_CONFIG_CONTENT"] = string(doc.Bytes())
	return nil
}
