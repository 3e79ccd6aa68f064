package capture

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/ledger"
	"magpie/internal/wire"
)

const callerKey = "sk-magpie-0123456789abcdef"

func newRecorder() (r *Recorder, changes *int) {
	changes = new(int)
	return NewRecorder(slog.New(slog.DiscardHandler), func() { *changes++ }), changes
}

func begin(r *Recorder, id string) *Watch {
	request := httptest.NewRequest(http.MethodPost, "/v1/messages", nil)
	request.Header.Set("X-Api-Key", callerKey)
	return new(r.Watch(&ledger.Row{ID: id, Time: time.Now()}, request, wire.Anthropic))
}

func serve(r *Recorder, id string, body []byte) {
	w := begin(r, id)
	w.Received(body)
	w.End()
}

func TestCaptureEndsAfterAnHourAndForgetsAfterAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, changes := newRecorder()
		serve(r, "before", nil)
		r.Start(nil)
		time.Sleep(Period - time.Second)
		serve(r, "during", nil)
		time.Sleep(2 * time.Second)
		synctest.Wait()
		if *changes != 2 {
			t.Errorf("the window was told of %d changes, not of the start and the end", *changes)
		}
		serve(r, "after", nil)
		if s := r.Status(); s.On || s.Requests != 1 || r.Find("during") == nil {
			t.Errorf("after an hour: %+v", s)
		}
		time.Sleep(Period)
		synctest.Wait()
		if len(r.kept) > 0 || r.used > 0 { // read without the lock, which would forget them itself
			t.Errorf("after two hours %d exchanges take %d bytes", len(r.kept), r.used)
		}
	})
}

func TestClearAlsoForgetsWhatIsInFlight(t *testing.T) {
	r, _ := newRecorder()
	r.Start(nil)
	w := begin(r, "running")
	w.Received([]byte("a prompt"))
	r.Clear()
	w.End()
	if s := r.Status(); !s.On || s.Requests+s.Bytes > 0 {
		t.Errorf("%+v", s)
	}
}

func TestMemoryStaysWithinTheLimit(t *testing.T) {
	r, _ := newRecorder()
	r.Start(nil)
	random := rand.New(rand.NewPCG(1, 2))
	filler := bytes.Repeat([]byte("x"), 6<<20)
	var open []*Watch
	for i := range 150 {
		switch at := random.IntN(len(open) + 1); {
		case at == len(open) || len(open) < 4:
			open = append(open, begin(r, strconv.Itoa(i)))
		case random.IntN(4) > 0:
			open[at].Wrote(filler[:random.IntN(len(filler))])
		default:
			open[at].End()
			open = append(open[:at], open[at+1:]...)
		}
		held := 0
		for _, w := range open {
			if w.taking != nil {
				held += cap(w.exchange.Reply.pending)
			}
		}
		for _, x := range r.kept {
			held += len(x.Reply.Body)
		}
		if held > r.used || r.used > MaxBytes {
			t.Fatalf("step %d: %d bytes are held, and %d counted", i, held, r.used)
		}
	}
	for _, w := range open {
		w.End()
	}
	r.Clear()
	if r.used != 0 {
		t.Errorf("%d bytes are counted with nothing held", r.used)
	}
}

func TestTheOldestExchangesMakeRoom(t *testing.T) {
	r, _ := newRecorder()
	r.Start(nil)
	body := make([]byte, 15<<20)
	for i := range 5 {
		serve(r, strconv.Itoa(i), body)
	}
	if r.Find("0") != nil || r.Find("1") == nil || r.Find("4").Request.Cut {
		t.Errorf("kept %+v", r.Status())
	}
}

func TestACutLeavesNoPartOfAKey(t *testing.T) {
	r, _ := newRecorder()
	r.Start(nil)
	serve(r, "large", []byte(strings.Repeat("x", MaxBodyBytes-20)+callerKey))
	if m := r.Find("large").Request; !m.Cut || len(m.Body) != MaxBodyBytes-20 {
		t.Errorf("cut: %v, and it ends in %q", m.Cut, m.Body[len(m.Body)-30:])
	}
}

