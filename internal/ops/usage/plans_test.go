package usage_test

import (
	"net/http"
	"strings"
	"testing"

	"magpie/internal/app/apptest"
	"magpie/internal/fakevendor"
	"magpie/internal/ops/usage"
)

func TestUsageShowsASubstitutedModel(t *testing.T) {
	r := apptest.New(t)
	asked := map[string]string{
		"gpt-5.5": "gpt-5.1", "o3": "o3-mini",
		"gpt-5.4": "gpt-5.4-2026-03-05", "claude-opus-4.8": "anthropic/claude-opus-4-8-20260101", "gemini-3-pro": "models/gemini-3-pro-001",
		"us.anthropic.claude-haiku-4-5-v1:0": "claude-haiku-4-5", "qwen3:latest": "Qwen3",
	}
	var models []string
	for model := range asked {
		models = append(models, model)
	}
	r.AddMock("mock", fakevendor.Chat, models...)
	r.Serve()
	for model, served := range asked {
		r.Vendor.Enqueue(fakevendor.Reply{Text: "Hello", Model: served})
		apptest.WantReply(t, model, r.Chat("mock/"+model), http.StatusOK)
	}
	var told []string
	r.Eventually("all are in the ledger", func() bool {
		told = nil
		for _, message := range r.Usage.Substitutes(t.Context(), usage.Query{}) {
			told = append(told, message.Text)
		}
		return strings.Contains(strings.Join(told, ""), "latest 7 requests")
	})
	if all := strings.Join(told, "\n"); len(told) != 2 || !strings.Contains(all, "mock/gpt-5.5 was answered by gpt-5.1 in 1 of") || !strings.Contains(all, "by o3-mini") {
		t.Errorf("usage says:\n%s", all)
	}
}

func TestAKeysRateLimitsAreShown(t *testing.T) {
	r := apptest.Start(t)
	r.Vendor.Enqueue(fakevendor.Reply{Text: "Hello", Header: http.Header{
		"X-Ratelimit-Limit-Requests": {"50"}, "X-Ratelimit-Remaining-Requests": {"0"}, "X-Ratelimit-Reset-Requests": {"50s"},
	}})
	apptest.WantReply(t, "the last request", r.Chat("mock/a"), http.StatusOK)
	accounts, err := r.Usage.AccountStates(t.Context(), "mock", 0)
	r.Must(err)
	if q := accounts[0]; q.Kind != "limits" || len(q.Windows) != 1 || *q.Windows[0].Used != 100 || len(q.Rests) != 1 || q.Exhausted {
		t.Errorf("the account is %+v", q)
	}
	if notices, _ := r.Usage.Notices(t.Context()); len(notices) > 0 {
		t.Errorf("a limit of one minute is news: %v", notices)
	}
}
