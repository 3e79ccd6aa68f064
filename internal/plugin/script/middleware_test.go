package script

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"

	"magpie/internal/gateway/intercept"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func config(source, options string) Config {
	return Config{Key: "0", Source: files("main.js", source), Options: []byte(options)}
}

func setOf(t testing.TB, configs ...Config) *Set {
	t.Helper()
	for i := range configs {
		configs[i].Key = fmt.Sprint(i)
	}
	set := new(Set).Next(configs)
	for _, status := range set.Status() {
		if status.Error != "" {
			t.Fatal(status.Error)
		}
	}
	return set
}

func begin(t testing.TB, set *Set, api wire.API) intercept.Exchange {
	x := set.Middleware().Begin(&intercept.Call{API: api, Model: "asked", Stream: true, Path: "/path", Agent: "codex"})
	t.Cleanup(x.End)
	return x
}

// request returns the body that goes on, and the first hook's last error.
func request(t testing.TB, set *Set, api wire.API, body string) (string, string) {
	t.Helper()
	x := begin(t, set, api)
	defer x.End()
	changed, rejection := x.OnRequest(indexed(body))
	if rejection != nil {
		body = fmt.Sprint(rejection.Status, " ", rejection.Message)
	} else if changed != nil {
		body = string(changed)
	}
	return body, set.Status()["0"].Hooks[0].LastError
}

func emitted(x intercept.Exchange, name, data string) (events []string) {
	x.OnEvent([]byte(name), []byte(data), func(name, data []byte) {
		events = append(events, strings.TrimSpace(string(name)+" "+string(data)))
	})
	return events
}

func TestWhatAHookLeavesAloneKeepsItsBytes(t *testing.T) {
	long := `"\u00e9\/` + strings.Repeat("x", 2048) + `"`
	big := `[ {"id": 12345678901234567891, "text": ` + long + `}, {"id": 1.0} ]`
	body := `{"model": "a", "seed": 9007199254740993, "bias": {"9":1e2, "1":-0}, "big": ` + big + `, "__proto__": {"x":"\ud83d"}}`
	rest := `"seed": 9007199254740993,"bias": {"9":1e2, "1":-0},"big": ` + big + `,"__proto__": {"x":"\ud83d"}}`
	for _, c := range []struct{ code, want string }{
		{`return b`, body},
		{`b.model = "lost"`, body},
		{`b.model = "lost"; return null`, body},
		{`JSON.stringify(b); b.model = "a"; return Object.freeze(b)`, body},
		{`b.model = "b"; return b`, `{"model": "b",` + rest},
		{`return { ...b, model: "b" }`, `{"model": "b",` + rest},
		{`return { kept: b.big.slice(1), n: b.seed }`, `{"kept":[{"id": 1.0}],"n":9007199254740993}`},
		{`b.big.unshift(0); return { big: b.big }`, `{"big": [0,{"id": 12345678901234567891, "text": ` + long + `},{"id": 1.0}]}`},
		{`return { big: structuredClone(b).big }`, `{"big": ` + big + `}`},
		{`b.big = 1; delete b.bias; delete b.__proto__; b.seed = undefined; return b`, `{"model": "a","big": 1}`},
		{`for (const k in b) delete b[k]; b.big = 2; return b`, `{"big": 2}`},
		{`return { s: b.__proto__.x + "\ude00", half: b.__proto__.x + "\n" }`, `{"s":"😀","half":"\ud83d\n"}`},
		{`return { seed: b.seed, model: b.model }`, `{"seed": 9007199254740993,"model": "a"}`},
	} {
		got, failure := request(t, setOf(t, config("export function onRequest(b) {"+c.code+"}", "")), wire.Chat, body)
		if got != c.want || failure != "" {
			t.Errorf("%s: %s\n got %.300s\nwant %.300s", c.code, failure, got, c.want)
		}
	}
}

