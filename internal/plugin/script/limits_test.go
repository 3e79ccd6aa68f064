package script

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"magpie/internal/gateway/intercept"
	"magpie/internal/route"
	"magpie/internal/wire"
)

// badHooks pairs the body of a hook with the failure that it must end in. Which
// limit a runaway meets first depends on the machine, so most allow either.
var badHooks = map[string]string{
	`throw new Error("boom")`:                  "main.js:2:31: Error: boom",
	`await null; throw "late"`:                 "late",
	`throw Object.create(null)`:                "cannot be printed",
	`return "text"`:                            "returned a string",
	`return [b]`:                               "returned a list",
	`return new Map()`:                         "not an object",
	`return { toJSON: () => 1 }`:               "not an object",
	`return { get x() { throw "in getter" } }`: "in getter",
	`await new Promise(() => {})`:              "never settles",
	`await import("./main.js")`:                "not available",
	`b.self = b; return b`:                     "contains itself",
	`b.self = b; JSON.stringify(b)`:            "circular",

	// Loops in JavaScript.
	`throw { toString() { for(;;); } }`:                                                  outOfTime,
	`return { get x() { for(;;); } }`:                                                    outOfTime,
	`for (;;) try { for (;;); } catch {}`:                                                outOfTime,
	`for (;;) await null`:                                                                outOfTime,
	`const f = () => Promise.reject().catch(f).catch(f); f()`:                            aLimit,
	`const f = () => { try { f() } catch { f() } }; f()`:                                 outOfTime,
	`eval("for (;;);")`:                                                                  outOfTime,
	`/^(a+)+$/.test("a".repeat(50) + "!")`:                                               outOfTime,
	`const s = "x".repeat(9e5); for (;;) s.indexOf("y")`:                                 outOfTime,
	`function* leaves(n) { for (const c of n) yield* leaves(c) }; [...leaves(["text"])]`: overflow,
	`function* all(n) { for (const c of n) try { yield* all(c) } catch { yield* all(c) } }; [...all("x")]`: aLimit,

	// Loops in built-ins, which never ask whether to stop.
	`new Array(2 ** 32 - 1).indexOf(1)`:                                      outOfTime,
	`Array.prototype.reverse.call({ length: 2 ** 53 - 1 })`:                  outOfTime,
	`"a".repeat(9e5).includes("a".repeat(4e5) + "b")`:                        outOfTime,
	`let a = []; for (let i = 0; i < 60; i++) a = [a, a]; a.flat(Infinity)`:  outOfTime,
	`let a = []; for (let i = 0; i < 60; i++) a = [a, a]; JSON.stringify(a)`: aLimit,
	`let a = []; for (let i = 0; i < 60; i++) a = [a, a]; return { a }`:      aLimit,
	`b.holes = new Array(2 ** 32 - 1); return b`:                             aLimit,
	`return { get x() { return new Array(2 ** 32 - 1).lastIndexOf(1) } }`:    outOfTime,

	// Recursion, in JavaScript and in the engine.
	`const e = new Error("x"); e.message = e; throw e`:                                "cannot be printed",
	`const e = new Error("x"); e.name = e; console.log(e)`:                            overflow,
	`const f = () => f() + 1; f()`:                                                    overflow,
	`const f = () => [1].map(f); f()`:                                                 overflow,
	`const f = async () => { await f() }; await f()`:                                  overflow,
	`const o = { get x() { return this.x } }; return o`:                               overflow,
	`const a = []; a.push(a); a.flat(Infinity)`:                                       overflow,
	`const a = []; a.push(a); String(a)`:                                              overflow,
	`let p = {}; for (let i = 0; i < 2e4; i++) p = new Proxy(p, {}); p.x`:             overflow,
	`let f = Math.abs; for (let i = 0; i < 2e4; i++) delete (f = f.bind()).name; f()`: overflow,
	`let a = []; for (let i = 0; i < 2e4; i++) a = [a]; JSON.stringify(a)`:            overflow,
	`let a = []; for (let i = 0; i < 2e4; i++) a = [a]; structuredClone(a)`:           overflow,
	`JSON.parse("[".repeat(9e5))`:                                                     overflow,
	`eval("(".repeat(9e5))`:                                                           overflow,
	`eval("!".repeat(9e5))`:                                                           overflow,
	`eval("{".repeat(9e5))`:                                                           overflow,
	`new RegExp("(?:".repeat(3e5))`:                                                   overflow,
	`globalThis.f = () => eval("f()"); f()`:                                           overflow,

	// Memory.
	`let s = "x"; for (;;) s += s`:                           "too long|" + aLimit,
	`let s = "x"; for (;;) s = [s, s].join()`:                aLimit,
	`const s = "x".repeat(2e4); s.replaceAll("x", s)`:        aLimit,
	`try { "x".repeat(2 ** 29) } catch {}; return b`:         outOfMemory,
	`new Array(2 ** 32 - 1).fill(0)`:                         aLimit,
	`new Set(new Array(2 ** 32 - 1).keys())`:                 aLimit,
	`Array.from({ length: 2 ** 32 - 1 }, () => ({}))`:        aLimit,
	`Object.entries("x".repeat(9e6))`:                        aLimit,
	`let a = [1]; for (;;) a = a.concat(a)`:                  aLimit,
	`let list; for (;;) list = { list, s: "x".repeat(9e4) }`: aLimit,
	`new ArrayBuffer(2 ** 30)`:                               outOfMemory,
	`const all = []; for (;;) all.push(new Uint8Array(1e7))`: aLimit,
	`10n ** 10n ** 10n`:                                      "BigInt|" + aLimit,
	`let n = 3n; for (;;) n *= n`:                            "BigInt|" + aLimit,
}

