package provider

import (
	"cmp"
	"slices"
	"time"

	"magpie/internal/wire"
)

// Apply returns a provider that is base with the user's choices laid over it.
// It serves a plugin's provider as it does a key's, and leaves base alone.
func (c *Config) Apply(base *Provider) *Provider {
	p := &Provider{
		ID: base.ID, Name: cmp.Or(c.Name, base.Name), Icon: cmp.Or(c.Icon, base.Icon),
		Preset: base.Preset, Plugin: base.Plugin, Host: base.Host, ForwardsToken: base.ForwardsToken, SignsIn: base.SignsIn, Gateway: base.Gateway,
		Off: c.Off || base.Off, Unlisted: c.Unlisted || base.Unlisted,
		Routing: cmp.Or(c.Routing, base.Routing), Affinity: cmp.Or(c.Affinity, base.Affinity),
		Fallback: c.Fallback, Cap: c.Cap,
		MaxConcurrency: cmp.Or(c.MaxConcurrency, base.MaxConcurrency), MaxRPM: cmp.Or(c.MaxRPM, base.MaxRPM),
		QueueLimit: c.QueueLimit, QueueWait: time.Duration(c.QueueWait) * time.Second,
		// A plugin's own limit is always on the whole account.
		ConcurrencyPerModel: c.PerModel && c.MaxConcurrency > 0, RPMPerModel: c.PerModel && c.MaxRPM > 0,
		Searches: base.Searches, Unredacted: c.Unredacted,
	}
	if c.Searches != nil {
		p.Searches = *c.Searches
	}
	c.applyToModels(p, base)
	c.applyToAccounts(p, base)
	return p
}

func (c *Config) applyToModels(p, base *Provider) {
	if c.NoModels || len(c.Models) > 0 {
		p.AnyModel = func(string) *Model { return nil }
		seen := map[string]bool{}
		for _, id := range c.Models {
			if m := base.Model(id); m != nil && !c.NoModels && !seen[id] {
				p.Models = append(p.Models, c.applyToModel(m))
				seen[id] = true
			}
		}
		return
	}
	hidden := map[string]bool{}
	for _, id := range c.HiddenModels {
		hidden[id] = true
	}
	for _, m := range base.Models {
		if !hidden[m.ID] {
			p.Models = append(p.Models, c.applyToModel(m))
		}
	}
	if describe := base.AnyModel; describe != nil {
		p.AnyModel = func(id string) *Model {
			if m := describe(id); m != nil && !hidden[id] {
				return c.applyToModel(m)
			}
			return nil
		}
	}
}

// EveryModel is the model id under which a choice counts for all of a provider's.
const EveryModel = "*"

func (c *Config) applyToModel(base *Model) *Model {
	m := *base
	m.WireID = cmp.Or(c.WireIDs[m.ID], m.WireID)
	if context := cmp.Or(c.Contexts[m.ID], c.Contexts[EveryModel]); context > 0 {
		m.Context = context
		m.Input = 0 // the user's figure is the one that agents are told
	}
	m.Output = cmp.Or(c.Outputs[m.ID], c.Outputs[EveryModel], m.Output)
	if api := cmp.Or(c.APIs[m.ID], c.APIs[EveryModel]); api != "" {
		m.APIs = []wire.API{api}
		m.PlainOnly = ""
		m.Decides = api == Decide
	}
	if sees := cmp.Or(c.Images[m.ID], c.Images[EveryModel]); sees != nil {
		m.setImages(*sees)
	}
	m.Price = m.Price.Adjust(cmp.Or(c.Prices[m.ID], c.Prices[EveryModel]), c.PriceRate)
	return &m
}

func (c *Config) applyToAccounts(p, base *Provider) {
	for _, from := range base.Accounts {
		a := *from
		a.Off = a.Off || slices.ContainsFunc(c.AccountsOff, a.isNamed)
		a.Weight = cmp.Or(c.AccountWeights[a.ID], c.AccountWeights[a.Name], a.Weight, 1)
		if only := slices.Concat(c.AccountModels[a.ID], c.AccountModels[a.Name]); len(only) > 0 {
			a.Models = map[string]bool{}
			for _, id := range only {
				a.Models[id] = from.Models == nil || from.Models[id]
			}
		}
		a.Name = cmp.Or(c.AccountNames[a.ID], a.Name)
		p.Accounts = append(p.Accounts, &a)
	}
	slices.SortStableFunc(p.Accounts, func(a, b *Account) int { return a.placeIn(c.Pool) - b.placeIn(c.Pool) })
}

func (a *Account) isNamed(name string) bool { return name == a.ID || name == a.Name }

// placeIn finds the account in a list of ids and names; absent, it comes last.
func (a *Account) placeIn(list []string) int {
	if i := slices.IndexFunc(list, a.isNamed); i >= 0 {
		return i
	}
	return len(list)
}
