package agent

import (
	"magpie/internal/confedit"
	"magpie/internal/problem"
)

const geminiDir = "${GEMINI_CLI_HOME:-~}/.gemini"

func gemini() *Descriptor {
	return &Descriptor{
		ID: "gemini", Name: "Gemini CLI", Icon: "google", Bin: "gemini", Dir: geminiDir,
		UA:     []string{"geminicli"},
		Notice: problem.Say("notice.gemini", "Gemini CLI ignores its own .env in a folder that it does not trust, or that has a .env: there, use `magpie run gemini`."),
		Config: geminiDir + "/settings.json", Model: confedit.Path{"model", "name"},
		Connect: connectGemini,
		Launch:  launchGemini,
		Project: ProjectSettings{Files: []string{".gemini/settings.json"}},
		Library: Library{geminiDir + "/GEMINI.md", geminiDir + "/settings.json", "gemini", geminiDir + "/skills"},
		Rivals: Rivals{
			Variables:  []string{"GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GEMINI_MODEL", "GOOGLE_GENAI_USE_VERTEXAI"},
			HTTPSProxy: true,
			Project:    []string{".gemini/settings.json"},
			Shadows:    []string{".gemini/.env", ".env"},
		},
	}
}

const (
	geminiAuth = "gemini-api-key"
	// Gemini CLI takes every model to hold this much, and compacts at half of it.
	geminiContext = 1 << 20
)

func connectGemini(w *Wiring) error {
	w.Config().in("security", "auth").set("selectedType", geminiAuth)
	if percent := 80 * w.Model.context() / geminiContext; percent < 50 {
		w.Config().in("model").set("compressionThreshold", float64(max(percent, 1))/100)
	}
	env := w.file(geminiDir + "/.env")
	env.set("GOOGLE_GEMINI_BASE_URL", w.URL)
	env.set("GEMINI_API_KEY", w.Key)
	env.bypassProxy()
	env.unset("GEMINI_MODEL")
	return nil
}

func launchGemini(w *Wiring, l *Launch) error {
	l.Env["GOOGLE_GEMINI_BASE_URL"] = w.URL
	l.Env["GEMINI_API_KEY"] = w.Key
	l.Env["GEMINI_MODEL"] = w.Model.ID
	// Its web search and helpers ask for Google's models by name, whatever is set.
	l.Env["GEMINI_CLI_CUSTOM_HEADERS"] = "X-Magpie-Agent-Model: " + w.Model.ID
	// This outranks a Google sign-in, but would not survive its restarting itself.
	l.Env["GEMINI_CLI_AUTH_OVERRIDE"] = geminiAuth
	l.Env["GEMINI_CLI_NO_RELAUNCH"] = "true"
	return nil
}
