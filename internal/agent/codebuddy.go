package agent

import "magpie/internal/confedit"

const codeBuddyDir = "${CODEBUDDY_CONFIG_DIR:-~/.codebuddy}"

func codeBuddy() *Descriptor {
	return &Descriptor{
		ID: "codebuddy", Name: "CodeBuddy", Icon: "codebuddy", Bin: "codebuddy", Dir: codeBuddyDir, Yields: true,
		UA:     []string{"codebuddy"},
		Config: codeBuddyDir + "/settings.json", Model: confedit.Path{"model"},
		Connect: connectCodeBuddy,
		Project: ProjectSettings{Files: []string{".codebuddy/settings.local.json"}},
		Library: Library{codeBuddyDir + "/CODEBUDDY.md", codeBuddyDir + "/.mcp.json?|" + codeBuddyDir + "/mcp.json", "claude", codeBuddyDir + "/skills"},
		Rivals: Rivals{
			Variables: []string{"CODEBUDDY_MODEL"},
			Project:   []string{".codebuddy/settings.json", ".codebuddy/settings.local.json"},
		},
	}
}

func connectCodeBuddy(w *Wiring) error {
	endpoint := w.V1() + "/chat/completions"
	w.file(codeBuddyDir+"/models.json").items("models", "url", endpoint, w.each(func(m Model) object {
		return object{
			"id": m.ID, "name": m.ID, "url": endpoint, "apiKey": w.Key,
			"maxInputTokens": m.prompt(), "maxOutputTokens": m.output(),
			"supportsToolCall": true, "supportsImages": m.images(), "supportsReasoning": m.Reasoning,
		}
	}))
	return nil
}
