// Package modellist describes models in the forms that agents read them in.
package modellist

import (
	"cmp"
	"strconv"
	"strings"

	"magpie/internal/catalog"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
)

// modelEntry suits both OpenAI's clients and Anthropic's.
type modelEntry struct {
	ID          string `json:"id"`
	Object      string `json:"object"`
	Type        string `json:"type"`
	Created     int    `json:"created"`
	CreatedAt   string `json:"created_at"`
	DisplayName string `json:"display_name"`
	OwnedBy     string `json:"owned_by"`

	Reasoning       *bool             `json:"reasoning,omitzero"`
	Levels          []wire.Effort     `json:"reasoning_levels,omitempty"`
	SupportedLevels []supportedLevel  `json:"supported_reasoning_levels,omitempty"`
	Context         int               `json:"context_window,omitzero"`
	Input           int               `json:"max_input_tokens,omitzero"`
	Output          int               `json:"max_output_tokens,omitzero"`
	Modalities      *modalities       `json:"modalities,omitzero"`
	Endpoints       []string          `json:"native_endpoints,omitempty"`
	Pricing         map[string]string `json:"pricing,omitempty"`

	Facts *provider.GatewayFacts `json:"magpie,omitzero"`
}

type supportedLevel struct {
	Effort wire.Effort `json:"effort"`
}

type modalities struct {
	Input  []string `json:"input"`
	Output []string `json:"output"`
}

type geminiEntry struct {
	Name        string   `json:"name"`
	DisplayName string   `json:"displayName"`
	Context     int      `json:"inputTokenLimit,omitzero"`
	Output      int      `json:"outputTokenLimit,omitzero"`
	Thinking    bool     `json:"thinking,omitzero"`
	Methods     []string `json:"supportedGenerationMethods"`
}

// Form says whom a list is for. The zero value is the form that most APIs share.
type Form struct{ Gemini, ForGateway bool }

// Entry describes one model.
func Entry(l route.Listing, form Form) any {
	if form.Gemini {
		return geminiEntryFor(l)
	}
	entry := entryFor(l)
	if form.ForGateway {
		entry.Facts = l.Model.FactsForGateway()
	}
	return entry
}

// List describes several, as Entry does.
func List(listings []route.Listing, form Form) any {
	entries := make([]any, len(listings))
	for i, l := range listings {
		entries[i] = Entry(l, form)
	}
	if form.Gemini {
		return map[string]any{"models": entries}
	}
	list := map[string]any{"object": "list", "data": entries, "has_more": false}
	if len(listings) > 0 {
		list["first_id"] = listings[0].ID
		list["last_id"] = listings[len(listings)-1].ID
	}
	return list
}

func geminiEntryFor(l route.Listing) geminiEntry {
	return geminiEntry{
		Name: "models/" + l.ID, DisplayName: cmp.Or(l.Model.Name, l.ID),
		Context: l.Model.PromptLimit(), Output: l.Model.Output, Thinking: l.Model.Reasoning,
		Methods: []string{"generateContent", "streamGenerateContent", "countTokens"},
	}
}

func entryFor(l route.Listing) *modelEntry {
	m := l.Model
	entry := &modelEntry{
		ID: l.ID, Object: "model", Type: "model", CreatedAt: "1970-01-01T00:00:00Z", DisplayName: cmp.Or(m.Name, l.ID), OwnedBy: "magpie",
		Levels: m.Levels, Context: m.Context, Input: m.PromptLimit(), Output: m.Output, Endpoints: NativeEndpoints(m), Pricing: Pricing(m.Price),
	}
	if l.Provider != nil {
		entry.OwnedBy = l.Provider.ID
	}
	if m.Known || m.Reasoning {
		entry.Reasoning = &m.Reasoning
	}
	if sees, stated := m.Sees(); stated {
		inputs := []string{"text"}
		if sees {
			inputs = append(inputs, "image")
		}
		entry.Modalities = &modalities{Input: append(inputs, m.Files...), Output: []string{"text"}}
	}
	for _, level := range m.Levels {
		entry.SupportedLevels = append(entry.SupportedLevels, supportedLevel{level})
	}
	return entry
}

var nativePaths = map[wire.API]string{
	wire.Chat: "/v1/chat/completions", wire.Responses: "/v1/responses", wire.Anthropic: "/v1/messages", wire.Gemini: "/v1beta/models",
}

// NativeEndpoints lists the gateway's paths on which the model needs no translation.
func NativeEndpoints(m *provider.Model) (paths []string) {
	for _, api := range m.APIs {
		if path := nativePaths[api]; path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// Pricing gives a price in USD a token, as decimal strings, without its zeros.
func Pricing(price *catalog.Price) map[string]string {
	if price == nil {
		return nil
	}
	pricing := map[string]string{}
	for name, perMillion := range map[string]float64{
		"prompt": price.Input, "completion": price.Output, "input_cache_read": price.CacheRead, "input_cache_write": price.CacheWrite,
	} {
		if perMillion > 0 { // rounded, or the division's error would show in the digits
			pricing[name] = strings.TrimRight(strings.TrimRight(strconv.FormatFloat(perMillion/1e6, 'f', 15, 64), "0"), ".")
		}
	}
	return pricing
}
