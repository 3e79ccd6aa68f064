// Package websearch sets up the search APIs, and searches and fetches for people and agents.
package websearch

import (
	"context"
	"slices"
	"strings"

	"magpie/internal/format"
	"magpie/internal/keyed"
	"magpie/internal/node"
	"magpie/internal/plugin/searches"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/search"
	"magpie/internal/secret"
	"magpie/internal/settings"
	"magpie/internal/store"
)

// Service is the operations on web search.
type Service struct {
	node *node.Node
}

// New returns the service that works on n.
func New(n *node.Node) *Service {
	return &Service{node: n}
}

// Setup is how magpie searches, in the order in which it tries.
type Setup struct {
	Setting  string          `json:"setting"`          // searcher: auto, off or a model
	Searcher string          `json:"searcher"`         // the model that this comes to, if any
	Problem  problem.Message `json:"problem,omitzero"` // why that model cannot search
	APIs     []API           `json:"apis"`
	// Offered names all that can be set up: magpie's own, then those of plugins.
	Offered []string `json:"offered"`
}

// API describes a search API, with its keys masked.
type API struct {
	API  string   `json:"api"`
	Keys []string `json:"keys"`
	URL  string   `json:"url,omitempty"`
	Off  bool     `json:"off"`
	// Problem says why it is passed over although it is on.
	Problem problem.Message `json:"problem,omitzero"`
}

// Setup lists the searcher and the search APIs.
func (s *Service) Setup(ctx context.Context) (Setup, error) {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return Setup{}, err
	}
	setup := Setup{Setting: settings.Searcher.Of(snapshot.Settings), Searcher: snapshot.Searcher}
	if setup.Searcher != "" {
		if _, err := snapshot.SearcherProvider(); err != nil {
			setup.Problem = problem.Describe(err)
		}
	}
	setup.Offered = search.APINames()
	for _, api := range snapshot.PluginSearches {
		setup.Offered = append(setup.Offered, api.FullID)
	}
	for _, service := range snapshot.SearchServices {
		info := API{API: service.API, URL: secret.Address(service.URL), Off: service.Off}
		if !slices.Contains(setup.Offered, service.API) {
			info.Problem = problem.Describe(noPluginAPI(service.API))
		}
		for _, key := range service.Keys() {
			info.Keys = append(info.Keys, provider.Key{Key: key}.Masked())
		}
		setup.APIs = append(setup.APIs, info)
	}
	return setup, nil
}

// AddAPI sets up an API that is not yet, or is exactly so already. keys holds
// secrets or env:NAME references, between commas.
func (s *Service) AddAPI(ctx context.Context, api, keys, address string) error {
	added := search.Service{API: api, Key: joinKeys(keys), URL: strings.TrimSpace(address)}
	if err := added.Check(); err != nil {
		return err
	}
	needsKey, err := s.NeedsKey(ctx, added)
	if err != nil {
		return err
	}
	if needsKey && added.Key == "" {
		return problem.Invalid("key", "search.needsKey", "%s needs a key", api)
	}
	return s.editAPIs(ctx, func(apis apiList) error {
		if same, err := apis.Find(api); err == nil && same.Key == added.Key && same.URL == added.URL {
			return nil
		}
		return apis.Add(added)
	})
}

func joinKeys(keys string) string { return strings.Join(format.ParseList(keys), ",") }

// SetAPI changes a search API's key or url. An empty value clears it.
func (s *Service) SetAPI(ctx context.Context, api string, fields []format.Pair) error {
	return s.editAPIs(ctx, func(apis apiList) error {
		service, err := apis.Find(api)
		if err != nil {
			return err
		}
		for _, field := range fields {
			switch field.Key {
			case "key":
				service.Key = joinKeys(field.Value)
			case "url":
				service.URL = strings.TrimSpace(field.Value)
			}
		}
		return service.Check()
	})
}

// NeedsKey reports whether a service cannot work without one.
func (s *Service) NeedsKey(ctx context.Context, service search.Service) (bool, error) {
	if !service.OfPlugin() {
		return service.NeedsKey(), nil
	}
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return false, err
	}
	api := searches.Find(snapshot.PluginSearches, service.API)
	if api == nil {
		return false, noPluginAPI(service.API)
	}
	return api.NeedsKey, nil
}

func noPluginAPI(api string) error {
	return problem.Invalid("api", "search.noPlugin", "no plugin that is on adds %s", api)
}

// SwitchAPI turns a search API on or off.
func (s *Service) SwitchAPI(ctx context.Context, api string, on bool) error {
	return s.editAPIs(ctx, func(apis apiList) error {
		service, err := apis.Find(api)
		if err == nil {
			service.Off = !on
		}
		return err
	})
}

// RemoveAPI forgets a search API and its keys.
func (s *Service) RemoveAPI(ctx context.Context, api string) error {
	return s.editAPIs(ctx, func(apis apiList) error { return apis.Remove(api) })
}

type apiList = keyed.List[string, search.Service]

func (s *Service) editAPIs(ctx context.Context, edit func(apiList) error) error {
	err := store.Update(s.node.Dir, provider.File, func(doc *node.SearchDocument) error {
		apiOf := func(service *search.Service) string { return service.API }
		return edit(apiList{Items: &doc.Searches, Key: apiOf, Missing: noSearchAPI, Taken: searchAPITaken})
	})
	if err != nil {
		return err
	}
	return s.node.Reload(ctx)
}

func noSearchAPI(api string) error {
	return problem.NotFound("search.unknown", "no search API %q is set up; `magpie search` lists those that are", api)
}

func searchAPITaken(api string) error {
	return problem.Invalid("api", "search.exists", "%s is set up already; `magpie search set %[1]s` changes its keys or address", api)
}

// FollowRename changes the model that searches.
func (s *Service) FollowRename(rename func(string) string) error {
	return store.Update(s.node.Dir, settings.File, func(values *settings.Values) error {
		if name := settings.Searcher.Of(*values); rename(name) != name {
			return settings.Searcher.Put(*values, rename(name))
		}
		return nil
	})
}
