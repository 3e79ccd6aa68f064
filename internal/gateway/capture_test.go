package gateway

import (
	"compress/gzip"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"magpie/internal/capture"
	"magpie/internal/gateway/intercept"
)

type renamingHook struct{}

func (renamingHook) Before(_ context.Context, _ *intercept.Call, body []byte) ([]byte, func([]byte, bool)) {
	return []byte(strings.ReplaceAll(string(body), "Ada", "someone")), nil
}

// Released buffers are poisoned here, so a capture that kept one would show it.
func TestACaptureHasItsOwnCopyOfEachBody(t *testing.T) {
	const reply = `{"choices":[{"message":{"role":"assistant","content":"Hello."},"finish_reason":"stop"}]}`
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		zipped := gzip.NewWriter(w)
		_, _ = io.WriteString(zipped, reply)
		zipped.Close()
	})
	r.snapshot.AsyncHooks = renamingHook{}
	r.options.Recorder = capture.NewRecorder(slog.New(slog.DiscardHandler), func() {})
	r.options.Recorder.Start(nil)

	asked := `{"model":"chat/m","messages":[{"role":"user","content":"I am Ada.` + strings.Repeat(" ", smallBody) + `"}]}`
	answer := r.post("/v1/chat/completions", asked)
	x := r.options.Recorder.Find(r.rows[0].ID)
	hooked := strings.Replace(asked, "Ada", "someone", 1)
	for name, bodies := range map[string][2]string{
		"the agent's request": {x.Request.Body, asked},
		"the hook's":          {x.Hooked.Body, hooked},
		"the try's":           {x.Sends[0].Request.Body, strings.Replace(hooked, "chat/m", "wire-m", 1)},
		"the vendor's reply":  {x.Sends[0].Reply.Body, reply},
		"the agent's reply":   {x.Reply.Body, answer.Body.String()},
	} {
		if bodies[0] != bodies[1] {
			t.Errorf("%s is %.120q, want %.120q", name, bodies[0], bodies[1])
		}
	}
}
