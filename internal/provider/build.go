package provider

import (
	"cmp"
	"net/http"
	"strings"

	"magpie/internal/catalog"
	"magpie/internal/cloud"
	"magpie/internal/wire"
)

// Builder turns checked Configs into their run-time form. It asks neither the
// network nor the keychain.
type Builder struct {
	Catalog     *catalog.Catalog
	Connections *Connections
	Vault       *Vault
	Proxy       string // the setting, for providers with none of their own
	Lists       Lists
	// Listed, if set, is told how each account fared when it asked for the model list.
	Listed func(c *Config, accountID string, err error)

	// Either may be nil.
	Meter   func(*Config) *Meter
	SignIns func() []SignIn // of a provider that SignsIn
}

// keylessID names the account that is not a key.
const keylessID = "default"

// Build returns the provider that c describes. c is not a plugin's record.
func (b *Builder) Build(c *Config) *Provider {
	preset := c.preset()
	p := &Provider{
		ID: c.ID, Name: cmp.Or(preset.Name, c.ID), Preset: c.Preset, Icon: c.Preset,
		Searches: preset.Searches, ForwardsToken: preset.Auth == catalog.AuthCaller, SignsIn: c.SignsIn(), Gateway: preset.Gateway,
	}
	var apis []wire.API
	endpoints := b.transport(c, Key{}).endpoints
	for _, api := range EveryAPI {
		if to, ok := endpoints[api]; ok {
			apis = append(apis, api)
			p.Host = cmp.Or(p.Host, to.base.Hostname())
		}
	}
	p.APIs = apis
	for _, key := range c.accountKeys() {
		p.Accounts = append(p.Accounts, b.account(c, key))
	}
	b.addModels(p, c, apis)
	if p.SignsIn {
		b.addSignIns(p, c)
	}
	return c.Apply(p)
}

// accountKeys has a Key for each account. The empty Key stands for the cloud's
// credentials, or for the one account of a provider that needs no key.
func (c *Config) accountKeys() []Key {
	keys := c.AllKeys()
	if c.Credentials != "" || (len(keys) == 0 && !c.NeedsKey() && !c.SignsIn()) {
		keys = append(keys, Key{})
	}
	return keys
}

func (b *Builder) account(c *Config, key Key) *Account {
	id, name := key.identity()
	transport := b.transport(c, key)
	a := &Account{
		ID: id, Name: name, Off: key.Off, Weight: key.Weight, Only: key.Protocol,
		Transport: transport,
	}
	if key.Key != "" {
		a.MaskedKey = key.Masked()
	}
	if transport.auth == catalog.AuthCaller {
		a.Subscription = true
		a.Learns = true
	}
	b.addMeter(a, c, transport)
	return a
}

// addMeter lets the account's balance be read, or else its allowance.
func (b *Builder) addMeter(a *Account, c *Config, transport *keyTransport) {
	a.Quota = transport.balanceReader(c)
	if a.Quota != nil || b.Meter == nil {
		return
	}
	if meter := b.Meter(c); meter != nil {
		a.Quota = transport.meterReader(meter)
		a.Metered = meter.Plan
	}
}

// identity is the id and name of the key's account.
func (k Key) identity() (id, name string) {
	if k.Key == "" {
		return keylessID, keylessID
	}
	// A name goes into the ledger and to other callers, so none of the key does.
	return k.ID(), cmp.Or(k.Name, k.ID())
}

func (b *Builder) transport(c *Config, key Key) *keyTransport {
	id, name := key.identity()
	return b.accountTransport(c, key, id, name)
}

func (b *Builder) accountTransport(c *Config, key Key, id, name string) *keyTransport {
	proxy := cmp.Or(c.ProxyFor(id, name), b.Proxy)
	preset := c.preset()
	pool := b.Connections.Via(proxy)
	t := &keyTransport{
		providerID: c.ID, auth: preset.Auth, sessionHeader: preset.SessionHeader, gateway: preset.Gateway, pool: pool,
		endpoints: map[wire.API]endpoint{}, headers: http.Header{},
	}
	switch {
	case key.Key != "":
		vault := b.Vault
		t.reveal = func() (string, error) { return vault.Reveal(t.providerID, key) }
	case preset.Cloud != "" && (c.Credentials != "" || preset.CloudFirst):
		t.cloud = cloud.New(cloud.Options{
			Cloud: preset.Cloud, Credentials: cmp.Or(c.Credentials, cloud.Default),
			Region: cmp.Or(c.Region, preset.Region), Proxy: pool.Proxy,
		})
	}
	for name, value := range c.Headers {
		t.headers.Set(name, value)
	}
	b.addEndpoints(t, c, b.Connections.guarded(proxy))
	return t
}

func (b *Builder) addEndpoints(t *keyTransport, c *Config, pool http.RoundTripper) {
	bases, _ := c.Addresses()
	for _, api := range EveryAPI {
		base, err := versionedBase(api, *baseOf(&bases, api))
		if err != nil { // no address for this API
			continue
		}
		to := endpoint{base, pool}
		if isLoopback(base.Hostname()) {
			to.pool = b.Connections.guarded(Direct)
		}
		if api == wire.Anthropic && strings.HasSuffix(base.Path, vertexMessagesPath) {
			to.pool = vertexMessages{to.pool}
		}
		t.endpoints[api] = to
	}
	if c.Bases != (catalog.Bases{}) {
		return // nothing of a mirror's goes to the vendor
	}
	t.modelEndpoints = map[string]endpoint{}
	preset := c.preset()
	for _, route := range preset.Routes {
		if base, err := parseURL(preset.Fill(route.Base, c.place())); err == nil {
			t.modelEndpoints[route.Base] = endpoint{base, pool}
		}
	}
}

// ProxyFor returns an account's proxy value, else the provider's. c may be nil.
func (c *Config) ProxyFor(accountID, accountName string) string {
	if c == nil {
		return ""
	}
	return cmp.Or(c.AccountProxies[accountID], c.AccountProxies[accountName], c.Proxy)
}
