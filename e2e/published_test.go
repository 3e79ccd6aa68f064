//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/fakevendor"
)

// publishedPlugins are OpenCode's, as their authors released them.
var publishedPlugins = map[string]string{
	"opencode-gemini-auth":       needNPM("opencode-gemini-auth@1.3.8", "--ignore-scripts"),
	"opencode-openai-codex-auth": needNPM("opencode-openai-codex-auth@4.4.0", "--ignore-scripts"),
	"opencode-copilot-auth":      needNPM("opencode-copilot-auth@0.0.9", "--ignore-scripts"),
	"opencode-anthropic-auth":    needNPM("opencode-anthropic-auth@0.0.13", "--ignore-scripts"),
	"opencode-antigravity-auth":  needNPM("opencode-antigravity-auth@1.6.0", "--ignore-scripts"),
	"opencode-qwen-auth":         needNPM("opencode-qwen-auth@0.3.4", "--ignore-scripts"),
}

type listedProvider struct {
	ID       string
	Methods  []struct{ Type, Label string }
	Accounts []struct{ Name string }
	Models   []struct {
		ID   string
		APIs []string
	}
}

func (h *home) onlyPluginProvider() listedProvider {
	h.t.Helper()
	var listing struct{ Providers []listedProvider }
	printed := h.magpie("plugin", "--json")
	if err := json.Unmarshal([]byte(printed), &listing, json.MatchCaseInsensitiveNames(true)); err != nil || len(listing.Providers) != 1 {
		h.t.Fatalf("want one provider (%v):\n%s", err, printed)
	}
	return listing.Providers[0]
}

// modelOf names the provider's first model that starts with prefix and speaks api.
func (h *home) modelOf(prefix, api string) string {
	h.t.Helper()
	p := h.onlyPluginProvider()
	for _, m := range p.Models {
		if strings.HasPrefix(m.ID, prefix) && slices.Contains(m.APIs, api) {
			return p.ID + "/" + m.ID
		}
	}
	h.t.Fatalf("%s has no %s model named %s…: %v", p.ID, api, prefix, p.Models)
	return ""
}

func homeWithPublished(t *testing.T, name string) *home {
	t.Parallel()
	h := newHome(t)
	h.republish(publishedPlugins[name])
	h.magpie("plugin", "add", name)
	return h
}

func (h *home) login(answers string, args ...string) {
	h.t.Helper()
	h.run(answers, magpieBinary(), append([]string{"plugin", "login"}, args...)...)
}

func (h *home) loopThroughGateway(agent *realAgent, model string) {
	h.t.Helper()
	h.serve()
	h.point(agent, h.url, "magpie", model)
	h.toolLoop(agent)
}

func TestPublishedPluginsInstallAndList(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, id, api string
		methods       int
	}{
		{"opencode-gemini-auth", "google-plugin", "gemini", 2},
		{"opencode-antigravity-auth", "google-plugin", "gemini", 2},
		{"opencode-openai-codex-auth", "openai-plugin", "responses", 3},
		{"opencode-copilot-auth", "github-copilot", "chat", 1},
		{"opencode-anthropic-auth", "anthropic-plugin", "anthropic", 3},
		{"opencode-qwen-auth", "qwen-plugin", "responses", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := homeWithPublished(t, c.name)
			if c.id == "qwen-plugin" { // no catalogue has it: its README has the user declare it
				h.write(".config/magpie/plugins.json", `{"plugins": [{"spec": "opencode-qwen-auth"}], "config": {"provider": {"qwen": {
					"npm": "@ai-sdk/openai", "options": {"baseURL": "https://qwen.example/v1"}, "models": {"qwen3-coder-plus": {}}}}}}`)
			}
			if p := h.onlyPluginProvider(); p.ID != c.id || len(p.Methods) != c.methods {
				t.Errorf("listed %s with the methods %v", p.ID, p.Methods)
			}
			h.modelOf("", c.api)
		})
	}
}

func answerWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// oauthVendor issues a token that has run out at the sign-in, and "renewed" for
// its refresh token, once.
func oauthVendor(t *testing.T, first, renewed string) http.HandlerFunc {
	var renewals atomic.Int32
	t.Cleanup(func() {
		if renewals.Load() != 1 {
			t.Errorf("the token was renewed %d times", renewals.Load())
		}
	})
	return func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(body), "pasted-code"):
			fmt.Fprintf(w, `{"access_token": %q, "refresh_token": "refresh-1", "expires_in": 0}`, first)
		case strings.Contains(string(body), "refresh-1") && renewals.Add(1) == 1:
			fmt.Fprintf(w, `{"access_token": %q, "refresh_token": "refresh-2", "expires_in": 3600}`, renewed)
		default:
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		}
	}
}

