package upkeep

import (
	"testing"
	"time"
)

func TestWhenACheckInIsTriedAgain(t *testing.T) {
	// Hours from a midnight in UTC+8.
	at := func(hours int) time.Time { return time.Date(2026, 3, 1, 16+hours, 0, 0, 0, time.UTC) }
	for _, c := range []struct {
		outcome          string
		now, until, want int
	}{
		{Claimed, 1, 0, 24}, {Claimed, 23, 0, 24}, {Captcha, 1, 2, 24},
		{Failed, 15, 0, 15}, {Failed, 1, 3, 3}, {Failed, 1, 90, 25},
		{"done", 11, 0, 11}, {"done", 12, 0, 24}, {"inactive", 1, 9, 9}, {"ineligible", 5, 2, 24},
	} {
		var until time.Time
		if c.until > 0 {
			until = at(c.until)
		}
		if got := nextTry(c.outcome, until, at(c.now)); !got.Equal(at(c.want)) {
			t.Errorf("%+v: got %v", c, got.Sub(at(0)))
		}
	}
}
