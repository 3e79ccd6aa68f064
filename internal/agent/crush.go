package agent

import (
	"magpie/internal/confedit"
	"magpie/internal/problem"
)

const crushDir = "${CRUSH_GLOBAL_CONFIG:-$XDG_CONFIG_HOME/crush}"

func crush() *Descriptor {
	// Crush saves the model that is picked inside it here, and this file outranks the one in crushDir.
	state := "$CRUSH_GLOBAL_DATA/crush.json|$XDG_DATA_HOME/crush/crush.json|" + onWindows("$LOCALAPPDATA", "~/.local/share") + "/crush/crush.json"
	return &Descriptor{
		ID: "crush", Name: "Crush", Icon: "crush", Bin: "crush", Dir: crushDir,
		UA:     []string{"crush", "charm-crush"},
		Notice: problem.Say("notice.crush", "A model set in a project's crushrc outranks this one."),
		Config: state, Model: confedit.Path{"models", "large", "model"},
		// Newer versions rewrite the list in their own form as they start.
		Tidies:  []confedit.Path{{"providers", ours, "models"}},
		Roles:   []Role{{"small", "Titles and other light work"}},
		Connect: connectCrush,
		Project: ProjectSettings{Files: []string{"crush.json", ".crush.json"}},
		Library: Library{crushDir + "/CRUSH.md", crushDir + "/crush.json", "crush", crushDir + "/skills"},
		Rivals:  Rivals{Project: []string{"crush.json", ".crush.json", ".crush/crush.json"}},
	}
}

func connectCrush(w *Wiring) error {
	provider := w.file(crushDir+"/crush.json").in("providers", ours)
	provider.set("type", "openai-compat")
	provider.anchor("base_url", w.V1())
	provider.set("api_key", w.Key)
	provider.set("models", w.each(func(m Model) object {
		return object{
			"id": m.ID, "name": m.ID, "context_window": m.context(), "default_max_tokens": m.output(),
			"can_reason": m.Reasoning, "supports_attachments": m.images(),
		}
	}))
	models := w.Config().in("models")
	models.in("large").anchor("provider", ours)
	models.in("small").anchor("provider", ours)
	models.in("small").set("model", w.role("small").ID)
	return nil
}
