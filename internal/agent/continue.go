package agent

import (
	"strings"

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
		OwnModel: continueOwnModel,
		Connect:  connectContinue,
	}
}

func continueOwnModel(read Reader) string {
	var models []struct {
		Model string `json:"model"`
	}
	if json.Unmarshal(read("models"), &models) != nil || len(models) == 0 {
		return ""
	}
	return models[0].Model
}

// The user's own models stay, behind ours: some serve completion and search.
func connectContinue(w *Wiring) error {
	config := w.Config()
	doc, err := confedit.Load(config.file, config.format)
	if err != nil {
		return err
	}
	capabilities := []string{"tool_use"}
	if w.Model.images() {
		capabilities = append(capabilities, "image_input")
	}
	models := []any{object{
		"name": w.Agent.Prefix + w.Model.ID, "provider": "openai", "model": w.Model.ID, "apiBase": w.V1(), "apiKey": w.Key,
		"roles": []string{"chat", "edit", "apply"}, "capabilities": capabilities,
		"defaultCompletionOptions": object{"contextLength": w.Model.context(), "maxTokens": w.Model.output()},
	}}
	var listed []object
	_ = json.Unmarshal(doc.Get(confedit.Path{"models"}), &listed) // anything else holds no model
	for _, model := range listed {
		if name, _ := model["name"].(string); !strings.HasPrefix(name, w.Agent.Prefix) {
			models = append(models, model)
		}
	}
	config.seed("version", "1.0.0")
	config.seed("schema", "v1")
	config.set("models", models)
	return nil
}
