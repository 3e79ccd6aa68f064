package lean

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw " + what)
		}
	}
}

func TestAQueueBringsTheOtherCoresBack(t *testing.T) {
	runtime.SetDefaultGOMAXPROCS()
	all := runtime.GOMAXPROCS(0)
	ctx, stop := context.WithCancel(t.Context())
	var work sync.WaitGroup
	defer work.Wait()
	defer stop()
	work.Go(func() { followLoad(ctx) })
	eventually(t, "one core", func() bool { return runtime.GOMAXPROCS(0) == 1 })
	for range 16 {
		work.Go(func() {
			for ctx.Err() == nil {
				for start := time.Now(); time.Since(start) < time.Millisecond; {
					_ = ctx.Err()
				}
				runtime.Gosched()
			}
		})
	}
	eventually(t, "all cores", func() bool { return runtime.GOMAXPROCS(0) == all })
}

func TestALargeHeapIsNotLeftToDouble(t *testing.T) {
	percentIs := func(want uint64) func() bool {
		return func() bool {
			runtime.GC()
			sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(sample)
			return sample[0].Value.Uint64() == want
		}
	}
	paceCollector()
	eventually(t, "room for a small heap", percentIs(300))
	large := make([]byte, 100<<20)
	eventually(t, "a tight rein on a large one", percentIs(10))
	runtime.KeepAlive(large)
}
