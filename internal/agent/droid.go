package agent

import "magpie/internal/confedit"

const (
	droidDir    = "${FACTORY_HOME_OVERRIDE:-~}/.factory"
	droidPrefix = "custom:" + ours + "/"
)

func droid() *Descriptor {
	return &Descriptor{
		ID: "droid", Name: "Droid", Icon: "factory", Bin: "droid", Dir: droidDir,
		UA:     []string{"factory-cli"},
		Config: droidDir + "/settings.json", Model: confedit.Path{"sessionDefaultSettings", "model"}, Prefix: droidPrefix,
		Connect: connectDroid,
		Launch:  launchDroid,
		Project: ProjectSettings{Files: []string{".factory/settings.local.json"}},
		Library: Library{droidDir + "/AGENTS.md", droidDir + "/mcp.json", "claude", droidDir + "/skills"},
		Rivals:  Rivals{Project: []string{".factory/settings.json", ".factory/settings.local.json"}},
	}
}

func connectDroid(w *Wiring) error {
	w.Config().items("customModels", "baseUrl", w.V1(), w.each(func(m Model) object {
		return object{
			"id": droidPrefix + m.ID, "model": m.ID, "displayName": m.ID,
			"provider": "generic-chat-completion-api", "baseUrl": w.V1(), "apiKey": w.Key,
			"maxContextLimit": m.context(), "maxOutputTokens": m.output(), "noImageSupport": !m.images(),
		}
	}))
	return nil
}

func launchDroid(w *Wiring, l *Launch) error {
	settings, err := l.overlay(w.Config())
	l.Args = []string{"--settings", settings}
	return err
}
