package ledger

import (
	"bytes"
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/postgres/pgtest"
	"magpie/internal/wire"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newLedger(tb testing.TB) *Ledger {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "a b?#%", "usage.db")
	if runtime.GOOS == "windows" {
		path = strings.ReplaceAll(path, "?", "")
	}
	must(tb, os.Mkdir(filepath.Dir(path), 0o700))
	l := New(path, Options{Log: slog.New(slog.DiscardHandler)})
	tb.Cleanup(func() { _ = l.Close() })
	return l
}

// ledgerOn returns a ledger in d, or in a new file if d is nil.
func ledgerOn(tb testing.TB, d *pgtest.Database) *Ledger {
	tb.Helper()
	if d == nil {
		return newLedger(tb)
	}
	l := NewInTeam(d.Open(), Options{Log: slog.New(slog.DiscardHandler)})
	tb.Cleanup(func() { _ = l.Close() })
	return l
}

// again opens the same ledger, as another process would.
func again(tb testing.TB, l *Ledger, d *pgtest.Database) *Ledger {
	if d == nil {
		return New(pathOf(l), Options{})
	}
	return ledgerOn(tb, d)
}

func pathOf(l *Ledger) string { return l.engine.(*file).path }

func sampleRow(at time.Time) *Row {
	return &Row{
		ID: NewID(at), Time: at, Agent: "claude", Requested: "acme/big", Provider: "acme", Model: "big", Served: "big-0101",
		ProviderKeyID: "3f9a1c", ProviderKeyName: "work", Status: 200,
		Charge: Charge{Usage: wire.Usage{Input: 1000, Output: 500, CacheRead: 8000}, Cost: 0.01}, Total: 3 * time.Second, FirstToken: time.Second,
		Why: Why{
			Resolved: "acme/big", Reason: "named in full", Prefix: "kept",
			Tries: []Try{{Provider: "acme", Account: "work", Model: "big", API: wire.Chat, Status: 200, Ms: 2990}},
		},
	}
}

func calls(t *testing.T, l *Ledger) int64 {
	t.Helper()
	summary, err := l.Summary(t.Context(), Filter{})
	must(t, err)
	return summary.Calls
}

func TestNothingIsTouchedUntilUsed(t *testing.T) {
	l := newLedger(t)
	must(t, l.Flush())
	must(t, l.Close())
	if _, err := os.Stat(pathOf(l)); !os.IsNotExist(err) {
		t.Errorf("the file exists: %v", err)
	}
}

// leaves calls visit with each string and number in v, slices given one item.
func leaves(v reflect.Value, path string, visit func(string, reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			leaves(v.Field(i), path+"."+v.Type().Field(i).Name, visit)
		}
	case reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		leaves(v.Index(0), path, visit)
	default:
		visit(path, v)
	}
}

// Rows share stored stories, so every field must be able to tell two apart.
func TestEveryFieldOfAStoryIsReadBack(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		var paths []string
		leaves(reflect.ValueOf(new(Story)).Elem(), "", func(path string, _ reflect.Value) { paths = append(paths, path) })
		l := ledgerOn(t, d)
		for _, changed := range paths {
			for _, changed := range []string{"", changed} {
				var story Story
				leaves(reflect.ValueOf(&story).Elem(), "", func(path string, v reflect.Value) {
					switch {
					case path != changed:
					case v.CanInt():
						v.SetInt(7)
					case v.Kind() == reflect.Bool:
						v.SetBool(true)
					default:
						v.SetString("x")
					}
				})
				row := &Row{ID: NewID(time.Now()), Requested: story.Requested, Served: story.Served, Effort: story.Effort}
				row.Status = story.Status
				row.Fault = story.Fault
				row.Why = story.Why
				l.Record(row)
				got, err := l.Find(t.Context(), RequestFilter{}, row.ID)
				must(t, err)
				if !reflect.DeepEqual(got.Story, story) {
					t.Errorf("with %s changed, read %+v, want %+v", changed, got.Story, story)
				}
			}
		}
	})
}

func TestARowIsReadBackWhole(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l, row := ledgerOn(t, d), sampleRow(time.UnixMilli(time.Now().UnixMilli()))
		row.Session = "s1"
		row.CallerKeyID = "k1"
		row.CallerKeyName = "ci"
		row.Why.Resolved = "group/pair"
		row.Why.Tries = append([]Try{{Provider: "x", Status: 429, Fault: wire.FaultRateLimit, Ms: 12, RestMs: 60000}}, row.Why.Tries...)
		l.Record(row)
		got, err := l.Find(t.Context(), RequestFilter{}, "")
		must(t, err)
		if want := row.Entry(); !reflect.DeepEqual(*got, want) || *got.Cost != 0.01 || !got.Retried || got.Group != "group/pair" {
			t.Errorf("read %+v\nwant %+v", *got, want)
		}
		for _, f := range []RequestFilter{{Filter: Filter{Owner: "ci"}}, {Session: "s2"}, {Failed: true}} {
			if _, err := l.Find(t.Context(), f, row.ID); !errors.Is(err, ErrNotFound) {
				t.Errorf("%+v: %v", f, err)
			}
		}
	})
}

