package provider

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// reportingTransport notes the allowance that a ChatGPT plan tells in the
// headers of its replies. With no token of its own, magpie cannot ask for it.
type reportingTransport struct {
	*keyTransport
	latest atomic.Pointer[Quota]
}

func (t *reportingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.keyTransport.RoundTrip(req)
	if err == nil {
		if windows := reportedWindows(resp.Header); windows != nil {
			t.latest.Store(&Quota{Windows: windows})
		}
	}
	return resp, err
}

func (t *reportingTransport) takeReport() *Quota { return t.latest.Swap(nil) }

// reportedWindows leaves out a window with no reset: at a cap, it would keep
// away the very request that could renew it.
func reportedWindows(header http.Header) (windows []Window) {
	for _, name := range []string{"Primary", "Secondary"} {
		used, err := strconv.ParseFloat(header.Get("X-Codex-"+name+"-Used-Percent"), 64)
		resets, _ := strconv.ParseInt(header.Get("X-Codex-"+name+"-Reset-At"), 10, 34)
		minutes, _ := strconv.ParseInt(header.Get("X-Codex-"+name+"-Window-Minutes"), 10, 24)
		if err == nil && used >= 0 && !math.IsInf(used, 0) && resets > 0 {
			windows = append(windows, Window{
				Name: cmp.Or(spanName(minutes), name), Used: used, ResetsAt: time.Unix(resets, 0), SpanSeconds: max(minutes, 0) * 60,
			})
		}
	}
	return windows
}

func spanName(minutes int64) string {
	const hour, day = 60, 24 * 60
	switch {
	case minutes <= 0:
		return ""
	case minutes%day == 0:
		return fmt.Sprint(minutes/day, "d")
	case minutes%hour == 0:
		return fmt.Sprint(minutes/hour, "h")
	}
	return fmt.Sprint(minutes, "m")
}
