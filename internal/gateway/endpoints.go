package gateway

import (
	"net/http"
	"strings"

	"magpie/internal/access"
	"magpie/internal/media"
	"magpie/internal/wire"
	"magpie/internal/wire/dialects"
	"magpie/internal/wire/jsonx"
)

func (g *Gateway) mount() {
	for _, version := range []string{"/v1", ""} {
		post := func(path string, api wire.API, kind string, serve func(*call) *wire.Error) {
			g.mux.HandleFunc("POST "+version+path, func(w http.ResponseWriter, r *http.Request) {
				g.newCall(w, r, api, kind).admit(serve)
			})
		}
		post("/messages", wire.Anthropic, "", (*call).converse)
		post("/chat/completions", wire.Chat, "", (*call).converse)
		post("/responses", wire.Responses, "", (*call).converse)
		post("/responses/compact", wire.Responses, kindCompact, (*call).compact)
		post("/messages/count_tokens", wire.Anthropic, kindCount, (*call).count)
		post("/embeddings", wire.Chat, "embeddings", (*call).embed)
		post("/systemone", wire.Chat, kindDecide, (*call).decide)
		post("/alpha/search", wire.Responses, "search", (*call).chatGPTSearch)
		for _, endpoint := range media.Endpoints() {
			g.mux.HandleFunc(endpoint.Method+" "+version+endpoint.Path, func(w http.ResponseWriter, r *http.Request) {
				g.newCall(w, r, wire.Responses, endpoint.Kind).admit(func(c *call) *wire.Error { return mediaCall{c}.relay(endpoint) })
			})
		}
		g.mux.HandleFunc("GET "+version+"/responses", refuseWebSocket)
		g.Handle("GET "+version+"/models", access.Anyone, http.HandlerFunc(g.listModels))
	}
	g.Handle("GET /v1/models/{id...}", access.Anyone, http.HandlerFunc(g.listModels))
	g.Handle("GET /v1beta/models", access.Anyone, http.HandlerFunc(g.listModels))
	g.Handle("GET /v1beta/models/{id...}", access.Anyone, http.HandlerFunc(g.listModels))
	g.mux.HandleFunc("POST /v1beta/models/{action...}", g.serveGemini)
	g.mux.HandleFunc("POST /v1/models/{action...}", g.serveGemini) // the default version of Google's Go SDK
	g.mux.HandleFunc("GET /api/hello", g.hello)
	g.mux.HandleFunc("/", notFound)
}

// serveGemini splits "<model>:<method>". A model's id may hold both / and :.
func (g *Gateway) serveGemini(w http.ResponseWriter, r *http.Request) {
	action := r.PathValue("action")
	at := max(0, strings.LastIndexByte(action, ':'))
	c := g.newCall(w, r, wire.Gemini, "")
	c.model = action[:at]
	switch action[at:] {
	case ":streamGenerateContent":
		c.stream = true
		c.out.asArray = r.URL.Query().Get("alt") != "sse"
		c.admit((*call).converse)
	case ":generateContent":
		c.admit((*call).converse)
	case ":countTokens":
		c.row.Kind = kindCount
		c.admit((*call).count)
	default:
		notFound(w, r)
	}
}

func (g *Gateway) hello(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, new(jsonx.Writer).Lit(`{"name":"magpie","version":`).String(g.options.Version).End().B)
}

// refuseWebSocket gives the one answer on which Codex turns to HTTP at once.
func refuseWebSocket(w http.ResponseWriter, r *http.Request) {
	WriteError(w, r, wire.Errorf(http.StatusUpgradeRequired, wire.FaultRequest, "magpie serves the Responses API by POST, not over a WebSocket"))
}

func notFound(w http.ResponseWriter, r *http.Request) {
	WriteError(w, r, wire.Errorf(http.StatusNotFound, wire.FaultRequest, "magpie serves no %s %.200s", r.Method, r.URL.Path))
}

// apiOf guesses which API a client speaks where the path does not say.
func apiOf(r *http.Request) wire.API {
	switch {
	case strings.HasPrefix(r.URL.Path, "/v1beta/"), r.Header["X-Goog-Api-Key"] != nil:
		return wire.Gemini
	case r.Header["Anthropic-Version"] != nil:
		return wire.Anthropic
	}
	return wire.Chat
}

// WriteError answers with an error in the shape that the client expects.
func WriteError(w http.ResponseWriter, r *http.Request, err *wire.Error) {
	var body jsonx.Writer
	dialects.Of(apiOf(r)).EncodeError(&body, err)
	setErrorHeaders(w.Header(), err)
	writeJSON(w, err.Status, body.B)
}
