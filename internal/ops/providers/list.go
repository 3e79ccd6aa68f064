package providers

import (
	"cmp"
	"context"
	"slices"

	"magpie/internal/catalog"
	"magpie/internal/format"
	"magpie/internal/health"
	"magpie/internal/node"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

// Info describes a provider. It holds no secret.
type Info struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Preset string `json:"preset,omitempty"`
	Plugin string `json:"plugin,omitempty"`
	// SignsIn says that accounts are added by signing in, and not by a key.
	SignsIn  bool              `json:"signsIn"`
	Icon     string            `json:"icon,omitempty"`
	Off      bool              `json:"off"`
	Unlisted bool              `json:"unlisted"`
	Health   health.Report     `json:"health"`
	APIs     []wire.API        `json:"apis"`
	Accounts []Account         `json:"accounts"`
	Models   []*provider.Model `json:"models"`
	// Fields are those that have a value, as Set names them. Header
	// values, a key in an address and a proxy's password are masked.
	Fields []format.Pair `json:"fields"`
}

// Account describes a key or a sign-in.
type Account struct {
	ID           string        `json:"id"`
	Name         string        `json:"name"`
	Title        string        `json:"-"`             // see Provider.AccountTitle
	Key          string        `json:"key,omitempty"` // masked, or where it is kept
	Subscription bool          `json:"subscription"`
	Off          bool          `json:"off"`
	Expired      bool          `json:"expired"`
	Health       health.Report `json:"health"`
	Weight       int           `json:"weight"`
	Protocol     wire.API      `json:"protocol,omitempty"`
	Models       []string      `json:"models,omitempty"` // if it serves only these
	Proxy        string        `json:"proxy,omitempty"`
}

// List lists every provider, the plugins' last.
func (s *Service) List(ctx context.Context) ([]*Info, error) {
	snapshot, judge, err := s.node.Health(ctx)
	if err != nil {
		return nil, err
	}
	list := make([]*Info, len(snapshot.Providers))
	for i, p := range snapshot.Providers {
		list[i] = describeProvider(snapshot, judge, p)
	}
	return list, nil
}

// Get describes one provider.
func (s *Service) Get(ctx context.Context, id string) (*Info, error) {
	snapshot, judge, err := s.node.Health(ctx)
	if err != nil {
		return nil, err
	}
	p, err := needProvider(snapshot, id)
	if err != nil {
		return nil, err
	}
	return describeProvider(snapshot, judge, p), nil
}

func describeProvider(snapshot *node.Snapshot, judge health.Judge, p *provider.Provider) *Info {
	c := cmp.Or(snapshot.Records.Find(p.ID), &provider.Config{})
	info := &Info{
		ID: p.ID, Name: p.Name, Preset: p.Preset, Plugin: p.Plugin, SignsIn: p.HasSignIns(), Icon: p.Icon,
		Off: p.Off, Unlisted: p.Unlisted, Models: p.Models, Fields: c.Shown(), Health: judge.Provider(p),
	}
	for _, api := range provider.EveryAPI {
		if c.Address(api) != "" || slices.ContainsFunc(p.Models, func(m *provider.Model) bool { return m.Speaks(api) }) {
			info.APIs = append(info.APIs, api)
		}
	}
	for _, account := range p.Accounts {
		only := c.AccountModels[account.ID]
		if only == nil {
			only = c.AccountModels[account.Name]
		}
		info.Accounts = append(info.Accounts, Account{
			ID: account.ID, Name: account.Name, Title: p.AccountTitle(account), Key: account.MaskedKey, Subscription: account.Subscription,
			Off: account.Off, Expired: account.Expired, Weight: max(account.Weight, 1), Protocol: account.Only,
			Models: only, Health: judge.Account(p, account),
			Proxy: provider.MaskProxy(cmp.Or(c.AccountProxies[account.ID], c.AccountProxies[account.Name])),
		})
	}
	return info
}

// PresetInfo is a vendor that can be added by name.
type PresetInfo struct {
	catalog.Preset
	NeedsKey bool `json:"needsKey"`
	Added    bool `json:"added"`
}

// Presets lists the vendors that can be added by name.
func (s *Service) Presets() ([]PresetInfo, error) {
	doc, err := provider.Load(s.node.Dir)
	if err != nil {
		return nil, err
	}
	list := make([]PresetInfo, len(catalog.Presets))
	for i, preset := range catalog.Presets {
		added := slices.ContainsFunc(doc.Providers, func(c *provider.Config) bool { return c.Preset == preset.ID })
		list[i] = PresetInfo{preset, preset.NeedsKey(), added}
	}
	return list, nil
}