const (
	outOfTime   = "ran out of time"
	outOfMemory = "ran out of memory"
	aLimit      = outOfTime + "|" + outOfMemory + "|larger than"
	overflow    = "stack overflow|" + outOfTime
)

func TestABadHookCostsOnlyItself(t *testing.T) {
	for code, want := range badHooks {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			if want == outOfTime {
				expectEventToRunOut(t, code)
				return
			}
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

// expectEventToRunOut runs a loop as onEvent, which has the least time to wait out.
func expectEventToRunOut(t *testing.T, code string) {
	set := setOf(t, config("export async function onEvent(b) { if (b.fine) return { ok: await 1 };\n"+code+"\n}", ""))
	got := emitted(begin(t, set, wire.Chat), "", `{}`)
	if failure := set.Status()["0"].Hooks[0].LastError; got[0] != `{}` || !strings.Contains(failure, outOfTime) {
		t.Errorf("got %.100s and failure %q", got, failure)
	}
	if got := emitted(begin(t, set, wire.Chat), "", `{"fine":true}`); got[0] != `{"ok":1}` {
		t.Errorf("the next request's event became %s", got)
	}
}

func TestARoutingStuckInABuiltInIsStopped(t *testing.T) {
	set := setOf(t, config(`export const strategies = { s: (pool) => pool ? new Array(2 ** 32 - 1).includes(1) : [1, 0] }`, ""))
	strategy, seats := set.Strategies()["test/s"], make([]route.Standing, 2)
	if got := strategy.Order(route.Pool{Name: "stuck"}, seats); got != nil || !strings.Contains(set.Status()["0"].Hooks[0].LastError, outOfTime) {
		t.Errorf("ordered %v: %+v", got, set.Status())
	}
	if got := strategy.Order(route.Pool{}, seats); len(got) != 2 {
		t.Errorf("the next request was ordered %v", got)
	}
}

func longBody(size int) string { return `{"text":"` + strings.Repeat("x", size) + `"}` }

func TestAModuleThatLeaksStartsAfreshAndNeverFails(t *testing.T) {
	log := captureLog(t)
	body := indexed(longBody(4 * mib))
	for name, source := range map[string]string{
		"unread": `export const onRequest = (b) => ({ n: seen.push(b) })`,
		"read":   `export const onRequest = (b) => ({ n: seen.push(new Uint8Array(4 << 20)) })`,
		"shared": `export const onRequest = (b) => ({ n: seen.push(b) }), sharesRuntime = true`,
	} {
		set := setOf(t, config("const seen = []\n"+source, ""))
		most := int64(0)
		for range 25 {
			x := begin(t, set, wire.Chat)
			changed, _ := x.OnRequest(body)
			x.End()
			most = max(most, indexed(string(changed)).Get("n").Int())
		}
		if hook := set.Status()["0"].Hooks[0]; hook.Failures > 0 || most < 2 || most > maxKeptGrowth/(4*mib)+1 {
			t.Errorf("%s: one runtime kept %d bodies: %+v", name, most, hook)
		}
	}
	if !strings.Contains(log.String(), "start afresh") {
		t.Errorf("the log is %q", log)
	}
}

func TestOpenRequestsTogetherHoldABoundedAmount(t *testing.T) {
	body := indexed(longBody(8 * mib))
	for name, source := range map[string]string{
		"in state":   `export function onRequest(b, ctx) { ctx.state.body = b }`,
		"in results": `export const onRequest = (b) => ({ a: b, b })`,
	} {
		set := setOf(t, config(source+"\nexport function onEvent() {}", ""))
		pool := set.middleware[0].pool
		var open []intercept.Exchange
		for range maxHeld/(8*mib) + 4 {
			x := begin(t, set, wire.Chat)
			_, _ = x.OnRequest(body)
			open = append(open, x)
		}
		hook := set.Status()["0"].Hooks[0]
		if held := pool.held.Load(); held > maxHeld || held < maxHeld/2 || !strings.Contains(hook.LastError, "open requests hold") {
			t.Errorf("%s: %d MiB are held: %+v", name, held/mib, hook)
		}
		for _, x := range open {
			x.End()
		}
		if held := pool.held.Load(); held > mib {
			t.Errorf("%s: %d MiB are held afterwards", name, held/mib)
		}
	}
}

func TestGarbageDoesNotCountAsALeak(t *testing.T) {
	set := setOf(t, config(`let n = 0; export function onRequest(b) { b.self = b; return { n: ++n } }`, ""))
	body := longBody(4 * mib)
	for i := 1; i <= 12; i++ {
		if got, failure := request(t, set, wire.Chat, body); got != fmt.Sprintf(`{"n":%d}`, i) {
			t.Fatalf("request %d got %.20s: %s", i, got, failure)
		}
	}
}

// The hook's work is a small part of its budget, but it spends far more than that waiting for a core.
func TestWaitingForACoreDoesNotCount(t *testing.T) {
	set := setOf(t, config(`export function onEvent(e) {
		const began = Date.now()
		while (Date.now() - began < e.wait) stall()
		return { waited: true }
	}
	const stall = () => { console.log(); for (let i = 0; i < 600; i++); }`, ""))
	// A log line that blocks stands in for the scheduler: the call is under way, and does no work.
	stallLog(t, 2*eventBudget)
	if got := emitted(begin(t, set, wire.Chat), "", `{"wait":700}`); got[0] != `{"waited":true}` {
		t.Errorf("got %s: %+v", got, set.Status())
	}
}

func TestHooksAreNotSkippedOnABusyMachine(t *testing.T) {
	var stop atomic.Bool
	var busy, requests sync.WaitGroup
	for range 8 * runtime.GOMAXPROCS(0) {
		busy.Go(func() {
			for !stop.Load() {
				continue
			}
		})
	}
	set := setOf(t, config(`export function onRequest(b) { let n = 0; while (n < 2e4) n++; return { n } }`, ""))
	for range 50 {
		requests.Go(func() {
			if got, failure := request(t, set, wire.Chat, `{}`); got != `{"n":20000}` {
				t.Errorf("got %s: %s", got, failure)
			}
		})
	}
	requests.Wait()
	stop.Store(true)
	busy.Wait()
}

func TestDeepRecursionLeavesNoLargeStacksBehind(t *testing.T) {
	set := setOf(t, config(`const f = (n) => n && f(n - 1); export const onEvent = () => ({ n: f(3000) })`, ""))
	const streams = 20
	var called, ended sync.WaitGroup
	finish := make(chan struct{})
	for range streams {
		called.Add(1)
		ended.Go(func() {
			emitted(begin(t, set, wire.Chat), "", `{}`)
			called.Done()
			<-finish
		})
	}
	called.Wait()
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	close(finish)
	ended.Wait()
	if stats.StackInuse > streams*mib {
		t.Errorf("%d open streams have %d MiB of stacks", streams, stats.StackInuse/mib)
	}
}

func TestARequestHasItsModuleVariablesToItself(t *testing.T) {
	set := setOf(t, config(`let asked; export function onRequest(b) { asked = b }; export const onEvent = () => asked`, ""))
	var open []intercept.Exchange
	for i := range 20 {
		open = append(open, begin(t, set, wire.Chat))
		_, _ = open[i].OnRequest(indexed(fmt.Sprintf(`{"n":%d}`, i)))
	}
	for i, x := range open {
		if got := emitted(x, "", `{}`); got[0] != fmt.Sprintf(`{"n":%d}`, i) {
			t.Errorf("request %d got %s", i, got)
		}
	}
}

func TestRequestsShareRuntimesIfTheModuleSaysSo(t *testing.T) {
	set := setOf(t, config(`export const sharesRuntime = true
		export function onRequest(b, ctx) { ctx.state.n = b.n }
		export function onEvent(e, ctx) {
			while (e.loop);
			if (e.stuck) new Array(2 ** 32 - 1).indexOf(1)
			return { n: ctx.state.n ?? "lost" }
		}`, ""))
	var open []intercept.Exchange
	workers := map[*worker]bool{}
	for i := range 200 {
		x := begin(t, set, wire.Chat)
		_, _ = x.OnRequest(indexed(fmt.Sprintf(`{"n":%d}`, i)))
		open = append(open, x)
		workers[x.(exchange)[0].worker] = true
	}
	if len(workers) > 200/maxUsers+maxLongCalls {
		t.Errorf("200 requests have %d runtimes", len(workers))
	}
	countLost := func() (lost int) {
		for i, x := range open {
			switch got := emitted(x, "", `{}`)[0]; got {
			case `{"n":"lost"}`:
				lost++
			case fmt.Sprintf(`{"n":%d}`, i):
			default:
				t.Errorf("request %d got %s", i, got)
			}
		}
		return lost
	}
	emitted(open[0], "", `{"loop":true}`)
	if lost := countLost(); lost > 0 {
		t.Errorf("a loop in one request cost %d their state", lost)
	}
	emitted(open[0], "", `{"stuck":true}`)
	if lost := countLost(); lost == 0 || lost > maxUsers {
		t.Errorf("%d requests went on in a new runtime", lost)
	}
}

func TestAPluginThatIsOffFreesItsRuntimes(t *testing.T) {
	pool := setOf(t, config(`export function onEvent() {}`, "")).middleware[0].pool
	isOpen := func() bool {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.open) > 0
	}
	for deadline := time.Now().Add(time.Minute); isOpen(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it still has a runtime")
		}
		runtime.GC()
	}
}
