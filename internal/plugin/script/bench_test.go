package script

import (
	"fmt"
	"strings"
	"testing"

	"magpie/internal/gateway/intercept"
	"magpie/internal/wire"
)

// benchEvent's text is too long to be reused from one event to the next.
const benchEvent = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"and the quick brown fox jumps over the lazy dog."}}`

// benchBody is a Chat request of about 400 KB.
func benchBody() string {
	var messages []string
	for i := range 400 {
		text := strings.Repeat(`func main() {\n\tfmt.Println(\"hello, world\")\n} `, 1+i%38)
		messages = append(messages, fmt.Sprintf(`{"role":"tool","tool_call_id":"call_%d","content":"%s"}`, i, text))
	}
	return `{"model":"asked","stream":true,"messages":[` + strings.Join(messages, ",") + `]}`
}

func measure(b *testing.B, name, code string, call func(x intercept.Exchange)) {
	set := setOf(b, config("export const "+name+" = "+code, ""))
	x := begin(b, set, wire.Anthropic)
	b.ReportAllocs()
	for b.Loop() {
		call(x)
	}
	if hook := set.Status()["0"].Hooks[0]; hook.Calls == 0 || hook.Failures > 0 {
		b.Fatal(hook)
	}
}

var deltaName, deltaData = []byte("content_block_delta"), []byte(benchEvent)

func sendEvent(x intercept.Exchange) { x.OnEvent(deltaName, deltaData, func(_, _ []byte) {}) }

func sendBody() func(intercept.Exchange) {
	body := indexed(benchBody())
	return func(x intercept.Exchange) { x.OnProvider(body, intercept.Target{}) }
}

const readEvent = `(e, ctx) => { ctx.state.length = e.delta.text.length }`

func BenchmarkReadEvent(b *testing.B) { measure(b, "onEvent", readEvent, sendEvent) }

func BenchmarkChangeEvent(b *testing.B) {
	measure(b, "onEvent", `(e) => { e.delta.text = e.delta.text.toUpperCase(); return e }`, sendEvent)
}

func BenchmarkSkippedEvent(b *testing.B) {
	measure(b, "onEvent", `(e, ctx) => ctx.skipSimilar()`, sendEvent)
}

func BenchmarkParallelEvents(b *testing.B) {
	set := setOf(b, config("export const onEvent = "+readEvent, ""))
	b.RunParallel(func(pb *testing.PB) {
		x := begin(b, set, wire.Anthropic)
		for pb.Next() {
			sendEvent(x)
		}
	})
}

func BenchmarkChangeModel(b *testing.B) {
	measure(b, "onProvider", `(body) => { body.model = "other"; return body }`, sendBody())
}

func BenchmarkAddMessage(b *testing.B) {
	measure(b, "onProvider", `(body) => { body.messages.unshift({ role: "system", content: "Hi" }); return body }`, sendBody())
}

func BenchmarkChangeLastMessage(b *testing.B) {
	measure(b, "onProvider", `(body) => { body.messages.at(-1).content = "Hi"; return body }`, sendBody())
}

func BenchmarkNewRuntime(b *testing.B) {
	p := setOf(b, config(`export function onEvent() {}`, "")).middleware[0]
	b.ReportAllocs()
	for b.Loop() {
		w, err := p.pool.newWorker()
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(w.Size())/1024, "KiB/runtime")
		w.close()
	}
}
