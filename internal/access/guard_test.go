package access

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"magpie/internal/catalog"
	"magpie/internal/postgres/pgtest"
	"magpie/internal/wire"
)

func limited(limits ...Limit) *Caller {
	return &Caller{KeyID: "k", KeyName: "ann", key: &Key{ID: "k", Limits: limits}}
}

func spent(spends ...Spend) History {
	return func(context.Context, string, time.Time) ([]Spend, error) { return spends, nil }
}

// guardOn makes a Guard that counts in d, or in memory if d is nil.
func guardOn(d *pgtest.Database, history History) *Guard {
	if d == nil {
		return NewGuard(history)
	}
	return NewTeamGuard(history, d.Open())
}

// settled returns the caller's readings once nothing is reserved. A team's requests
// are settled a moment after they end.
func settled(t *testing.T, g *Guard, c *Caller) []Reading {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		readings, err := g.CallerReadings(t.Context(), c)
		if err == nil && !slices.ContainsFunc(readings, func(r Reading) bool { return r.ReservedTokens != 0 || r.ReservedCost != 0 }) {
			return readings
		}
		if time.Now().After(deadline) {
			t.Fatalf("never settled: %+v, %v", readings, err)
		}
	}
}

func TestParallelRequestsOvershootByOneReservation(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		history := spent(Spend{Model: "a/m", Usage: wire.Usage{Input: 9750}})
		g := guardOn(d, history)
		replicas := []*Guard{g}
		if d != nil {
			replicas = append(replicas, guardOn(d, history), guardOn(d, history))
		}
		c := limited(Limit{Period: "total", Tokens: 10000})
		var admitted atomic.Int64
		var wg sync.WaitGroup
		for i := range 200 {
			wg.Go(func() {
				if settle, err := replicas[i%len(replicas)].Reserve(t.Context(), c, "a/m", 40, 60, nil); err == nil {
					admitted.Add(1)
					time.Sleep(time.Millisecond)
					settle(Spend{Usage: wire.Usage{Input: 40, Output: 60}})
				}
			})
		}
		wg.Wait()
		readings := settled(t, g, c)
		if r := readings[0]; admitted.Load() != 3 || r.UsedTokens != 10050 || r.ReservedTokens != 0 || !r.Spent {
			t.Errorf("%d admitted, %+v", admitted.Load(), r)
		}
	})
}

func TestReservationIsReturned(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		g, c := guardOn(d, nil), limited(Limit{Period: "total", Cost: 1})
		price := &catalog.Price{Input: 1, Output: 100}
		settle, _ := g.Reserve(t.Context(), c, "a/m", 0, 1<<62, price)
		if _, err := g.Reserve(t.Context(), c, "a/m", 1, 1, price); err == nil || err.Fault != wire.FaultKeyLimit || err.RetryAfter != busyRetry {
			t.Fatalf("while reserved: %+v", err)
		}
		settle(Spend{Cost: 0.6})
		settle(Spend{Cost: 0.6})
		settled(t, g, c)
		if _, err := g.Reserve(t.Context(), c, "a/m", 1, 1, price); err != nil {
			t.Errorf("once settled: %v", err)
		}
		if _, err := g.Reserve(t.Context(), c, "a/unpriced", 1, 1, nil); err == nil || err.Status != 403 {
			t.Errorf("an unpriced model passed a cost limit: %+v", err)
		}
		if _, err := g.Reserve(t.Context(), c, "", 0, 0, nil); err != nil {
			t.Errorf("a tool call needs no price: %v", err)
		}
	})
}

func TestALimitSetLaterCountsTheRequestsInFlight(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		g := guardOn(d, nil)
		before := limited(Limit{Period: "total", Cost: 9})
		after := limited(Limit{Period: "total", Cost: 9}, Limit{Period: "total", Tokens: 1000, Model: "a/*"})
		var settles []func(Spend)
		for i, c := range []*Caller{before, before, after, after} {
			settle, _ := g.Reserve(t.Context(), c, []string{"a/m", "b/m"}[i%2], 3, 7, &catalog.Price{Input: 0.1, Output: 0.7 * float64(i)})
			settles = append(settles, settle)
		}
		if r, _ := g.CallerReadings(t.Context(), after); r[0].ReservedTokens != 40 || r[1].ReservedTokens != 20 {
			t.Errorf("in flight: %+v", r)
		}
		for _, settle := range settles {
			settle(Spend{})
		}
		settled(t, g, after)
	})
}

