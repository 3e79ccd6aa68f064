package providers

import (
	"context"
	"time"

	"magpie/internal/node"
	"magpie/internal/pause"
	"magpie/internal/provider"
)

const (
	// listsMaxAge is how old a vendor's list or the catalogue gets in a running gateway.
	listsMaxAge = 24 * time.Hour
	// firstListsCheck keeps the network out of a start, and out of short runs.
	firstListsCheck = time.Minute
	vendorsCheck    = 6 * time.Hour
	localCheck      = 5 * time.Minute
)

// keepListsFresh renews what has grown old. The watcher then picks it up.
func (s *Service) keepListsFresh(ctx context.Context) {
	var vendorsChecked time.Time
	for wait := firstListsCheck; pause.For(ctx, wait); wait = localCheck {
		snapshot, _ := s.node.Snapshot(ctx) // the gateway always has one
		s.renewLocalLists(ctx, snapshot, snapshot.Records.Providers...)
		if time.Since(vendorsChecked) >= vendorsCheck {
			vendorsChecked = time.Now()
			s.renewOldLists(ctx, snapshot)
		}
	}
}

func (s *Service) renewOldLists(ctx context.Context, snapshot *node.Snapshot) {
	lists := snapshot.Builder.Lists
	var stale []*provider.Config
	for _, c := range snapshot.Records.Providers {
		if lists.KeepsFresh(c) && !lists.Local(c) && time.Since(lists.Of(c).Fetched).Abs() > listsMaxAge {
			stale = append(stale, c)
		}
	}
	staleCatalog := snapshot.Catalog.Consulted() && time.Since(snapshot.Catalog.Downloaded()).Abs() > listsMaxAge
	results, err := s.fetchLists(ctx, stale, staleCatalog)
	if err != nil {
		s.node.Log.Warn("the model lists were not saved", "error", err)
	}
	for _, result := range results {
		if !result.Error.IsZero() && ctx.Err() == nil {
			s.node.Log.Info("keeping the last model list", "source", result.Source, "error", result.Error)
		}
	}
}

// renewLocalLists asks those of the providers that are local servers, and reports
// whether it saved a change. Such a server is often off, which is no news.
func (s *Service) renewLocalLists(ctx context.Context, snapshot *node.Snapshot, configs ...*provider.Config) (saved bool) {
	lists := snapshot.Builder.Lists
	changed := provider.Lists{}
	for _, c := range configs {
		if !lists.KeepsFresh(c) || !lists.Local(c) {
			continue
		}
		if list, err := snapshot.Builder.FetchList(ctx, c); err == nil && !list.Same(lists.Of(c)) {
			changed[c.ID] = list
		}
	}
	if len(changed) == 0 {
		return false
	}
	err := s.saveLists(changed)
	if err != nil {
		s.node.Log.Warn("the model lists were not saved", "error", err)
	}
	return err == nil
}
