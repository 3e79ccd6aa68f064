package access

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"magpie/internal/postgres"
	"magpie/internal/wire"
)

// settleTime is ample for a request that has just ended, on any replica, to be settled.
const settleTime = 50 * time.Millisecond

// teamTabs counts in the database that replicas share.
type teamTabs struct {
	guard *Guard
	db    *postgres.DB
	// lastSeen has an entry for each key that has had limits: its counters as last read.
	lastSeen sync.Map // key id → sighting
	// recounted says that the counters have been compared with the ledger since the start.
	recounted atomic.Bool
}

// sightingLife is how long a key is refused without asking the database. An import
// on another machine can lower what the key has used.
const sightingLife = time.Second

// A sighting is a key's counters at one moment.
type sighting struct {
	at       time.Time
	counters map[span]counter
}

// A period is a limit as it applies now.
type period struct {
	limit      *Limit
	start, end time.Time
}

func (p *period) span() span { return span{p.limit.Model, p.start.UnixMilli()} }

func (p *period) counter(key *Key) postgres.Counter {
	return postgres.Counter{Key: key.ID, Models: p.limit.Model, Since: p.start.UnixMilli()}
}

func periodsOf(key *Key, now time.Time) []period {
	periods := make([]period, len(key.Limits))
	for i := range periods {
		p := &periods[i]
		p.limit = &key.Limits[i]
		p.start, p.end = p.limit.Window(now)
	}
	return periods
}

func (t *teamTabs) reserve(ctx context.Context, key *Key, r *reservation, judge func([]Reading) *wire.Error) (func(Spend), *wire.Error, error) {
	now := t.guard.now()
	periods := slices.DeleteFunc(periodsOf(key, now), func(p period) bool { return !p.limit.counts(r.model) })
	shared := &postgres.Reservation{Key: key.ID, Model: r.model, At: now.UnixMilli(), Tokens: r.tokens, Cost: r.cost}
	for _, p := range periods {
		shared.At = max(shared.At, p.start.UnixMilli()) // this replica's clock may be behind a limit's reset
	}
	var once sync.Once
	settle := func(used Spend) { once.Do(func() { t.settle(shared, &used) }) }
	if len(periods) == 0 {
		return settle, nil, nil
	}

	ask := func(ceilings []postgres.Ceiling) ([]postgres.Standing, error) {
		return t.db.Reserve(ctx, ceilings, shared)
	}
	for waited := false; ; waited = true {
		readings, err := t.readings(ctx, key, periods, ask)
		if err != nil {
			return nil, nil, err
		}
		refusal := judge(readings)
		if refusal == nil {
			return settle, nil, nil
		}
		t.db.Settle(shared, postgres.Spent{}) // a model with no price is refused although there is room
		if waited || refusal.RetryAfter != busyRetry {
			return nil, refusal, nil
		}
		// What fills the limit may be the reservation of this caller's last request.
		time.Sleep(settleTime)
	}
}

// settle also counts a request that began before its key was given a limit.
func (t *teamTabs) settle(r *postgres.Reservation, used *Spend) {
	if _, limited := t.lastSeen.Load(r.Key); limited {
		t.db.Settle(r, spentOf(used.Usage, used.Cost, used.Estimated, used.Unpriced))
	}
}

func spentOf(u wire.Usage, cost float64, estimated, unpriced int64) postgres.Spent {
	return postgres.Spent{
		Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
		Estimated: estimated, Unpriced: unpriced, Cost: cost,
	}
}

func counterOf(s *postgres.Standing) counter {
	return counter{
		used: wire.Usage{Input: s.Spent.Input, Output: s.Spent.Output, CacheRead: s.Spent.CacheRead, CacheWrite: s.Spent.CacheWrite},
		cost: s.Spent.Cost, estimated: s.Spent.Estimated, unpriced: s.Spent.Unpriced,
		reservedTokens: s.ReservedTokens, reservedCost: s.ReservedCost,
	}
}