func TestTheFileIsPrivate(t *testing.T) {
	l := newLedger(t)
	calls(t, l)
	if info, _ := os.Stat(pathOf(l)); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestTheLatestPassesOverAClassifiersRequest(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l, turn := ledgerOn(t, d), sampleRow(time.Now())
		own := sampleRow(turn.Time.Add(time.Millisecond))
		own.Agent = OwnAgent
		l.Record(own)
		l.Record(turn)
		if got, err := l.Find(t.Context(), RequestFilter{}, ""); err != nil || got.ID != turn.ID {
			t.Errorf("found %+v, %v", got, err)
		}
		image := sampleRow(turn.Time.Add(30 * time.Second))
		image.Kind = "image"
		l.Record(image)
		must(t, l.Flush())
		if got, err := l.Find(t.Context(), RequestFilter{}, ""); err != nil || got.ID != image.ID {
			t.Errorf("after an image: %+v, %v", got, err)
		}
	})
}

func TestUnpricedIsNotFree(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l := ledgerOn(t, d)
		for i := range 4 {
			row := sampleRow(time.Now())
			switch i {
			case 1:
				row.Unpriced = true
			case 2:
				row.Charge = Charge{}
				row.Status = 404
				row.Fault = wire.FaultModel
			case 3:
				row.Charge = Charge{}
				row.Status = 499
				row.Fault = wire.FaultCanceled
			}
			l.Record(row)
		}
		s, err := l.Summary(t.Context(), Filter{})
		must(t, err)
		if s.Calls != 4 || s.Unpriced != 1 || s.Errors != 1 || s.Cost != 0.01 || s.Speed() != 250 || s.FirstTokenMs() != 1000 {
			t.Errorf("%+v", s.Totals)
		}
	})
}

func TestRowsReachTheDiskWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger(t)
		l.Record(sampleRow(time.Now()))
		time.Sleep(time.Second)
		other := New(pathOf(l), Options{})
		defer other.Close()
		if n := calls(t, other); n != 1 {
			t.Errorf("%d rows", n)
		}
	})
}

func TestParallelWritersLoseNothing(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		first := ledgerOn(t, d)
		second := again(t, first, d)
		var writers sync.WaitGroup
		for i := range 8 {
			writers.Go(func() {
				for range 1000 {
					[]*Ledger{first, second}[i%2].Record(sampleRow(time.Now()))
				}
			})
		}
		writers.Wait()
		must(t, errors.Join(first.Close(), second.Close()))
		reopened := again(t, first, d)
		defer reopened.Close()
		rows := 0
		must(t, reopened.Each(t.Context(), RequestFilter{}, func(*Entry) error { rows++; return nil }))
		if n := calls(t, reopened); n != 8000 || rows != 8000 {
			t.Errorf("%d counted, %d rows", n, rows)
		}
	})
}

func TestAFullDiskIsReportedAndCaughtUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger(t)
		var log bytes.Buffer
		l.options.Log = slog.New(slog.NewTextHandler(&log, nil))
		l.Record(sampleRow(time.Now()))
		must(t, l.Flush())
		// SQLite answers this limit as it does a full disk. The one idle
		// connection is the writer's again after each failure.
		limit := func(pages int) {
			l.writeMu.Lock()
			defer l.writeMu.Unlock()
			l.writer.close()
			_, err := l.engine.(*file).db.ExecContext(t.Context(), fmt.Sprint("PRAGMA max_page_count = ", pages))
			must(t, err)
		}
		limit(1)
		for range maxWaiting + 5 {
			row := sampleRow(time.Now())
			row.Agent, row.CallerKeyID = "codex", "k"
			l.Record(row)
			if l.waiting.Load() == batchSize-1 {
				_ = l.Flush()
			}
		}
		synctest.Wait()
		err := l.Flush()
		if err == nil || !strings.Contains(err.Error(), "disk is full") || !strings.Contains(err.Error(), "5 usage rows were lost") {
			t.Fatalf("Flush: %v", err)
		}
		spends, err := l.KeySpend(t.Context(), "k", time.Time{})
		if err != nil || len(spends) != 1 || spends[0].Usage.Output != 500*maxWaiting {
			t.Errorf("a key's limit does not see the waiting rows: %+v, %v", spends, err)
		}

		limit(1 << 30)
		time.Sleep(retryDelay + time.Second)
		if n := calls(t, l); n != maxWaiting+1 {
			t.Errorf("%d rows after the disk was freed", n)
		}
		l.writeMu.Lock()
		defer l.writeMu.Unlock()
		if strings.Count(log.String(), "cannot be saved") != 1 || !strings.Contains(log.String(), "saved again") {
			t.Errorf("log:\n%s", &log)
		}
	})
}

