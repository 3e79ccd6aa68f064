package access

import (
	"context"
	"sync"
	"time"

	"magpie/internal/wire"
)

// memoryTabs counts for a gateway that is the only one.
type memoryTabs struct {
	guard *Guard
	byKey sync.Map // key id → *tab
}

// tab is one key's running account. Keys share no lock.
type tab struct {
	mu           sync.Mutex
	counters     map[span]*counter
	reservations map[*reservation]struct{}

	// The tab has seen each of the key's requests since opened. The latest was at
	// lastRequest. Both are in Unix milliseconds.
	opened, lastRequest int64
}

func (m *memoryTabs) tab(keyID string) *tab {
	t, ok := m.byKey.Load(keyID)
	if !ok {
		t, _ = m.byKey.LoadOrStore(keyID, &tab{reservations: map[*reservation]struct{}{}, opened: m.guard.now().UnixMilli()})
	}
	return t.(*tab)
}

func (m *memoryTabs) reserve(ctx context.Context, key *Key, r *reservation, judge func([]Reading) *wire.Error) (func(Spend), *wire.Error, error) {
	t := m.tab(key.ID)
	t.mu.Lock()
	defer t.mu.Unlock()
	now := m.guard.now()
	readings, err := m.readLocked(ctx, t, key, now)
	if err != nil {
		return nil, nil, err
	}
	if refusal := judge(readings); refusal != nil {
		return nil, refusal, nil
	}
	r.at = now.UnixMilli()
	t.reserve(r)
	return func(used Spend) { t.settle(r, &used) }, nil, nil
}

func (m *memoryTabs) read(ctx context.Context, key *Key) ([]Reading, error) {
	t := m.tab(key.ID)
	t.mu.Lock()
	defer t.mu.Unlock()
	return m.readLocked(ctx, t, key, m.guard.now())
}

func (m *memoryTabs) glance(ctx context.Context, key *Key) []Reading {
	readings, _ := m.read(ctx, key) // reserve meets the same error, and refuses
	return readings
}

func (m *memoryTabs) prepare(ctx context.Context, keys []Key) error {
	for i := range keys {
		if _, err := m.read(ctx, &keys[i]); err != nil {
			return err
		}
	}
	return nil
}

// readLocked brings the counters into line with the key's limits, dropping those of
// past periods. The caller holds t.mu.
func (m *memoryTabs) readLocked(ctx context.Context, t *tab, key *Key, now time.Time) (readings []Reading, err error) {
	readings = make([]Reading, 0, len(key.Limits))
	counters := make(map[span]*counter, len(key.Limits))
	for i := range key.Limits {
		limit := &key.Limits[i]
		start, end := limit.Window(now)
		s := span{limit.Model, start.UnixMilli()}
		c := t.counters[s]
		if c == nil {
			if c, err = m.newCounter(ctx, t, key.ID, limit, start); err != nil {
				return nil, err
			}
		}
		counters[s] = c
		readings = append(readings, c.reading(limit, end))
	}
	t.counters = counters
	return readings, nil
}

// newCounter counts what a key has spent and reserved since a period's start.
func (m *memoryTabs) newCounter(ctx context.Context, t *tab, keyID string, limit *Limit, start time.Time) (*counter, error) {
	c := &counter{}
	s := span{limit.Model, start.UnixMilli()}
	if t.opened < s.from && t.lastRequest < s.from {
		return c, nil // there has been no request, as whenever a new period begins
	}
	for r := range t.reservations {
		if s.takes(r) {
			c.reserve(r)
		}
	}
	return c, m.guard.countHistory(ctx, c, keyID, limit, start)
}

// reserve adds a reservation to the counters that take it. The caller holds t.mu.
func (t *tab) reserve(r *reservation) {
	// A clock set back to before a limit's reset must not let requests go uncounted.
	for s := range t.counters {
		r.at = max(r.at, s.from)
	}
	t.lastRequest = max(t.lastRequest, r.at)
	t.reservations[r] = struct{}{}
	for s, c := range t.counters {
		if s.takes(r) {
			c.reserve(r)
		}
	}
}

// settle replaces a reservation with what its request used. Only the first call counts.
func (t *tab) settle(r *reservation, used *Spend) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, open := t.reservations[r]; !open {
		return
	}
	delete(t.reservations, r)
	for s, c := range t.counters {
		if s.takes(r) {
			c.release(r)
			c.add(used, 1)
		}
	}
}
