package gateway

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"magpie/internal/access"
	"magpie/internal/fakevendor"
	"magpie/internal/ledger"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
)

func init() { poisonBuffers = true }

var nativePaths = map[wire.API]string{wire.Chat: "/v1/chat/completions", wire.Responses: "/v1/responses", wire.Anthropic: "/v1/messages"}

const ownerKey = "sk-magpie-owner"

// A rig is a gateway with a provider named after each API, all reaching one
// handler in memory. Each serves the model m.
type rig struct {
	*Gateway
	t        testing.TB
	vendor   *fakevendor.Vendor
	snapshot Snapshot

	mu   sync.Mutex
	rows []*ledger.Row
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// newRig puts the strict vendor behind the gateway, or else handler.
func newRig(t testing.TB, handler http.HandlerFunc) *rig {
	r := &rig{t: t, vendor: fakevendor.New(fakevendor.Config{Keyless: true})}
	if handler == nil {
		handler = r.vendor.ServeHTTP
	}
	inMemory, stop := fakevendor.InMemory(handler)
	router := route.New(route.Options{})
	t.Cleanup(func() {
		r.vendor.Close()
		router.Close()
		inMemory.CloseIdleConnections()
		stop.Close()
	})
	var providers []*provider.Provider
	for _, api := range wire.APIs {
		providers = append(providers, &provider.Provider{
			ID:     string(api),
			Models: []*provider.Model{{ID: "m", WireID: "wire-m", APIs: []wire.API{api}, Context: 1000}},
			Accounts: []*provider.Account{{ID: "k", Transport: transport(func(r *http.Request) (*http.Response, error) {
				r.URL.Scheme = "http"
				r.URL.Host = "vendor"
				r.URL.RawPath = "/v1" + r.URL.EscapedPath()
				r.URL.Path = "/v1" + r.URL.Path
				if api == wire.Anthropic {
					r.Header.Set("Anthropic-Version", cmp.Or(r.Header.Get("Anthropic-Version"), "2023-06-01"))
				}
				return inMemory.RoundTrip(r)
			})}},
		})
	}
	r.snapshot = Snapshot{Table: route.NewTable(providers, nil, nil), Policy: access.NewPolicy(access.Config{Keys: access.Keyring{Owner: ownerKey}})}
	r.Gateway = New(Options{
		Version: "1.2", Router: router, Guard: access.NewGuard(nil), Snapshot: func() *Snapshot { return &r.snapshot },
		Record: func(row *ledger.Row) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.rows = append(r.rows, row)
		},
	})
	return r
}

// do makes a request of "METHOD /path". Each header is "Name: value".
func (r *rig) do(line string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request := httptest.NewRequestWithContext(r.t.Context(), method, "http://127.0.0.1"+path, body)
	request.RemoteAddr = "127.0.0.1:1"
	for _, header := range append([]string{"Authorization: Bearer " + ownerKey}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	w := httptest.NewRecorder()
	r.ServeHTTP(w, request)
	return w
}

func (r *rig) post(path, body string, headers ...string) *httptest.ResponseRecorder {
	return r.do("POST "+path, strings.NewReader(body), headers...)
}

// ask sends one user message in an agent's API.
func (r *rig) ask(api wire.API, model string, stream bool, text string) *httptest.ResponseRecorder {
	start := `{"model":"` + model + `","stream":` + map[bool]string{true: "true", false: "false"}[stream]
	switch api {
	case wire.Responses:
		return r.post("/v1/responses", start+`,"input":"`+text+`"}`)
	case wire.Gemini:
		method := map[bool]string{true: ":streamGenerateContent?alt=sse", false: ":generateContent"}[stream]
		return r.post("/v1beta/models/"+model+method, `{"contents":[{"role":"user","parts":[{"text":"`+text+`"}]}]}`)
	default:
		return r.post(nativePaths[api], start+`,"max_tokens":99,"messages":[{"role":"user","content":"`+text+`"}]}`)
	}
}

func (r *rig) expect(w *httptest.ResponseRecorder, status int, pieces ...string) {
	r.t.Helper()
	for _, piece := range pieces {
		if w.Code != status || !strings.Contains(w.Body.String(), piece) {
			r.t.Errorf("got %d %.600s\nwant %d with %s", w.Code, w.Body, status, piece)
		}
	}
}