func TestTheLatestFailuresAreKeptWithCaptureOff(t *testing.T) {
	r, _ := newRecorder()
	for i := range MaxFailures + 1 {
		w := begin(r, strconv.Itoa(i))
		w.Answered(nil, nil, &http.Response{Header: http.Header{"X-Request-Id": {"req_" + strconv.Itoa(i)}, "Cf-Ray": {"ray"}}})
		w.EndTry(&ledger.Try{}, &wire.Error{FromVendor: true, Message: "no " + callerKey + strings.Repeat("é", maxMessageBytes)})
	}
	begin(r, "left").EndTry(&ledger.Try{}, &wire.Error{Fault: wire.FaultCanceled})
	if len(r.Failures("0"))+len(r.Failures("left")) > 0 {
		t.Error("the oldest failure was kept, or a caller's leaving")
	}
	f := r.Failures("1")[0]
	if f.Try != 1 || f.RequestID != "req_1" || !strings.HasPrefix(f.Message, "no [secret]é") || len(f.Message) > maxMessageBytes+len("…") {
		t.Errorf("%.200s", fmt.Sprint(f))
	}
}

func TestHeadersShowIDsAndHideCredentials(t *testing.T) {
	for line, want := range map[string]string{
		"Authorization: Bearer k":        "Bearer [secret]",
		"Authorization: Basic dTpw":      "[secret]",
		"Cookie: a=b; c=d":               "[secret]",
		"X-Goog-Api-Key: k":              "[secret]",
		"Cf-Access-Jwt-Assertion: a.b.c": "[secret]",
		"Authorization: AWS4-HMAC-SHA256 Credential=AKIA1/20260101/us-east-1/bedrock/aws4_request, Signature=f":          "AWS4-HMAC-SHA256 us-east-1:bedrock [secret]",
		"X-Claude-Code-Session-Id: 0b8f1c52-9a31-4c1e-8d55-1f2e3d4c5b6a":                                                 "",
		"X-Ratelimit-Remaining-Tokens: 149984":                                                                           "",
		"Anthropic-Beta: interleaved-thinking-2025-05-14":                                                                "",
		"Cdn-Loop: magpie-a2b3c4d5e6f7, magpie-234567abcdef":                                                             "",
		"Traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01":                                           "",
		"X-Goog-Api-Client: google-genai-sdk/1.30.0 gl-node/v26.10.0":                                                    "",
		`X-Codex-Turn-Metadata: {"turn_id":"feda40c2-d90a-7999-817e-02d05159c074","origin":"https://git.example/a.git"}`: "",
		`X-Codex-Turn-Metadata: {"a":"https://git.example/a.git","b":"https://me:password@git.example/b.git"}`:           "[secret]",
	} {
		name, value, _ := strings.Cut(line, ": ")
		if want == "" {
			want = value
		}
		if got := listHeaders(http.Header{name: {value}}, looksLikeCredential)[0].Value; got != want {
			t.Errorf("%s is shown as %q", line, got)
		}
	}
}

func TestWithCaptureOffARequestAllocatesNothing(t *testing.T) {
	r, _ := newRecorder()
	row := &ledger.Row{Time: time.Now()}
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	response := &http.Response{StatusCode: http.StatusOK}
	body := make([]byte, 1000)
	allocations := testing.AllocsPerRun(10, func() {
		w := r.Watch(row, request, wire.Chat)
		w.Received(body)
		w.Routed(nil)
		w.Sending(nil, wire.Chat, request, body)
		w.Answered(nil, request, response)
		w.Read(body)
		w.Passed(FirstToken)
		w.Wrote(body)
		w.EndTry(nil, nil)
		w.End()
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
