package store_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/postgres/pgtest"
	"magpie/internal/store"
)

const name = "settings.json"

type counted struct {
	Count   int            `json:"count"`
	Unknown jsontext.Value `json:",embed"`
}

func increment(doc *counted) error { doc.Count++; return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onBoth gives a test a way to open the same documents as one more process would:
// in one folder, or from a new machine of a team.
func onBoth(t *testing.T, test func(t *testing.T, open func() *store.Dir)) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		folder := t.TempDir()
		test(t, func() *store.Dir {
			if d != nil {
				folder = t.TempDir()
			}
			dir, err := store.Open(folder)
			must(t, err)
			if d != nil {
				dir.Join(d.Open())
			}
			return dir
		})
	})
}

func contentOf(t *testing.T, dir *store.Dir) string {
	t.Helper()
	data, err := dir.ReadBytes(name)
	must(t, err)
	return string(data)
}

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *store.Dir) {
		dir := open()
		for content, want := range map[string]int{
			"":                                    0,
			" \r\n":                               0,
			"// nothing yet":                      0,
			"\xef\xbb\xbf" + `{"count":7}`:        7,
			"{\r\n\t\"count\": 7,\r\n}\r\n":       7,
			`/* a */ {"count": /* b */ 7} // end`: 7,
		} {
			must(t, errors.Join(dir.WriteBytes(name, []byte(content)), store.Update(dir, name, increment)))
			if doc, err := store.Read[counted](open(), name); err != nil || doc.Count != want+1 {
				t.Errorf("%q: read %d, %v after an increment", content, doc.Count, err)
			}
		}
	})
}

func TestCommentsAndUnknownMembersSurvive(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *store.Dir) {
		must(t, open().WriteBytes(name, []byte("// top\n{\"later\": 1}")))
		must(t, store.Update(open(), name, increment))
		if got, want := contentOf(t, open()), "// top\n{\n  \"count\": 1,\n  \"later\": 1\n}\n"; got != want {
			t.Errorf("got %q", got)
		}
	})
}

func TestARefusedIdleOrUnreadableEditWritesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *store.Dir) {
		const content = `{"count":1}`
		dir, refusal := open(), errors.New("no")
		must(t, dir.WriteBytes(name, []byte(content)))
		refused := store.Update(dir, name, func(doc *counted) error { doc.Count++; return refusal })
		idle := store.Update(dir, name, func(*counted) error { return nil })
		unreadable := store.Update(dir, name, func(*[]int) error { return nil })
		if got := contentOf(t, open()); !errors.Is(refused, refusal) || idle != nil || got != content {
			t.Errorf("got %v, %v and %s", refused, idle, got)
		}
		if unreadable == nil || !strings.Contains(unreadable.Error(), name+": line 1") {
			t.Errorf("got %v", unreadable)
		}
	})
}

func TestNoEditIsLost(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *store.Dir) {
		processes := []*store.Dir{open(), open(), open()}
		var editors sync.WaitGroup
		for i := range 30 {
			editors.Go(func() {
				if err := store.Update(processes[i%3], name, increment); err != nil {
					t.Error(err)
				}
			})
		}
		editors.Wait()
		if doc, err := store.Read[counted](open(), name); doc.Count != 30 {
			t.Errorf("counted %d, %v", doc.Count, err)
		}
	})
}

func TestALockExcludesOthersAndShowsWhatItsLastHolderWrote(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *store.Dir) {
		holder, other := open(), open()
		unlock, err := holder.LockTeam(t.Context(), "renew a/b")
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		for _, dir := range []*store.Dir{holder, other} {
			if _, err := dir.LockTeam(ctx, "renew a/b"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		}
		must(t, holder.WriteBytes(name, []byte("1")))
		unlock()
		unlock, err = other.TryLockTeam("renew a/b")
		must(t, err)
		defer unlock()
		if got := contentOf(t, other); got != "1" {
			t.Errorf("the next holder reads %q", got)
		}
	})
}

func TestAMachinesOwnDocumentsStayWithIt(t *testing.T) {
	dir, err := store.Open(t.TempDir())
	must(t, err)
	db := pgtest.New(t).Open()
	dir.Join(db)
	for document, shared := range map[string]bool{"agents.json": false, "library.json": false, "providers.json": true} {
		must(t, store.Update(dir, document, increment))
		if _, err := os.Stat(dir.Path(document)); (err != nil) != shared || (db.Document(document) != nil) != shared {
			t.Errorf("%s is in the wrong place", document)
		}
	}
}
