package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/fakevendor"
	"magpie/internal/gateway/intercept"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/dialects"
	"magpie/internal/wire/jsonx"
)

func TestOneDialectChangesOnlyTheModel(t *testing.T) {
	const (
		request = `{"future":{"n":12345678901234567890},"model":"%s","max_tokens":9,"messages":[{"content":"a\u00e9","role":"user","x":1}]}`
		reply   = `{ "id":"m", "content":[{"type":"text","text":"hi","x":2}], "stop_reason":"end_turn", "usage":{"input_tokens":3}, "y":3 }`
	)
	var got *http.Request
	var body []byte
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		got = r
		body, _ = io.ReadAll(r.Body)
		w.Header().Set("Anthropic-Ratelimit-Tokens-Remaining", "5")
		w.Header().Set("Set-Cookie", "vendor=1")
		fmt.Fprint(w, reply)
	})
	w := r.post("/v1/messages?beta=true", fmt.Sprintf(request, "anthropic/m"), "Anthropic-Beta: b1", "Cookie: c=1", "X-Magpie-Session: s")
	if string(body) != fmt.Sprintf(request, "wire-m") || w.Body.String() != reply {
		t.Errorf("sent %s\nanswered %s", body, w.Body)
	}
	if h := got.Header; h.Get("Anthropic-Beta") != "b1" || h.Get("Authorization")+h.Get("Cookie")+h.Get("X-Magpie-Session") != "" {
		t.Errorf("the vendor got %v", h)
	}
	row := r.rows[0]
	if h := w.Header(); h.Get("Anthropic-Ratelimit-Tokens-Remaining") != "5" || h.Get("Set-Cookie") != "" ||
		h.Get("X-Magpie-Provider") != "anthropic" || h.Get("X-Magpie-Model") != "m" || h.Get("X-Magpie-Request-Id") != row.ID {
		t.Errorf("the agent got %v", h)
	}
	if row.Session != "s" || row.Usage.Input != 3 || row.Status != 200 {
		t.Errorf("recorded %+v", row)
	}
}

// Buffers are poisoned on release, so one that is still in use shows here.
func TestParallelCallersGetTheirOwnReplies(t *testing.T) {
	r := newRig(t, nil)
	r.vendor.SetRespond(func(asked *fakevendor.Request) fakevendor.Reply {
		return fakevendor.Reply{Text: asked.Prompt(), Chunk: 1 << 20}
	})
	var callers sync.WaitGroup
	for n := range 64 {
		callers.Go(func() {
			for round := range 4 {
				text := strings.Repeat(fmt.Sprintf("caller %d round %d.", n, round), 1+round*round*300)
				r.expect(r.ask(wire.APIs[n%4], string(wire.APIs[n/4%4])+"/m", n&16 > 0, text), 200, text)
			}
		})
	}
	callers.Wait()
}

func TestASilentStreamShowsSignsOfLife(t *testing.T) {
	for api, sign := range map[wire.API]string{
		wire.Anthropic: "event: ping\n", wire.Responses: `data: {"type":"keepalive"}`, wire.Chat: ": keep-alive\n", wire.Gemini: "\n\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil)
			r.vendor.Enqueue(fakevendor.Reply{Text: "late", Delay: 50 * time.Second})
			w := r.ask(api, "chat/m", true, "hi")
			r.expect(w, 200, "late")
			before, _, found := strings.Cut(w.Body.String(), strings.Repeat(dialects.Of(api).Style().KeepAlive, 3))
			if created := strings.Count(w.Body.String(), "event: response.created"); !found || !strings.Contains(w.Body.String(), sign) ||
				strings.HasPrefix(before, "event: response.created") != (api == wire.Responses) || created > 1 {
				t.Errorf("%s: %q", api, w.Body)
			}

			r.vendor.Enqueue(fakevendor.Reply{Text: "begun, and never finished at all", Break: fakevendor.Stall, After: 1})
			start := time.Now()
			r.expect(r.ask(api, "chat/m", true, "hi"), 200, "begun", "limit of 10 minutes")
			if took := time.Since(start); took != vendorSilence {
				t.Errorf("%s: gave up after %v", api, took)
			}

			r.vendor.Enqueue(fakevendor.Reply{Text: strings.Repeat("slow but alive. ", 9), Pace: 5 * time.Minute})
			r.ask(api, "chat/m", true, "hi")
			if r.rows[2].Status != 200 {
				t.Errorf("%s: a long stream ended in %s", api, r.rows[2].Fault)
			}
		})
	}
}

func TestAVendorThatNeverAnswersIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.vendor.Enqueue(fakevendor.Reply{Text: "late", Delay: time.Hour})
		start := time.Now()
		r.expect(r.ask(wire.Chat, "chat/m", false, "hi"), 504, "limit of 10 minutes")
		if took := time.Since(start); took != vendorSilence {
			t.Errorf("gave up after %v", took)
		}
	})
}

func TestARefusedSignatureIsDroppedOnceAndForAll(t *testing.T) {
	r := newRig(t, nil)
	const history = `{"model":"anthropic/m","max_tokens":99,"messages":[{"role":"user","content":"a"},` +
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c3RyYW5nZXI="},{"type":"text","text":"b"}]},{"role":"user","content":"c"}]}`
	for turn, wantTries := range []int{2, 1} {
		r.expect(r.post("/v1/messages", history), 200, "end_turn")
		if tries := r.rows[turn].Why.Tries; len(tries) != wantTries || tries[0].RestMs > 0 {
			t.Errorf("turn %d: %+v", turn, tries)
		}
	}
	if prefix := r.rows[1].Why.Prefix; prefix != "kept" { // it is compared with what the vendor took
		t.Errorf("prefix %q", prefix)
	}
}

func TestGeminiStreamsAnArrayWithoutAltSSE(t *testing.T) {
	r := newRig(t, nil)
	r.vendor.Enqueue(fakevendor.Reply{Text: "abcdef", Chunk: 3})
	w := r.post("/v1beta/models/chat/m:streamGenerateContent", `{"contents":[{"parts":[{"text":"hi"}]}]}`)
	if chunks, err := jsonx.Parse(w.Body.Bytes()); err != nil || chunks.Len() != 3 {
		t.Errorf("%v in %s", err, w.Body)
	}
}

func TestTokenCounts(t *testing.T) {
	var asked []string
	answer := `{"input_tokens":77,"totalTokens":77}`
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked = append(asked, r.URL.Path+" "+string(body))
		fmt.Fprint(w, answer)
	})
	count := func(model string) string { return strings.Replace(hello, "chat/m", model, 1) }
	r.expect(r.post("/v1/messages/count_tokens", count("anthropic/m")), 200, `{"input_tokens":77}`)
	r.expect(r.post("/v1beta/models/gemini/m:countTokens", `{"contents":[{"parts":[{"text":"hi"}]}]}`), 200, `{"totalTokens":77}`)
	r.expect(r.post("/v1beta/models/gemini/m:countTokens", `{"generateContentRequest":{"systemInstruction":"a","contents":[{"parts":[{"text":"hi"}]}]}}`), 200, `{"totalTokens":14}`)
	r.expect(r.post("/v1/messages/count_tokens", count("chat/m")), 200, `{"input_tokens":9}`)
	if len(asked) != 2 || asked[0] != "/v1/messages/count_tokens "+count("wire-m") || !strings.HasPrefix(asked[1], "/v1/models/wire-m:countTokens ") {
		t.Errorf("the vendor was asked %q", asked)
	}
	answer = `{"error":{"message":"quota"}}`
	r.expect(r.post("/v1/messages/count_tokens", count("anthropic/m")), 200, `{"input_tokens":9}`)
}

