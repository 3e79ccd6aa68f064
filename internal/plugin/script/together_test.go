package script

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"magpie/internal/gateway/intercept"
	"magpie/internal/plugin/js"
	"magpie/internal/wire"
)

func TestFaultyPluginsShareOneBoundAndAHealthyOneGoesOn(t *testing.T) {
	hoarder := config(`export function onRequest(b, ctx) { ctx.state.kept = new ArrayBuffer(24 << 20) }; export function onEvent() {}`, "")
	healthy := config(`export function onRequest(b, ctx) { ctx.state.kept = new ArrayBuffer(1 << 20); return { ok: true } }; export function onEvent() {}`, "")
	set := setOf(t, hoarder, hoarder, hoarder, hoarder, healthy)
	for range 6 {
		if changed, _ := begin(t, set, wire.Chat).OnRequest(indexed(`{}`)); string(changed) != `{"ok":true}` {
			t.Errorf("the healthy plugin gave %q", changed)
		}
	}
	held := int64(0)
	for _, p := range set.middleware {
		held += p.pool.held.Load()
	}
	if held > maxHeldByAll+modestlyHeld {
		t.Errorf("they hold %d MiB", held/mib)
	}
}

func TestOnlySoManyCallsGrowAtOnce(t *testing.T) {
	const calls, limit = 8, 100 * mib
	var mu sync.Mutex
	growing, most := 0, 0
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		growing += change
		most = max(most, growing)
	}
	var all sync.WaitGroup
	for range calls {
		w := setOf(t, config(`export const onRequest = () => void new ArrayBuffer(16 << 20)`, "")).middleware[0]
		all.Go(func() {
			defer runtime.KeepAlive(w)
			worker := w.pool.takeOpen()
			defer w.pool.release(worker)
			err := worker.Run(js.Limits{Time: time.Second, Memory: limit}, func() error {
				_, err := worker.call(worker.hooks[onRequest])
				count(1)
				time.Sleep(30 * time.Millisecond) // gives the others the chance to overlap
				count(-1)
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if most > js.MaxGrowth/limit {
		t.Errorf("%d calls were growing at once", most)
	}
}

func TestRuntimesComeFromTheGatewaysBudget(t *testing.T) {
	set := setOf(t,
		config(`const table = new ArrayBuffer(2 << 20); export function onRequest() {}`, ""),
		config(`const table = new ArrayBuffer(4 << 20); export const onEvent = () => ({ size: table.byteLength })`, ""))
	var claims []int
	call := &intercept.Call{API: wire.Chat, Hold: func(size int) *wire.Error {
		claims = append(claims, size/mib)
		return nil
	}}
	// What the budget allows, the plugin's own bound does not skip.
	for range maxHeld/(4*mib) + 4 {
		x := set.Middleware().Begin(call)
		defer x.End()
		_, _ = x.OnRequest(indexed(`{}`))
		if got := emitted(x, "", `{}`); !strings.Contains(got[0], "size") {
			t.Fatalf("the hook was skipped: %+v", set.Status())
		}
	}
	if claims[0] != 6 || claims[1] != 4 {
		t.Errorf("a request claimed %d MiB, then %d", claims[0], claims[1])
	}

	busy := wire.Errorf(503, wire.FaultServer, "busy")
	call.Hold = func(int) *wire.Error { return busy }
	if _, refusal := set.Middleware().Begin(call).OnRequest(indexed(`{}`)); refusal != busy {
		t.Errorf("with no room, the request got %v", refusal)
	}
}

func TestALongChainBorrowsTwoBuffers(t *testing.T) {
	counter := config(`export function onRequest(b) { b.n++; return b }`, "")
	unchanged := config(`export const onRequest = (b) => b`, "")
	failing := config(`export const onRequest = (b) => ({ ...b, get x() { throw 1 } })`, "")
	lent := 0
	x := setOf(t, counter, unchanged, counter, failing, counter, counter, failing).Middleware().Begin(&intercept.Call{
		API: wire.Chat,
		Buffer: func(size int) []byte {
			lent++
			return make([]byte, 0, size)
		},
	})
	defer x.End()
	text := `"` + strings.Repeat("x", 5000) + `"`
	if got, _ := x.OnRequest(indexed(`{"n":0,"text":` + text + `}`)); string(got) != `{"n":4,"text":`+text+`}` || lent != 2 {
		t.Errorf("got %.40s in %d buffers", got, lent)
	}
}
