package script

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"magpie/internal/gateway"
	"magpie/internal/wire"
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

func begin(t testing.TB, set *Set, api wire.API) gateway.Exchange {
	x := set.Middleware().Begin(&gateway.HookCall{API: api, Model: "asked", Stream: true, Path: "/path", Agent: "codex"})
	t.Cleanup(x.End)
	return x
}

// request returns the body that goes on, and the first hook's last error.
func request(t testing.TB, set *Set, api wire.API, body string) (string, string) {
	t.Helper()
	x := begin(t, set, api)
	defer x.End()
	changed, rejection := x.OnRequest([]byte(body))
	if rejection != nil {
		body = fmt.Sprint(rejection.Status, " ", rejection.Message)
	} else if changed != nil {
		body = string(changed)
	}
	return body, set.Status()["0"].Hooks[0].LastError
}

func emitted(x gateway.Exchange, name, data string) (events []string) {
	x.OnEvent([]byte(name), []byte(data), func(name, data []byte) {
		events = append(events, strings.TrimSpace(string(name)+" "+string(data)))
	})
	return events
}

func TestWhatAHookLeavesAloneKeepsItsBytes(t *testing.T) {
	long := `"\u00e9\/` + strings.Repeat("x", 2*lazyBytes) + `"`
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

func TestABadHookCostsOnlyItself(t *testing.T) {
	const doubling = "more than 134217728 characters|ran out of time"
	for code, want := range map[string]string{
		`throw new Error("boom")`:                       "main.js:2:22: Error: boom",
		`await null; throw "late"`:                      "late",
		`throw { toString() { for(;;); } }`:             "ran out of time",
		`throw Object.create(null)`:                     "cannot be printed",
		`return "text"`:                                 "returned a string",
		`return [b]`:                                    "returned a list",
		`return new Map()`:                              "not an object",
		`return { toJSON: () => 1 }`:                    "not an object",
		`return { get x() { for(;;); } }`:               "ran out of time",
		`return { get x() { throw "in getter" } }`:      "in getter",
		`await new Promise(() => {})`:                   "never settles",
		`for (;;) try { for (;;); } catch {}`:           "ran out of time",
		`for (;;) await null`:                           "ran out of time",
		`const f = () => f() + 1; try { f() } catch {}`: "nested more than",
		`const f = () => [1].map(f); f()`:               "nested more than|ran out of time",
		`/^(a+)+$/.test("a".repeat(50) + "!")`:          "ran out of time|timeout",
		`let s = "x"; for (;;) s += s`:                  doubling,
		`let s = "x"; for (let i = 0; i < 45; i++) try { s = s + s } catch {}; s.at(-1)`: doubling,
		"let s = 'x'; for (;;) s = `${s}${s}`":                                           doubling,
		`let s = "x"; for (;;) s = s.concat(s)`:                                          doubling,
		`let s = "x"; for (;;) s = [s, s].join()`:                                        doubling,
		`const s = "x".repeat(2e4); s.replaceAll("x", s)`:                                doubling,
		`let s = ""; for (;;) s += "x"`:                                                  doubling,
		`"x".repeat(2 ** 40)`:                                                            doubling,
		`"".padStart(2 ** 40)`:                                                           doubling,
		`"".padEnd(2 ** 40)`:                                                             doubling,
		`new Array(1e6).join("x".repeat(1e6))`:                                           doubling,
		`new Array(2 ** 32 - 1).fill(0)`:                                                 "items",
		`new Array(2 ** 32 - 1).indexOf(1)`:                                              "items",
		`[...new Array(2 ** 32 - 1)]`:                                                    "items",
		`new Set(new Array(2 ** 32 - 1))`:                                                "items",
		`new Set(new Array(2 ** 32 - 1).keys())`:                                         "items",
		`new Map(new Array(2 ** 32 - 1).entries())`:                                      "items",
		`const [...rest] = new Array(2 ** 32 - 1)`:                                       "items",
		`new AggregateError(new Array(2 ** 32 - 1))`:                                     "items",
		`await Promise.all(new Array(2 ** 32 - 1))`:                                      "items",
		`new Set(Array.prototype.values.call({ length: 2 ** 40 }))`:                      "items",
		`new Set("x".repeat(5e6))`:                                                       "items|ran out of time",
		`Object.keys("x".repeat(5e6))`:                                                   "items|ran out of time",
		`Array.from({ length: 2 ** 32 - 1 })`:                                            "items",
		`Math.max.apply(null, { length: 2 ** 31 })`:                                      "items",
		`let a = [1]; for (;;) a = a.concat(a)`:                                          "items|ran out of time",
		`eval("let s = 'x'; for (;;) s += s")`:                                           doubling,
		`Function("s", "for (;;) s += s")("x")`:                                          doubling,
		`(async () => {}).constructor("s", "for (;;) s += s")("x")`:                      doubling,
		`(function* () {}).constructor("s", "for (;;) s += s")("x").next()`:              doubling,
		`eval("(".repeat(1e6))`:                                                          "bytes of code",
		`eval("for (;;);")`:                                                              "ran out of time",
		`globalThis.f = () => eval("f()"); f()`:                                          "nested more than|ran out of time",
		`10n ** 10n ** 10n`:                                                              "BigInt",
		`(2n ** 60000n) ** 60000n`:                                                       "BigInt",
		`let n = 3n; n **= 9999999999n`:                                                  "BigInt",
		`let n = 3n; for (;;) n *= n`:                                                    "BigInt",
		`1n << 99999999999n`:                                                             "BigInt",
		`let n = 1n; n >>= -99999999999n`:                                                "BigInt",
		`BigInt.asUintN(2 ** 40, -1n)`:                                                   "BigInt",
		`BigInt("9".repeat(1e6))`:                                                        "BigInt",
		`Reflect.apply(Math.max, null, { length: 2 ** 31 })`:                             "items",
		`Reflect.construct(Array, { length: 2 ** 31 })`:                                  "items",
		`String.raw({ raw: { length: 2 ** 32 } })`:                                       "items",
		`[..."x".repeat(5e6)]`:                                                           "items|ran out of time",
		`"x".repeat(5e6).split("")`:                                                      "items|ran out of time",
		`new ArrayBuffer(2 ** 36)`:                                                       "buffers",
		`new ArrayBuffer(1).transfer(2 ** 36)`:                                           "buffers",
		`new (new Float64Array(1).constructor)(2 ** 33)`:                                 "buffers",
		`const all = []; for (;;) all.push(new Uint8Array(1e7))`:                         "buffers|ran out of time",
		`const a = []; a.push(a); a.flat(Infinity)`:                                      "contains itself",
		`b.self = b; return b`:                                                           "contains itself",
		`b.self = b; JSON.stringify(b)`:                                                  "circular",
		`b.holes = new Array(2 ** 32 - 1); return b`:                                     "larger than|ran out of time",
		`let a = []; for (let i = 0; i < 60; i++) a = [a, a]; return { a }`:              "larger than|ran out of time",
		`let a = []; for (let i = 0; i < 60; i++) a = [a, a]; JSON.stringify(a)`:         "ran out of time",
		`let a = []; for (let i = 0; i < 60; i++) a = [a, a]; String(a)`:                 "ran out of time",
		`JSON.parse("[".repeat(5e6))`:                                                    "nested deeper|ran out of time",
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			set := setOf(t,
				config("export async function onRequest(b) { if (b.fine) return { ok: await 1 }\nb.model = 'x'; "+code+"\n}", ""),
				config("export const onRequest = (b) => ({ ...b, next: true })", ""))
			got, failure := request(t, set, wire.Chat, `{"model":"m"}`)
			if got != `{"model":"m","next":true}` || !regexp.MustCompile(want).MatchString(failure) {
				t.Errorf("got %.100s and failure %q, want %q", got, failure, want)
			}
			if got, _ := request(t, set, wire.Chat, `{"fine":true}`); got != `{"ok":1,"next":true}` {
				t.Errorf("the next request became %s", got)
			}
		})
	}
}

