package ledger

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"magpie/internal/postgres/pgtest"
	"magpie/internal/wire"
)

func TestAbsurdFiguresAreNotStored(t *testing.T) {
	row := Row{Charge: Charge{Usage: wire.Usage{Input: math.MaxInt64, Output: -5}, Cost: math.Inf(1)}}
	if e := row.Entry(); e.Input != math.MaxInt32 || e.Output != 0 || e.Cost != nil {
		t.Errorf("%+v", e.Amount)
	}
}

// refusedFirst is a request that another vendor billed and refused before it was answered.
func refusedFirst(at time.Time, charge Charge) *Row {
	row := sampleRow(at)
	row.CallerKeyID = "k1"
	row.Why.Tries = append([]Try{{Provider: "prude", Model: "small", Status: 400, Fault: wire.FaultRefusal}}, row.Why.Tries...)
	row.FailedTries = []FailedTry{{Provider: "prude", Model: "small", ProviderKeyID: "p1", Charge: charge}}
	return row
}

func TestAFailedTryCountsForItsOwnModelAndInItsRequest(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l := ledgerOn(t, d)
		now := time.Now()
		row := refusedFirst(now, Charge{Usage: wire.Usage{Input: 70}, Cost: 0.25, Estimated: true})
		l.Record(row)

		spent := func(l *Ledger, since time.Time) string {
			spends, err := l.KeySpend(t.Context(), "k1", since)
			must(t, err)
			var lines []string
			for _, s := range spends {
				lines = append(lines, fmt.Sprint(s.Provider, " ", s.Usage.Input, " ", s.Cost))
			}
			slices.Sort(lines)
			return fmt.Sprint(lines)
		}
		const want = "[acme 1000 0.01 prude 70 0.25]"
		if got := spent(l, time.Time{}); got != want {
			t.Errorf("before it is written: %s", got)
		}
		must(t, l.Close())
		l = again(t, l, d)
		defer l.Close()

		for _, since := range []time.Time{{}, now} { // from the sums, and from the call itself
			if got := spent(l, since); got != want {
				t.Errorf("after a restart, since %v: %s", since, got)
			}
			s, err := l.Summary(t.Context(), Filter{Since: since, Provider: "prude"})
			must(t, err)
			if s.Calls != 0 || s.Cost != 0.25 || s.Estimated != 1 || len(s.Days) != 1 {
				t.Errorf("the refusing vendor's share since %v: %+v", since, s)
			}
		}
		e, err := l.Find(t.Context(), RequestFilter{}, row.ID)
		must(t, err)
		if e.Input != 1070 || *e.Cost != 0.26 || !e.Estimated || e.Partial || !reflect.DeepEqual(e.FailedTries, row.Entry().FailedTries) {
			t.Errorf("%+v", e)
		}
	})
}

func TestACostThatLeavesOutATryIsPartial(t *testing.T) {
	row := refusedFirst(time.Now(), Charge{Usage: wire.Usage{Input: 70}, Unpriced: true})
	if e := row.Entry(); *e.Cost != 0.01 || !e.Partial {
		t.Errorf("%+v", e.Amount)
	}
	row.Charge = Charge{}
	if e := row.Entry(); e.Cost != nil || e.Partial {
		t.Errorf("with no priced try: %+v", e.Amount)
	}
}

func TestSessionsShowWhatTheySpentInThePeriod(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		random := rand.New(rand.NewPCG(5, 6))
		origin := Midnight(time.Date(2025, 3, 20, 12, 0, 0, 0, time.Local), 0)
		const days = 20
		l := ledgerOn(t, d)
		var rows []*Row
		for range 300 {
			at := origin.Add(time.Duration(random.Int64N(days*24*3600)) * time.Second)
			row := sampleRow(at)
			if random.IntN(4) == 0 {
				row = refusedFirst(at, Charge{Usage: wire.Usage{Input: 70}, Cost: 1})
			}
			row.Session = fmt.Sprint("s", random.IntN(40))
			row.Model = fmt.Sprint("m", random.IntN(3))
			row.NewTurn = random.IntN(2) == 0
			rows = append(rows, row)
			l.Record(row)
		}
		type figures struct {
			turns, calls, input int64
			models              [3]bool
		}
		for range 30 {
			first := random.IntN(days)
			f := Filter{Since: Midnight(origin, first), Until: Midnight(origin, first+1+random.IntN(5))}
			if random.IntN(2) == 0 { // a time back from now
				f = Filter{Since: f.Since.Add(time.Duration(random.IntN(86400)) * time.Second)}
			}
			want := map[string]figures{}
			for _, row := range rows {
				if row.Time.Before(f.Since) || (!f.Until.IsZero() && !row.Time.Before(f.Until)) {
					continue
				}
				sum := want[row.Session]
				sum.calls++
				sum.input += row.Billed().Usage.Input
				sum.models[row.Model[1]-'0'] = true
				if row.NewTurn {
					sum.turns++
				}
				want[row.Session] = sum
			}
			sessions, total, err := l.Sessions(t.Context(), f, Page{Limit: -1})
			must(t, err)
			got := map[string]figures{}
			for _, s := range sessions {
				sum := figures{turns: s.Turns, calls: s.Calls, input: s.Input}
				for _, model := range s.Models {
					sum.models[model[len("acme/m")]-'0'] = true
				}
				got[s.ID] = sum
			}
			if total != len(want) || !reflect.DeepEqual(got, want) {
				t.Fatalf("%v to %v: %d sessions\n got %v\nwant %v", f.Since, f.Until, total, got, want)
			}
		}
	})
}
