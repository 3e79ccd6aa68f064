package agent

import (
	"strings"

	"magpie/internal/confedit"
	"magpie/internal/format"
	"magpie/internal/problem"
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
		// The Default row of its picker takes the key out, and leads to the same model.
		Tidies:   []confedit.Path{{"model"}},
		NoticeOn: claudeNotice,
		Connect:  connectClaude,
		Launch:   launchClaude,
		Project:  ProjectSettings{Files: []string{".claude/settings.local.json"}, Whole: true},
		Library:  Library{claudeDir + "/CLAUDE.md", claudeState, "claude", claudeDir + "/skills"},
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
	if w.OnOwnLogin() { // a token would take the login's place
		env.unset("ANTHROPIC_AUTH_TOKEN")
		env.set("ANTHROPIC_CUSTOM_HEADERS", "X-Magpie-Key: "+w.Key)
	} else {
		env.set("ANTHROPIC_AUTH_TOKEN", w.Key)
	}
	env.set("CLAUDE_CODE_MAX_CONTEXT_TOKENS", w.Model.contextText())
	if w.Model.context() < 1_000_000 { // or its picker's default claims that much
		env.set("CLAUDE_CODE_DISABLE_1M_CONTEXT", "1")
	}
	env.set("ANTHROPIC_DEFAULT_MODEL", w.Model.ID)
	for _, tier := range []string{"haiku", "sonnet", "opus", "fable"} {
		env.set("ANTHROPIC_DEFAULT_"+strings.ToUpper(tier)+"_MODEL", w.role(tier).ID)
	}
	env.unset("CLAUDE_CODE_SUBAGENT_MODEL")
	if m, given := w.Roles["subagent"]; given {
		env.set("CLAUDE_CODE_SUBAGENT_MODEL", m.ID)
	}
	if !w.Model.NativeClaude { // see claudeNotice
		env.set("CLAUDE_CODE_AUTO_MODE_SERVER", "0")
	}
	env.bypassProxy()
	env.unset(claudeDiversions()...)
	w.Config().unset("apiKeyHelper", "availableModels")
	// Asked for the gateway's list, it would keep only the names that look like Claude's.
	w.Config().set("modelPicker", claudePicker(w.Models))
	return nil
}

// claudeRow is a line of /model. There may be thousands, and a struct is quicker to encode than a map.
type claudeRow struct {
	Description string `json:"description"`
	Label       string `json:"label"`
	Model       string `json:"model"`
}

func claudePicker(models []Model) object {
	rows := make([]claudeRow, len(models))
	for i, m := range models {
		rows[i] = claudeRow{Description: format.Count(m.context()) + " context", Label: m.ID, Model: m.ID}
	}
	return object{"options": rows, "replaceBuiltInOptions": true}
}

// claudeNotice says how auto mode is checked. Only Anthropic's API runs the
// server's check, and the gateway never makes up a verdict in its place.
func claudeNotice(m Model) problem.Message {
	if m.OnOwnLogin {
		return problem.Say("notice.claudeLogin", "Claude Code stays on its own login. If it has none, run /login in it.")
	}
	if m.NativeClaude {
		return problem.Message{}
	}
	return problem.Say("notice.claudeAutoMode", "In auto mode, Claude Code has this model check its actions. It says that this check ends on 16 February 2027; without it, it asks about each action.")
}

func launchClaude(w *Wiring, l *Launch) error {
	// An overlay cannot take a key out of the user's settings, but can empty it.
	for i, edit := range l.edits {
		if edit.Value == nil && edit.Path[0] != "availableModels" { // lists are joined, so that one stays
			l.edits[i].Value = confedit.Value("")
		}
	}
	settings, err := l.overlay(w.Config())
	l.Args = []string{"--settings", settings}
	return err
}
