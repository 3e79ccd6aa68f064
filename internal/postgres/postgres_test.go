package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"magpie/internal/postgres"
	"magpie/internal/postgres/pgtest"
	"magpie/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func open(t *testing.T, config postgres.Config) error {
	db, err := postgres.Open(t.Context(), config, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return db.Close()
}

func write(db *postgres.DB, name, body string) error {
	return db.Edit(context.Background(), name, func([]byte) ([]byte, error) { return []byte(body), nil })
}

func TestReplicasThatStartTogetherMigrateOnceAndAgreeOnASecret(t *testing.T) {
	d := pgtest.New(t)
	errs := make([]error, 8)
	var starts sync.WaitGroup
	for i := range errs {
		config := d.Config
		config.Secret += strings.Repeat("!", i%2)
		starts.Go(func() { errs[i] = open(t, config) })
	}
	starts.Wait()
	for i, err := range errs {
		hasTheSecret := (errs[0] == nil) == (i%2 == 0)
		if hasTheSecret && err != nil || !hasTheSecret && (err == nil || !strings.Contains(err.Error(), "is not the secret")) {
			t.Errorf("replica %d: %v", i, err)
		}
	}
}

func TestALaterVersionIsLeftAlone(t *testing.T) {
	d := pgtest.New(t)
	_, err := d.Open().Pool.Exec(t.Context(), "INSERT INTO migrations VALUES (99)")
	must(t, err)
	if err := open(t, d.Config); err == nil || !strings.Contains(err.Error(), "later magpie") {
		t.Errorf("got %v", err)
	}
}

// The bytes are what the first release wrote. They must open in every later one.
func TestADocumentOfTheFirstFormatOpens(t *testing.T) {
	d := pgtest.New(t)
	_, err := d.Open().Pool.Exec(t.Context(), `
		UPDATE secret SET salt = 'QW3RTY5GHJK2MNB7VCXZ4LKJHG', sample = '\xd85d1f1f8373e6ba9840c381b9f2b838938ef5417d5b8d4984506ccc';
		INSERT INTO documents VALUES ('settings.json', 1, '\xe3c258a1e43b8442baee076322fa1749fc6aa710e4275072c24c76fafe97bb10854dba225ff998f6df')`)
	must(t, err)
	d.Secret = "the-secret-of-the-team"
	if got := string(d.Open().Document("settings.json")); got != `{"lan": true}` {
		t.Errorf("got %q", got)
	}
}

func TestADocumentCannotPassForAnother(t *testing.T) {
	d := pgtest.New(t)
	db := d.Open()
	must(t, write(db, "lessons.json", "{}"))
	_, err := db.Pool.Exec(t.Context(), "UPDATE documents SET name = 'caller-keys.json'")
	must(t, err)
	if err := open(t, d.Config); err == nil || !strings.Contains(err.Error(), "caller-keys.json in the team's database cannot be decrypted") {
		t.Errorf("got %v", err)
	}
}

func TestAFollowerKeepsItsCopyThroughAnOutageAndCatchesUp(t *testing.T) {
	d := pgtest.New(t)
	follower, reconnected := d.Open(), make(chan bool, 10)
	must(t, follower.Follow(t.Context(), postgres.Follower{Hear: func(string) {}, Reconnected: func() { reconnected <- true }}))
	holds := func(body string) func() bool {
		return func() bool { return string(follower.Document("a.json")) == body }
	}
	must(t, write(d.Open(), "a.json", "1"))
	eventually(t, "the edit arrives", holds("1"))

	d.Stop()
	eventually(t, "the outage is noticed", follower.Down)
	eventually(t, "it says that it may miss edits", follower.Behind)
	if err := write(follower, "a.json", "2"); !errors.Is(err, store.ErrUnavailable) || !holds("1")() {
		t.Errorf("an edit during the outage: %v", err)
	}
	d.Start()
	editor := d.Open()
	must(t, write(editor, "a.json", "3"))
	<-reconnected
	eventually(t, "it catches up", holds("3"))
	eventually(t, "it follows again", func() bool { return !follower.Behind() })
	must(t, write(editor, "a.json", ""))
	eventually(t, "the removal arrives", holds(""))
}

