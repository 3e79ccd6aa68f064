package agent

import (
	"fmt"

	"magpie/internal/confedit"
)

const piDir = "${PI_CODING_AGENT_DIR:-~/.pi/agent}"

func pi() *Descriptor {
	return &Descriptor{
		ID: "pi", Name: "Pi", Icon: "pi", Bin: "pi", Dir: piDir,
		UA:     []string{"pi/"},
		Config: piDir + "/settings.json", Model: confedit.Path{"defaultModel"},
		Connect: connectPi,
		Launch:  launchPi,
		Project: ProjectSettings{Files: []string{".pi/settings.json"}},
		Library: Library{piDir + "/AGENTS.md", piDir + "/mcp.json", "cursor", piDir + "/skills"},
		Rivals:  Rivals{Project: []string{".pi/settings.json"}},
	}
}

func connectPi(w *Wiring) error {
	w.Config().set("defaultProvider", ours)
	provider := w.file(piDir+"/models.json").in("providers", ours)
	provider.anchor("baseUrl", w.V1())
	provider.set("api", "openai-completions")
	provider.set("apiKey", w.Key)
	provider.set("models", w.each(func(m Model) object {
		cost := object{"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
		if p := m.Price; p != nil {
			cost = object{"input": p.Input, "output": p.Output, "cacheRead": p.CacheRead, "cacheWrite": p.CacheWrite}
		}
		return object{
			"id": m.ID, "name": m.ID, "reasoning": m.Reasoning, "input": m.inputs(),
			"contextWindow": m.context(), "maxTokens": m.output(), "cost": cost,
		}
	}))
	return nil
}

// The provider has another name here, as models.json would outrank it.
func launchPi(w *Wiring, l *Launch) error {
	const name = ours + "-run"
	models, err := l.doc(w.file(piDir+"/models.json"), nil)
	if err != nil {
		return err
	}
	provider := models.Get(confedit.Path{"providers", ours})
	extension, err := l.write("magpie.js", fmt.Appendf(nil, "export default (pi) => pi.registerProvider(%q, %s)\n", name, provider))
	l.Args = []string{"--extension", extension, "--provider", name, "--model", w.Model.ID}
	return err
}
