// Package ownlogin recognises an agent that calls with its own sign-in to its
// maker's plan. Such a token is never stored, and goes only to the provider
// whose preset names that agent.
package ownlogin

import (
	"net/http"
	"slices"
	"strings"

	"magpie/internal/wire"
)

// The agents that can call so.
const (
	Codex  = "codex"
	Claude = "claude"
)

// ClaudeBeta starts the capability in Anthropic-Beta that goes with Claude Code's login.
const ClaudeBeta = "oauth-"

// Agent is the id of the agent that made a request with its own sign-in, or "".
func Agent(api wire.API, header http.Header) string {
	token := first(header["Authorization"])
	switch {
	// Codex's is a JWT, which no gateway key or placeholder is.
	case api == wire.Responses && strings.HasPrefix(token, "Bearer eyJ") && strings.Count(token, ".") == 2 && isCodex(header):
		return Codex
	case api == wire.Anthropic && strings.HasPrefix(token, "Bearer sk-ant-oat") && strings.HasPrefix(first(header["User-Agent"]), "claude-cli/"):
		return Claude
	}
	return ""
}

func isCodex(header http.Header) bool {
	return strings.HasPrefix(strings.ToLower(first(header["Originator"])), "codex") || strings.HasPrefix(first(header["User-Agent"]), "codex")
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// headers are the starts of those that go with each agent's token.
var headers = map[string][]string{
	Codex:  {"Authorization", "Chatgpt-", "Originator", "Version", "Thread-Id", "X-Codex-", "X-Openai-", "X-Oai-", "X-Client-Request-Id"},
	Claude: {"Authorization", "X-Claude-", "X-Stainless-", "X-Client-Request-Id"},
}

// Forwards reports whether a header goes on with that agent's token.
func Forwards(agent, header string) bool {
	return slices.ContainsFunc(headers[agent], func(start string) bool { return strings.HasPrefix(header, start) })
}

// Refusal is the answer to any other caller of the provider that forwards an agent's sign-in.
func Refusal(providerID, agent string) *wire.Error {
	if agent == Claude {
		return wire.Errorf(http.StatusForbidden, wire.FaultAuth,
			"%s serves only Claude Code, on its own Claude login; `magpie claude %[1]s/<model>` connects it so", providerID)
	}
	return wire.Errorf(http.StatusForbidden, wire.FaultAuth, "%s serves only Codex, signed in to ChatGPT with its own token", providerID)
}
