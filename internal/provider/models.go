package provider

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"magpie/internal/catalog"
	"magpie/internal/wire"
)

// describer works out what is known of one provider's models.
type describer struct {
	catalog *catalog.Catalog
	config  *Config
	preset  *catalog.Preset
	apis    []wire.API // that the provider has an address for
	listed  map[string]ListedModel
}

// catalogID is the provider's id on models.dev, or "".
func (c *Config) catalogID() string {
	preset := c.preset()
	return cmp.Or(c.Catalog, preset.Regions[c.Region].Catalog, preset.Catalog)
}

// addModels gives p the user's models, else the vendor's list, else the
// catalogue's. Only the first two are taken to be complete.
func (b *Builder) addModels(p *Provider, c *Config, apis []wire.API) {
	d := &describer{catalog: b.Catalog, config: c, preset: c.preset(), apis: apis, listed: map[string]ListedModel{}}
	for _, m := range b.Lists.Of(c).Models {
		d.listed[m.ID] = m
	}
	ids := c.Models
	switch {
	case len(ids) > 0 || c.NoModels:
	case len(d.listed) > 0 && !d.preset.PartialList:
		ids = b.Offered(c)
		p.AnyModel = d.describeIfKnown
	default:
		ids = b.Offered(c)
		p.AnyModel = d.describe
	}
	for _, id := range ids {
		p.Models = append(p.Models, d.describe(id))
	}
}

// Offered lists the ids that there are for agents, whatever the user picked:
// the vendor's, then those that were added by hand.
func (b *Builder) Offered(c *Config) []string {
	ids := b.vendorModels(c)
	return append(ids, notIn(ids, c.AddedModels)...)
}

// ByHand lists the ids that the user has named and the vendor does not list.
func (b *Builder) ByHand(c *Config) []string {
	return notIn(b.vendorModels(c), slices.Concat(c.AddedModels, c.Models))
}

// notIn returns each of ids that known lacks, once.
func notIn(known, ids []string) (others []string) {
	if len(ids) == 0 {
		return nil
	}
	seen := map[string]bool{}
	for _, id := range known {
		seen[id] = true
	}
	for _, id := range ids {
		if !seen[id] {
			others = append(others, id)
			seen[id] = true
		}
	}
	return others
}

func (b *Builder) vendorModels(c *Config) (ids []string) {
	entry := b.Catalog.Provider(c.catalogID())
	listed := b.Lists.Of(c).Models
	for _, m := range listed {
		if described := entry.Model(m.ID); !m.NoChat && (described == nil || !described.NoChat) {
			ids = append(ids, m.ID)
		}
	}
	if listed == nil && entry != nil {
		preset := c.preset()
		for _, m := range entry.Models {
			if !m.NoChat && preset.Offers(m.ID) {
				ids = append(ids, m.ID)
			}
		}
	}
	for _, alias := range slices.Sorted(maps.Keys(c.WireIDs)) {
		if !slices.Contains(ids, alias) {
			ids = append(ids, alias)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !catalog.Converses(id) })
}

// describeIfKnown serves the models that agents are not shown, such as embeddings.
func (d *describer) describeIfKnown(id string) *Model {
	if _, listed := d.listed[id]; listed || !catalog.Converses(id) {
		return d.describe(id)
	}
	return nil
}

func (d *describer) describe(id string) *Model {
	m := &Model{ID: id, WireID: cmp.Or(d.config.WireIDs[id], id)}
	if d.preset.Gateway {
		m.takeFromGateway(d.listed[m.WireID])
		m.APIs = d.withAddress(wire.APIs)
		return m
	}
	knownAs := m.WireID
	entry := d.catalog.Describe(d.config.catalogID(), knownAs)
	if entry == nil && m.WireID != id { // a deployment's name says nothing; its alias may
		entry = d.catalog.Describe(d.config.catalogID(), id)
		if catalog.Maker(m.WireID) == "" {
			knownAs = id
		}
	}
	if entry != nil {
		m.takeFromCatalog(entry)
	}
	m.takeFromList(d.listed[m.WireID])
	if d.preset.Prepaid || (d.preset.Local && !d.preset.Paid.Match(m.WireID)) {
		m.Price = &catalog.Price{}
	}
	// A plan's models are priced at zero too, and those are not free.
	m.Free = m.Price != nil && m.Price.Zero() && strings.Contains(id, "free")
	d.place(m, knownAs)
	return m
}

func (m *Model) takeFromCatalog(entry *catalog.Model) {
	m.Name = entry.Name
	m.Context = entry.Context
	m.Input = entry.Input
	m.Output = entry.Output
	m.Levels = entry.Levels
	m.Price = entry.Price
	m.Reasoning = entry.Reasoning
	m.Images = entry.Images
	m.TextOnly = entry.TextOnly
	m.Files = entry.Files
	m.NoTemperature = entry.NoTemperature
	m.Known = true
}

// takeFromList overrules the catalogue: the vendor knows how it serves the model.
func (m *Model) takeFromList(listed ListedModel) {
	m.Name = cmp.Or(m.Name, listed.Name, m.ID)
	m.Context = cmp.Or(listed.Context, listed.Trained, m.Context)
	m.Output = cmp.Or(listed.Output, m.Output)
	if m.Input >= m.Context {
		m.Input = 0
	}
	if listed.Images != nil {
		m.setImages(*listed.Images)
	}
}

// takeFromGateway leaves the catalogue out: another magpie has laid its owner's choices over that.
func (m *Model) takeFromGateway(listed ListedModel) {
	m.takeFromList(listed)
	if facts := listed.Gateway; facts != nil {
		m.Input = facts.Input
		m.Levels = facts.Levels
		m.Price = facts.Price
		m.Known = facts.Known
		m.Reasoning = facts.Reasoning
		m.Files = facts.Files
	}
}

// place decides the model's APIs and address.
func (d *describer) place(m *Model, knownAs string) {
	serving := d.preset.Serving(d.catalog.Provider(d.config.catalogID()), knownAs)
	m.APIs = d.withAddress(serving.APIs)
	if len(m.APIs) == 0 {
		m.APIs = d.withAddress(wire.APIs)
	}
	if slices.Contains(d.apis, Decide) && (len(m.APIs) == 0 || catalog.Deciders.Match(m.WireID)) {
		m.APIs = []wire.API{Decide}
		m.Decides = true
	}
	if i := slices.Index(m.APIs, wire.Anthropic); i > 0 && catalog.BestInAnthropic.Match(m.WireID) {
		m.APIs = slices.Insert(slices.Delete(m.APIs, i, i+1), 0, wire.Anthropic)
	}
	if len(m.APIs) > 1 {
		m.PlainOnly = serving.PlainOnly
	}
	m.Base = serving.Base
}

// withAddress returns a copy of apis without those that the provider lacks.
func (d *describer) withAddress(apis []wire.API) []wire.API {
	return slices.DeleteFunc(slices.Clone(apis), func(api wire.API) bool { return !slices.Contains(d.apis, api) })
}
