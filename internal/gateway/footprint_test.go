package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"

	"magpie/internal/access"
	"magpie/internal/budget"
	"magpie/internal/gateway/intercept"
	"magpie/internal/wire"
)

func TestAKeyThatFillsItsPartDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPort(t)
		p.snapshot.Memory = 16 << 20
		p.setKeys(access.Key{ID: "greedy"}, access.Key{ID: "other"})
		large := hello + strings.Repeat(" ", 1<<20)
		var holding []io.Closer
		for range 4 {
			holding = append(holding, p.begin(secretOf("greedy"), len(large), "{"))
			synctest.Wait()
		}
		p.expectReply(p.begin(secretOf("greedy"), len(large), ""), budget.Patience, 503, "memory budget of 16 MiB")
		p.expectReply(p.send(secretOf("other"), large), 0, 200, "choices")

		time.AfterFunc(time.Second, func() { holding[0].Close() })
		p.expectReply(p.send(secretOf("greedy"), large), 0, 200, "choices")
		for _, conn := range holding {
			conn.Close()
		}
		synctest.Wait()
		if used := p.memoryBudget.Used() + p.requestBudget.Used(); used != 0 {
			t.Errorf("%d is still held", used)
		}
	})
}

func list(item string, n int) string { return strings.Repeat(item+",", n-1) + item }

func gzipOf(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	w.Close()
	return packed.String()
}

func TestWhatGrowsFromARequestCountsAgainstTheBudget(t *testing.T) {
	r := newRig(t, nil)
	r.snapshot.Memory = 8 << 20
	for name, c := range map[string]struct{ path, encoding, body string }{
		"text":          {"/v1/chat/completions", "", hello + strings.Repeat(" ", 4<<20)},
		"packed text":   {"/v1/chat/completions", "gzip", gzipOf(hello + strings.Repeat(" ", 8<<20))},
		"a zstd window": {"/v1/chat/completions", "zstd", "\x28\xb5\x2f\xfd\x00\x80\x02\x00\x10 "},
		"messages":      {"/v1/chat/completions", "", `{"model":"chat/m","messages":[` + list(`{"role":"user"}`, 10_000) + `]}`},
		"an index":      {"/v1/embeddings", "", `{"model":"chat/m","input":[` + list("0", 400_000) + `]}`},
	} {
		t.Log(name)
		r.expect(r.post(c.path, c.body, "Content-Encoding: "+c.encoding), 413, "memory budget of 8 MiB")
	}
	if len(r.vendor.Requests()) > 0 || r.memoryBudget.Used() != 0 {
		t.Errorf("%d reached the vendor, and %d bytes are still held", len(r.vendor.Requests()), r.memoryBudget.Used())
	}
}

