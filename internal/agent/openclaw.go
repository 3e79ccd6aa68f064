package agent

import (
	"magpie/internal/confedit"
	"magpie/internal/problem"
)

const openClawDir = "${OPENCLAW_STATE_DIR:-~/.openclaw}"

func openClaw() *Descriptor {
	return &Descriptor{
		ID: "openclaw", Name: "OpenClaw", Icon: "openclaw", Bin: "openclaw", Dir: openClawDir, Yields: true,
		UA:     []string{"openclaw"},
		Notice: problem.Say("notice.openClaw", "An OpenClaw agent or session that has a model of its own keeps it."),
		Config: "$OPENCLAW_CONFIG_PATH|" + openClawDir + "/openclaw.json", Format: confedit.JSON5,
		Model: confedit.Path{"agents", "defaults", "model", "primary"}, Prefix: ours + "/", Shorthand: true,
		Connect: connectOpenClaw,
		Library: Library{Skills: openClawDir + "/skills"},
	}
}

func connectOpenClaw(w *Wiring) error {
	provider := w.Config().in("models", "providers", ours)
	provider.anchor("baseUrl", w.V1())
	provider.set("api", "openai-completions")
	provider.set("apiKey", w.Key)
	provider.set("models", w.each(func(m Model) object {
		return object{
			"id": m.ID, "name": m.ID, "reasoning": m.Reasoning, "input": m.inputs(),
			"contextWindow": m.context(), "maxTokens": m.output(),
		}
	}))
	return nil
}
