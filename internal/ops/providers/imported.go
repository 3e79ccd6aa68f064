package providers

import (
	"context"
	"slices"
	"sync"

	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/settings"
)

// FetchFirstLists is fetchFirstList for many new providers at once. It says by id why one did not answer.
func (s *Service) FetchFirstLists(ctx context.Context, configs []*provider.Config) map[string]problem.Message {
	ctx, cancel := context.WithTimeout(ctx, firstListWait)
	defer cancel()
	needsCatalog := func(c *provider.Config) bool { return c.Preset != "" && c.Bases == catalog.Bases{} }
	withCatalog := slices.ContainsFunc(configs, needsCatalog) && catalog.Open(s.node.CacheHome).Downloaded().IsZero()
	refusals := make(chan map[string]problem.Message)
	go func() { refusals <- s.refusedKeys(ctx, configs) }()
	unlisted := slices.DeleteFunc(slices.Clone(configs), func(c *provider.Config) bool { return !c.NeedsList() })
	results, err := s.fetchLists(ctx, unlisted, withCatalog)
	failures := <-refusals
	for i, c := range unlisted {
		if err != nil {
			failures[c.ID] = problem.Describe(err)
		} else {
			failures[c.ID] = results[i].Error
		}
	}
	return failures
}

// refusedKeys tries the keys of the providers that name their own models, since other
// programs' files often hold old keys. Many relays have no list, so only a refusal counts.
func (s *Service) refusedKeys(ctx context.Context, configs []*provider.Config) map[string]problem.Message {
	refusals := map[string]problem.Message{}
	values, err := settings.Load(s.node.Dir)
	if err != nil { // with the proxy unknown, nothing may be sent; fetchLists reports it
		return refusals
	}
	b := s.node.ProviderBuilder(values)
	b.Listed = nil // a key that may not list models may still serve them
	var work sync.WaitGroup
	errs := make([]error, len(configs))
	for i, c := range configs {
		if c.HasList() && !c.NeedsList() && len(c.AllKeys()) > 0 {
			work.Go(func() { _, errs[i] = b.FetchList(ctx, c) })
		}
	}
	work.Wait()
	for i, c := range configs {
		if provider.RefusedWith(errs[i]) != 0 {
			refusals[c.ID] = problem.Describe(errs[i])
		}
	}
	return refusals
}
