package gateway

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"magpie/internal/ownlogin"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// ownLogin is the agent whose own sign-in the owner's caller sent, or "".
func (c *call) ownLogin() string {
	if c.caller.KeyID != "" {
		return ""
	}
	return ownlogin.Agent(c.dialect.Style().API, c.http.Header)
}

// planModel sends a bare id from an agent's own picker to its own plan.
func (c *call) planModel(name, agent string) string {
	if agent == "" || strings.Contains(name, "/") {
		return name
	}
	if listing, err := c.snapshot.Table.Describe(name); err == nil && listing.Provider == nil { // a group
		return name
	}
	if p := c.planProvider(agent); p != nil && p.Model(name) != nil {
		return p.ID + "/" + name
	}
	return name
}

// planProvider forwards that agent's sign-in. It is nil unless the caller sent it.
func (c *call) planProvider(agent string) *provider.Provider {
	for _, p := range c.snapshot.Table.Providers() {
		if p.TokenAgent() == agent && !p.Off && len(p.Accounts) > 0 && c.ownLogin() == agent {
			return p
		}
	}
	return nil
}

// relayChatGPTModels answers Codex's request for its plan's own model list, and
// reports whether this is one.
func (g *Gateway) relayChatGPTModels(w http.ResponseWriter, r *http.Request) bool {
	c := g.newCall(w, r, wire.Responses, "")
	c.caller = CallerFrom(r.Context())
	version := r.URL.Query().Get("client_version")
	p := c.planProvider(ownlogin.Codex)
	if version == "" || p == nil {
		return false
	}
	c.visit.open(c.ctx, g, c.snapshot, c.caller) // for the reply; the request has been let in already
	defer c.leave()
	t := &try{Seat: &route.Seat{Provider: p, Account: p.Accounts[0], Model: &provider.Model{}}, began: time.Now()}
	t.record.API = wire.Responses
	to := url.URL{Path: "/models", RawQuery: url.Values{"client_version": {version}}.Encode()}
	if err := c.fetch(t, to, nil, c.passOn(t)); err != nil {
		c.fail(err)
	}
	return true
}

// chatGPTSearch relays the web search that Codex runs on its own plan.
func (c *call) chatGPTSearch() *wire.Error {
	if err := c.readBody(); err != nil {
		return err
	}
	return c.relayToChatGPT(func(p *provider.Provider) *provider.Model {
		// Codex names the conversation's model, which may be a group or another provider's.
		if m := p.Model(strings.TrimPrefix(c.model, p.ID+"/")); m != nil {
			return m
		}
		if strings.Contains(c.model, "/") && len(p.Models) > 0 {
			return p.Models[0]
		}
		return &provider.Model{ID: c.row.Requested, WireID: c.model}
	})
}

// chatGPTImage relays Codex's request to make or edit a picture. No list has its model.
func (c *call) chatGPTImage() *wire.Error {
	return c.relayToChatGPT(func(*provider.Provider) *provider.Model {
		return &provider.Model{ID: c.row.Requested, WireID: c.model}
	})
}

// relayToChatGPT serves an endpoint that only Codex's own plan has. There is no
// other seat to try, and a failure here rests no model.
func (c *call) relayToChatGPT(pickModel func(*provider.Provider) *provider.Model) *wire.Error {
	path := strings.TrimPrefix(c.http.URL.Path, "/v1")
	p := c.planProvider(ownlogin.Codex)
	if p == nil {
		return wire.Errorf(http.StatusNotFound, wire.FaultRequest,
			"magpie serves %s only to Codex, signed in to ChatGPT, and only with the chatgpt provider added", path)
	}
	body := c.body.value
	c.model = body.Get("model").String()
	if c.model == "" {
		return errNoModel()
	}
	c.row.Requested = recordedName(c.model)
	if c.snapshot.Masker != nil && !p.Unredacted {
		var err *wire.Error
		body, _, err = c.mask(body, chatGPTProse(body))
		if err != nil {
			return err
		}
	}

	t := &try{Seat: &route.Seat{Provider: p, Account: p.Accounts[0], Model: pickModel(p)}, began: time.Now()}
	t.record.API = wire.Responses
	c.out.setSeat(t.Seat)
	c.row.Provider = p.ID
	c.row.Model = t.Model.ID
	err := c.fetch(t, url.URL{Path: path}, withModel(body, t.Model.WireID), c.passOn(t))
	c.bill(t, err)
	return err
}

// chatGPTProse visits what people and models wrote in a request for a search or a picture.
func chatGPTProse(body jsonx.Value) func(visit func(wire.Prose)) {
	return func(visit func(wire.Prose)) {
		for _, member := range []string{"input", "commands", "prompt", "client_metadata"} {
			wire.ProseIn(body.Get(member))(visit)
		}
	}
}