func TestWhatAVendorSendsCountsAgainstTheBudget(t *testing.T) {
	const start = `data: {"choices":[{"delta":{"role":"assistant"}}]}` + "\n\n"
	text := strings.Repeat("x", 4<<10)
	for name, c := range map[string]struct{ head, repeated string }{
		"a body":          {`{"choices":[`, text},
		"an event":        {`data: {"choices":[`, text},
		"text":            {start, `data: {"choices":[{"delta":{"content":"` + text + `"}}]}` + "\n\n"},
		"no content":      {start, `data: {"choices":[],"unknown":"` + text + `"}` + "\n\n"},
		"a waiting call":  {start, `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"` + text + `"}}]}}]}` + "\n\n"},
		"after the stop":  {start + `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n", `data: {"unknown":"` + text + `"}` + "\n\n"},
		"many tiny calls": {`data: {"choices":[{"delta":{"tool_calls":[` + list("{}", 20_000) + "]}}]}\n\n", "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
				_, err := io.WriteString(w, c.head)
				for sent := 0; err == nil && sent < 16<<20; sent += len(c.repeated) {
					_, err = io.WriteString(w, c.repeated)
				}
			})
			r.snapshot.Memory = 8 << 20
			for _, stream := range []bool{true, false} {
				w := r.ask(wire.Chat, "chat/m", stream, "hi")
				if body := w.Body.String(); !strings.Contains(body, "memory budget of 8 MiB") || r.memoryBudget.Used() != 0 {
					t.Errorf("stream %t: %d bytes are still held after %s", stream, r.memoryBudget.Used(), body[max(0, len(body)-300):])
				}
			}
			if tries := r.rows[0].Why.Tries; len(tries) != 1 || tries[0].RestMs > 0 {
				t.Errorf("the seat was blamed: %+v", tries)
			}
		})
	}
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // pools keep their buffers through one
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A requestKeeper keeps the decoded request alive, through the functions of its call.
type requestKeeper struct{ call *intercept.Call }

func (k *requestKeeper) Before(_ context.Context, call *intercept.Call, _ []byte) ([]byte, func([]byte, bool)) {
	k.call = call
	return nil, nil
}

// The claim is an estimate made before decoding. This holds it against the heap,
// for the inputs that make the most of the fewest bytes.
func TestTheClaimCoversWhatARequestReallyHolds(t *testing.T) {
	const n = 3000
	const user = `{"role":"user","content":"a"}`
	for _, c := range []struct{ path, body string }{
		{"/v1/chat/completions", `"messages":[` + list(user+`,{"role":"assistant","content":"b"}`, n) + `,` + user + `]`},
		{"/v1/chat/completions", `"messages":[` + user + `,{"role":"assistant","tool_calls":[` + list("{}", n) + `]},` + user + `]`},
		{"/v1/chat/completions", `"messages":[` + list(`{"role":"tool"}`, n) + `]`},
		{"/v1/messages", `"messages":[{"role":"user","content":[{"type":"tool_result","content":[` + list(`{"type":"text","text":"a"}`, n) + `]}]}]`},
		{"/v1/responses", `"input":[` + list(`{"type":"function_call"}`, n) + `,` + user + `]`},
	} {
		for _, vendor := range []wire.API{wire.Chat, wire.Anthropic} {
			r := newRig(t, nil)
			r.snapshot.AsyncHooks = new(requestKeeper)
			var claimed, live int64
			r.snapshot.Table.Provider(string(vendor)).Accounts[0].Transport = transport(func(req *http.Request) (*http.Response, error) {
				defer req.Body.Close()
				claimed = r.memoryBudget.Used()
				live = liveHeap()
				return nil, wire.Invalid("measured")
			})
			body := fmt.Sprintf(`{"model":"%s/m","max_tokens":9,%s}`, vendor, c.body)
			before := liveHeap()
			r.expect(r.post(c.path, body), 400, "measured")
			runtime.KeepAlive(body)
			if live-before > claimed {
				t.Errorf("%.70s to %s: claimed %d bytes, and held %d", c.body, vendor, claimed, live-before)
			}
		}
	}
}

func TestAnOpenStreamHoldsNoPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"begun"}}]}`+"\n\n")
			w.(http.Flusher).Flush()
			time.Sleep(time.Second)
		})
		body := `{"model":"chat/m","stream":true,"input":"` + strings.Repeat("a", 8<<20) + `"}`
		before := liveHeap()
		go r.post("/v1/responses", body)
		synctest.Wait()
		live := liveHeap()
		if claimed := r.memoryBudget.Used(); live-before > 1<<20 || claimed != requestBytes {
			t.Errorf("it claims %d bytes, and holds %d", claimed, live-before)
		}
		runtime.KeepAlive(body)
		time.Sleep(2 * time.Second)
	})
}

// A hungryMiddleware claims that many bytes for each request, and nothing else.
type hungryMiddleware int

func (m hungryMiddleware) Begin(call *intercept.Call) intercept.Exchange {
	_ = call.Hold(int(m))
	return nil
}

func TestWhatMiddlewareHoldsCountsAgainstTheBudget(t *testing.T) {
	r := newRig(t, nil)
	r.snapshot.Memory = 8 << 20
	r.snapshot.Middleware = hungryMiddleware(1 << 20)
	r.expect(r.ask(wire.Chat, "chat/m", false, "hi"), 200, "choices")
	r.snapshot.Middleware = hungryMiddleware(7 << 20)
	r.expect(r.ask(wire.Chat, "chat/m", false, "hi"), 413, "memory budget of 8 MiB")
	if len(r.vendor.Requests()) != 1 || r.memoryBudget.Used() != 0 {
		t.Errorf("%d reached the vendor, and %d bytes are still held", len(r.vendor.Requests()), r.memoryBudget.Used())
	}
}
