package node

import (
	"magpie/internal/allowance"
	"magpie/internal/catalog"
	"magpie/internal/provider"
	"magpie/internal/settings"
	"magpie/internal/store"
)

// ProviderBuilder turns records into providers, with the model lists as they are saved now.
func (n *Node) ProviderBuilder(values settings.Values) *provider.Builder {
	lists, err := store.Read[provider.Lists](n.Dir, provider.ListsFile)
	if err != nil { // the vendors can be asked again, so this need not stop requests
		n.Log.Warn("the vendors' model lists are ignored; delete the file and run `magpie sync`", "error", err)
	}
	return &provider.Builder{
		Catalog:     catalog.Open(n.CacheHome),
		Connections: n.Connections,
		Vault:       n.Vault,
		Proxy:       settings.Proxy.Of(values),
		Lists:       lists,
		Listed:      n.noteListing,
		Meter:       allowance.MeterOf,
		SignIns:     n.chatGPTSignIns,
	}
}

func (n *Node) buildProviders(s *Snapshot) (err error) {
	if s.Records, err = provider.Load(n.Dir); err != nil {
		return err
	}
	s.Builder = n.ProviderBuilder(s.Settings)
	s.Catalog = s.Builder.Catalog
	s.watched.add(s.Catalog.Path())
	for _, c := range s.Records.Providers {
		if !c.Plugin {
			s.Providers = append(s.Providers, s.Builder.Build(c))
		}
	}
	return nil
}

func (n *Node) chatGPTSignIns() []provider.SignIn {
	signIns, err := n.Host.ChatGPTSignIns()
	if err != nil { // the other providers can still serve
		n.Log.Warn("the sign-ins to ChatGPT cannot be read", "error", err)
	}
	return signIns
}
