package ledger

import (
	"context"
	"time"
)

// EachDay calls add with the totals of each lane on each day of a zone, in order.
// A lane may come more than once a day.
func (l *Ledger) EachDay(ctx context.Context, f Filter, zone *time.Location, add func(date string, lane *Lane, totals *Totals)) error {
	dayOf := func(t int64) period {
		at := time.UnixMilli(t)
		return period{MidnightIn(zone, at, 0).UnixMilli(), MidnightIn(zone, at, 1).UnixMilli()}
	}
	return l.readFiltered(ctx, &f, func(r *reader) error {
		for start, day := range r.steps(f.period(), dayOf) {
			date := start.In(zone).Format(time.DateOnly)
			if err := r.sum(day, func(lane *Lane, totals *Totals) { add(date, lane, totals) }); err != nil {
				return err
			}
		}
		return nil
	})
}
