//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

type footprint struct{ goroutines, descriptors, mebibytes int }

// exceeds allows for idle connections, of which there can be one for each client
// and vendor. Each has a descriptor and two goroutines.
func (f footprint) exceeds(before footprint) bool {
	connections := f.descriptors - before.descriptors
	return connections > 50 || f.goroutines-before.goroutines > 2*max(connections, 0)+20 || f.mebibytes > before.mebibytes*3/2+30
}

// footprint is what the gateway holds once its callers have gone.
func (s *soak) footprint() footprint {
	s.client.CloseIdleConnections()
	time.Sleep(500 * time.Millisecond)
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.gateway.Pid))
	return footprint{
		goroutines:  s.numberAfter("\ngo_goroutines ", s.get("/metrics")),
		descriptors: len(descriptors),
		mebibytes:   s.mebibytes(s.gateway, "RssAnon"),
	}
}

// mebibytes reads one of the kernel's figures for the gateway's memory.
func (h *home) mebibytes(gateway *server, figure string) int {
	h.t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", gateway.Pid))
	return h.numberAfter(figure+":", status) / 1024
}

func (h *home) numberAfter(label string, text []byte) (n int) {
	h.t.Helper()
	_, rest, _ := strings.Cut(string(text), label)
	if _, err := fmt.Sscan(rest, &n); err != nil {
		h.t.Fatalf("no number after %q: %v", label, err)
	}
	return n
}

func (s *server) children() (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.Pid))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(data)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func (h *home) ledgerRows() int64 {
	h.t.Helper()
	var summary struct {
		Calls int64 `json:"calls"`
	}
	if err := json.Unmarshal([]byte(h.magpie("usage", "all", "--json")), &summary); err != nil {
		h.t.Fatal(err)
	}
	return summary.Calls
}
