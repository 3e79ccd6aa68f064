// Package media knows the endpoints for images, sound, video and ranking: what
// their requests hold, and what their replies tell. They are relayed in OpenAI's
// form, with only the model's name and any secret changed. The gateway checks
// the caller, chooses the seats and keeps the ledger, as for a conversation.
package media

import (
	"net/http"
	"net/url"
	"strings"

	"magpie/internal/ledger"
	"magpie/internal/provider"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// Endpoint is one method and path, relative to the API's version.
type Endpoint struct{ Method, Path, Kind string }

// Endpoints lists all that are relayed.
func Endpoints() []Endpoint {
	return []Endpoint{
		{http.MethodPost, "/images/generations", ledger.KindImage},
		{http.MethodPost, "/images/edits", ledger.KindImage},
		{http.MethodPost, "/images/variations", ledger.KindImage},
		{http.MethodPost, "/audio/speech", ledger.KindSpeech},
		{http.MethodPost, "/audio/transcriptions", ledger.KindTranscription},
		{http.MethodPost, "/audio/translations", ledger.KindTranscription},
		{http.MethodPost, "/rerank", ledger.KindRerank},
		{http.MethodPost, "/videos", ledger.KindVideo},
		{http.MethodPost, "/videos/generations", ledger.KindVideo},
		{http.MethodPost, "/videos/{id}/remix", ledger.KindVideo},
		{http.MethodGet, "/videos/{id}", ledger.KindVideo},
		{http.MethodGet, "/videos/{id}/content", ledger.KindVideo},
		{http.MethodDelete, "/videos/{id}", ledger.KindVideo},
	}
}

// Request is one call of an endpoint. It holds spans of the call's body.
type Request struct {
	endpoint Endpoint
	form     *form  // nil unless the body is multipart
	video    *video // the one that the path names, if it names one
	query    url.Values
}

// Read takes a call apart. fields is a JSON object with the model's name and
// the texts: the body itself, unless that is a form or there is none.
func (e Endpoint) Read(r *http.Request, body []byte) (request *Request, fields []byte, err *wire.Error) {
	request = &Request{endpoint: e}
	if id := r.PathValue("id"); id != "" {
		if request.video, err = readVideoID(id); err != nil {
			return nil, nil, err
		}
	}
	if request.IsLookUp() {
		request.query = url.Values{"variant": r.URL.Query()["variant"]} // the rest may hold a gateway key
		return request, []byte("{}"), nil
	}
	contentType := r.Header.Get("Content-Type")
	if !strings.HasPrefix(strings.ToLower(contentType), "multipart/") {
		return request, body, nil
	}
	request.form = &form{body: body}
	fields, err = request.form.read(contentType)
	return request, fields, err
}

// IsLookUp reports whether the request only asks after a video, and makes nothing.
func (r *Request) IsLookUp() bool { return r.endpoint.Method != http.MethodPost }

// IsCodexImage reports whether the request has the form in which Codex asks its own plan for a picture.
func (r *Request) IsCodexImage() bool { return r.endpoint.Kind == ledger.KindImage && r.form == nil }

// Model is the name to route by.
func (r *Request) Model(fields jsonx.Value) string {
	if r.video != nil {
		return r.video.model
	}
	return fields.Get("model").String()
}

// Account is the one account that can answer, or "" if any can.
func (r *Request) Account() string {
	if r.video != nil {
		return r.video.account
	}
	return ""
}

// proseFields are those that people write. The others hold settings or files.
var proseFields = []string{"prompt", "negative_prompt", "input", "instructions", "query", "documents", "texts"}

// Prose visits the texts in a request's fields.
func Prose(fields jsonx.Value) func(visit func(wire.Prose)) {
	return func(visit func(wire.Prose)) {
		for _, name := range proseFields {
			wire.ProseIn(fields.Get(name))(visit)
		}
	}
}

// Tokens estimates the size of those texts.
func Tokens(fields jsonx.Value) int {
	const bytesPerToken = 4
	size := 0
	Prose(fields)(func(p wire.Prose) { size += len(p.Text) })
	return size / bytesPerToken
}

// API is the API under whose address a seat has these endpoints, or "" if it has none.
func API(p *provider.Provider, m *provider.Model) wire.API {
	switch {
	case m.Speaks(wire.Chat):
		return wire.Chat
	case m.Speaks(wire.Responses):
		return wire.Responses
	case p.Plugin != "" && len(m.APIs) > 0: // its fetch takes any path
		return m.APIs[0]
	}
	return ""
}

// URL is where the request goes, relative to the vendor's base.
func (r *Request) URL() url.URL {
	to := url.URL{Path: r.endpoint.Path, RawQuery: r.query.Encode()}
	if r.video != nil {
		to.Path = strings.Replace(r.endpoint.Path, "{id}", r.video.id, 1)
		to.RawPath = strings.Replace(r.endpoint.Path, "{id}", url.PathEscape(r.video.id), 1)
	}
	return to
}

// Label gives a request to a vendor its method and the type of its body.
func (r *Request) Label(to *http.Request) {
	to.Method = r.endpoint.Method
	switch {
	case r.IsLookUp():
		to.Header.Del("Content-Type")
	case r.form != nil:
		to.Header.Set("Content-Type", r.form.contentType())
	}
}

// AppendBody writes the body for a vendor that knows the model by that name.
// fields are those from Read, or the same with their secrets masked.
func (r *Request) AppendBody(dst []byte, fields jsonx.Value, model string) []byte {
	if r.form != nil {
		return r.form.appendTo(dst, fields, model)
	}
	w := jsonx.Writer{B: dst}
	w.Lit("{")
	if r.video == nil { // a remix has the model of its original
		w.Key("model").String(model)
	}
	return w.Rest(fields, "model").End().B
}

// Judge returns a try's failure, if any. That a video is gone says nothing against its seat.
func (r *Request) Judge(err *wire.Error) *wire.Error {
	if err != nil && r.video != nil && err.Status == http.StatusNotFound {
		err.Fault = wire.FaultRequest
	}
	return err
}