func TestEmbeddingsChangeOnlyTheModel(t *testing.T) {
	r := newRig(t, nil)
	r.expect(r.post("/v1/embeddings", `{"model":"chat/m","input":["a"],"dimensions":3}`), 200, `"embedding"`)
	if got := string(r.vendor.Last().Body); got != `{"model":"wire-m","input":["a"],"dimensions":3}` || r.rows[0].Usage.Input == 0 {
		t.Errorf("sent %s, recorded %+v", got, r.rows[0].Usage)
	}
	r.expect(r.post("/v1/embeddings", `{"model":"anthropic/m","input":"a"}`), 400, "which embeddings need")
}

func TestModelLists(t *testing.T) {
	r := newRig(t, nil)
	r.expect(r.do("GET /v1/models?limit=1000", nil), 200, `"has_more":false`,
		`"display_name":"chat/m","owned_by":"chat","context_window":1000,"max_input_tokens":1000,"native_endpoints":["/v1/chat/completions"]}`)
	r.expect(r.do("GET /v1/models?format=text", nil), 200, "chat/m\nresponses/m\nanthropic/m\ngemini/m\n")
	r.expect(r.do("GET /v1/models/gemini/m", nil), 200, `{"id":"gemini/m"`)
	r.expect(r.do("GET /v1/models/none", nil), 404, "none")
	r.expect(r.do("GET /v1beta/models", nil), 200, `{"models":[{"name":"models/chat/m","displayName":"chat/m","inputTokenLimit":1000`)
}

type asyncHook []byte

func (h asyncHook) Before(context.Context, *intercept.Call, []byte) ([]byte, func([]byte, bool)) {
	return h, nil
}

func TestAHookThatSpoilsTheRequestIsLeftOut(t *testing.T) {
	r := newRig(t, nil)
	for _, spoiled := range []string{`{"model":"chat/m","messages":7}`, `{"messages":[]}`} {
		r.snapshot.AsyncHooks = asyncHook(spoiled)
		r.expect(r.post("/v1/chat/completions", hello), 200, "choices")
		if r.vendor.Last().Prompt() != "hi" {
			t.Errorf("the vendor got %s", r.vendor.Last().Body)
		}
	}
}

func TestCommentsBeforeAnUnstreamedReply(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, ": PROCESSING\n\n: STILL\r\n"+`{"choices":[{"message":{"content":"done"},"finish_reason":"stop"}]}`)
	})
	r.expect(r.ask(wire.Anthropic, "chat/m", true, "hi"), 200, "done", "message_stop")
}

func TestARefusedSignInDoesNotHideTheWait(t *testing.T) {
	r := newRig(t, nil)
	p := r.snapshot.Table.Provider("chat")
	p.Accounts = append(p.Accounts, &provider.Account{ID: "old", Expired: true, Transport: p.Accounts[0].Transport})
	r.snapshot.Table = route.NewTable([]*provider.Provider{p}, nil, nil)
	r.vendor.Enqueue(fakevendor.FailFor(fakevendor.RateLimit, 7*time.Second))
	if w := r.ask(wire.Chat, "chat/m", false, "hi"); w.Code != 429 || w.Header().Get("Retry-After") != "7" || len(r.rows[0].Why.Tries) != 1 {
		t.Errorf("got %d %v after %+v", w.Code, w.Header(), r.rows[0].Why.Tries)
	}
}

func TestAWholeReplyStandsWhateverFollowsIt(t *testing.T) {
	const reply = `{"id":"a","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"all here"},"finish_reason":"stop"}]}`
	for name, c := range map[string]struct {
		body, trailer string
		status        int
		want          string
	}{
		"a trailer too long to read": {reply, strings.Repeat("x", 16<<10), 200, "all here"},
		"a broken connection":        {reply, "", 200, "all here"},
		"a reply cut short":          {reply[:len(reply)-1], "", 502, "broke off"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
					_, _ = io.WriteString(w, c.body)
					w.(http.Flusher).Flush()
					if c.trailer == "" {
						panic(http.ErrAbortHandler)
					}
					w.Header().Set(http.TrailerPrefix+"Timing", c.trailer)
				})
				r.expect(r.ask(wire.Chat, "chat/m", false, "hi"), c.status, c.want)
			})
		})
	}
}
