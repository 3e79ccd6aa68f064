package allowance

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/catalog"
	"magpie/internal/provider"
)

func describe(windows []provider.Window) string {
	var all []string
	for _, w := range windows {
		text := fmt.Sprintf("%s %g%%", w.Name, w.Used)
		if !w.ResetsAt.IsZero() {
			text += w.ResetsAt.UTC().Format(" 2006-01-02")
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

// 2000000000 is on 2033-05-18.
var replies = []struct {
	provider    provider.Config
	reply, want string
}{
	{
		provider.Config{Preset: catalog.ChatGPTPlan},
		`{"rate_limit": {"primary_window": {"used_percent": 42, "limit_window_seconds": 18000, "reset_at": 2000000000}, "secondary_window": null},
		  "additional_rate_limits": [{"limit_name": "Spark", "rate_limit": {"primary_window": {"used_percent": "7", "limit_window_seconds": 604800}}}]}`,
		"5h 42% 2033-05-18, 7d Spark 7%",
	},
	{
		provider.Config{Preset: "zai", Region: "coding"},
		`{"data": {"limits": [{"type": "TIME_LIMIT", "percentage": 1}, {"type": "TOKENS_LIMIT", "unit": 3, "number": 5, "percentage": 90, "nextResetTime": 2000000000000}]}}`,
		"5h 90% 2033-05-18",
	},
	{provider.Config{Preset: "zhipu"}, `{"data": {"limits": [{"type": "CREDIT_LIMIT", "unit": 6, "number": 7, "percentage": "12.5"}]}}`, "7d 12.5%"},
	{
		provider.Config{Preset: "kimi-code"},
		`{"usage": {"limit": "100", "remaining": "74", "resetTime": "2033-05-18T03:00:00.5Z"},
		  "limits": [{"window": {"duration": 300, "timeUnit": "TIME_UNIT_MINUTE"}, "detail": {"limit": "200", "used": "200"}}]}`,
		"5h 100%, 7d 26% 2033-05-18",
	},
	{
		provider.Config{Preset: "minimax", Region: "cn"},
		`{"model_remains": [{"model_name": "video", "current_interval_remaining_percent": 1}, {"model_name": "general",
		  "current_interval_remaining_percent": 80, "end_time": 2000000000000, "current_weekly_status": 1, "current_weekly_remaining_percent": 5}]}`,
		"5h 20% 2033-05-18, 7d 95%",
	},
	{provider.Config{Preset: "opencode-go"}, `{"usage": {"rolling": {"percent": 3, "resetsAt": "2033-05-18T00:00:00Z"}, "monthly": {"percent": 60}}}`, "5h 3% 2033-05-18, 30d 60%"},
	{provider.Config{Preset: "openrouter"}, `{"data": {"limit": 20, "limit_remaining": 5, "usage": 15}}`, "key limit 75%"},
}

func ask(t *testing.T, meter *provider.Meter, status int, reply string) *provider.Quota {
	t.Helper()
	quota, err := meter.Ask(t.Context(), func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(reply))}, nil
	})
	if err != nil {
		t.Fatalf("%s, answering %d %s: %v", meter.URL, status, reply, err)
	}
	return quota
}

func TestEachVendorsEndpoint(t *testing.T) {
	for _, c := range replies {
		meter := MeterOf(&c.provider)
		if meter == nil {
			t.Errorf("%s has no meter", c.provider.Preset)
			continue
		}
		if got := describe(ask(t, meter, http.StatusOK, c.reply).Windows); got != c.want {
			t.Errorf("%s: got %q, want %q", c.provider.Preset, got, c.want)
		}
		for _, unknown := range []string{"", "<html>", "[1]", `{"data": 1, "usage": [], "rate_limit": "x", "limits": {}}`} {
			if windows := ask(t, meter, http.StatusOK, unknown).Windows; windows != nil {
				t.Errorf("%s read %v from %q", c.provider.Preset, windows, unknown)
			}
		}
		if windows := ask(t, meter, http.StatusForbidden, c.reply).Windows; windows != nil {
			t.Errorf("%s read %v from a refusal", c.provider.Preset, windows)
		}
	}
}

func TestACredentialGoesOnlyToItsOwnVendor(t *testing.T) {
	for _, address := range []string{"https://mirror.example/v1", "https://api.z.ai.example/v1", "https://api.z.ai@mirror.example/v1"} {
		if meter := MeterOf(&provider.Config{Preset: "zai", Bases: catalog.Bases{Chat: address}}); meter != nil {
			t.Errorf("the key of %s would go to %s", address, meter.URL)
		}
	}
	if meter, _ := ForSignIn("github-copilot", SignIn{Enterprise: true}); meter != nil {
		t.Errorf("a company's token would go to %s", meter.URL)
	}
}

func TestHeaders(t *testing.T) {
	at := time.Unix(2000000000, 0)
	for lines, want := range map[string]string{
		"anthropic-ratelimit-unified-5h-utilization: 0.9|anthropic-ratelimit-unified-5h-reset: 2000000000":                                   "5h 90% 2033-05-18",
		"x-codex-primary-used-percent: 12|x-codex-primary-window-minutes: 10080|x-codex-primary-reset-at: 2000000000":                        "7d 12% 2033-05-18",
		"x-quota-snapshot-premium_interactions: ent=300&rem=82.5&rst=2033-06-01T00%3A00%3A00Z":                                               "premium requests 17.5% 2033-06-01",
		"x-ratelimit-limit-requests: 500|x-ratelimit-remaining-requests: 400|x-ratelimit-reset-requests: 24h0m0s":                            "requests 20% 2033-05-19",
		"anthropic-ratelimit-input-tokens-limit: 10|anthropic-ratelimit-input-tokens-remaining: 5|anthropic-ratelimit-input-tokens-reset: x": "input tokens 50%",
		"x-codex-primary-used-percent: NaN|x-codex-primary-reset-at: 2000000000|x-ratelimit-remaining: 5":                                    "nothing",
	} {
		header := http.Header{}
		for line := range strings.SplitSeq(lines, "|") {
			name, value, _ := strings.Cut(line, ": ")
			header.Set(name, value)
		}
		var windows []provider.Window
		if signs := Glance(header); signs.Plan {
			windows = PlanWindows(header)
		} else if signs.RateLimits {
			windows = RateLimits(header, at)
		}
		if got := cmp.Or(describe(windows), "nothing"); got != want {
			t.Errorf("%s: got %q, want %q", lines, got, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, c := range replies {
		f.Add(c.reply)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var reply any
		_ = json.Unmarshal([]byte(text), &reply)
		for _, read := range []func(any) provider.Quota{readChatGPT, readCopilot, readZai, readKimi, readMiniMax, readOpenCodeGo, readOpenRouter} {
			quota := read(reply)
			if _, err := json.Marshal(quota); err != nil {
				t.Errorf("%+v cannot be shown: %v", quota, err)
			}
		}
	})
}

func TestMiniMaxsOlderEndpointFollowsA404(t *testing.T) {
	meter := MeterOf(&provider.Config{Preset: "minimax", Region: "cn"})
	quota, err := meter.Ask(t.Context(), func(req *http.Request) (*http.Response, error) {
		if req.URL.String() != "https://api.minimaxi.com/v1/api/openplatform/coding_plan/remains" {
			return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
		}
		reply := `{"model_remains": [{"model_name": "general", "current_interval_remaining_percent": 40}]}`
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(reply))}, nil
	})
	if err != nil || len(quota.Windows) != 1 || quota.Windows[0].Used != 60 {
		t.Errorf("got %+v, %v", quota, err)
	}
}
