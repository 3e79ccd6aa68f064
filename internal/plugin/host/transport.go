package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/provider"
)

// window is how far a reply may run ahead of its reader, in bytes.
const window = 256 << 10

const signInHeader = "X-Magpie-Sign-In"

type fetchParams struct {
	scope   `json:",embed"`
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Headers map[string]string `json:"headers"`
	Session string            `json:"session"`
	Caller  provider.Caller   `json:"caller"`
	Model   fetchModel        `json:"model"`
	Window  int               `json:"window"`
}

type fetchModel struct {
	ID     string         `json:"id"`
	WireID string         `json:"wireId"`
	API    string         `json:"api"`
	Route  jsontext.Value `json:"route"`
}

type head struct {
	Status   int         `json:"status"`
	Headers  [][2]string `json:"headers"`
	Revision uint64      `json:"revision"`
}

// RoundTrip sends the request through the plugin's fetch. If the vendor has
// dropped a token ahead of its time, it is sent once more, on a renewed one.
func (a *account) RoundTrip(req *http.Request) (*http.Response, error) {
	first := a.host.signIns.get(a.key)
	resp, said, err := a.fetch(req, req.Body)
	if err != nil {
		return nil, err
	}
	if said.SignIn == signInRefused && a.expireEarly(said.Revision) {
		body, ok := bodyAgain(req)
		if !ok {
			return resp, nil
		}
		_ = resp.Body.Close()
		if resp, said, err = a.fetch(req, body); err != nil {
			return nil, err
		}
		if said.SignIn == signInRefused {
			a.judgeRenewed(first, said.Revision)
		}
	} else if said.SignIn == signInRefused {
		said.SignIn = signInExpired
	}
	a.host.judge(a.key, said)
	return resp, nil
}

func bodyAgain(req *http.Request) (body io.ReadCloser, ok bool) {
	if req.GetBody == nil {
		return nil, req.Body == nil
	}
	body, err := req.GetBody()
	return body, err == nil
}

func (a *account) fetch(req *http.Request, body io.ReadCloser) (*http.Response, verdict, error) {
	r := &reply{began: make(chan struct{}), filled: newSignal()}
	r.call = &call{spec: a.provider.Plugin, method: "fetch", body: body, size: int(req.ContentLength), onEvent: r.receive}
	if err := a.send(req, r); err != nil {
		if r.call.body != nil {
			_ = r.call.body.Close()
		}
		return nil, verdict{}, err
	}
	resp := r.response(req)
	var refusal string
	if resp.StatusCode >= http.StatusBadRequest {
		refusal = a.readRefusal(resp.Body)
		resp.Body = io.NopCloser(strings.NewReader(refusal))
	}
	said := verdict{signInOf(resp, refusal), r.head.Revision}
	resp.Header.Del(signInHeader)
	// A token count is optional, so its refusal is not held against the account.
	if strings.HasSuffix(req.URL.Path, "/count_tokens") {
		said.SignIn = signInKept
	}
	return resp, said, nil
}

// readRefusal reads an error's body, less its secrets, since vendors quote the key that they refuse.
func (a *account) readRefusal(body io.ReadCloser) string {
	const longestError = 1 << 20
	defer body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, longestError)) // the status stands, however much of the reason came
	return a.host.signIns.withoutSecrets(string(text))
}

// send returns once the reply has begun.
func (a *account) send(req *http.Request, r *reply) error {
	params, err := a.fetchParams(req)
	if err != nil {
		return err
	}
	if c := r.call; c.body != nil && c.size <= 0 { // a frame must say how long it is
		body, err := io.ReadAll(c.body)
		if err != nil {
			return err
		}
		_ = c.body.Close()
		c.body = io.NopCloser(bytes.NewReader(body))
		c.size = len(body)
	}
	return a.use(req.Context(), func(ctx context.Context, s scope) error {
		params.scope = s
		r.call.params = params
		if err := a.host.begin(ctx, r.call); err != nil {
			return err
		}
		return r.awaitHead()
	})
}

