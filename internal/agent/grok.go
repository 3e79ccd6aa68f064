package agent

import "magpie/internal/confedit"

const grokDir = "${GROK_HOME:-~/.grok}"

func grok() *Descriptor {
	return &Descriptor{
		ID: "grok", Name: "Grok Build", Icon: "grok", Bin: "grok", Dir: grokDir, Yields: true,
		UA:     []string{"grok"},
		Config: grokDir + "/config.toml", Model: confedit.Path{"models", "default"}, Prefix: ours + "/",
		Connect: connectGrok,
		Library: Library{grokDir + "/AGENTS.md", grokDir + "/config.toml", "grok", grokDir + "/skills"},
	}
}

// Each model is a table of the user's own file, so only the one in use is written.
func connectGrok(w *Wiring) error {
	model := w.Config().in("model", w.Agent.Prefix+w.Model.ID)
	model.set("model", w.Model.ID)
	model.anchor("base_url", w.V1())
	model.set("api_key", w.Key)
	model.set("api_backend", "responses")
	model.set("context_window", w.Model.context())
	return nil
}
