//go:build e2e && large

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"magpie/internal/fakevendor"
)

// These agents take over 1.5 GB to install, so they run only with the tag "large".
var largeAgents = map[string]*realAgent{
	"openclaw": {
		bin: "openclaw", modules: needNPM("openclaw@2026.9.6", "--ignore-scripts"), api: fakevendor.Chat,
		args: []string{"agent", "--local", "--agent", "main", "-m"},
	},
	"grok": {
		bin: "grok", modules: needNPM("@xai-official/grok@1.0.41", "--ignore-scripts"), api: fakevendor.Responses,
		args: []string{"--always-approve", "-p"},
	},
	"kilo": {
		bin: "kilo", modules: needNPM("@kilocode/cli-linux-x64@7.7.9", "--ignore-scripts"), api: fakevendor.Chat,
		binFolder: "@kilocode/cli-linux-x64/bin", args: []string{"run", "--auto"},
		env: []string{"KILO_DISABLE_MODELS_FETCH=1", "KILO_DISABLE_AUTOUPDATE=1"},
	},
	"codebuddy": {
		bin: "codebuddy", modules: needNPM("@tencent-ai/codebuddy-code@2.192.0", "--ignore-scripts"), api: fakevendor.Chat,
		args: []string{"-p"},
	},
	"continue": {
		bin: "cn", modules: needNPM("@continuedev/cli@1.5.47", "--ignore-scripts"), api: fakevendor.Chat,
		args: []string{"--auto", "-p"},
	},
}

// OpenClaw needs a later Node.js than the others.
var laterNode = need(func() (string, error) {
	return cached("node-24", func(dir string) error {
		return runIn("", "micromamba", "create", "-q", "-y", "-p", dir, "-c", "conda-forge", "nodejs>=24.16,<25")
	})
})

func TestLargeAgentsConnect(t *testing.T) {
	for id, agent := range largeAgents {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			h.addPath(filepath.Join(laterNode, "bin"))
			h.install(agent)
			vendor := h.addProvider("mock", agent.api, "wren", fakevendor.Config{})
			h.serve()
			h.fillLibrary()
			if id == "openclaw" { // in JSON5, as its manual writes it
				h.write(".openclaw/openclaw.json", "{\n  agents: { defaults: { model: { primary: 'openai/gpt-5' } } }, // mine\n}\n")
			}
			h.magpie(id, "mock/wren")
			h.toolLoop(agent)
			h.wantCounted(id, "mock")
			markers := []string{"egrets", "Always mention the heron.", "notes", "remote"}
			switch id {
			case "openclaw": // it takes only skills
				markers = markers[:1]
			case "continue":
				markers = nil
			}
			for _, marker := range markers {
				if !strings.Contains(string(lastTurn(t, vendor).Body), marker) {
					t.Errorf("%s did not tell its model of the Library's %q", id, marker)
				}
			}
			if listed := h.magpie("ls"); strings.Contains(listed, "drifted") {
				t.Errorf("merely running drifted it:\n%s", listed)
			}
		})
	}
}

func TestLargeAgentsProjects(t *testing.T) {
	for _, id := range []string{"kilo", "codebuddy"} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			wantProjectsModel(t, largeAgents[id], id)
		})
	}
}