func BenchmarkReserveBesideOthers(b *testing.B) {
	g, c := NewGuard(nil), limited(Limit{Period: "day", Tokens: 1 << 50})
	for range 2000 {
		_, _ = g.Reserve(b.Context(), c, "a/m", 1, 1, nil)
	}
	for b.Loop() {
		settle, _ := g.Reserve(b.Context(), c, "a/m", 1, 1, nil)
		settle(Spend{})
	}
}

func TestWhatALimitCounts(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		g := guardOn(d, spent(
			Spend{Model: "a/m", Usage: wire.Usage{Input: 1, Output: 2, Reasoning: 1, CacheWrite: 4, CacheRead: 8}, Cost: 0.5},
			Spend{Model: "b/m", Usage: wire.Usage{Input: 100}, Cost: 2},
		))
		c := limited(Limit{Period: "total", Tokens: 7, Model: "a/*"}, Limit{Period: "total", Tokens: 1000, CacheReads: true})
		readings := settled(t, g, c)
		if readings[0].UsedTokens != 7 || readings[0].UsedCost != 0.5 || readings[1].UsedTokens != 115 {
			t.Errorf("%+v", readings)
		}
		if _, err := g.Reserve(t.Context(), c, "a/other", 1, 1, nil); err == nil || !strings.Contains(err.Message, "7 tokens in total on a/*") {
			t.Errorf("spent provider: %v", err)
		}
		if _, err := g.Reserve(t.Context(), c, "b/m", 1, 1, nil); err != nil {
			t.Errorf("other provider: %v", err)
		}
	})
}

func TestANewPeriodStartsAfresh(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		now := time.Date(2030, 3, 5, 23, 0, 0, 0, time.UTC)
		g, c := guardOn(d, nil), limited(Limit{Period: "day", Tokens: 10})
		g.now = func() time.Time { return now }
		late, _ := g.Reserve(t.Context(), c, "a/m", 1, 1, nil)
		settle, _ := g.Reserve(t.Context(), c, "a/m", 1, 1, nil)
		settle(Spend{Usage: wire.Usage{Output: 10}})
		for readings := []Reading{{}}; !readings[0].Spent; {
			readings, _ = g.CallerReadings(t.Context(), c)
		}
		if _, err := g.Reserve(t.Context(), c, "", 0, 0, nil); err == nil || err.Status != 429 || err.RetryAfter != time.Hour || !strings.Contains(err.Message, "2030-03-06T00:00:00Z") {
			t.Fatalf("spent: %+v", err)
		}
		now = now.Add(time.Hour)
		_, _ = g.CallerReadings(t.Context(), c)
		late(Spend{Usage: wire.Usage{Output: 10}}) // yesterday's, as in the ledger
		if _, err := g.Reserve(t.Context(), c, "a/m", 1, 1, nil); err != nil {
			t.Errorf("next day: %v", err)
		}
	})
}

func TestUnreadableHistoryRefuses(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		g := guardOn(d, func(context.Context, string, time.Time) ([]Spend, error) { return nil, errors.New("disk") })
		if _, err := g.Reserve(t.Context(), limited(Limit{Period: "day", Tokens: 1}), "a/m", 1, 1, nil); err == nil || err.Status != 503 {
			t.Errorf("limited key: %+v", err)
		}
		if _, err := g.Reserve(t.Context(), limited(), "a/m", 1, 1, nil); err != nil {
			t.Errorf("unlimited key: %v", err)
		}
	})
}

