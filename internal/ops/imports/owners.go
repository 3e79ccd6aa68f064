package imports

import (
	"slices"

	"magpie/internal/foreign"
	"magpie/internal/provider"
)

// keyOwners holds, for each key, the presets and hosts that it is known to be for.
type keyOwners map[string][]string

// findOwners gathers the keys that stand beside an address, in another program or in magpie.
func (p *providerPlan) findOwners(endpoints []*foreign.Endpoint, stored []*provider.Config) keyOwners {
	owners := keyOwners{}
	if !slices.ContainsFunc(endpoints, func(e *foreign.Endpoint) bool { return e.Assumed }) {
		return owners // and the keychain is left shut
	}
	record := func(id, preset, address string, keys []provider.Key) {
		owner := preset
		if owner == "" {
			owner = hostOf(address)
		}
		for _, key := range keys {
			text := p.keyText(id, key)
			owners[text] = addNew(owners[text], owner)
		}
	}
	for _, e := range endpoints {
		if !e.Assumed {
			record("", e.Preset, e.URL, e.Keys)
		}
	}
	for _, c := range stored {
		record(c.ID, c.Preset, c.First(), c.AllKeys())
	}
	return owners
}

// checkOwner refuses to assume the vendor's address for a key that is known only at another.
func (p *providerPlan) checkOwner(e *foreign.Endpoint) error {
	if !e.Assumed {
		return nil
	}
	for _, key := range e.Keys {
		if owners := p.owners[p.keyText("", key)]; len(owners) > 0 && !slices.Contains(owners, e.Preset) {
			return foreign.KeyMayBeFor(owners[0])
		}
	}
	return nil
}

// keyText is the key itself, or the reference to it while it cannot be read.
func (p *providerPlan) keyText(id string, key provider.Key) string {
	if text, err := p.vault.Reveal(id, key); err == nil {
		return text
	}
	return key.Key
}