func TestAFollowerNoticesDocumentsThatNoEditChanged(t *testing.T) {
	t.Parallel()
	follower := pgtest.New(t).Open()
	must(t, write(follower, "a.json", "1"))
	must(t, follower.Follow(t.Context(), postgres.Follower{Hear: func(string) {}, Reconnected: func() {}}))
	_, err := follower.Pool.Exec(t.Context(), "TRUNCATE documents") // as a restore does
	must(t, err)
	eventually(t, "the document is gone", func() bool { return follower.Document("a.json") == nil })
}

// Managed servers make a database read-only while its disk is full.
func TestAFollowerWritesAgainOnceTheDatabaseIsNoLongerReadOnly(t *testing.T) {
	d := pgtest.New(t)
	db := d.Open()
	must(t, db.Follow(t.Context(), postgres.Follower{Hear: func(string) {}, Reconnected: func() {}}))
	d.SetReadOnly(true)
	db.Pool.Reset()
	eventually(t, "the refusal is noticed", db.Down)
	opened := db.Pool.Stat().NewConnsCount()
	eventually(t, "it has connected again", func() bool { return db.Pool.Stat().NewConnsCount() > opened })
	d.SetReadOnly(false)
	eventually(t, "it writes again", func() bool { return write(db, "a.json", "1") == nil })
}

func TestAnErrorQuotesNoPartOfThePassword(t *testing.T) {
	for password, want := range map[string]string{
		"qqq@zzz":     "write them as %40 and %2F",
		"qqq@zzz/xxx": "write them as %40 and %2F",
		"123/zzz":     "write them as %40 and %2F",
		"qqq?/zzz":    "write them as %40 and %2F",
		"qqq%zzz":     "is not an address",
		"qqq%40zzz":   "cannot connect",
	} {
		address := "postgres://ann:" + password + "@/db?application_name=a@b&host=" + t.TempDir()
		said := fmt.Sprint(open(t, postgres.Config{URL: address, Secret: strings.Repeat("s", 16)}))
		if !strings.Contains(said, want) || strings.Contains(said, "qqq") || strings.Contains(said, "zzz") {
			t.Errorf("%s: %s", password, said)
		}
	}
}

func TestALockOutlivesAnOutageButNotItsProcess(t *testing.T) {
	d := pgtest.New(t)
	holder, other := d.Open(), d.Open()
	unlockFirst, err := holder.TryLock("first")
	must(t, err)
	_, err = holder.TryLock("second")
	must(t, err)
	d.Stop()
	unlockFirst()
	d.Start()
	isFree := func(name string) func() bool {
		return func() bool {
			_, err := other.TryLock(name)
			return err == nil
		}
	}
	eventually(t, "the lock that was released during the outage is free", isFree("first"))
	if _, err := other.TryLock("second"); !errors.Is(err, store.ErrLocked) {
		t.Errorf("the other lock: %v", err)
	}
	must(t, holder.Close())
	eventually(t, "the lock of the closed process is free", isFree("second"))
}

// A batch whose commit is not heard of is sent again.
func TestABatchTakesEffectOnce(t *testing.T) {
	db := pgtest.New(t).Open()
	for i, want := range []string{"<nil>", "MG001"} {
		if _, err := db.Pool.Exec(t.Context(), "SELECT begin_batch(7, 1)"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("try %d: %v", i, err)
		}
	}
}

func TestAMomentThatIsNotUsedIsGivenBack(t *testing.T) {
	db := pgtest.New(t).Open()
	limits := postgres.SeatLimits{Rate: "a\x00\xff", PerMinute: 1, LongestWait: 90 * time.Second}
	_, err := db.AwaitSeat(t.Context(), limits)
	must(t, err)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := db.AwaitSeat(gone, limits); !errors.Is(err, context.Canceled) {
		t.Fatalf("a caller who has hung up: %v", err)
	}
	limits.LongestWait = 0
	eventually(t, "the next moment is within a minute again", func() bool {
		_, err := db.AwaitSeat(t.Context(), limits)
		tooFast, ok := errors.AsType[*postgres.RateError](err)
		return ok && tooFast.Wait <= time.Minute
	})
}