func TestAFileThatIsNotOursIsLeftAlone(t *testing.T) {
	l := newLedger(t)
	rubbish := bytes.Repeat([]byte("not a database "), 100)
	must(t, os.WriteFile(pathOf(l), rubbish, 0o600))
	l.Record(sampleRow(time.Now()))
	if err := l.Flush(); err == nil || !strings.Contains(err.Error(), pathOf(l)) {
		t.Errorf("Flush: %v", err)
	}
	if after, _ := os.ReadFile(pathOf(l)); !bytes.Equal(after, rubbish) {
		t.Error("the file was changed")
	}

	later := New(filepath.Join(t.TempDir(), "usage.db"), Options{})
	db, err := sql.Open("sqlite", pathOf(later))
	must(t, err)
	_, err = db.ExecContext(t.Context(), "PRAGMA user_version = 99")
	must(t, errors.Join(err, db.Close()))
	if _, err := later.Summary(t.Context(), Filter{}); err == nil || !strings.Contains(err.Error(), "later magpie") {
		t.Errorf("Summary: %v", err)
	}
}

func TestSessions(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l, start := ledgerOn(t, d), time.Now().Add(-time.Hour)
		for i, model := range []string{"big", "big", "bi", "big"} {
			row := sampleRow(start.Add(time.Duration(i) * time.Minute))
			row.Session = "s1"
			row.Model = model
			row.NewTurn = i%2 == 0
			if i == 2 {
				row.Folder = "/src/app"
				must(t, l.Flush())
			}
			l.Record(row)
		}
		other := sampleRow(time.Now())
		other.Session, other.Agent = "s1", "codex"
		l.Record(other)
		l.Record(sampleRow(time.Now()))

		sessions, total, err := l.Sessions(t.Context(), Filter{}, Page{Offset: 1, Limit: 5})
		must(t, err)
		s := sessions[0]
		got := fmt.Sprintln(total, len(sessions), s.Agent, s.Folder, s.Models, s.Turns, s.Calls, s.Last.Sub(s.First))
		if want := "2 1 claude /src/app [acme/big acme/bi] 2 4 3m0s\n"; got != want {
			t.Errorf("got %swant %s", got, want)
		}
	})
}

func TestOnlyTheLatestBindingsAreKept(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		l := ledgerOn(t, d)
		next := 0
		l.options.Bindings = func() (changed []Binding) {
			for ; next < 900 && len(changed) < 300; next++ {
				changed = append(changed, Binding{Key: fmt.Append(nil, next), At: time.Now().Add(time.Duration(next-900) * time.Minute), Data: []byte("x")})
			}
			return changed
		}
		must(t, errors.Join(l.Flush(), l.Flush(), l.Flush()))
		kept, err := l.Bindings(t.Context())
		must(t, err)
		if len(kept) != bindingsKept || string(kept[0].Key) != "388" {
			t.Errorf("%d kept, from %s", len(kept), kept[0].Key)
		}
	})
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for name, want := range map[string]string{
		"=SUM(A1)":   "'=SUM(A1)",
		"\u3000+1":   "'\u3000+1",
		"-2":         "'-2",
		"@cmd":       "'@cmd",
		"a;=1+1":     "a;'=1+1",
		"\t=1":       "\uFFFD=1",
		`a,"b"`:      `a,"b"`,
		"gpt-5\xff":  "gpt-5\uFFFD",
		"two\nlines": "two\uFFFDlines",
	} {
		l, row := newLedger(t), sampleRow(time.Now())
		row.Agent = name
		row.Requested = name
		row.Session = name
		l.Record(row)
		var out bytes.Buffer
		must(t, l.WriteCSV(t.Context(), RequestFilter{}, &out))
		records, err := csv.NewReader(&out).ReadAll()
		must(t, err)
		if got := records[1]; got[2] != want || got[5] != want || got[22] != want || got[24] != "0.01000000" {
			t.Errorf("%q became %q", name, got)
		}
	}
}
