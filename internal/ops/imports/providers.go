package imports

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/catalog"
	"magpie/internal/foreign"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/secret"
	"magpie/internal/wire"
)

// document is the part of provider.File that an import adds to.
type document struct {
	Providers []*provider.Config `json:"providers"`
	Groups    []route.Group      `json:"groups,omitempty"`
	Unknown   jsontext.Value     `json:",embed"`
}

// providerPlan works out the providers and groups to add.
type providerPlan struct {
	found    *Found
	vault    *provider.Vault
	snapshot *node.Snapshot

	drafts     []*draft
	byEndpoint map[*foreign.Endpoint]*draft
	owners     keyOwners
	groups     []groupDraft
}

// draft is a provider, stored or new, with the endpoints that turned out to be it.
type draft struct {
	*provider.Config
	item   *Item // nil until an endpoint joins it
	stored bool
	// What the endpoints add to a stored provider.
	newKeys   []provider.Key
	newModels []string

	endpoints []*foreign.Endpoint
}

func (p *providerPlan) make(setup *foreign.Setup, doc *document) {
	p.byEndpoint = map[*foreign.Endpoint]*draft{}
	for _, c := range doc.Providers {
		p.drafts = append(p.drafts, &draft{Config: c, stored: true})
	}
	p.owners = p.findOwners(setup.Endpoints, doc.Providers)
	byVagueness := func(a, b *foreign.Endpoint) int { return vagueness(a) - vagueness(b) }
	for _, e := range slices.SortedStableFunc(slices.Values(setup.Endpoints), byVagueness) {
		p.add(e)
	}
	for _, d := range p.drafts {
		if d.item != nil {
			d.settleModels()
			d.describe()
		}
	}
	p.makeGroups(setup.Groups, doc.Groups)
}

// vagueness orders endpoints, since the first of a provider gives it its preset and name.
func vagueness(e *foreign.Endpoint) int {
	switch {
	case e.URL == "": // a preset; an address that two plans share joins the one that is named
		return 0
	case e.Name != "":
		return 1
	}
	return 2
}

func (p *providerPlan) add(e *foreign.Endpoint) {
	c, err := configOf(e)
	if err == nil {
		err = p.checkOwner(e)
	}
	if err != nil {
		p.found.skip(e.Source, cmp.Or(e.Name, e.Preset, hostOf(e.URL)), err)
		return
	}
	d := p.match(c, e)
	if d == nil {
		c.ID = p.freeID(c.ID)
		d = &draft{Config: c}
		p.drafts = append(p.drafts, d)
	}
	if d.item == nil {
		d.item = newItem(KindProvider, d.ID, StateNew)
		p.found.Items = append(p.found.Items, d.item)
	}
	d.item.From = addNew(d.item.From, e.Source)
	d.endpoints = append(d.endpoints, e)
	p.byEndpoint[e] = d
	if !d.stored && e.URL != "" && d.Address(e.API) == "" {
		_ = d.SetAddress(e.API, e.URL) // configOf has checked it
	}
	// The keys of an entry that was turned off stay off beside those of one that was on.
	if d.Off && !e.Off && !d.stored {
		d.Off = false
		keys := d.AllKeys()
		for i := range keys {
			keys[i].Off = true
		}
		d.SetKeys(keys)
	}
	for _, key := range e.Keys {
		if !p.hasKey(d, key) {
			key.Off = key.Off || e.Off && !d.Off
			d.SetKeys(append(d.AllKeys(), key))
			d.newKeys = append(d.newKeys, key)
		}
	}
}

// configOf makes a provider of an endpoint, with no keys or models yet, and checks the endpoint.
func configOf(e *foreign.Endpoint) (*provider.Config, error) {
	c := &provider.Config{
		ID: idFor(e), Preset: e.Preset, Region: e.Region, Resource: e.Resource, Project: e.Project,
		Headers: e.Headers, Proxy: e.Proxy, Off: e.Off,
	}
	if e.CloudCredentials {
		c.Credentials = "default"
	}
	if e.URL != "" {
		c.Preset = "" // or SetAddress would bring the preset's other addresses along
		if err := c.SetAddress(e.API, e.URL); err != nil {
			return nil, err
		}
		c.Preset = e.Preset
	}
	if e.Preset == "" && e.Name != "" && !strings.EqualFold(e.Name, c.ID) && len(e.Name) <= maxName {
		c.Name = e.Name
	}
	if len(e.Keys) == 0 && c.NeedsKey() {
		return nil, problem.New("import.noKey", "it has no key")
	}
	whole := *c
	whole.Models = e.Models
	if len(e.Keys) == 0 {
		return c, whole.Check()
	}
	for _, key := range e.Keys {
		whole.Keys = []provider.Key{key}
		if err := whole.Check(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

const maxName = 60

// idFor names a provider after its preset, else as the user did, else after its host.
func idFor(e *foreign.Endpoint) string {
	if e.Preset != "" {
		return strings.Join(slices.DeleteFunc([]string{e.Preset, slug(e.Resource), regionName(e)}, func(part string) bool { return part == "" }), "-")
	}
	host := strings.TrimPrefix(strings.TrimPrefix(hostOf(e.URL), "api."), "www.")
	if name, _, _ := strings.Cut(host, ":"); name == "localhost" || net.ParseIP(name).IsLoopback() {
		host = "local"
	} else if net.ParseIP(name) == nil {
		host, _, _ = strings.Cut(name, ".")
	}
	id := cmp.Or(slug(e.Name), slug(host), "imported")
	if provider.IsReservedID(id) || catalog.FindPreset(id) != nil {
		id += "-custom" // a preset's id would pass it off as that vendor
	}
	return id
}

// regionName is empty for a cloud's region, which is no plan of its own.
func regionName(e *foreign.Endpoint) string {
	if catalog.FindPreset(e.Preset).Cloud != "" {
		return ""
	}
	return e.Region
}

// slug keeps the ASCII letters and digits of a name, with dashes between them.
func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	joined := strings.Join(words, "-")
	return joined[:min(len(joined), maxName-20)]
}

func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Host
	}
	return ""
}

