//go:build e2e

package e2e

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/fakevendor"
)

// realAgent is a pinned release of a coding agent, run headless.
type realAgent struct {
	bin       string
	modules   string
	binFolder string // in modules, if it is not .bin
	api       fakevendor.API
	args      []string // the prompt follows them
	env       []string // keeps it offline

	// files point it at a server without magpie's help. They are relative to
	// HOME, and hold $URL, $KEY, $MODEL and $HOME.
	files map[string]string
}

var (
	claudeCode = &realAgent{
		bin: "claude", modules: needNPM("@anthropic-ai/claude-code@2.1.358"), api: fakevendor.Anthropic,
		args: []string{"--allowedTools=Read,Edit,Write,Bash,ToolSearch,WebSearch,mcp__notes", "-p"},
		env:  []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		files: map[string]string{
			".claude/settings.json": `{"model":"$MODEL","env":{"ANTHROPIC_BASE_URL":"$URL","ANTHROPIC_AUTH_TOKEN":"$KEY",
				"ANTHROPIC_DEFAULT_HAIKU_MODEL":"$MODEL","CLAUDE_CODE_MAX_RETRIES":"0"}}`,
		},
	}
	codex = &realAgent{
		bin: "codex", modules: needNPM("@openai/codex@0.177.4"), api: fakevendor.Responses,
		args: []string{"exec", "--skip-git-repo-check", "-s", "danger-full-access", "-c", "analytics.enabled=false", "-c", "features.plugins=false"},
		files: map[string]string{
			".codex/config.toml": `model = "$MODEL"
				model_provider = "test"
				model_catalog_json = "$HOME/.codex/catalog.json"
				[model_providers.test]
				name = "test"
				base_url = "$URL/v1"
				wire_api = "responses"
				experimental_bearer_token = "$KEY"
				request_max_retries = 0
				stream_max_retries = 0
				`,
			".codex/catalog.json": `{"models":[{"slug":"$MODEL","display_name":"Test","base_instructions":"You are a coding agent.",
				"priority":1,"visibility":"list","supported_in_api":true,"support_verbosity":false,"context_window":200000,
				"default_reasoning_level":"medium","supported_reasoning_levels":[{"effort":"medium","description":"medium"}],
				"shell_type":"unified_exec","apply_patch_tool_type":"freeform","experimental_supported_tools":[],
				"truncation_policy":{"mode":"tokens","limit":10000}}]}`,
		},
	}
	openCode = &realAgent{
		bin: "opencode", modules: needNPM("opencode-ai@1.19.5"), api: fakevendor.Chat,
		args: []string{"run", "--auto"},
		env:  []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1"},
		files: map[string]string{
			".config/opencode/opencode.json": `{"model":"test/$MODEL","provider":{"test":{"npm":"@ai-sdk/openai-compatible",
				"options":{"baseURL":"$URL/v1","apiKey":"$KEY"},"models":{"$MODEL":{"reasoning":true,
				"modalities":{"input":["text","image"],"output":["text"]},"limit":{"context":200000,"output":32000}}}}}}`,
		},
	}
	geminiCLI = &realAgent{
		bin: "gemini", modules: needNPM("@google/gemini-cli@0.72.0"), api: fakevendor.Gemini,
		args: []string{"--skip-trust", "--yolo", "-p"},
		env:  []string{"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"},
		files: map[string]string{
			".gemini/settings.json": `{"security":{"auth":{"selectedType":"gemini-api-key"}},"model":{"name":"$MODEL"},
				"privacy":{"usageStatisticsEnabled":false}}`,
			".gemini/.env": "GOOGLE_GEMINI_BASE_URL=$URL\nGEMINI_API_KEY=$KEY\n",
		},
	}
	qwenCode = &realAgent{
		bin: "qwen", modules: needNPM("@qwen-code/qwen-code@0.24.4"), api: fakevendor.Chat,
		args: []string{"--yolo", "-p"},
		files: map[string]string{
			".qwen/settings.json": `{"modelProviders":{"openai":[{"id":"$MODEL","baseUrl":"$URL/v1","envKey":"TEST_KEY"}]},
				"env":{"TEST_KEY":"$KEY"},"security":{"auth":{"selectedType":"openai"}},"model":{"name":"$MODEL"},
				"privacy":{"usageStatisticsEnabled":false}}`,
		},
	}
	piAgent = &realAgent{
		bin: "pi", modules: needNPM("@earendil-works/pi-coding-agent@1.11.0"), api: fakevendor.Chat,
		args: []string{"-p"},
		env:  []string{"PI_OFFLINE=1"},
		files: map[string]string{
			".pi/agent/models.json": `{"providers":{"test":{"baseUrl":"$URL/v1","api":"openai-completions","apiKey":"$KEY",
				"models":[{"id":"$MODEL","reasoning":true,"input":["text","image"]}]}}}`,
			".pi/agent/settings.json": `{"defaultProvider":"test","defaultModel":"$MODEL"}`,
		},
	}
	copilotCLI = &realAgent{
		bin: "copilot", modules: needNPM("@github/copilot@1.0.102"), api: fakevendor.Chat,
		args: []string{"--allow-all-tools", "-s", "-p"},
		env:  []string{"COPILOT_OFFLINE=true"},
		files: map[string]string{
			".copilot/providers.json": `{"providers":[{"name":"test","type":"openai","baseUrl":"$URL/v1","apiKey":"$KEY"}],
				"models":[{"id":"$MODEL","provider":"test"}]}`,
			".copilot/settings.json": `{"model":"test/$MODEL"}`,
		},
	}
	realAgents = []*realAgent{claudeCode, codex, openCode, geminiCLI, qwenCode, piAgent, copilotCLI}
)

// install puts an agent on the home's PATH, and leaves its config alone.
func (h *home) install(agent *realAgent) {
	h.addPath(filepath.Join(agent.modules, cmp.Or(agent.binFolder, ".bin")))
	h.env = append(h.env, agent.env...)
}

// point installs an agent and configures it by hand for a server.
func (h *home) point(agent *realAgent, url, key, model string) {
	h.install(agent)
	fill := strings.NewReplacer("$URL", url, "$KEY", key, "$MODEL", model, "$HOME", h.dir)
	for name, content := range agent.files {
		h.write(name, fill.Replace(content))
	}
}

// prompt runs an installed agent and returns what it printed.
func (h *home) prompt(agent *realAgent, prompt string) string {
	h.t.Helper()
	return h.run("", agent.bin, slices.Concat(agent.args, []string{prompt})...)
}

// toolLoop has the agent read a file, as fakevendor.Default will ask it to,
// and checks that the file's secret made it to the vendor and back.
func (h *home) toolLoop(agent *realAgent) {
	h.t.Helper()
	secret := "wren" + filepath.Base(h.dir)
	path := h.write("project/note.txt", "the word is "+secret+"\n")
	answer := h.prompt(agent, "Read "+path+" and tell me the word.")
	if !strings.Contains(answer, "The tools said:") || !strings.Contains(answer, secret) {
		h.t.Errorf("%s did not finish its tool loop:\n%s", agent.bin, answer)
	}
}
