package gateway

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

const hello = `{"model":"chat/m","messages":[{"role":"user","content":"hi"}]}`

func TestBadInputIsNamedInTheCallersShape(t *testing.T) {
	r := newRig(t, nil)
	for path, shape := range map[string]string{
		"/v1/messages": `{"type":"error","error":{"type":"invalid_request_error"`, "/chat/completions": `"type":"invalid_request_error","param"`,
		"/v1/responses": `"type":"invalid_request_error","param"`, "/v1beta/models/chat/m:generateContent": `"status":"INVALID_ARGUMENT"`,
	} {
		for body, cause := range map[string]string{
			`{"model":"secret prompt`: "unexpected end of JSON at byte 23", `[]`: "must be a JSON object", ``: "unexpected end",
			`{"model":"chat/m"}`: "must be", `{"mod\u0065l":"x"}`: "written with escapes", strings.Repeat("[", 1<<20): "limit of 512",
		} {
			r.expect(r.post(path, body), 400, shape, cause)
		}
	}
	r.expect(r.post("/v1/messages", `{"messages":[]}`), 400, `names no \"model\"`)
	r.expect(r.post("/v1/messages", `{"model":"chat/m","messages":[]}`), 400, "no message with any content")
	r.expect(r.post("/v1/messages", `{"model":"chat/m","messages":[{"role":"robot"}]}`), 400, "messages[0].role")
	r.expect(r.post("/v1/messages", `{"model":"chat/m","messages":[{"role":"user","content":[{"text":"a"}]}]}`), 400, "messages[0].content")
	r.expect(r.post("/v1/messages", `{"tools":[`+strings.Repeat("0,", jsonx.MaxValues)+`0]}`), 400, "limit of 4000000")
	r.expect(r.ask(wire.Anthropic, "nobody/m", true, "hi"), 404, "not_found_error", "nobody")
	r.expect(r.post("/v1/nothing", `{}`), 404, "serves no POST /v1/nothing")
	r.expect(r.do("GET /v1/responses", nil), 426, "WebSocket")
	if len(r.vendor.Requests()) > 0 {
		t.Error("bad input reached the vendor")
	}
}

func TestAStrangerIsRefusedAndLeavesNoRow(t *testing.T) {
	r := newRig(t, nil)
	for _, line := range []string{"POST /v1/chat/completions", "POST /v1/embeddings", "POST /v1/messages/count_tokens", "GET /v1/models"} {
		w := r.do(line, strings.NewReader(hello), "Authorization: Bearer sk-magpie-wrong")
		if w.Code != 401 || w.Header().Get("X-Should-Retry") != "false" {
			t.Errorf("%s: %d %v", line, w.Code, w.Header())
		}
	}
	r.expect(r.do("GET /api/hello", nil, "Authorization: "), 200, `{"name":"magpie","version":"1.2"}`)
	if len(r.rows) > 0 {
		t.Errorf("%d rows", len(r.rows))
	}
}

func TestCompressedBodies(t *testing.T) {
	r := newRig(t, nil)
	for encoding, writer := range map[string]func(io.Writer) io.WriteCloser{
		"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"zstd": func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		for padding, status := range map[int]int{100 << 10: 200, maxBody: 413} {
			var body bytes.Buffer
			w := writer(&body)
			if _, err := io.WriteString(w, "\ufeff"+hello+strings.Repeat(" ", padding)); err != nil || w.Close() != nil {
				t.Fatal(err)
			}
			r.expect(r.do("POST /v1/chat/completions", &body, "Content-Encoding: "+encoding), status, map[int]string{200: "choices", 413: "64 MiB"}[status])
		}
		r.expect(r.post("/v1/chat/completions", hello, "Content-Encoding: "+encoding), 400, "body")
	}
	r.expect(r.post("/v1/chat/completions", hello, "Content-Encoding: br"), 415, "gzip or zstd")
}

func TestBufferClassesHoldWhatIsAsked(t *testing.T) {
	for size := 0; size < 3<<20; size += 1 + size/37 {
		b := getBuffer(size)
		if cap(b.b) < size || len(b.b) > 0 {
			t.Fatalf("asked for %d, got %d of %d", size, len(b.b), cap(b.b))
		}
		b.b = append(b.b, make([]byte, size+size%5000)...) // as an encoder outgrows it
		b.release()
	}
}
