package ledger

import (
	"reflect"
	"testing"
	"time"

	"magpie/internal/postgres/pgtest"
)

func TestAContextIsReadBackScaledToTheVendorsCount(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l := ledgerOn(t, d)
		for _, c := range []struct{ written, want Context }{
			{},
			{
				Context{System: 100, Tools: []ToolSet{{"", 2, 50}, {"notes", 1, 25}}, History: 10, Results: 15, Counted: 401, Window: 1000},
				Context{System: 200, Tools: []ToolSet{{"", 2, 100}, {"notes", 1, 50}}, History: 21, Results: 30, Counted: 401, Window: 1000},
			},
			{
				Context{Tools: []ToolSet{{"other", 1, 25}}, Images: 1600, Window: 1000},
				Context{Tools: []ToolSet{{"other", 1, 25}}, Images: 1600, Window: 1000},
			},
		} {
			row := sampleRow(time.Now())
			row.Context = c.written
			l.Record(row)
			e, err := l.Find(t.Context(), RequestFilter{}, row.ID)
			must(t, err)
			if !reflect.DeepEqual(e.Context, c.want) || !reflect.DeepEqual(row.Entry().Context, c.want) || e.Miss != nil {
				t.Errorf("got %+v and %+v, want %+v", e.Context, e.Miss, c.want)
			}
		}
	})
}

func TestMissesAreSummedByCause(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l := ledgerOn(t, d)
		day := Midnight(time.Now(), -5)
		record := func(after time.Duration, agent string, miss *Miss) {
			row := sampleRow(day.Add(after))
			row.Agent, row.Miss = agent, miss
			l.Record(row)
			e, err := l.Find(t.Context(), RequestFilter{}, row.ID)
			must(t, err)
			if !reflect.DeepEqual(e.Miss, miss) {
				t.Errorf("read back %+v, want %+v", e.Miss, miss)
			}
		}
		record(2*time.Hour, "claude", &Miss{CauseIdle, 1000, new(0.25)})
		record(8*time.Hour, "claude", &Miss{CauseIdle, 2000, new(0.5)})
		record(9*time.Hour, "claude", nil)
		record(30*time.Hour, "codex", &Miss{CauseIdle, 4000, nil})
		record(56*time.Hour, "codex", &Miss{CauseTools, 8000, new(1.0)})

		for name, c := range map[string]struct {
			filter Filter
			want   []MissTotals
		}{
			"all":           {Filter{}, []MissTotals{{CauseTools, 1, 8000, 1, 0}, {CauseIdle, 3, 7000, 0.75, 1}}},
			"one agent":     {Filter{Agent: "claude"}, []MissTotals{{CauseIdle, 2, 3000, 0.75, 0}}},
			"parts of days": {Filter{Since: day.Add(5 * time.Hour), Until: day.Add(52 * time.Hour)}, []MissTotals{{CauseIdle, 2, 6000, 0.5, 1}}},
			"both":          {Filter{Agent: "codex", Since: day.Add(5 * time.Hour), Until: day.Add(33 * time.Hour)}, []MissTotals{{CauseIdle, 1, 4000, 0, 1}}},
			"nobody":        {Filter{Agent: "pi"}, nil},
		} {
			got, err := l.Misses(t.Context(), c.filter)
			must(t, err)
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s: got %+v, want %+v", name, got, c.want)
			}
		}
	})
}
