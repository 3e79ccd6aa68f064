package traces

import "testing"

func FuzzReadParent(f *testing.F) {
	f.Add("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	f.Add("00-00000000000000000000000000000000-b7ad6b7169203331-01")
	f.Fuzz(func(t *testing.T, header string) {
		p := readParent(header)
		whole := len(p.traceID) == traceIDSize && len(p.spanID) == spanIDSize
		if !whole && (p.traceID != nil || p.spanID != nil || p.sampled) {
			t.Errorf("%+v", p)
		}
	})
}
