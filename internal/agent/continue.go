package agent

import (
	"slices"

	"github.com/go-json-experiment/json"

	"magpie/internal/confedit"
)

const continueDir = "${CONTINUE_GLOBAL_DIR:-~/.continue}"

// Continue has no key for its model: it starts on the first of its list. The
// configuration's name, which it shows, says which that is.
func continueAgent() *Descriptor {
	return &Descriptor{
		ID: "continue", Name: "Continue", Icon: "continue", Bin: "cn", Dir: continueDir, Yields: true,
		UA:     []string{"continue"},
		Config: continueDir + "/config.yaml", Model: confedit.Path{"name"}, Prefix: ours + "/",
		OwnModel:  func(read Reader) string { return continueStartsOn(read).Model },
		Required:  map[string]string{"name": "Local Config", "version": "1.0.0", "schema": "v1"},
		Displaced: continueDisplaced,
		Connect:   connectContinue,
	}
}

type continueModel struct {
	Name  string   `json:"name"`
	Model string   `json:"model"`
	Roles []string `json:"roles"`
}

// continueStartsOn finds the first model that chats, as one with no roles does.
func continueStartsOn(read Reader) continueModel {
	var models []continueModel
	_ = json.Unmarshal(read("models"), &models) // anything else holds no model
	for _, m := range models {
		if m.Roles == nil || slices.Contains(m.Roles, "chat") {
			return m
		}
	}
	return continueModel{}
}

func continueDisplaced(read Reader) confedit.Path {
	if continueStartsOn(read).Name == confedit.Text(read("name")) {
		return nil
	}
	return confedit.Path{"models"}
}

// The user's own models stay, behind ours: some serve completion and search.
func connectContinue(w *Wiring) error {
	capabilities := []string{"tool_use"}
	if w.Model.images() {
		capabilities = append(capabilities, "image_input")
	}
	name := w.Agent.Prefix + w.Model.ID
	config := w.Config()
	config.seed("version", "1.0.0")
	config.seed("schema", "v1")
	config.items("models", "name", name, []object{{
		"name": name, "provider": "openai", "model": w.Model.ID, "apiBase": w.V1(), "apiKey": w.Key,
		"roles": []string{"chat", "edit", "apply"}, "capabilities": capabilities,
		"defaultCompletionOptions": object{"contextLength": w.Model.context(), "maxTokens": w.Model.output()},
	}})
	return nil
}
