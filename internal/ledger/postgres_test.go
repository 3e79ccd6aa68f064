package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"magpie/internal/postgres/pgtest"
	"magpie/internal/store"
	"magpie/internal/wire"
)

// fullRow uses every table and column.
func fullRow(at time.Time) *Row {
	row := sampleRow(time.UnixMilli(at.UnixMilli()))
	row.Session, row.Folder = "s1", "/src/app"
	row.NewTurn = true
	row.Context = Context{System: 100, Tools: []ToolSet{{"notes", 1, 25}}, Window: 1000}
	row.Miss = &Miss{CauseIdle, 1000, new(0.25)}
	row.Why.Tries = append([]Try{{Provider: "x", Model: "y", Status: 500, Fault: wire.FaultServer, Ms: 12}}, row.Why.Tries...)
	row.FailedTries = []FailedTry{{Provider: "x", Model: "y", Charge: Charge{Usage: wire.Usage{Input: 7}, Cost: 0.5}}}
	return row
}

// views is all that a user can see of a ledger.
func views(t *testing.T, l *Ledger) []any {
	t.Helper()
	summary, summaryErr := l.Summary(t.Context(), Filter{})
	entries, _, entriesErr := l.Requests(t.Context(), RequestFilter{}, Page{Limit: 100})
	sessions, _, sessionsErr := l.Sessions(t.Context(), Filter{Since: Midnight(time.Now(), 0)}, Page{Limit: -1})
	misses, missesErr := l.Misses(t.Context(), Filter{})
	must(t, errors.Join(summaryErr, entriesErr, sessionsErr, missesErr))
	return []any{summary, entries, sessions, misses}
}

func TestALedgerMovesInAndOutWhole(t *testing.T) {
	d := pgtest.New(t)
	original, replica := newLedger(t), ledgerOn(t, d)
	replica.Record(sampleRow(time.Now())) // so that it remembers ids of the ledger that is replaced
	must(t, replica.Flush())
	for days := range 3 {
		original.Record(fullRow(time.Now().AddDate(0, 0, -days)))
	}
	unpriced := sampleRow(time.Now())
	unpriced.Unpriced = true
	original.Record(unpriced)

	in, out := filepath.Join(t.TempDir(), "in.db"), newLedger(t)
	must(t, original.CopyTo(t.Context(), in))
	must(t, ledgerOn(t, d).Replace(t.Context(), in))
	next := sampleRow(time.Now().Add(time.Second))
	next.Agent = "newcomer"
	for _, l := range []*Ledger{original, replica} {
		for _, row := range []Row{*next, *sampleRowWithID(next.Time, 1)} {
			l.Record(&row)
		}
	}
	must(t, replica.CopyTo(t.Context(), pathOf(out)))
	for name, l := range map[string]*Ledger{"imported": replica, "exported": out} {
		if got, want := views(t, l), views(t, original); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n%+v\nwant\n%+v", name, got, want)
		}
	}
}

func sampleRowWithID(at time.Time, counter int64) *Row {
	row := sampleRow(at)
	row.ID = formatID(firstID(at.UnixMilli()) + counter)
	return row
}

func TestTwoReplicasMayGiveTheSameID(t *testing.T) {
	d, now := pgtest.New(t), time.Now()
	for range 2 {
		l := ledgerOn(t, d)
		l.Record(sampleRowWithID(now, 1))
		must(t, l.Flush())
	}
	entries, total, err := ledgerOn(t, d).Requests(t.Context(), RequestFilter{}, Page{Limit: 5})
	if err != nil || total != 2 || len(entries) != 2 {
		t.Errorf("%d rows, %d counted, %v", len(entries), total, err)
	}
}

func TestRowsKeepTheirLaneAfterARestoreOfAnOlderDump(t *testing.T) {
	d := pgtest.New(t)
	l := ledgerOn(t, d)
	l.Record(sampleRow(time.Now()))
	must(t, l.Flush())
	_, err := d.Open().Pool.Exec(t.Context(), "TRUNCATE "+strings.Join(tables, ", ")+`;
		DROP TABLE ledger_state;
		CREATE TABLE ledger_state AS SELECT 1::bigint AS generation`)
	must(t, err)
	row := sampleRow(time.Now())
	l.Record(row)
	must(t, l.Flush())
	entries, _, err := l.Requests(t.Context(), RequestFilter{}, Page{Limit: 5})
	if err != nil || len(entries) != 1 || entries[0].Model != row.Model {
		t.Errorf("got %+v, %v", entries, err)
	}
}

func TestRowsOutliveAnOutageAndTheirReplica(t *testing.T) {
	d, spool := pgtest.New(t), filepath.Join(t.TempDir(), "spool")
	l, reference := ledgerOn(t, d), newLedger(t)
	must(t, l.SpoolAt(spool))
	d.Stop()
	for i := range 3 {
		row := fullRow(time.Now().Add(time.Duration(i) * time.Millisecond))
		reference.Record(new(*row))
		l.Record(row)
		if err := l.Flush(); !errors.Is(err, store.ErrUnavailable) {
			t.Fatalf("during the outage: %v", err)
		}
	}
	must(t, l.Close())
	d.Start()

	// The second start is as after a kill between the commit and the removal of the file.
	left, err := os.ReadFile(spool)
	must(t, err)
	for range 2 {
		must(t, os.WriteFile(spool, append(left, `{"ID":"half a l`...), 0o600))
		restarted := ledgerOn(t, d)
		must(t, restarted.SpoolAt(spool))
		if got, want := views(t, restarted), views(t, reference); !reflect.DeepEqual(got, want) {
			t.Errorf("got\n%+v\nwant\n%+v", got, want)
		}
		if _, err := os.Stat(spool); !os.IsNotExist(err) {
			t.Errorf("the spool stays: %v", err)
		}
	}
}

// The next release reads what this one leaves behind.
func TestASpoolOfTheFirstFormatIsRead(t *testing.T) {
	const line = `{"ID":"ebydsywtclzc","Time":"2027-01-04T00:56:21Z","Agent":"claude","CallerKeyID":"k1","Session":"s1","Requested":"big",` +
		`"Provider":"acme","Model":"big","Usage":{"Input":10,"Output":5},"Cost":0.25,"Status":200,"Total":3000000000,"Why":{"reason":"named"}}`
	l, spool := newLedger(t), filepath.Join(t.TempDir(), "spool")
	must(t, os.WriteFile(spool, []byte(line), 0o600))
	must(t, l.SpoolAt(spool))
	e, err := l.Find(t.Context(), RequestFilter{Filter: Filter{Owner: "k1", Model: "acme/big", Agent: "claude"}, Session: "s1"}, "ebydsywtclzc")
	must(t, err)
	if e.Input != 10 || e.Output != 5 || *e.Cost != 0.25 || e.Ms != 3000 || e.Status != 200 || e.Requested != "big" || e.Why.Reason != "named" {
		t.Errorf("%+v", e)
	}
}

func TestNamesThatPostgreSQLCannotHoldStopNothing(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		const name = "a\x00b\xff'?"
		l, row := ledgerOn(t, d), fullRow(time.Now())
		for _, field := range []*string{&row.Agent, &row.Model, &row.Session, &row.Folder, &row.Requested, &row.Why.Tries[0].Model, &row.FailedTries[0].Model} {
			*field = name
		}
		l.Record(row)
		must(t, l.Flush())
		_, err := l.Find(t.Context(), RequestFilter{Session: name}, "")
		must(t, err)
		if session, err := l.Session(t.Context(), name, name); session == nil {
			t.Errorf("the session is not found: %v", err)
		}
	})
}
