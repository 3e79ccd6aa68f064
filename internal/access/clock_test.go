package access

import (
	"context"
	"testing"
	"time"

	"magpie/internal/postgres/pgtest"
	"magpie/internal/wire"
)

func TestALimitCountsOnAClockThatWasSetBack(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		set := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
		for _, limit := range []Limit{
			{Period: "5h", Tokens: 100, Set: set},
			{Period: "total", Tokens: 100, Reset: set},
		} {
			g := guardOn(d, nil)
			g.now = func() time.Time { return set.Add(-time.Hour) }
			c := limited(limit)
			settle, _ := g.Reserve(t.Context(), c, "a/m", 1, 1, nil)
			settle(Spend{Usage: wire.Usage{Input: 100}})
			settled(t, g, c)
			if _, err := g.Reserve(t.Context(), c, "a/m", 1, 1, nil); err == nil {
				t.Errorf("%s: the key spends on", &limit)
			}
		}
		start, end := (&Limit{Period: "5h", Set: set}).Window(set.Add(-time.Hour))
		if !start.Equal(set.Add(-5*time.Hour)) || !end.Equal(set) {
			t.Errorf("the period runs from %v to %v", start, end)
		}
	})
}

func TestNoRequestReadsTheHistoryOfAPreparedKey(t *testing.T) {
	now := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	reads := 0
	g := NewGuard(func(context.Context, string, time.Time) ([]Spend, error) {
		reads++
		return []Spend{{Model: "a/m", Usage: wire.Usage{Input: 60}}}, nil
	})
	g.now = func() time.Time { return now }
	c := limited(Limit{Period: "day", Tokens: 100})
	if err := g.Prepare(t.Context(), []Key{*c.key}); err != nil {
		t.Fatal(err)
	}
	for day, want := range []int64{70, 10, 10} {
		settle, _ := g.Reserve(t.Context(), c, "a/m", 1, 1, nil)
		settle(Spend{Usage: wire.Usage{Input: 10}})
		if readings, _ := g.CallerReadings(t.Context(), c); readings[0].UsedTokens != want || reads != 1 {
			t.Errorf("day %d: %d used after %d reads", day, readings[0].UsedTokens, reads)
		}
		now = now.Add(24 * time.Hour)
	}
}
