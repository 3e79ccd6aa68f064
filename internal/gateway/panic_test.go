package gateway

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"magpie/internal/fakevendor"
	"magpie/internal/gateway/intercept"
	"magpie/internal/wire"
)

const panicValue = "a secret prompt"

// A panicky stage panics at the step that it names.
type panicky string

func (p panicky) at(step string) {
	if string(p) == step {
		panic(panicValue)
	}
}

func (p panicky) Before(context.Context, *intercept.Call, []byte) ([]byte, func([]byte, bool)) {
	p.at("before")
	return nil, func([]byte, bool) { p.at("after") }
}

func (p panicky) Search(context.Context, string) (*SearchResult, error) {
	p.at("search")
	return &SearchResult{}, nil
}

func TestAPanicEndsOneRequest(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	const searching = `{"model":"chat/m","input":"hi","tools":[{"type":"web_search"}]}`
	for step, status := range map[panicky]int{"before": 500, "after": 200, "search": 200} {
		log.Reset()
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil)
			r.snapshot.AsyncHooks = step
			r.snapshot.Searcher = step
			r.vendor.Enqueue(fakevendor.Reply{Calls: []fakevendor.Call{{Name: "web_search", Args: `{"query":"q"}`}}})
			r.expect(r.post("/v1/responses", searching), status, "{")
			synctest.Wait()
			r.snapshot.AsyncHooks = nil
			r.expect(r.ask(wire.Chat, "chat/m", false, "hi"), 200, "choices")
			if used := r.memoryBudget.Used(); used != 0 || r.rows[0].Status != status {
				t.Errorf("%s: %d bytes are still held, and the row has %d", step, used, r.rows[0].Status)
			}
		})
		if !strings.Contains(log.String(), "panic: ") || strings.Contains(log.String(), panicValue) {
			t.Errorf("%s: logged %s", step, &log)
		}
	}
}