func TestGuardsKeepTheLanguage(t *testing.T) {
	for _, truth := range []string{
		`eval("const a = 2; a * a") + eval("const a = 1; a") === 5 && eval(7) === 7`,
		`eval("'use strict'; (function () { return this })()") === undefined`,
		`new Function("a", "b", "return a + b")(1, 2) === 3 && Function("return this")() === globalThis && Function()() === undefined`,
		`(() => {}) instanceof Function && (() => {}).constructor === Function && (async () => {}).constructor.name === "AsyncFunction"`,
		`(() => { try { eval("(".repeat(3000)) } catch (error) { return error instanceof SyntaxError } })()`,
		`BigInt(2) ** BigInt("256") === 1n << 256n && BigInt.asUintN(8, -1n) === 255n && (1n).constructor === BigInt && 1n ** 99999999n === 1n`,
		`"x".repeat(5e6).concat(",y").split(",")[1] === "y" && String.raw({ raw: ["a", "b"] }, 1) === "a1b" && Reflect.apply(Math.max, null, [1, 2]) === 2`,
		`((n, two) => (n **= two, n *= two, n <<= two, n >> two) === 18n)(3n, 2n)`,
		`((a, b) => a ** b + (a << b) + a * b === 30 && a ** -b === 0.125)(2, 3)`,
	} {
		set := setOf(t, config("export const onRequest = () => ({ holds: "+truth+" })", ""))
		if got, failure := request(t, set, wire.Chat, `{}`); got != `{"holds":true}` {
			t.Errorf("%s: %s %s", truth, got, failure)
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
	const fixed = `{"protocol":"gemini","model":"asked","stream":true,"path":"/path",`
	for range 2 { // neither state nor a change to options outlives a request
		x := begin(t, set, wire.Gemini)
		got := string(x.OnProvider([]byte(`{}`), gateway.Target{ID: "a", Name: "A", Model: "m", Account: "plan"}))
		if want := fixed + `"options":{"list":[1]},"state":{"n":1},"agent":"codex","provider":{"id":"a","name":"A","model":"m","account":"plan"}}`; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		x.OnProvider([]byte(`{}`), gateway.Target{ID: "b"})
		got = string(x.OnResponse(500, []byte(`{}`)))
		if want := fixed + `"options":{"list":[1,1,1]},"state":{"n":3},"agent":"codex","provider":{"id":"b","name":"","model":""},"status":500}`; got != want {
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
	for _, size := range []int{20, 2 * lazyBytes} {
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
	started.Add(2 * maxIdle)
	for i := range 2 * maxIdle {
		done.Go(func() {
			x, body := begin(t, set, wire.Chat), fmt.Sprintf(`{"n":"%d"}`, i)
			_, _ = x.OnRequest([]byte(body))
			started.Done()
			started.Wait()
			if got := x.OnResponse(200, []byte(`{}`)); string(got) != body {
				t.Errorf("got %s, want %s", got, body)
			}
		})
	}
	done.Wait()
}
