package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/gateway"
	"magpie/internal/plugin/searches"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/search"
	"magpie/internal/settings"
	"magpie/internal/store"
)

// SearchDocument is the search APIs' share of providers.json.
type SearchDocument struct {
	Searches []search.Service `json:"searches,omitempty"`
	Unknown  jsontext.Value   `json:",embed"`
}

// SearchServices reads and checks the search APIs, in the order in which they are tried.
func (n *Node) SearchServices() ([]search.Service, error) {
	doc, err := store.Read[SearchDocument](n.Dir, provider.File)
	if err != nil {
		return nil, err
	}
	for i := range doc.Searches {
		if err := doc.Searches[i].Check(); err != nil {
			return nil, n.Dir.Faulty(provider.File, fmt.Errorf("searches[%d]: %w", i, err))
		}
	}
	order := search.APINames()
	place := func(service search.Service) int {
		if service.OfPlugin() {
			return len(order)
		}
		return slices.Index(order, service.API)
	}
	slices.SortStableFunc(doc.Searches, func(x, y search.Service) int { return place(x) - place(y) })
	return doc.Searches, nil
}

func (n *Node) buildSearch(s *Snapshot) (err error) {
	if s.SearchServices, err = n.SearchServices(); err != nil {
		return err
	}
	switch name := settings.Searcher.Of(s.Settings); name {
	case settings.SearcherOff:
	case settings.SearcherAuto:
		s.Searcher = search.PickModel(s.Providers)
	default:
		s.Searcher = name
	}
	if s.Searcher != "" {
		ask := func(ctx context.Context, q gateway.Question) (gateway.Answer, error) { return n.askSearcher(ctx, s, q) }
		s.SearchChain = search.Chain{search.Model(s.Searcher, ask)}
	}
	s.PluginSearches = searches.List(s.Listing, s.Plugins)
	for _, service := range s.SearchServices {
		if service.Off {
			continue
		}
		transport := n.Connections.Via(settings.Proxy.Of(s.Settings))
		reveal := func(key string) (string, error) { return n.Vault.Reveal(service.API, provider.Key{Key: key}) }
		if !service.OfPlugin() {
			s.SearchChain = append(s.SearchChain, service.Backend(transport, reveal))
		} else if api := searches.Find(s.PluginSearches, service.API); api != nil {
			s.SearchChain = append(s.SearchChain, api.Backend(n.Host, service, reveal))
		}
	}
	if len(s.SearchChain) > 0 {
		s.Gateway.Searcher = hostedSearch{s}
	}
	return nil
}

// hostedSearch serves the gateway's rounds.
type hostedSearch struct{ *Snapshot }

// Search masks the query, since an unmasked provider's model has seen secrets.
func (h hostedSearch) Search(ctx context.Context, query string) (*gateway.SearchResult, error) {
	query, err := h.MaskText(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := h.SearchChain.Search(ctx, query)
	return &result.SearchResult, err
}

// SearcherProvider returns the provider of the model that searches, or why it cannot.
func (s *Snapshot) SearcherProvider() (*provider.Provider, error) {
	listing, err := s.Table.Describe(s.Searcher)
	if err == nil && (listing.Provider == nil || !gateway.SearchesNatively(listing.Provider, listing.Model)) {
		err = problem.New("search.searcher", "it is not a model of a provider that searches; if the provider does, set its search=yes")
	}
	return listing.Provider, err
}

// askSearcher counts against the caller's limits, and keeps to their accounts.
func (n *Node) askSearcher(ctx context.Context, s *Snapshot, q gateway.Question) (gateway.Answer, error) {
	p, err := s.SearcherProvider()
	if err != nil {
		return gateway.Answer{}, err
	}
	q.Caller = gateway.CallerFrom(ctx)
	if q.Caller != nil && q.Caller.Restricted() {
		at := slices.IndexFunc(p.Accounts, func(a *provider.Account) bool { return !a.Off && q.Caller.Account(p.ID, a.ID, a.Name) })
		if at < 0 {
			return gateway.Answer{}, errors.New("this key may use none of its accounts")
		}
		q.Account = p.Accounts[at].ID
	}
	return n.gateway.Ask(ctx, q)
}
