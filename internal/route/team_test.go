package route

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"magpie/internal/postgres"
	"magpie/internal/postgres/pgtest"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

// replica is one more router on a database.
func replica(t *testing.T, d *pgtest.Database, p *provider.Provider) *rig {
	db := d.Open()
	r := &rig{New(Options{Team: db}), t, NewTable([]*provider.Provider{p}, nil, nil)}
	if err := db.Follow(t.Context(), postgres.Follower{Hear: r.Hear, Reconnected: func() {}}); err != nil {
		t.Fatal(err)
	}
	return r
}

// twoRouters are two replicas or, with no database, the same router twice.
func twoRouters(t *testing.T, d *pgtest.Database, p *provider.Provider) [2]*rig {
	if d == nil {
		r := newRig(t, nil, p)
		return [2]*rig{r, r}
	}
	return [2]*rig{replica(t, d, p), replica(t, d, p)}
}

func (r *rig) acquire(ctx context.Context, model string) (release func(), err *wire.Error) {
	return r.Acquire(ctx, &r.plan(Request{Model: model}).Seats[0])
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("gave up waiting until", what)
		}
	}
}

func (r *rig) comesToPrefer(req Request, account string) {
	r.t.Helper()
	r.eventually(account+" is first", func() bool { return r.plan(req).Seats[0].Account.ID == account })
}

func TestConcurrencyHoldsOverAllRouters(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		a := vendor("a", "m", "a1")
		a.MaxConcurrency = 3
		routers := twoRouters(t, d, a)
		var active atomic.Int32
		var requests sync.WaitGroup
		for i := range 30 {
			requests.Go(func() {
				release, err := routers[i%2].acquire(t.Context(), "a/m")
				defer release()
				if n := active.Add(1); err != nil || n > 3 {
					t.Errorf("%d at once, %v", n, err)
				}
				time.Sleep(5 * time.Millisecond)
				active.Add(-1)
			})
		}
		requests.Wait()
	})
}

func TestASeatsLineIsOneOverAllRouters(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		a := vendor("a", "m0 m1", "a1")
		a.MaxConcurrency, a.QueueLimit = 1, 3
		a.ConcurrencyPerModel = true
		routers := twoRouters(t, d, a)
		inLine := func() (n int) {
			l := &routers[0].plan(Request{Model: "a/m0"}).Seats[0].state.limiter
			l.mu.Lock()
			defer l.mu.Unlock()
			return l.active + l.waiting.Len()
		}
		if d != nil {
			db := d.Open()
			inLine = func() (n int) {
				_ = db.Pool.QueryRow(t.Context(), "SELECT count(*) FROM holds").Scan(&n)
				return n
			}
		}

		releaseFirst, _ := routers[0].acquire(t.Context(), "a/m0")
		leaving, hangUp := context.WithCancel(t.Context())
		admitted := make(chan int, 3)
		var requests sync.WaitGroup
		for i, ctx := range []context.Context{t.Context(), leaving, t.Context()} {
			requests.Go(func() {
				release, err := routers[(i+1)%2].acquire(ctx, "a/m0")
				defer release()
				if err == nil {
					admitted <- i
				}
			})
			routers[0].eventually("it waits", func() bool { return inLine() == i+2 })
		}
		if _, err := routers[1].acquire(t.Context(), "a/m0"); err == nil || !strings.Contains(err.Message, "queue of 3 is full") {
			t.Errorf("one too many: %v", err)
		}
		releaseOther, err := routers[1].acquire(t.Context(), "a/m1")
		if err != nil {
			t.Errorf("another model: %v", err)
		}
		releaseOther()
		hangUp()
		routers[0].eventually("it has left", func() bool { return inLine() == 3 })
		releaseFirst()
		requests.Wait()
		if len(admitted) != 2 || <-admitted != 0 || <-admitted != 2 {
			t.Error("the first and the last were not served, in that order")
		}
	})
}

func TestAWaitInLineEnds(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		a := vendor("a", "m", "a1")
		a.MaxConcurrency, a.QueueWait = 1, 50*time.Millisecond
		routers := twoRouters(t, d, a)
		release, _ := routers[0].acquire(t.Context(), "a/m")
		defer release()
		if _, err := routers[1].acquire(t.Context(), "a/m"); err == nil || !strings.Contains(err.Message, "no place came free") {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheRateHoldsOverAllRouters(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		a := vendor("a", "m", "a1")
		a.MaxRPM = 2
		routers := twoRouters(t, d, a)
		// Two go at once, four may wait for up to two minutes, and the others are refused.
		ctx, hangUp := context.WithCancel(t.Context())
		statuses := make(chan int)
		for i := range 8 {
			go func() {
				_, err := routers[i%2].acquire(ctx, "a/m")
				statuses <- cmp.Or(err, &wire.Error{Status: 200}).Status
			}()
		}
		var got []int
		for i := range 8 {
			if i == 4 {
				hangUp()
			}
			got = append(got, <-statuses)
		}
		hangUp()
		slices.Sort(got)
		if fmt.Sprint(got) != "[200 200 429 429 499 499 499 499]" {
			t.Errorf("got %v", got)
		}
	})
}

func TestDuringAnOutageEachReplicaKeepsTheLimitByItself(t *testing.T) {
	d, a := pgtest.New(t), vendor("a", "m", "a1")
	a.MaxConcurrency, a.QueueWait = 1, 50*time.Millisecond
	r := replica(t, d, a)
	d.Stop()
	release, first := r.acquire(t.Context(), "a/m")
	defer release()
	if _, second := r.acquire(t.Context(), "a/m"); first != nil || second == nil {
		t.Errorf("got %v, then %v", first, second)
	}
}

func TestRestsAreShared(t *testing.T) {
	d, a := pgtest.New(t), vendor("a", "m", "a1 a2")
	one, other := replica(t, d, a), replica(t, d, a)
	req := Request{Model: "a/m"}
	for _, fault := range []wire.Fault{wire.FaultRateLimit, wire.FaultCredit} { // one model's, and the account's
		one.fail(one.expect(req, "a1 a2"), 0, fault)
		other.comesToPrefer(req, "a2")
		replica(t, d, a).expect(req, "a2 a1")
		other.serve(other.expect(req, "a2 a1"), 1, warm)
		one.comesToPrefer(req, "a1")
		replica(t, d, a).expect(req, "a1 a2")
	}
}

func TestAConversationKeepsItsSeatOnEveryReplica(t *testing.T) {
	d, a := pgtest.New(t), vendor("a", "m", "a1 a2")
	one, other := replica(t, d, a), replica(t, d, a)
	one.serve(one.expect(turnOf("a/m"), "a1 a2"), 1, warm)
	other.comesToPrefer(roundOf("a/m"), "a2")
	other.expect(turnOf("a/m"), "a2 a1")
	replica(t, d, a).expect(turnOf("a/m"), "a2 a1")
	other.serve(other.plan(roundOf("a/m")), 1, warm)
	one.comesToPrefer(roundOf("a/m"), "a1")
}