func (p *providerPlan) freeID(id string) string {
	taken := map[string]bool{}
	for _, d := range p.drafts {
		taken[d.ID] = true
	}
	free := id
	for n := 2; taken[free] || p.snapshot.Provider(free) != nil; n++ {
		free = id + "-" + strconv.Itoa(n)
	}
	return free
}

// match finds the provider that an endpoint is. One that has its key comes
// before one that only has its address.
func (p *providerPlan) match(c *provider.Config, e *foreign.Endpoint) (found *draft) {
	for _, d := range p.drafts {
		if d.Plugin {
			continue
		}
		sameAddress := foreign.SameAddress(d.Address(e.API), e.URL)
		if e.URL == "" {
			sameAddress = d.Preset == c.Preset && d.Bases == catalog.Bases{} &&
				d.Region == c.Region && d.Resource == c.Resource && d.Project == c.Project
		}
		// A relay has an address for each API, and other programs keep each apart.
		anotherAPI := !sameAddress && e.URL != "" && !d.stored && d.Preset == "" && d.Address(e.API) == "" && hostOf(d.First()) == hostOf(e.URL)
		if !sameAddress && !anotherAPI {
			continue
		}
		sameWay := maps.Equal(d.Headers, c.Headers) && d.Proxy == c.Proxy && d.Credentials == c.Credentials
		sharesKey := slices.ContainsFunc(e.Keys, func(k provider.Key) bool { return p.hasKey(d, k) })
		if sharesKey && (sameWay || d.stored) {
			return d
		}
		if found == nil && sameAddress && sameWay {
			found = d
		}
	}
	return found
}

// hasKey also knows a key that one side keeps in a variable or the keychain.
func (p *providerPlan) hasKey(d *draft, key provider.Key) bool {
	wanted := p.keyText("", key)
	return slices.ContainsFunc(d.AllKeys(), func(held provider.Key) bool {
		return held.Key == key.Key || p.keyText(d.ID, held) == wanted
	})
}

// settleModels lists the models that the endpoints name, unless the vendor's own list serves better.
func (d *draft) settleModels() {
	var named []string
	apis := map[string][]wire.API{}
	all := false
	for _, e := range d.endpoints {
		// A program that names no model uses its own defaults, which another's choice must not shut out.
		all = all || e.Scope == foreign.AllModels || len(e.Models) == 0 || d.Preset != "" && e.Scope == foreign.TheseInUse
		for _, id := range e.Models {
			if apis[id] == nil {
				named = append(named, id)
			}
			apis[id] = addNew(apis[id], e.API)
		}
	}
	if d.stored {
		if len(d.Models) > 0 {
			d.newModels = slices.DeleteFunc(named, func(id string) bool { return slices.Contains(d.Models, id) })
		}
		return
	}
	if !all {
		d.Models = named
	} else if d.Preset == "" {
		d.AddedModels = named // a relay's list may lack them, or fail
	}
	// A relay seldom serves each model at every one of its addresses.
	addresses := slices.DeleteFunc(slices.Clone(wire.APIs), func(api wire.API) bool { return d.Address(api) == "" })
	if d.Preset == "" && len(addresses) > 1 {
		d.APIs = map[string]wire.API{}
		for id, used := range apis {
			if len(used) == 1 {
				d.APIs[id] = used[0]
			}
		}
	}
}

func (d *draft) describe() {
	bases, _ := d.Addresses()
	d.item.Detail = secret.Address(bases.First())
	d.item.Models = d.Models
	for _, key := range d.newKeys {
		d.item.Keys = append(d.item.Keys, key.Masked())
	}
	if !d.stored {
		return
	}
	d.item.Models = d.newModels
	d.item.State = StateHave
	if len(d.newKeys)+len(d.newModels) > 0 {
		d.item.State = StateMore
	}
}
