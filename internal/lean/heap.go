package lean

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage may gather between collections.
const headroom = 4 << 20

// paceCollector replaces Go's rule of letting the heap double. A gateway's live
// heap is either tiny, so that doubling collects hundreds of times a second, or
// a thousand open streams, so that doubling wastes as much again.
func paceCollector() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	var afterCollection func(struct{})
	afterCollection = func(struct{}) {
		metrics.Read(samples)
		live := uint64(1)
		for _, sample := range samples {
			live += sample.Value.Uint64()
		}
		debug.SetGCPercent(int(max(10, min(100*headroom/live, 300))))
		runtime.AddCleanup(new([32]byte), afterCollection, struct{}{})
	}
	runtime.AddCleanup(new([32]byte), afterCollection, struct{}{})
}
