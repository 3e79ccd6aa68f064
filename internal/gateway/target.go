package gateway

import (
	"cmp"
	"slices"
	"strings"

	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/fit"
)

// target describes a try's seat to fit.
func (c *call) target(t *try, r *wire.Request) *fit.Target {
	shape := c.shape
	if r.Src != c.body.value { // a hook for this provider, or masking, has changed it
		shape = fit.ShapeOf(r)
	}
	target := c.describeFor(t.Seat, shape, t.course.Remedies())
	target.StreamOnly = c.own != nil && c.own.AsAgent
	target.Effort = t.Effort
	target.Betas = strings.Join(c.http.Header["Anthropic-Beta"], ",")
	target.Issuer = fit.IssuerOf(t.Provider.ID, t.Account.ID, target.API)
	target.Session = c.caller.KeyID + c.conversation
	target.Unsigned = t.unsigned
	target.Memory = c.g.memory
	return target
}

// describeFor describes a seat in the API that suits a request best.
func (c *call) describeFor(seat *route.Seat, shape fit.Shape, remedies []fit.Remedy) *fit.Target {
	if seat.Effort != "" {
		shape.Thinking = seat.Effort != wire.EffortNone
	}
	target := describe(seat.Provider, seat.Model)
	target.Shape = shape
	target.Remedies = remedies
	if fixed := c.fixedAPI(seat); fixed != "" {
		target.API = fixed
		return target
	}
	if c.own == nil && seat.Model.Takes(shape.API, shape.IsPlain()) {
		target.API = shape.API
	}
	if shape.Search && (c.own != nil || target.API != shape.API) {
		target.API = cmp.Or(searchingAPI(target, seat.Model), target.API)
	}
	if len(remedies) > 0 {
		if moved := fit.ChooseAPI(target.API, shape, remedies); slices.Contains(c.usableAPIs(seat), moved) {
			target.API = moved
		}
	}
	return target
}

// fixedAPI is the one API that a seat may be asked in, or empty if it has a choice.
func (c *call) fixedAPI(seat *route.Seat) wire.API {
	if c.own != nil && c.own.API != "" {
		return c.own.API
	}
	return seat.Account.Only
}

func describe(p *provider.Provider, m *provider.Model) *fit.Target {
	target := &fit.Target{
		API: wire.Chat, Preset: p.Preset, Host: p.Host, Plugin: p.Plugin != "", Model: m.WireID, Searches: p.Searches || m.Searches,
		Known: m.Known, Reasoning: m.Reasoning, NoTemperature: m.NoTemperature, Sees: m.Images, TextOnly: m.TextOnly,
		Output: m.Output, Levels: m.Levels, Tiers: m.ServiceTiers, Gateway: p.Gateway,
	}
	if len(m.APIs) > 0 {
		target.API = m.APIs[0]
	}
	return target
}

// searchingAPI is an API in which the model runs the request's search, if any.
func searchingAPI(target *fit.Target, m *provider.Model) wire.API {
	candidate := *target
	for _, api := range m.APIs {
		candidate.API = api
		if fit.Searches(&candidate) {
			return api
		}
	}
	return ""
}

// SearchesNatively reports whether a provider runs web searches for the model.
func SearchesNatively(p *provider.Provider, m *provider.Model) bool {
	return searchingAPI(describe(p, m), m) != ""
}