func TestRejectEndsTheChain(t *testing.T) {
	for code, want := range map[string]string{
		`return ctx.reject(429, "100% busy")`:    "429 100% busy",
		`ctx.reject(); return b`:                 "403 the middleware test refused this request",
		`ctx.reject(200, "no"); ctx.reject(500)`: "403 no",
		`const { reject } = ctx; reject("no")`:   "403 no",
	} {
		set := setOf(t, config("export function onRequest(b, ctx) { if (!b.fine) {"+code+"} }", ""), config("export function onRequest() {}", ""))
		if got, _ := request(t, set, wire.Chat, `{}`); got != want || set.Status()["1"].Hooks[0].Calls != 0 {
			t.Errorf("%s: got %q, want %q, and no later hook", code, got, want)
		}
		if got, _ := request(t, set, wire.Chat, `{"fine":1}`); got != `{"fine":1}` {
			t.Errorf("%s: the next request got %q", code, got)
		}
	}
}

func TestContext(t *testing.T) {
	set := setOf(t, config(`
		const show = (_, ctx) => { ctx.reject(); ctx.state.n = (ctx.state.n ?? 0) + 1; ctx.options.list.push(1); return ctx }
		export default { onProvider: show, onResponse: show }`, `{"list":[]}`))
	const caller = `"caller":{"agent":"","name":"","via":""},`
	const fixed = `{"protocol":"gemini","model":"asked","stream":true,"path":"/path",`
	for range 2 { // neither state nor a change to options outlives a request
		x := begin(t, set, wire.Gemini)
		got := string(x.OnProvider(indexed(`{}`), intercept.Target{ID: "a", Name: "A", Model: "m", Account: "plan"}))
		if want := fixed + `"options":{"list":[1]},"state":{"n":1},` + caller + `"agent":"codex","provider":{"id":"a","name":"A","model":"m","account":"plan"}}`; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		x.OnProvider(indexed(`{}`), intercept.Target{ID: "b"})
		got = string(x.OnResponse(500, []byte(`{}`)))
		if want := fixed + `"options":{"list":[1,1,1]},"state":{"n":3},` + caller + `"agent":"codex","provider":{"id":"b","name":"","model":""},"status":500}`; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		if x.OnResponse(502, []byte(`<html>`)) != nil || x.WantsEvents() {
			t.Error("a hook ran on what is not JSON")
		}
		x.End()
	}
}

