//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"magpie/internal/fakevendor"
)

func TestClaudeCodeOnItsOwnPlan(t *testing.T) {
	t.Parallel()
	const login, model = "sk-ant-oat01-made-up-login", "claude-opus-4-8"
	h := newHome(t)
	h.install(claudeCode)
	h.write(".claude/.credentials.json", fmt.Sprintf(`{"claudeAiOauth":{"accessToken":%q,"refreshToken":"made-up","expiresAt":%d,`+
		`"scopes":["user:inference"],"subscriptionType":"max"}}`, login, time.Now().Add(24*time.Hour).UnixMilli()))
	resets := strconv.FormatInt(time.Now().Add(2*time.Hour).Unix(), 10)
	window := func(status, used string) http.Header {
		const unified = "Anthropic-Ratelimit-Unified-"
		return http.Header{unified + "Status": {status}, unified + "Reset": {resets}, unified + "5h-Utilization": {used}, unified + "5h-Reset": {resets}}
	}
	anthropic, root := startVendor(t, fakevendor.Config{Keys: []string{login}, Respond: func(r *fakevendor.Request) fakevendor.Reply {
		reply := thoughtful(r)
		reply.Header = window("allowed_warning", "0.93")
		if len(r.Results()) > 0 {
			reply = fakevendor.Fail(fakevendor.RateLimit)
			reply.Header = window("rejected", "1.0")
		}
		return reply
	}})
	h.magpie("provider", "add", "claude-plan", "anthropic="+root)
	spare := h.addProvider("spare", fakevendor.Anthropic, "wren", fakevendor.Config{})
	h.magpie("group", "add", "daily", "models=claude-plan/"+model+",spare/wren", "routing=order")
	h.magpie("settings", "set", "notifications", "true")
	shown := h.catchNotifications()
	hideSocketOwners(t) // so that Claude Code gets in by its own key, or not at all
	gateway := h.serve()
	h.magpie("claude", "group/daily")

	h.prompt(claudeCode, "Hello")
	session := anthropic.Last().Header.Get("X-Claude-Code-Session-Id")
	statusLine := func() string { return h.run(`{"session_id":"`+session+`"}`, magpieBinary(), "statusline") }
	wantParts(t, statusLine(), "claude-plan/"+model, "$0", "5h 7% left")
	wantParts(t, h.magpie("ls"), "claude-plan has used 93% of its 5h allowance")

	h.toolLoop(claudeCode)
	session = spare.Last().Header.Get("X-Claude-Code-Session-Id")
	wantParts(t, statusLine(), "spare/wren")
	wantParts(t, h.magpie("ls"), "claude-plan ran out, and requests moved to spare/wren")
	eventually(t, "the desktop is told", func() bool { return strings.Contains(shown(), "requests moved to spare/wren") })

	ownKey := regexp.MustCompile(`sk-magpie-\w+`).FindString(h.read(".claude/settings.json"))
	sent := anthropic.Last().Header
	if sent.Get("Authorization") != "Bearer "+login || !strings.Contains(sent.Get("Anthropic-Beta"), "oauth-") || strings.Contains(fmt.Sprint(sent), ownKey) {
		t.Errorf("Anthropic was sent %v", sent)
	}
	if headers := fmt.Sprint(spare.Last().Header); strings.Contains(headers, login) || strings.Contains(headers, "oauth-") {
		t.Errorf("another vendor was sent the login: %s", headers)
	}

	asked := len(anthropic.Requests())
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, h.url+"/v1/messages",
		strings.NewReader(`{"model":"claude-plan/`+model+`","max_tokens":9,"messages":[{"role":"user","content":"Hello"}]}`))
	request.Header = http.Header{"Authorization": {"Bearer " + login}, "X-Magpie-Key": {ownKey}, "User-Agent": {"opencode/1"}}
	if response, err := http.DefaultClient.Do(request); err != nil || response.StatusCode != http.StatusForbidden || len(anthropic.Requests()) > asked {
		t.Errorf("another program with the login got %v, %v", response, err)
	}
	if _, err := h.try("", magpieBinary(), "opencode", "claude-plan/"+model); err == nil {
		t.Error("another agent was connected to it")
	}

	gateway.stop(os.Interrupt)
	_ = filepath.WalkDir(h.path(".config/magpie"), func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), login) {
			t.Errorf("%s holds the login", path)
		}
		return nil
	})
}

