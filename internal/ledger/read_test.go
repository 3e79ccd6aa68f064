package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"magpie/internal/postgres/pgtest"
	"magpie/internal/wire"
)

// The sums must equal a plain count of the rows, for any period and filter, in
// any zone, even if the zone changed while they were written.
// A test changes the zone by writing over what time.Local points to, so that must be
// a zone of its own. The pointer stays: time.Now reads it, on the database's goroutines too.
func init() {
	_, offset := time.Now().Zone()
	time.Local = time.FixedZone("Local", offset)
}

func TestEveryViewAgreesWithTheRows(t *testing.T) { pgtest.Both(t, everyViewAgreesWithTheRows) }

func everyViewAgreesWithTheRows(t *testing.T, d *pgtest.Database) {
	defer func(local time.Location) { *time.Local = local }(*time.Local)
	random := rand.New(rand.NewPCG(3, 4))
	travel := func() {
		zones := []string{"UTC", "Asia/Kathmandu", "America/Santiago", "Europe/Berlin", "Australia/Lord_Howe"}
		zone, err := time.LoadLocation(zones[random.IntN(len(zones))])
		must(t, err)
		*time.Local = *zone
	}
	// The span takes in each of those zones' change of clocks.
	origin, span := time.Date(2024, 9, 5, 0, 0, 0, 0, time.UTC), 55*24*time.Hour
	moment := func() time.Time {
		return origin.Add(time.Duration(random.Int64N(int64(span)))).Truncate(time.Millisecond)
	}

	l := ledgerOn(t, d)
	var rows []*Row
	for range 20 {
		travel()
		rows = append(rows, make([]*Row, 100)...)
		for i := len(rows) - 100; i < len(rows); i++ {
			rows[i] = sampleRow(moment())
			rows[i].Agent, rows[i].CallerKeyID = fmt.Sprint("agent", random.IntN(3)), fmt.Sprint("k", random.IntN(2))
			rows[i].Usage.Output = random.Int64N(1000)
			if random.IntN(5) == 0 {
				rows[i].Status, rows[i].Fault = 500, wire.FaultServer
			}
			l.writeMu.Lock() // the zone must not change under a write
			l.backlog = append(l.backlog, rows[i])
			l.waiting.Add(1)
			l.writeMu.Unlock()
		}
		must(t, l.Flush())
	}
	slices.SortFunc(rows, func(a, b *Row) int { return b.Time.Compare(a.Time) })

	for range 25 {
		travel()
		f := RequestFilter{Filter: Filter{Since: rows[random.IntN(len(rows))].Time, Owner: "k1"}, Failed: random.IntN(2) == 0}
		f.Until = f.Since.Add(time.Duration(random.Int64N(int64(span) >> random.IntN(8)))).Truncate(time.Millisecond)
		var output int64
		var ids []string
		days := map[string]int64{}
		for _, row := range rows {
			if !row.Time.Before(f.Since) && row.Time.Before(f.Until) && row.CallerKeyID == "k1" {
				output += row.Usage.Output
				days[row.Time.In(time.Local).Format(time.DateOnly)]++
				if !f.Failed || row.Fault != "" {
					ids = append(ids, row.ID)
				}
			}
		}

		summary, err := l.Summary(t.Context(), f.Filter)
		must(t, err)
		if summary.Output != output || len(summary.Days) != len(days) {
			t.Fatalf("%v %+v: output %d in %d days, want %d in %d", time.Local, f, summary.Output, len(summary.Days), output, len(days))
		}
		for _, day := range summary.Days {
			if day.Calls != days[day.Name] {
				t.Fatalf("%v: %s has %d calls, want %d", time.Local, day.Name, day.Calls, days[day.Name])
			}
		}

		timeline, err := l.Timeline(t.Context(), f.Filter, ByAgent)
		must(t, err)
		var charted int64
		for _, series := range timeline.Series {
			for i, point := range series.Points {
				charted += point.Output
				if date := timeline.Steps[i].Format(time.DateOnly); point.Calls > days[date] {
					t.Fatalf("%v: %d calls charted on %s", time.Local, point.Calls, date)
				}
			}
		}
		if charted != output {
			t.Fatalf("%v %+v: charted %d, want %d", time.Local, f, charted, output)
		}

		page := Page{Offset: random.IntN(len(ids) + 1), Limit: 30}
		entries, total, err := l.Requests(t.Context(), f, page)
		must(t, err)
		want := ids[page.Offset:min(page.Offset+page.Limit, len(ids))]
		if total != len(ids) || !slices.EqualFunc(entries, want, func(e Entry, id string) bool { return e.ID == id }) {
			t.Fatalf("%+v %+v: %d of %d, want %d of %d", f, page, len(entries), total, len(want), len(ids))
		}
	}
}
