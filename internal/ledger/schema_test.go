package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"magpie/internal/postgres/pgtest"
)

// testdata holds a ledger as each version of the schema wrote it, with the same
// two requests. A new version adds its own, and no file there ever changes.
func TestEveryVersionOpensWhole(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		for version := 1; version <= len(migrations); version++ {
			stored, err := os.ReadFile(filepath.Join("testdata", fmt.Sprintf("v%d.db", version)))
			must(t, err)
			l := newLedger(t)
			must(t, os.WriteFile(pathOf(l), stored, 0o600))
			if d != nil {
				old := pathOf(l)
				l = ledgerOn(t, d)
				must(t, l.Replace(t.Context(), old))
			}
			l.Record(sampleRow(time.Now()))

			e, err := l.Find(t.Context(), RequestFilter{Session: "s1"}, "")
			must(t, err)
			summary, err := l.Summary(t.Context(), Filter{Agent: "claude"})
			must(t, err)
			sessions, _, err := l.Sessions(t.Context(), Filter{}, Page{Limit: 1})
			must(t, err)
			bindings, err := l.Bindings(t.Context())
			must(t, err)
			got := fmt.Sprintln(e.Time.UTC(), e.Model, e.CacheRead, *e.Cost, e.Why.Tries[0].Ms, e.Why.Prefix,
				summary.Calls, summary.Output, sessions[0].Folder, sessions[0].Turns, string(bindings[0].Data))
			if want := "2026-06-01 12:01:00 +0000 UTC big 8000 0.01 2990 kept 3 1500 /src/app 2 place\n"; got != want {
				t.Errorf("version %d: %s", version, got)
			}

			// Version 3 began to keep what fills the context.
			if version >= 3 && (e.Context.Total() != 9000 || e.Context.Tools[0].Server != "notes" || e.Miss.Cause != CauseIdle) {
				t.Errorf("version %d: %+v, %+v", version, e.Context, e.Miss)
			}

			// Its session goes on today, and each period has its own share of it.
			today := sampleRow(time.Now())
			today.Session, today.NewTurn = "s1", true
			l.Record(today)
			midnight := Midnight(today.Time, 0)
			before, _, err := l.Sessions(t.Context(), Filter{Until: midnight}, Page{Limit: 1})
			must(t, err)
			if before[0].Totals != sessions[0].Totals || before[0].Turns != 2 {
				t.Errorf("version %d: before today the session had %+v, want %+v", version, before[0], sessions[0])
			}
			since, _, err := l.Sessions(t.Context(), Filter{Since: midnight}, Page{Limit: 1})
			must(t, err)
			if since[0].Calls != 1 || since[0].Turns != 1 {
				t.Errorf("version %d: today the session has %+v", version, since[0])
			}
		}
	})
}