func (t *teamTabs) read(ctx context.Context, key *Key) ([]Reading, error) {
	if len(key.Limits) == 0 {
		return []Reading{}, nil
	}
	ask := func(ceilings []postgres.Ceiling) ([]postgres.Standing, error) { return t.db.Standings(ctx, ceilings) }
	return t.readings(ctx, key, periodsOf(key, t.guard.now()), ask)
}

// readings asks for the standings of some periods, and again if a counter had to be opened.
func (t *teamTabs) readings(ctx context.Context, key *Key, periods []period, ask func([]postgres.Ceiling) ([]postgres.Standing, error)) ([]Reading, error) {
	ceilings := make([]postgres.Ceiling, len(periods))
	for i, p := range periods {
		ceilings[i] = postgres.Ceiling{Counter: p.counter(key), Tokens: p.limit.Tokens, Cost: p.limit.Cost, CacheReads: p.limit.CacheReads}
	}
	// More than twice, since a replica that has yet to see a new limit may delete its counter.
	const mostTries = 4
	for range mostTries {
		standings, err := ask(ceilings)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(standings, func(s postgres.Standing) bool { return !s.Open }) {
			return t.remember(key, periods, standings), nil
		}
		for i := range periods {
			if standings[i].Open {
				continue
			}
			if err := t.openCounter(ctx, key, &periods[i]); err != nil {
				return nil, err
			}
		}
	}
	return nil, errors.New("the counter of a limit keeps being deleted")
}

func (t *teamTabs) remember(key *Key, periods []period, standings []postgres.Standing) []Reading {
	readings := make([]Reading, len(periods))
	counters := make(map[span]counter, len(periods))
	for i, p := range periods {
		c := counterOf(&standings[i])
		counters[p.span()] = c
		readings[i] = c.reading(p.limit, p.end)
	}
	t.lastSeen.Store(key.ID, sighting{t.guard.now(), counters})
	return readings
}

func (t *teamTabs) openCounter(ctx context.Context, key *Key, p *period) error {
	var c counter
	if err := t.guard.countHistory(ctx, &c, key.ID, p.limit, p.start); err != nil {
		return err
	}
	return t.db.OpenCounter(ctx, p.counter(key), spentOf(c.used, c.cost, c.estimated, c.unpriced))
}

func (t *teamTabs) glance(_ context.Context, key *Key) (readings []Reading) {
	stored, _ := t.lastSeen.Load(key.ID)
	seen, _ := stored.(sighting)
	now := t.guard.now()
	if now.Sub(seen.at) > sightingLife {
		return nil
	}
	for _, p := range periodsOf(key, now) {
		c := seen.counters[p.span()]
		readings = append(readings, c.reading(p.limit, p.end))
	}
	return readings
}

// prepare also deletes the counters of past periods and of removed limits. One that
// stayed would miss what its key spends until the limit is set again.
//
// The first time, it raises the others to what the ledger has. A replica that stopped
// during an outage has kept its rows, but could not count them.
func (t *teamTabs) prepare(ctx context.Context, keys []Key) error {
	now := t.guard.now()
	var wanted []postgres.Counter
	for i := range keys {
		for _, p := range periodsOf(&keys[i], now) {
			wanted = append(wanted, p.counter(&keys[i]))
			t.lastSeen.Store(keys[i].ID, sighting{}) // so that settle knows that the key has a limit
		}
	}
	open, err := t.db.KeepCounters(ctx, wanted)
	if err != nil {
		return err
	}
	for i := range keys {
		for _, p := range periodsOf(&keys[i], now) {
			if open[p.counter(&keys[i])] && t.recounted.Load() {
				continue
			}
			if err := t.openCounter(ctx, &keys[i], &p); err != nil {
				return err
			}
		}
	}
	t.recounted.Store(true)
	return nil
}