func TestWindow(t *testing.T) {
	zone, _ := time.LoadLocation("Europe/Berlin")
	at := func(s string) time.Time { v, _ := time.ParseInLocation("2006-01-02 15:04", s, zone); return v }
	now := at("2030-03-31 12:00") // a Sunday of 23 hours
	for _, c := range []struct {
		limit      Limit
		start, end string
	}{
		{Limit{Period: "day"}, "2030-03-31 00:00", "2030-04-01 00:00"},
		{Limit{Period: "week"}, "2030-03-25 00:00", "2030-04-01 00:00"},
		{Limit{Period: "month"}, "2030-03-01 00:00", "2030-04-01 00:00"},
		{Limit{Period: "month", Reset: at("2030-03-10 09:00")}, "2030-03-10 09:00", "2030-04-01 00:00"},
		{Limit{Period: "day", Reset: at("2030-03-10 09:00")}, "2030-03-31 00:00", "2030-04-01 00:00"},
		{Limit{Period: "5h", Set: at("2030-03-31 04:30")}, "2030-03-31 09:30", "2030-03-31 14:30"},
		{Limit{Period: "2d", Set: at("2030-03-26 08:00")}, "2030-03-30 08:00", "2030-04-01 09:00"},
		{Limit{Period: "total", Set: now}, "", ""},
	} {
		if start, end := c.limit.Window(now); !start.Equal(at(c.start)) || !end.Equal(at(c.end)) {
			t.Errorf("%s: %s to %s", c.limit.Period, start, end)
		}
	}
}

func BenchmarkReserve(b *testing.B) {
	g, c := NewGuard(nil), limited(Limit{Period: "day", Tokens: 1 << 60}, Limit{Period: "month", Tokens: 1 << 60, Model: "a/*"})
	for b.Loop() {
		settle, err := g.Reserve(b.Context(), c, "a/m", 100, 100, nil)
		if err != nil {
			b.Fatal(err)
		}
		settle(Spend{Usage: wire.Usage{Input: 100}})
	}
}

func TestAReplicasStartCountsWhatOnlyTheLedgerHas(t *testing.T) {
	d, c := pgtest.New(t), limited(Limit{Period: "total", Tokens: 1000})
	for _, step := range []struct{ inLedger, want int64 }{{4, 4}, {40, 40}, {30, 40}} {
		g := guardOn(d, spent(Spend{Model: "a/m", Usage: wire.Usage{Input: step.inLedger}}))
		if err := g.Prepare(t.Context(), []Key{*c.key}); err != nil {
			t.Fatal(err)
		}
		if r := settled(t, g, c); r[0].UsedTokens != step.want {
			t.Errorf("with %d in the ledger: %+v", step.inLedger, r)
		}
	}
}

func TestALimitedKeyIsRefusedDuringAnOutageAndNothingIsForgotten(t *testing.T) {
	d := pgtest.New(t)
	g, c := guardOn(d, nil), limited(Limit{Period: "total", Tokens: 1000})
	settle, _ := g.Reserve(t.Context(), c, "a/m", 1, 1, nil)
	d.Stop()
	settle(Spend{Usage: wire.Usage{Input: 70}})
	if _, err := g.Reserve(t.Context(), c, "a/m", 1, 1, nil); err == nil || err.Status != 503 || err.RetryAfter == 0 {
		t.Errorf("a limited key: %+v", err)
	}
	if _, err := g.Reserve(t.Context(), limited(), "a/m", 1, 1, nil); err != nil {
		t.Errorf("an unlimited key: %v", err)
	}
	d.Start()
	if r := settled(t, g, c); r[0].UsedTokens != 70 {
		t.Errorf("afterwards: %+v", r)
	}
}

func TestALimitThatIsSetAgainCountsWhatWasSpentWithoutIt(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		var used int64
		g := guardOn(d, func(context.Context, string, time.Time) ([]Spend, error) {
			return []Spend{{Model: "a/m", Usage: wire.Usage{Input: used}}}, nil
		})
		c := limited(Limit{Period: "total", Tokens: 1000})
		for _, key := range []*Key{c.key, limited().key, c.key} {
			used += 10
			if err := g.Prepare(t.Context(), []Key{*key}); err != nil {
				t.Fatal(err)
			}
		}
		if r := settled(t, g, c); r[0].UsedTokens != 30 {
			t.Errorf("%+v", r)
		}
	})
}

// BenchmarkReserveInTeam is what a limit adds to a request: one round trip to PostgreSQL.
func BenchmarkReserveInTeam(b *testing.B) {
	g, c := guardOn(pgtest.New(b), nil), limited(Limit{Period: "day", Tokens: 1 << 60}, Limit{Period: "month", Tokens: 1 << 60, Model: "a/*"})
	for b.Loop() {
		settle, err := g.Reserve(b.Context(), c, "a/m", 100, 100, nil)
		if err != nil {
			b.Fatal(err)
		}
		settle(Spend{Usage: wire.Usage{Input: 100}})
	}
}
