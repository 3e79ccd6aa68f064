package plugins

import (
	"context"

	"magpie/internal/plugin"
	"magpie/internal/plugin/install"
	"magpie/internal/plugin/market"
	"magpie/internal/problem"
)

// SearchResult is what could be added.
type SearchResult struct {
	Plugins  []Found           `json:"plugins"`
	Problems []problem.Message `json:"problems,omitempty"` // the places that could not be asked
}

// Found is one result of a search.
type Found struct {
	market.Listing `json:",embed"`
	Installed      bool `json:"installed"`
}

func (s *Service) pluginMarket(progress install.Progress) (*market.Market, error) {
	installer, err := s.installer(progress)
	if err != nil {
		return nil, err
	}
	return &market.Market{Client: installer.Client, Cache: s.node.CacheHome, Registry: installer.Registry}, nil
}

// Search searches the suggested list, npm and GitHub. An empty query
// gives the list and the repositories tagged on GitHub.
func (s *Service) Search(ctx context.Context, query string, progress install.Progress) (*SearchResult, error) {
	m, err := s.pluginMarket(progress)
	if err != nil {
		return nil, err
	}
	return s.searchIn(ctx, m, query)
}

// SearchKnown is Search of what is built in or was fetched earlier. It asks nobody.
func (s *Service) SearchKnown(ctx context.Context, query string) (*SearchResult, error) {
	return s.searchIn(ctx, &market.Market{Cache: s.node.CacheHome, Offline: true}, query)
}

func (s *Service) searchIn(ctx context.Context, m *market.Market, query string) (*SearchResult, error) {
	installed, err := plugin.List(s.node.Dir)
	if err != nil {
		return nil, err
	}
	have := map[string]bool{}
	for _, p := range installed {
		have[p.Source.Name] = true
	}
	listings, problems := m.Search(ctx, query)
	result := &SearchResult{}
	for _, listing := range listings {
		result.Plugins = append(result.Plugins, Found{listing, have[listing.Spec]})
	}
	for _, failure := range problems {
		result.Problems = append(result.Problems, problem.Describe(failure))
	}
	return result, ctx.Err()
}

// Details is a plugin's description and README, and its state if it is installed.
type Details struct {
	market.Details `json:",embed"`
	Installed      *List `json:"installed,omitzero"` // with only this plugin in it
}

// Describe reads about an installed plugin, or about anything that
// Add takes, without installing it.
func (s *Service) Describe(ctx context.Context, name string, progress install.Progress) (*Details, error) {
	p, err := s.findPlugin(name)
	if err == nil {
		list, err := s.Known(ctx)
		if err != nil {
			return nil, err
		}
		return &Details{*market.DescribeInstalled(p), list.only(p.Spec)}, nil
	}
	if !problem.IsNotFound(err) {
		return nil, err
	}
	spec, err := s.lookUp(ctx, name)
	if err != nil {
		return nil, err
	}
	source, err := install.Resolve(spec)
	if err != nil {
		return nil, problem.At("spec", err)
	}
	m, err := s.pluginMarket(progress)
	if err != nil {
		return nil, err
	}
	details, err := m.Describe(ctx, source)
	if err != nil {
		return nil, err
	}
	return &Details{Details: *details}, nil
}

// lookUp returns the spec that the user means by what they typed.
func (s *Service) lookUp(ctx context.Context, typed string) (spec string, err error) {
	m, err := s.pluginMarket(nil)
	if err != nil {
		return "", err
	}
	if spec, err = m.Lookup(ctx, typed); err == nil {
		_, err = install.Resolve(spec)
	}
	return spec, problem.At("spec", err)
}