// catchNotifications gives the home a desktop with no bus, whose notify-send keeps what it is given.
func (h *home) catchNotifications() (shown func() string) {
	h.write("notifications", "")
	if err := os.Chmod(h.write("desktop/notify-send", "#!/bin/sh\necho \"$@\" >>"+h.path("notifications")+"\n"), 0o700); err != nil {
		h.t.Fatal(err)
	}
	h.addPath(h.path("desktop"))
	h.env = append(h.env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+h.path("no-bus"))
	return func() string { return h.read("notifications") }
}

// openAISignIn stands in for OpenAI's token endpoint. A refresh token works once.
type openAISignIn struct {
	t *testing.T

	mu        sync.Mutex
	authorize url.Values // of the sign-in under way
	spent     map[string]bool
	ended     string // the user who has disconnected magpie
}

func (o *openAISignIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	encode := base64.RawURLEncoding.EncodeToString
	user := strings.TrimPrefix(r.FormValue("client_id"), "oaiapp_")
	// The first token is about to lapse, so that the first request has to renew it.
	access, life := user+"-lapsing", 60
	challenge := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	good := encode(challenge[:]) == o.authorize.Get("code_challenge") && r.FormValue("redirect_uri") == o.authorize.Get("redirect_uri")
	if token := r.FormValue("refresh_token"); token != "" {
		access, life = user+"-renewed", 3600
		good = !o.spent[token] && user != o.ended
		o.spent[token] = true
	}
	if !good || r.FormValue("resource") != "https://api.openai.com/v1" {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	claims := fmt.Sprintf(`{"iss":"https://auth.openai.com","aud":["oaiapp_%[1]s"],"sub":"user-%[1]s","email":"%[1]s@example.com","nonce":%q}`, user, o.authorize.Get("nonce"))
	fmt.Fprintf(w, `{"access_token":%q,"refresh_token":"refresh-%d","id_token":"e30.%s.c2ln","expires_in":%d,"scope":%q}`,
		access, time.Now().UnixNano(), encode([]byte(claims)), life, o.authorize.Get("scope"))
}

// login runs `magpie login chatgpt`, and plays the user's browser. One on another machine cannot reach magpie.
func (o *openAISignIn) login(h *home, user, method string, elsewhere bool) string {
	o.t.Helper()
	cmd := h.command(magpieBinary(), "login", "chatgpt", method, "--no-open")
	typed, _ := cmd.StdinPipe()
	log, _ := os.Create(h.path("tmp/login"))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		o.t.Fatal(err)
	}
	link := regexp.MustCompile(`https://auth\.openai\.com/api/accounts/authorize\?(\S+)\n`)
	eventually(o.t, "the link is shown", func() bool { return link.MatchString(h.read("tmp/login")) })
	query, _ := url.ParseQuery(link.FindStringSubmatch(h.read("tmp/login"))[1])
	o.mu.Lock()
	o.authorize = query
	o.mu.Unlock()

	back := query.Get("redirect_uri") + "?code=c&client_id=oaiapp_" + user + "&state="
	if stray, err := http.Get(back + "another"); err != nil || stray.StatusCode != http.StatusBadRequest {
		o.t.Fatalf("another sign-in's return got %v, %v", stray, err)
	}
	if elsewhere {
		_, _ = io.WriteString(typed, "nonsense\n"+back+query.Get("state")+"\n")
	} else if _, err := http.Get(back + query.Get("state")); err != nil {
		o.t.Fatal(err)
	}
	if err := cmd.Wait(); (err != nil) != (user == o.ended) {
		o.t.Fatal(err, h.read("tmp/login"))
	}
	return h.read("tmp/login")
}