func TestPublishedCopilotPluginCarriesATurn(t *testing.T) {
	h := homeWithPublished(t, "opencode-copilot-auth")
	sites, proxy := h.impersonate("github.com", "api.github.com", "api.githubcopilot.com")
	vendor, _ := startVendor(t, fakevendor.Config{})
	const dropped = "dropped-before-its-time"
	sites.HandleFunc("api.githubcopilot.com/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+dropped {
			http.Error(w, "unauthorized: token expired", http.StatusUnauthorized)
			return
		}
		vendor.ServeHTTP(w, r)
	})
	sites.Handle("github.com/login/device/code", answerWith(`{"verification_uri": "https://github.com/login/device", "user_code": "AB-12", "device_code": "d"}`))
	sites.Handle("github.com/login/oauth/access_token", answerWith(`{"access_token": "github-token"}`))
	var issued atomic.Int32
	sites.Handle("api.github.com/copilot_internal/v2/token", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		token := vendorKey
		if issued.Add(1) == 1 {
			token = dropped
		}
		fmt.Fprintf(w, `{"token": %q, "expires_at": %d}`, token, time.Now().Add(time.Hour).Unix())
	}))
	h.magpie("provider", "set", "github-copilot", "proxy="+proxy)

	h.login("GitHub.com\n", "github-copilot")
	h.loopThroughGateway(claudeCode, h.modelOf("gpt-", "chat"))
	if issued.Load() != 2 {
		t.Errorf("%d tokens were issued, want the dropped one and one more", issued.Load())
	}
}

func TestPublishedAnthropicPluginCarriesATurn(t *testing.T) {
	h := homeWithPublished(t, "opencode-anthropic-auth")
	sites, proxy := h.impersonate("console.anthropic.com", "api.anthropic.com")
	vendor, _ := startVendor(t, fakevendor.Config{Respond: func(r *fakevendor.Request) fakevendor.Reply {
		// The plugin puts mcp_ before each tool's name, and takes it off the calls.
		plain := *r
		plain.Tools = slices.Clone(r.Tools)
		for i := range plain.Tools {
			plain.Tools[i].Name = strings.TrimPrefix(plain.Tools[i].Name, "mcp_")
		}
		reply := fakevendor.Default(&plain)
		for i := range reply.Calls {
			reply.Calls[i].Name = "mcp_" + reply.Calls[i].Name
		}
		return reply
	}})
	sites.Handle("api.anthropic.com/", vendor)
	sites.Handle("console.anthropic.com/v1/oauth/token", oauthVendor(t, "lapsed", vendorKey))
	h.magpie("settings", "set", "proxy", proxy)

	h.login("pasted-code#state\n", "anthropic", "Claude Pro/Max")
	h.loopThroughGateway(codex, h.modelOf("claude-sonnet", "anthropic"))
}

func TestPublishedCodexPluginCarriesATurn(t *testing.T) {
	h := homeWithPublished(t, "opencode-openai-codex-auth")
	sites, proxy := h.impersonate("auth.openai.com", "chatgpt.com", "api.github.com", "raw.githubusercontent.com")
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth": {"chatgpt_account_id": "account"}}`))
	vendor, _ := startVendor(t, fakevendor.Config{Profile: fakevendor.ChatGPT, Keys: []string{"new." + claims + ".x"}})
	sites.Handle("chatgpt.com/backend-api/codex/", vendor)
	sites.Handle("auth.openai.com/oauth/token", oauthVendor(t, "old."+claims+".x", "new."+claims+".x"))
	sites.Handle("api.github.com/", answerWith(`{"tag_name": "v1"}`))
	sites.Handle("raw.githubusercontent.com/", answerWith("You are a coding agent."))
	h.env = append(h.env, "HTTPS_PROXY="+proxy, "NO_PROXY=127.0.0.1")

	h.login("2\npasted-code\n", "openai")
	h.loopThroughGateway(openCode, h.modelOf("gpt-5", "responses"))
}
