package plugins

import (
	"context"
	"slices"
	"time"

	"magpie/internal/pause"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/upkeep"
)

// The running gateway's rounds among plugins' accounts.

func (s *Service) renewIdleSignIns(ctx context.Context) {
	var renewer upkeep.Renewer
	for pause.For(ctx, time.Minute) {
		snapshot, _ := s.node.Snapshot(ctx) // the gateway always has one
		s.warnOfRound(ctx, renewer.Renew(ctx, s.node.Host, snapshot.Listing.Providers, time.Now()))
	}
}

func (s *Service) checkInDaily(ctx context.Context) {
	for wait := upkeep.FirstCheckIn; pause.For(ctx, wait); wait = upkeep.CheckInEvery {
		s.warnOfRound(ctx, s.CheckInDue(ctx))
	}
}

// CheckInDue is the gateway's round of the check-ins that the user has turned on.
func (s *Service) CheckInDue(ctx context.Context) error {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(snapshot.Listing.Providers), func(p *host.Provider) bool {
		return !p.ChecksIn || !slices.Contains(snapshot.PluginDocument.CheckIn, p.ID)
	})
	if len(chosen) == 0 {
		return nil
	}
	return upkeep.CheckInAll(ctx, s.node.Host, chosen, false)
}

// tellOfSignIns looks at each change, since a refusal is saved as one, and as time passes.
func (s *Service) tellOfSignIns(ctx context.Context) {
	changes := s.node.Changes(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-changes:
		case <-time.After(time.Minute):
		}
		snapshot, _ := s.node.Snapshot(ctx) // the gateway always has one
		if snapshot.Hooks == nil {
			continue
		}
		notices, err := upkeep.NewNotices(s.node.Host, snapshot.Listing.Providers, time.Now())
		s.warnOfRound(ctx, err)
		for _, notice := range notices {
			notice.Provider = snapshot.PluginProviderID(notice.Provider)
			snapshot.Hooks.TellSignIn(ctx, notice)
		}
	}
}

func (s *Service) warnOfRound(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.node.Log.Warn("plugins' accounts were not looked after", "error", err)
	}
}