func TestOpenCodeOnAChatGPTSignIn(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.install(openCode)
	sites, proxy := h.impersonate("auth.openai.com", "api.openai.com", "chatgpt.com")
	h.magpie("settings", "set", "proxy", proxy)
	openAI := &openAISignIn{t: t, spent: map[string]bool{}}
	sites.Handle("POST auth.openai.com/api/accounts/oauth/token", openAI)
	vendor, _ := startVendor(t, fakevendor.Config{Keys: []string{"ada-renewed", "bob-renewed"}, Profile: fakevendor.ChatGPT, Respond: func(r *fakevendor.Request) fakevendor.Reply {
		if r.Key == "ada-renewed" && len(r.Results()) > 0 {
			return fakevendor.Reply{Error: &fakevendor.Error{Kind: fakevendor.RateLimit, Code: "subscription_sharing_usage_limit_exceeded", Message: "Try later."}}
		}
		return thoughtful(r)
	}})
	sites.Handle("POST api.openai.com/v1/responses", vendor)
	sites.Handle("GET api.openai.com/v1/models", answerWith(`{"models":[{"slug":"gpt-5.5","visibility":"list","context_window":272000},{"slug":"gpt-inner","visibility":"hide"}]}`))
	sites.HandleFunc("chatgpt.com/backend-api/wham/usage", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer ada-renewed" {
			http.Error(w, "<html>", http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"plan_type":"plus","rate_limit":{"primary_window":{"used_percent":"91","limit_window_seconds":18000,"reset_at":%d}}}`, time.Now().Add(time.Hour).Unix())
	})

	wantParts(t, openAI.login(h, "ada", "1", false), "Signed in to ChatGPT as ada@example.com")
	if client := openAI.authorize.Get("client_id"); client != "dynamic_agent_client" {
		t.Errorf("the first sign-in asked for the client %q", client)
	}
	firstHost := openAI.authorize.Get("ext_agent_host_id")
	wantParts(t, openAI.login(h, "bob", "1", true), "not the address of this sign-in", "as bob@example.com")
	if again := openAI.authorize; again.Get("ext_agent_host_id") != firstHost || again.Get("client_id") != "dynamic_agent_client" {
		t.Errorf("the second sign-in asked for %v", again)
	}
	if models := h.magpie("models"); !strings.Contains(models, "chatgpt-plan/gpt-5.5") || strings.Count(models, "chatgpt-plan/") != 1 {
		t.Errorf("the models are not the plan's:\n%s", models)
	}

	h.magpie("provider", "set", "chatgpt-plan", "routing=order")
	h.serve()
	h.magpie("opencode", "chatgpt-plan/gpt-5.5")
	h.toolLoop(openCode)
	if last := lastTurn(t, vendor); last.Key != "bob-renewed" || last.Model != "gpt-5.5" {
		t.Errorf("the loop ended on %s, with %s", last.Model, last.Key)
	}
	wantParts(t, h.magpie("quota"), "ada@example.com  plus", "91%", "resting", "bob@example.com\n  allowance not known")
	wantParts(t, h.magpie("ls"), "chatgpt-plan (ada@example.com) ran out, and requests moved to chatgpt-plan/gpt-5.5 (bob@example.com)")

	// Bob signs in again as the same client, and OpenAI ends that sign-in before its first use.
	openAI.mu.Lock()
	openAI.ended = "bob"
	openAI.mu.Unlock()
	wantParts(t, openAI.login(h, "bob", "bob@example.com", false), "refused this sign-in at its first use")
	if client := openAI.authorize.Get("client_id"); client != "oaiapp_bob" {
		t.Errorf("signing in again asked for the client %s", client)
	}
	wantParts(t, h.magpie("ls"), "the sign-in of chatgpt-plan (bob@example.com) has expired")
	wantParts(t, h.magpie("logout", "chatgpt", "bob@example.com"), "Signed out")
	h.magpie("provider", "rm", "chatgpt-plan")
	if saved := h.read(".config/magpie/plugin-auth.json"); strings.Contains(saved, "refresh") {
		t.Errorf("a sign-in outlived its provider: %s", saved)
	}
}

func TestCopilotPlanThroughPi(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.republish(piAgent.modules)
	sites, proxy := h.impersonate("github.com", "api.github.com", "api.individual.githubcopilot.com")
	h.magpie("settings", "set", "proxy", proxy)
	vendor, _ := startVendor(t, fakevendor.Config{})
	sites.Handle("api.individual.githubcopilot.com/", vendor)
	sites.Handle("api.individual.githubcopilot.com/models", answerWith(`{"data": [{"id": "gpt-5.6-sol", "model_picker_enabled": true}]}`))
	sites.Handle("github.com/login/device/code", answerWith(`{"verification_uri": "https://github.com/login/device", "user_code": "AB-12", "device_code": "d", "interval": 1, "expires_in": 600}`))
	sites.Handle("github.com/login/oauth/access_token", answerWith(`{"access_token": "github-token"}`))
	sites.Handle("api.github.com/copilot_internal/v2/token", answerWith(fmt.Sprintf(`{"token": %q, "expires_at": %d}`, vendorKey, time.Now().Add(time.Hour).Unix())))
	sites.HandleFunc("api.github.com/copilot_internal/user", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "token github-token" {
			_, _ = io.WriteString(w, `{"copilot_plan": "individual", "quota_snapshots": {"premium_interactions": {"entitlement": 300, "remaining": 75}}}`)
		}
	})

	if _, err := h.try("", magpieBinary(), "provider", "add", "copilot"); err == nil || !strings.Contains(err.Error(), "`magpie login copilot`") {
		t.Errorf("provider add said %v", err)
	}
	if _, err := h.try("n\n", magpieBinary(), "login", "copilot"); err == nil || !strings.Contains(err.Error(), "not known whether GitHub allows") {
		t.Errorf("with no yes, login said %v", err)
	}
	wantParts(t, h.run("y\n\n", magpieBinary(), "login", "copilot", "oauth", "--no-open"), "Signed in to GitHub Copilot")
	h.serve()
	wantParts(t, h.postMessages(`{"model":"github-copilot/gpt-5.6-sol","max_tokens":99,"messages":[{"role":"user","content":"Hello"}]}`), "200 OK", fakevendor.Greeting)
	wantParts(t, h.magpie("quota"), "individual", "premium requests", "75%")
}

func TestDeviceCodePlansThroughPi(t *testing.T) {
	t.Parallel()
	for _, plan := range []struct{ id, provider, auth, device, token, api, root string }{
		{"kimi", "kimi-coding", "auth.kimi.com", "/api/oauth/device_authorization", "/api/oauth/token", "api.kimi.com", "/coding"},
		{"xai", "xai-plugin", "auth.x.ai", "/oauth2/device/code", "/oauth2/token", "api.x.ai", ""},
	} {
		t.Run(plan.id, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			h.republish(piAgent.modules)
			sites, proxy := h.impersonate(plan.auth, plan.api)
			h.magpie("settings", "set", "proxy", proxy)
			vendor, _ := startVendor(t, fakevendor.Config{})
			sites.Handle(plan.api+plan.root+"/", http.StripPrefix(plan.root, vendor))
			sites.Handle(plan.auth+plan.device, answerWith(`{"verification_uri": "https://example.com/device", `+
				`"verification_uri_complete": "https://example.com/device?code=AB-12", "user_code": "AB-12", "device_code": "d", "interval": 1, "expires_in": 600}`))
			sites.Handle(plan.auth+plan.token, answerWith(fmt.Sprintf(`{"access_token": %q, "refresh_token": "made-up", "expires_in": 3600}`, vendorKey)))

			wantParts(t, h.magpie("login", plan.id, "oauth", "--yes", "--no-open"), "Signed in")
			listed := h.magpie("models")
			model := regexp.MustCompile(`(?m)^` + plan.provider + `/\S+`).FindString(listed)
			if model == "" {
				t.Fatalf("%s has no model:\n%s", plan.provider, listed)
			}
			h.serve()
			wantParts(t, h.postMessages(`{"model":"`+model+`","max_tokens":99,"messages":[{"role":"user","content":"Hello"}]}`), "200 OK", fakevendor.Greeting)
			wantParts(t, h.magpie("logout", plan.id), "Signed out")
		})
	}
}

// A project's model outranks the user's, in the agent itself.
func TestAProjectsOwnModel(t *testing.T) {
	t.Parallel()
	for _, agent := range []*realAgent{claudeCode, codex, openCode, geminiCLI, qwenCode, piAgent} {
		t.Run(agent.bin, func(t *testing.T) {
			t.Parallel()
			wantProjectsModel(t, agent, agent.bin)
		})
	}
}

func wantProjectsModel(t *testing.T, agent *realAgent, id string) {
	h := newHome(t)
	h.install(agent)
	h.addProvider("usual", agent.api, "wren", fakevendor.Config{})
	own := h.addProvider("own", agent.api, "lark", fakevendor.Config{})
	h.run("", "git", "init", "--quiet")
	h.write(".codex/config.toml", fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", h.project))
	h.write(".pi/agent/trust.json", fmt.Sprintf(`{%q: true}`, h.project))
	h.serve()
	if agent != claudeCode && agent != openCode { // whose projects need no connection
		h.magpie(id, "usual/wren")
	}
	h.magpie(id, "own/lark", "--here")
	if answer := h.prompt(agent, "Hello"); !strings.Contains(answer, fakevendor.Greeting) || len(own.Requests(fakevendor.Generate)) == 0 {
		t.Errorf("the project's model was not asked: %s", answer)
	}
	if found, err := h.try("", "grep", "-rl", "sk-magpie-", "."); err == nil {
		t.Errorf("the project holds a key: %s", found)
	}
}
