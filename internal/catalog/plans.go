package catalog

import (
	"slices"
	"strings"

	"magpie/internal/problem"
)

// A Plan is a subscription that is used by signing in, and not with a key.
type Plan struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Brand string `json:"-"`
	// Preset serves it with no plugin. Otherwise Pi is its id among pi's built-in providers.
	Preset string `json:"preset,omitempty"`
	Pi     string `json:"pi,omitempty"`
	// Terms says what is known of the vendor's permission.
	Terms problem.Message `json:"terms"`

	otherNames []string
}

// ClaudePlan is the preset that forwards Claude Code's own login.
const ClaudePlan = "claude-plan"

// Plans lists those that magpie can reach.
func Plans() []Plan {
	unknown := func(vendor string) problem.Message {
		return problem.Say("plan.unknownTerms", "It is not known whether %s allows its plan to be used through other programs.", vendor)
	}
	return []Plan{
		{
			ID: "chatgpt", Name: "ChatGPT", Brand: "openai", Preset: ChatGPTPlan, otherNames: []string{"codex"},
			Terms: problem.Say("plan.chatGPTTerms", "OpenAI offers this sign-in to open-source programs on your own machine, on Plus and Pro."),
		},
		{
			ID: "claude", Name: "Claude", Brand: "claude", Preset: ClaudePlan,
			Terms: problem.Say("plan.claudeTerms", "Anthropic allows its plans in its own programs only. Claude Code keeps its own login, which magpie passes on and never stores."),
		},
		{
			ID: "copilot", Name: "GitHub Copilot", Brand: "copilot", Pi: "github-copilot",
			Terms: problem.Say("plan.copilotTerms", "It is not known whether GitHub allows this: it has given no general permission, and pi presents itself as VS Code."),
		},
		{ID: "kimi", Name: "Kimi Code", Brand: "kimi", Pi: "kimi-coding", Terms: unknown("Moonshot")},
		{ID: "xai", Name: "xAI", Brand: "xai", Pi: "xai", otherNames: []string{"grok", "supergrok"}, Terms: unknown("xAI")},
	}
}

// FindPlan takes any of the names that people have for a plan, and returns nil for another.
func FindPlan(name string) *Plan {
	name = strings.ToLower(name)
	for _, plan := range Plans() {
		if name != "" && (name == plan.ID || name == plan.Preset || name == plan.Pi || slices.Contains(plan.otherNames, name)) {
			return &plan
		}
	}
	return nil
}
