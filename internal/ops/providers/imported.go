package providers

import (
	"context"
	"slices"

	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/provider"
)

// FetchFirstLists is fetchFirstList for many new providers at once. It says by id why one did not answer.
func (s *Service) FetchFirstLists(ctx context.Context, configs []*provider.Config) map[string]problem.Message {
	ctx, cancel := context.WithTimeout(ctx, firstListWait)
	defer cancel()
	needsCatalog := func(c *provider.Config) bool { return c.Preset != "" && c.Bases == catalog.Bases{} }
	withCatalog := slices.ContainsFunc(configs, needsCatalog) && catalog.Open(s.node.CacheHome).Downloaded().IsZero()
	configs = slices.DeleteFunc(slices.Clone(configs), func(c *provider.Config) bool { return !c.NeedsList() })
	results, err := s.fetchLists(ctx, configs, withCatalog)
	failures := map[string]problem.Message{}
	for i, c := range configs {
		if err != nil {
			failures[c.ID] = problem.Describe(err)
		} else {
			failures[c.ID] = results[i].Error
		}
	}
	return failures
}