func TestEventsAreChangedDroppedAndAdded(t *testing.T) {
	set := setOf(t,
		config(`export const events = ["a", "drop", "split", "bad"]
			export const onEvent = (e) => ({ a: { ...e, n: 1 }, drop: null, split: [{ type: "new" }, e], bad: [e, 5] })[e.type]`, ""),
		config(`export function onEvent(e) { if (e.type === "new") return { ...e, seen: true } }`, ""))
	x := begin(t, set, wire.Anthropic)
	for name, want := range map[string]string{
		"a": `a {"type": "a","n":1}`, "drop": ``, "bad": `bad {"type": "bad"}`, "other": `other {"type": "other"}`,
		"split": `new {"type": "new","seen":true}|split {"type": "split"}`,
	} {
		if got := strings.Join(emitted(x, name, `{"type": "`+name+`"}`), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if hook := set.Status()["0"].Hooks[0]; hook.Calls != 4 || hook.Failures != 1 || hook.AverageMicros <= 0 {
		t.Errorf("an event outside events must not be counted: %+v", hook)
	}
}

func TestAKeptEventOutlivesItsBuffer(t *testing.T) {
	x := begin(t, setOf(t, config(`export function onEvent(e, { state }) { return e.hold ? (state.held = e, null) : [state.held, e] }`, "")), wire.Chat)
	for _, size := range []int{20, 2048} {
		held := `{"hold":"` + strings.Repeat("x", 20) + `","text":"` + strings.Repeat("y", size) + `"}`
		buffer := []byte(held)
		x.OnEvent(nil, buffer, nil)
		clear(buffer)
		if got := emitted(x, "", `{}`); len(got) != 2 || got[0] != held {
			t.Errorf("got %.80q", got)
		}
	}
}

func TestAHookThatKeepsHangingIsLeftOutOfTheReply(t *testing.T) {
	set := setOf(t, config(`export async function onEvent(e, { state }) { state.n = (state.n ?? 0) + 1; while (e.hang) await e.hang; return state }`, ""))
	x := begin(t, set, wire.Chat)
	var got []string
	for _, data := range []string{`{"hang":1}`, `{}`, `{"hang":1}`, `{"hang":1}`, `{}`} {
		got = append(got, emitted(x, "", data)...)
	}
	if want := `{"hang":1} {"n":2} {"hang":1} {"hang":1} {}`; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRequestsInParallelKeepTheirOwnState(t *testing.T) {
	set := setOf(t, config(`export function onRequest(b, ctx) { ctx.state.n = /\d+/.exec(b.n)[0] }
		export const onResponse = (_, ctx) => ctx.state`, ""))
	var started, done sync.WaitGroup
	started.Add(200)
	for i := range 200 {
		done.Go(func() {
			x, body := begin(t, set, wire.Chat), fmt.Sprintf(`{"n":"%d"}`, i)
			_, _ = x.OnRequest(indexed(body))
			started.Done()
			started.Wait()
			if got := x.OnResponse(200, []byte(`{}`)); string(got) != body {
				t.Errorf("got %s, want %s", got, body)
			}
		})
	}
	done.Wait()
}

func indexed(body string) jsonx.Value {
	value, _ := jsonx.Parse([]byte(body))
	return value
}

func TestSkipSimilarSkipsOnlyWhatDiffersInText(t *testing.T) {
	const sample = `{"index":0,"delta":{"text":"a","parts":["b"]},"stop":"","sequence_number":9}`
	set := setOf(t, config(`export function onEvent(e, ctx) { if (ctx.state.seen) return null; ctx.state.seen = true; ctx.skipSimilar() }`, ""))
	for _, c := range []struct {
		name, old, new string
		skipped        bool
	}{
		{"delta", `"a"`, `"\",\"x\\"`, true},
		{"delta", `"b"`, `"é"`, true},
		{"delta", `9`, `10`, true},
		{"other", `"a"`, `"a"`, false},
		{"delta", `"a"`, `""`, false},
		{"delta", `"a"`, `"a","more":"b"`, false},
		{"delta", `"stop":""`, `"stop":"length"`, false},
		{"delta", `"index":0`, `"index":1`, false},
		{"delta", `"text"`, `"json"`, false},
	} {
		x := begin(t, set, wire.Responses)
		emitted(x, "delta", sample)
		for _, event := range [][2]string{{c.name, strings.Replace(sample, c.old, c.new, 1)}, {"delta", sample}} {
			if got := emitted(x, event[0], event[1]); (len(got) == 1) != c.skipped {
				t.Errorf("%v: %s became %s", c, event, got)
			}
		}
	}
}

func TestDoneEndsAModulesPartInOneRequest(t *testing.T) {
	set := setOf(t, config(`export function onRequest(b, ctx) { if (b.done) ctx.done(); return { seen: true } }; export const onEvent = () => null`, ""))
	for body, wantsEvents := range map[string]bool{`{"done":true}`: false, `{}`: true} {
		x := begin(t, set, wire.Chat)
		changed, _ := x.OnRequest(indexed(body))
		if string(changed) != `{"seen":true}` || x.WantsEvents() != wantsEvents {
			t.Errorf("%s became %s, and WantsEvents is %v", body, changed, x.WantsEvents())
		}
	}
}

func TestBigIntegersInOptionsKeepTheirDigits(t *testing.T) {
	set := setOf(t, config(`export const onRequest = (b, ctx) => ({ ...b, ...structuredClone(ctx.options) })`, `{"seed":9007199254740993}`))
	if got, failure := request(t, set, wire.Chat, `{"é":1,"Ã©":2}`); got != `{"é":1,"Ã©":2,"seed":9007199254740993}` {
		t.Errorf("got %s: %s", got, failure)
	}
}
