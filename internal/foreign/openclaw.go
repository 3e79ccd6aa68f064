package foreign

import (
	"cmp"
	"os"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/provider"
)

func (r reader) findOpenClaw(d *agent.Descriptor) {
	config := r.loadSettings(d.Config)
	dotEnv := r.loadSettings(d.Dir + "/.env")
	r.own = func(name string) string {
		if os.Getenv(name) != "" { // OpenClaw's files never replace a variable that is set
			return ""
		}
		return cmp.Or(dotEnv.get(name).text(), config.get("env", name).text(), config.get("env", "vars", name).text())
	}
	if config.hasAny("$include") || config.get("models").hasAny("$include") || config.get("models", "providers").hasAny("$include") {
		r.skipSettings("", []string{"$include"})
		r.unread = unreadDoubt("$include")
	}
	providers := config.get("models", "providers")
	// A vendor needs no entry: its key in the usual variable is enough.
	keys := map[string]string{}
	for _, preset := range catalog.Presets {
		name := variablePrefix(preset.ID) + "_API_KEY"
		if preset.ID == "google" {
			name = "GEMINI_API_KEY"
		}
		spokenFor := providers.get(preset.ID).hasAny("apiKey") || strings.Contains(string(providers.raw), name)
		if key := r.own(name); key != "" && !spokenFor {
			keys[preset.ID] = key
		}
	}
	r.readProviders(providers, keys)
}

// referredKey reads OpenClaw's {source, id}, which says where a key is kept.
func referredKey(reference value) ([]provider.Key, error) {
	id := reference.get("id").text()
	switch source := reference.get("source"); {
	case source.isOneOf("env") && id != "":
		return oneKey(envPrefix + id), nil
	case source.isOneOf("exec"):
		return oneKey(""), errKeyCommand
	}
	return oneKey(""), problem.New("import.keyStore", "its key is in a store of secrets, which magpie does not read")
}
