package gateway

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"magpie/internal/ownlogin"
	"magpie/internal/wire"
	"magpie/internal/wire/fit"
)

// Header values that every message shares. Nothing may change them.
var (
	jsonType   = []string{"application/json"}
	streamType = []string{"text/event-stream"}
	noCache    = []string{"no-cache"}
	magpieName = []string{"magpie"}
)

// relayedHeaders go from an agent to a vendor of its own API. An allow-list
// keeps credentials, cookies and hop-by-hop headers from ever following.
var relayedHeaders = []string{"Openai-Beta", "X-App", "X-Claude-Code-Session-Id", "Session-Id", "X-Session-Affinity", "X-Opencode-Session"}

// vendorHeaders are the starts of those that come back from a vendor of the
// agent's own API.
var vendorHeaders = []string{"Anthropic-", "X-Codex-", "Openai-", "Request-Id", "X-Request-Id", "X-Reasoning-Included", "X-Models-Etag"}

func startsWithAny(name string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
}

func (c *call) upstreamHeader(t *try, api wire.API) http.Header {
	header := make(http.Header, 8)
	header["Content-Type"] = jsonType
	if t.Provider.Plugin == "" { // a plugin names itself; some plans serve only known agents
		header["User-Agent"] = c.http.Header["User-Agent"]
		if header["User-Agent"] == nil {
			header["User-Agent"] = magpieName
		}
	}
	c.g.hop.PassOn(t.Provider, header, c.http.Header, c.caller.Agent)
	login := c.ownLogin()
	forwards := login != "" && login == t.Provider.TokenAgent()
	if api == c.dialect.Style().API {
		for name, values := range c.http.Header {
			if strings.HasPrefix(name, "Anthropic-") || slices.Contains(relayedHeaders, name) || (forwards && ownlogin.Forwards(login, name)) {
				header[name] = values
			}
		}
	}
	if t.fitted != nil && len(t.fitted.Betas)+len(t.fitted.DroppedBetas) > 0 {
		editBetas(header, t.fitted.Betas, func(beta string) bool { return slices.Contains(t.fitted.DroppedBetas, beta) })
	}
	if login == ownlogin.Claude && !forwards {
		editBetas(header, nil, func(beta string) bool { return strings.HasPrefix(beta, ownlogin.ClaudeBeta) })
	}
	return header
}

func editBetas(header http.Header, added []string, dropped func(beta string) bool) {
	betas := fit.SplitBetas(strings.Join(header["Anthropic-Beta"], ","))
	betas = slices.DeleteFunc(betas, func(beta string) bool { return dropped(beta) || slices.Contains(added, beta) })
	betas = append(betas, added...)
	header.Del("Anthropic-Beta")
	if len(betas) > 0 {
		header.Set("Anthropic-Beta", strings.Join(betas, ","))
	}
}

func setErrorHeaders(header http.Header, err *wire.Error) {
	if err.RetryAfter > 0 {
		header["Retry-After"] = []string{strconv.Itoa(int(math.Ceil(err.RetryAfter.Seconds())))}
	}
	if err.Status == http.StatusUnauthorized { // or Claude Code retries for over a minute
		header["X-Should-Retry"] = []string{"false"}
	}
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header["Content-Type"] = jsonType
	header["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has left needs no answer
}
