package route

import (
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/provider"
	"magpie/internal/wire"
)

// steppedClock returns a function that moves the wall clock alone.
func steppedClock(t *testing.T) (step func(time.Duration)) {
	lastStep.Store(nil) // an earlier test may have read the real clocks
	system := systemClocks
	var moved time.Duration
	systemClocks = func() (time.Time, time.Duration) {
		wall, monotonic := system()
		return wall.Add(moved), monotonic
	}
	t.Cleanup(func() {
		systemClocks = system
		lastStep.Store(nil)
	})
	return func(by time.Duration) { moved += by }
}

func loneSeat(r *Router, p *provider.Provider) *Seat {
	seat := &Seat{Provider: p, Account: &provider.Account{ID: "k"}, Model: &provider.Model{ID: "m"}}
	seat.state = r.seatState(p, seat.Account, "m")
	return seat
}

func TestSettingTheClockChangesNoWaitForRPM(t *testing.T) {
	for _, by := range []time.Duration{-time.Hour, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			step := steppedClock(t)
			r := New(Options{})
			defer r.Close()
			seat := loneSeat(r, &provider.Provider{ID: "p", MaxRPM: 1})
			began := time.Now()
			for range 2 {
				if _, err := r.Acquire(t.Context(), seat); err != nil {
					t.Fatalf("moved by %v: %v", by, err)
				}
				step(by)
			}
			if waited := time.Since(began); waited != time.Minute {
				t.Errorf("moved by %v: waited %v", by, waited)
			}
		})
	}
}

func TestARestOutlastsNeitherItsTimeNorASleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		step := steppedClock(t)
		r := New(Options{})
		defer r.Close()
		seat := loneSeat(r, &provider.Provider{ID: "p"})
		rests := func() []Rest { return r.Health(seat.Provider, seat.Account).Rests }

		r.Failed(seat, &wire.Error{Fault: wire.FaultRateLimit})
		step(-time.Hour)
		wall, _ := systemClocks()
		if got := rests(); len(got) != 1 || got[0].Until.Sub(wall) != time.Minute {
			t.Errorf("at %v: %+v", wall, got)
		}
		time.Sleep(time.Minute)
		if got := rests(); len(got) > 0 {
			t.Errorf("a clock set back made the rest longer: %+v", got)
		}

		wall, _ = systemClocks()
		if _, rest := r.Failed(seat, &wire.Error{Fault: wire.FaultQuota, ResetAt: wall.Add(5 * time.Hour)}); rest != 5*time.Hour {
			t.Errorf("rests for %v", rest)
		}
		step(6 * time.Hour) // as when the machine sleeps
		if got := rests(); len(got) > 0 {
			t.Errorf("the plan has renewed meanwhile: %+v", got)
		}
	})
}
