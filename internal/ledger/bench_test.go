package ledger

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"magpie/internal/postgres/pgtest"
)

// BenchmarkRecord is the whole cost of a row: making it, queueing it and
// writing it.
func BenchmarkRecord(b *testing.B) {
	for _, session := range []string{"", "session"} {
		b.Run("session="+session, func(b *testing.B) {
			l := newLedger(b)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				row := sampleRow(time.Now())
				row.Session, row.Total = session, time.Duration(i)*time.Microsecond
				l.Record(row)
				if i%batchSize == batchSize-2 {
					must(b, l.Flush())
				}
			}
		})
	}
}

// BenchmarkMillion reads a million rows in SQLite. If LEDGER_BENCH names a file,
// they are kept there.
func BenchmarkMillion(b *testing.B) {
	l := New(cmp.Or(os.Getenv("LEDGER_BENCH"), filepath.Join(b.TempDir(), "usage.db")), Options{})
	defer l.Close()
	benchmarkReads(b, l, 1_000_000)
}

// BenchmarkTenMillionInTeam reads ten million rows in PostgreSQL.
func BenchmarkTenMillionInTeam(b *testing.B) {
	benchmarkReads(b, ledgerOn(b, pgtest.New(b)), 10_000_000)
}

// benchmarkReads spreads its rows over 30 days, 7 agents, 12 models and 2 keys.
func benchmarkReads(b *testing.B, l *Ledger, rows int) {
	ctx := b.Context()
	month := Filter{Since: Midnight(time.Now(), -29)}
	if summary, _ := l.Summary(ctx, Filter{}); summary.Calls == 0 {
		random, step := rand.New(rand.NewPCG(1, 2)), time.Since(month.Since)/time.Duration(rows)
		for i := range rows {
			row := sampleRow(month.Since.Add(time.Duration(i) * step))
			row.Agent, row.Model = fmt.Sprint("agent", random.IntN(7)), fmt.Sprint("model", random.IntN(12))
			row.ProviderKeyID, row.Session = fmt.Sprint("key", random.IntN(2)), fmt.Sprint("session", i/700)
			l.Record(row)
			if i%20_000 == 0 {
				must(b, l.Flush())
			}
		}
	}
	must(b, l.Flush())

	page := func(f RequestFilter, offset int) func() error {
		return func() error { _, _, err := l.Requests(ctx, f, Page{offset, 50}); return err }
	}
	for name, read := range map[string]func() error{
		"summary":      func() error { _, err := l.Summary(ctx, month); return err },
		"summary 24h":  func() error { _, err := l.Summary(ctx, Filter{Since: time.Now().Add(-24 * time.Hour)}); return err },
		"timeline":     func() error { _, err := l.Timeline(ctx, month, ByModel); return err },
		"sessions":     func() error { _, _, err := l.Sessions(ctx, Filter{Since: month.Since}, Page{0, 50}); return err },
		"first page":   page(RequestFilter{}, 0),
		"far page":     page(RequestFilter{}, rows*9/10),
		"one lane":     page(RequestFilter{Filter: Filter{Agent: "agent1", Model: "model2"}}, 5000),
		"no such page": page(RequestFilter{Failed: true}, 0),
		"one session":  page(RequestFilter{Session: "session77"}, 0),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, read())
			}
		})
	}
}
