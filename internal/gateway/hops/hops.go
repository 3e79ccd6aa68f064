// Package hops is what one magpie tells another that it uses as a provider: whom a
// request is from, and which gateways it has been through.
package hops

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"magpie/internal/access"
	"magpie/internal/prompts"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

// loopHeader lists the gateways that a request has passed, as RFC 8586 has it.
const loopHeader = "Cdn-Loop"

const idPrefix = "magpie-"

// mostHops also ends a loop through replicas, which each have an id of their own.
const mostHops = 4

// passedOn are the caller's headers that say which conversation and trace a request is of.
var passedOn = slices.Concat(prompts.ConversationHeaders, []string{
	"X-Magpie-Session", "X-Claude-Code-Agent-Id", "Thread-Id", "X-Openai-Subagent", "X-Codex-Turn-Metadata", "Traceparent",
})

// Hop is one running gateway.
type Hop struct {
	id    string
	alone []string // the header of a request that has passed no other
}

// New returns a gateway that is like no other.
func New() Hop {
	id := idPrefix + strings.ToLower(rand.Text()[:12])
	return Hop{id, []string{id}}
}

// passed leaves out the CDNs, which would refuse a request that seemed to have passed them.
func passed(received http.Header) (magpies []string) {
	for _, list := range received[loopHeader] {
		for entry := range strings.SplitSeq(list, ",") {
			if entry = strings.TrimSpace(entry); strings.HasPrefix(entry, idPrefix) {
				magpies = append(magpies, entry)
			}
		}
	}
	return magpies
}

// Check refuses a request that has been here before, or through too many gateways.
// The refusal is a 400, so that no gateway on the way back tries again.
func (h Hop) Check(received http.Header) *wire.Error {
	switch magpies := passed(received); {
	case slices.Contains(magpies, h.id):
		return wire.Invalid("the request has come back to a magpie that passed it on: a provider's address makes a loop of gateways")
	case len(magpies) >= mostHops:
		return wire.Invalid("the request has passed %d magpies, which is the limit: a provider's address may make a loop of gateways", mostHops)
	}
	return nil
}

// PassOn adds to the headers of a request to a provider. Only one that is known to be
// a magpie is told whom the request is from; any address that the user gave may be one.
func (h Hop) PassOn(to *provider.Provider, sent, received http.Header, agent string) {
	if to.Gateway || to.Preset == "" && to.Plugin == "" {
		sent[loopHeader] = h.alone
		if magpies := passed(received); magpies != nil {
			sent.Set(loopHeader, strings.Join(append(magpies, h.id), ", "))
		}
	}
	if !to.Gateway {
		return
	}
	for _, name := range passedOn {
		if values := received[name]; values != nil {
			sent[name] = values
		}
	}
	sent.Set(access.AgentHeader, agent)
}
