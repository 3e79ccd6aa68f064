package route

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/provider"
	"magpie/internal/wire"
)

func TestQuotas(t *testing.T) {
	request := Request{Model: "a/m"}

	onFakeClock(t, "a cap holds an account until its window renews", func(t *testing.T) {
		a := vendor("a", "m", "a1 a2")
		a.Cap = 80
		meter(a.Accounts[0], fixed(used(80, 5*time.Hour, 2*time.Hour)))
		meter(a.Accounts[1], fixed(used(10, 5*time.Hour, time.Hour), used(85, week, 3*time.Hour)))
		r := newRig(t, nil, a)
		if err := r.refuses(request, 429, "held at its cap"); err.RetryAfter != 2*time.Hour {
			t.Errorf("retry after %v", err.RetryAfter)
		}
		a.Fallback = []string{"b/m"}
		r.table = NewTable([]*provider.Provider{a, vendor("b", "m", "b1")}, nil, nil)
		r.expect(request, "b1")
		time.Sleep(2 * time.Hour)
		r.expect(request, "a1 b1")
	})

	onFakeClock(t, "only windows that count the model do", func(t *testing.T) {
		a := vendor("a", "opus haiku", "a1 a2")
		a.Routing = Order
		meter(a.Accounts[0], fixed(provider.Window{Used: 100, Model: "opus"}, provider.Window{Used: 100, Aside: true}))
		r := newRig(t, nil, a)
		r.expect(Request{Model: "a/opus"}, "a2 a1")
		r.expect(Request{Model: "a/haiku"}, "a1 a2")
		if !r.Read(t.Context(), a, a.Accounts[0], 0).Exhausted(0) {
			t.Error("every window that counts is full")
		}
	})

	onFakeClock(t, "only the first reading is awaited, and not for long", func(t *testing.T) {
		a := vendor("a", "m", "a1 a2")
		var readings atomic.Int32
		meter(a.Accounts[1], func() []provider.Window {
			readings.Add(1)
			time.Sleep(10 * time.Second)
			return []provider.Window{used(5, day, day)}
		})
		r, start := newRig(t, nil, a), time.Now()
		r.expect(request, "a1 a2")
		r.expect(request, "a1 a2")
		time.Sleep(2 * time.Minute)
		r.expect(request, "a2 a1")
		if waited := time.Since(start) - 2*time.Minute; waited != 3*time.Second {
			t.Errorf("waited %v", waited)
		}
		time.Sleep(time.Minute)
		if readings.Load() != 2 {
			t.Errorf("%d readings", readings.Load())
		}
	})

	onFakeClock(t, "a failed reading leaves the last in force", func(t *testing.T) {
		a := vendor("a", "m", "a1 a2")
		meter(a.Accounts[0], fixed(used(99, day, day)))
		r := newRig(t, nil, a)
		r.expect(request, "a2 a1")
		a.Accounts[0].Quota = func(context.Context) (*provider.Quota, error) { return nil, errors.New("down") }
		if reading := r.Read(t.Context(), a, a.Accounts[0], 0); reading.Error != "down" || len(reading.Windows) != 1 || reading.Windows[0].Used != 99 {
			t.Errorf("%+v", reading)
		}
		r.expect(request, "a2 a1")
	})

	onFakeClock(t, "renewal ends a rest, and a figure that lags does not", func(t *testing.T) {
		a := vendor("a", "m", "a1 a2")
		percent := 60.0
		meter(a.Accounts[0], func() []provider.Window { return []provider.Window{{Used: percent}} })
		r := newRig(t, nil, a)
		r.fail(r.expect(request, "a1 a2"), 0, wire.FaultQuota)
		synctest.Wait()
		r.expect(request, "a2 a1")
		time.Sleep(2 * time.Minute)
		percent = 1
		r.plan(request)
		synctest.Wait()
		r.expect(request, "a1 a2")
	})
}

func TestRests(t *testing.T) {
	for _, c := range []struct {
		err   wire.Error
		other string // the order for another model
	}{
		{wire.Error{Fault: wire.FaultCredit}, "a2 a1"},
		{wire.Error{Fault: wire.FaultNetwork}, "a2 a1"},
		{wire.Error{Fault: wire.FaultAuth, Status: 401}, "a2 a1"},
		{wire.Error{Fault: wire.FaultQuota, Message: "Your plan's limit is reached."}, "a2 a1"},
		{wire.Error{Fault: wire.FaultQuota, Message: "Daily quota exceeded for `big`."}, "a1 a2"},
		{wire.Error{Fault: wire.FaultAuth, Status: 403}, "a1 a2"},
		{wire.Error{Fault: wire.FaultRateLimit}, "a1 a2"},
		{wire.Error{Fault: wire.FaultModel}, "a1 a2"},
		{wire.Error{Fault: wire.FaultServer}, "a1 a2"},
	} {
		onFakeClock(t, string(c.err.Fault), func(t *testing.T) {
			r := newRig(t, nil, vendor("a", "big small", "a1 a2"))
			plan := r.plan(Request{Model: "a/big"})
			r.Failed(&plan.Seats[0], &c.err)
			r.expect(Request{Model: "a/big"}, "a2 a1")
			r.expect(Request{Model: "a/small"}, c.other)
		})
	}

	onFakeClock(t, "a burst of failures is one strike", func(t *testing.T) {
		r := newRig(t, nil, vendor("a", "m", "a1"))
		for range 10 {
			if rest := r.fail(r.plan(Request{Model: "a/m"}), 0, wire.FaultServer); rest != time.Minute {
				t.Fatal(rest)
			}
		}
	})

	onFakeClock(t, "a reply that began earlier does not end a rest", func(t *testing.T) {
		r := newRig(t, nil, vendor("a", "m", "a1 a2"))
		long := r.plan(Request{Model: "a/m"})
		_, _ = r.Acquire(t.Context(), &long.Seats[0])
		time.Sleep(time.Second)
		r.fail(r.plan(Request{Model: "a/m"}), 0, wire.FaultQuota)
		r.Served(long, &long.Seats[0], Outcome{})
		r.serve(r.expect(Request{Model: "a/m"}, "a2 a1"), 1, warm)
		r.expect(Request{Model: "a/m"}, "a1 a2")
	})
}
