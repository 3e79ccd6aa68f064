package agent

import "magpie/internal/confedit"

const qwenDir = "${QWEN_HOME:-~/.qwen}"

func qwen() *Descriptor {
	return &Descriptor{
		ID: "qwen", Name: "Qwen Code", Icon: "qwen", Bin: "qwen", Dir: qwenDir,
		UA:     []string{"qwencode"},
		Config: qwenDir + "/settings.json", Model: confedit.Path{"model", "name"},
		Connect: connectQwen,
		Launch:  launchQwen,
		Project: ProjectSettings{Files: []string{".qwen/settings.json"}},
		Library: Library{qwenDir + "/QWEN.md", qwenDir + "/settings.json", "gemini", qwenDir + "/skills"},
		Rivals:  Rivals{Variables: []string{KeyVariable}, HTTPSProxy: true, Project: []string{".qwen/settings.json"}},
	}
}

func connectQwen(w *Wiring) error {
	config := w.Config()
	config.in("security", "auth").set("selectedType", "openai")
	config.in("env").set(KeyVariable, w.Key)
	config.in("env").bypassProxy()
	config.in("modelProviders").items("openai", "envKey", KeyVariable, w.each(func(m Model) object {
		return object{
			"id": m.ID, "baseUrl": w.V1(), "envKey": KeyVariable,
			"generationConfig": object{"contextWindowSize": m.context(), "modalities": object{"image": m.images()}},
		}
	}))
	return nil
}

// The system's settings outrank the user's and the project's. The real ones are
// carried over, so that an administrator's rules still hold.
func launchQwen(w *Wiring, l *Launch) error {
	system, err := w.Env.Expand("${QWEN_CODE_SYSTEM_SETTINGS_PATH}|/Library/Application Support/QwenCode/settings.json?|" +
		onWindows("${ProgramData}/qwen-code/settings.json", "/etc/qwen-code/settings.json"))
	if err != nil {
		return err
	}
	rules, err := confedit.Load(system, confedit.JSON)
	if err != nil {
		return err
	}
	l.Env[KeyVariable] = w.Key
	l.Env["QWEN_CODE_SYSTEM_SETTINGS_PATH"], err = l.save(w.Config(), rules.Bytes())
	return err
}
