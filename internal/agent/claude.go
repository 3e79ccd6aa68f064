package agent

import (
	"strings"

	"magpie/internal/confedit"
)

const (
	claudeDir   = "${CLAUDE_CONFIG_DIR:-~/.claude}"
	claudeState = "${CLAUDE_CONFIG_DIR:-~}/.claude.json"
)

func claude() *Descriptor {
	return &Descriptor{
		ID: "claude", Name: "Claude Code", Icon: "claude", Bin: "claude", Dir: claudeDir,
		UA:     []string{"claude-cli", "claude-code"},
		Config: claudeDir + "/settings.json", Model: confedit.Path{"model"},
		Roles: []Role{
			{"haiku", "The small tier: titles, summaries and quick subagents"},
			{"sonnet", "The middle tier"},
			{"opus", "The large tier"},
			{"fable", "The largest tier"},
			{"subagent", "Every subagent, whichever tier it asks for"},
		},
		Connect: connectClaude,
		Launch:  launchClaude,
		Library: Library{claudeDir + "/CLAUDE.md", claudeState, "claude", claudeDir + "/skills"},
		Rivals: Rivals{
			Variables:   append(claudeDiversions(), "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
			HTTPSProxy:  true,
			ShellYields: true,
			Project:     []string{".claude/settings.json", ".claude/settings.local.json"},
		},
	}
}

// claudeDiversions are the variables that send requests, or a key, elsewhere.
func claudeDiversions() []string {
	return []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	}
}

func connectClaude(w *Wiring) error {
	env := w.Config().in("env")
	env.set("ANTHROPIC_BASE_URL", w.URL)
	env.set("ANTHROPIC_AUTH_TOKEN", w.Key)
	env.set("CLAUDE_CODE_MAX_CONTEXT_TOKENS", w.Model.contextText())
	if w.Model.context() < 1_000_000 { // or its picker's default claims that much
		env.set("CLAUDE_CODE_DISABLE_1M_CONTEXT", "1")
	}
	env.set("CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY", "1")
	for _, tier := range []string{"haiku", "sonnet", "opus", "fable"} {
		env.set("ANTHROPIC_DEFAULT_"+strings.ToUpper(tier)+"_MODEL", w.role(tier).ID)
	}
	env.unset("CLAUDE_CODE_SUBAGENT_MODEL")
	if m, given := w.Roles["subagent"]; given {
		env.set("CLAUDE_CODE_SUBAGENT_MODEL", m.ID)
	}
	env.bypassProxy()
	env.unset(claudeDiversions()...)
	w.Config().unset("apiKeyHelper")
	return nil
}

func launchClaude(w *Wiring, l *Launch) error {
	// An overlay cannot take a key out of the user's settings, but can empty it.
	for i, edit := range l.edits {
		if edit.Value == nil {
			l.edits[i].Value = confedit.Value("")
		}
	}
	settings, err := l.overlay(w.Config())
	l.Args = []string{"--settings", settings}
	return err
}
