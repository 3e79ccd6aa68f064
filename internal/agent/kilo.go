package agent

import "magpie/internal/confedit"

const (
	kiloDir    = "$XDG_CONFIG_HOME/kilo"
	kiloConfig = kiloDir + "/kilo.jsonc?|" + kiloDir + "/kilo.json"
)

// Kilo is built on OpenCode, and its settings have the same shape.
func kilo() *Descriptor {
	return &Descriptor{
		ID: "kilo", Name: "Kilo", Icon: "kilo", Bin: "kilo", Dir: kiloDir, Yields: true,
		UA:     []string{"kilo"},
		Config: kiloConfig, Model: confedit.Path{"model"}, Prefix: ours + "/",
		Roles:   []Role{{"small", "Titles and other light work"}},
		Connect: connectOpenCode,
		Project: ProjectSettings{Files: []string{"kilo.jsonc", "kilo.json"}, Whole: true},
		Library: Library{kiloDir + "/AGENTS.md", kiloConfig, "opencode", kiloDir + "/skills"},
		Rivals: Rivals{
			Variables: []string{"KILO_CONFIG", "KILO_CONFIG_CONTENT"},
			Project:   []string{"kilo.json", "kilo.jsonc", ".kilo/kilo.json", ".kilo/kilo.jsonc"},
			Own:       openCodeProviderLists,
		},
	}
}