func (a *account) fetchParams(req *http.Request) (*fetchParams, error) {
	call := provider.CallFrom(req.Context())
	if call == nil || call.Model == nil {
		return nil, errors.New("a request to a plugin's provider must name a model")
	}
	model := a.models[call.Model.ID]
	if model == nil {
		return nil, fmt.Errorf("%s does not list the model %s", a.key, call.Model.ID)
	}
	headers := make(map[string]string, len(req.Header))
	for name, values := range req.Header {
		// Bun frames and decompresses by itself, and plugins change the body.
		if name != "Content-Length" && name != "Accept-Encoding" && len(values) > 0 && values[0] != "" {
			headers[strings.ToLower(name)] = strings.Join(values, ", ")
		}
	}
	addWorkHeaders(headers, call)
	api := call.API
	if api == provider.Decide { // its key goes where the model's package puts it
		api = model.APIs[0]
	}
	return &fetchParams{
		Method: cmp.Or(req.Method, http.MethodPost), Path: req.URL.RequestURI(), Headers: headers, Session: call.Session,
		Model:  fetchModel{model.ID, call.Model.WireID, string(api), model.Route},
		Caller: call.Caller, Window: window,
	}, nil
}

func signInOf(resp *http.Response, refusal string) string {
	switch said := strings.ToLower(resp.Header.Get(signInHeader)); {
	case said != "":
		return said
	case resp.StatusCode == http.StatusUnauthorized && blamesOnlyModel(refusal):
		return signInKept
	case resp.StatusCode == http.StatusUnauthorized:
		return signInRefused
	case resp.StatusCode/100 == 2:
		return signInRenewed
	}
	return ""
}

var (
	unavailableModel = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)model[^"]{0,80}(not|n't)[ _](available|supported|found|enabled|exist)|model[^"]{0,80}unavailable|(unknown|unsupported|invalid) model`)
	})
	signInWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)token|api.?key|credential|expired|revoked|(sign|log).?in`)
	})
)

// blamesOnlyModel recognises the 401 with which some vendors refuse a model that a plan lacks.
func blamesOnlyModel(refusal string) bool {
	return unavailableModel().MatchString(refusal) && !signInWords().MatchString(refusal)
}

// reply gathers a fetch's events, and is its response's body.
type reply struct {
	call  *call
	head  head
	began chan struct{}

	mu     sync.Mutex
	unread bytes.Buffer
	filled signal

	unreported int // bytes read that the runtime has not been told of
}

func (r *reply) receive(params jsontext.Value, event string, chunk []byte) {
	if event == "head" {
		_ = json.Unmarshal(params, &r.head, lenient) // the runtime's own shape
		close(r.began)
		return
	}
	r.mu.Lock()
	r.unread.Write(chunk)
	r.mu.Unlock()
	r.filled.raise()
}

func (r *reply) awaitHead() error {
	select {
	case <-r.began:
	case <-r.call.done:
	}
	select {
	case <-r.began:
		return nil
	default:
		return cmp.Or(r.call.err, io.ErrUnexpectedEOF)
	}
}

func (r *reply) response(req *http.Request) *http.Response {
	header := make(http.Header, len(r.head.Headers))
	for _, pair := range r.head.Headers {
		switch pair[0] {
		case "content-length", "content-encoding", "transfer-encoding": // they describe bytes that Bun has decoded
		default:
			header.Add(pair[0], pair[1])
		}
	}
	return &http.Response{
		StatusCode: r.head.Status, Status: fmt.Sprint(r.head.Status, " ", http.StatusText(r.head.Status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: r, ContentLength: -1, Request: req,
	}
}

func (r *reply) Read(p []byte) (int, error) {
	for ended := false; len(p) > 0; {
		r.mu.Lock()
		n, _ := r.unread.Read(p)
		r.mu.Unlock()
		switch {
		case n > 0:
			r.unreported += n
			if r.unreported >= window/2 {
				r.call.tell("read", r.unreported)
				r.unreported = 0
			}
			return n, nil
		case ended:
			return 0, cmp.Or(r.call.err, io.EOF)
		}
		select {
		case <-r.filled:
		case <-r.call.done:
			ended = true
		}
	}
	return 0, nil
}

func (r *reply) Close() error {
	r.call.abort(http.ErrBodyReadAfterClose)
	return nil
}
