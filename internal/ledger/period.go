package ledger

import "time"

// Stretches of time, in milliseconds.
const (
	quarterHour = 15 * 60 * 1000 // every time zone's midnight falls on one
	hour        = 4 * quarterHour
	forever     = 50_000 * 24 * hour // in 2106

	wholeDay = 0 // the span of the totals that go by the days table
)

// spans are the fixed stretches that totals are kept for, the longest first.
var spans = []int64{4 * hour, hour, quarterHour}

// period runs from start to just before end, in Unix milliseconds.
type period struct{ start, end int64 }

func floorTo(t, span int64) int64 { return t - t%span }
func ceilTo(t, span int64) int64  { return floorTo(t+span-1, span) }

// Midnight returns the start of the local day that is days after t's.
func Midnight(t time.Time, days int) time.Time { return MidnightIn(time.Local, t, days) }

// MidnightIn is Midnight in any zone.
func MidnightIn(zone *time.Location, t time.Time, days int) time.Time {
	year, month, day := t.In(zone).Date()
	noon := time.Date(year, month, day+days, 12, 0, 0, 0, zone)
	start := time.Date(year, month, day+days, 0, 0, 0, 0, zone)
	if start.Day() != noon.Day() { // the clocks skipped midnight
		start, _ = noon.ZoneBounds()
	}
	return start
}

func localDay(t int64) period {
	at := time.UnixMilli(t)
	return period{Midnight(at, 0).UnixMilli(), Midnight(at, 1).UnixMilli()}
}

// localHour differs from the UTC hour in zones that are half an hour off.
func localHour(t int64) period {
	_, offset := time.UnixMilli(t).Zone()
	shift := int64(offset) * 1000
	start := floorTo(t+shift, hour) - shift
	return period{start, start + hour}
}

// piece is a run of totals of one span or, if raw, of the calls themselves.
type piece struct {
	period
	span int64
	raw  bool
}

// cover splits p into the fewest pieces: whole stored days, then ever shorter
// spans towards the ends, and single calls for what is left.
func cover(p period, days []period) []piece { return coverDaysAnd(spans, p, days) }

// coverByDays is cover for sums that are kept by the day alone.
func coverByDays(p period, days []period) []piece { return coverDaysAnd(nil, p, days) }

func coverDaysAnd(spans []int64, p period, days []period) []piece {
	inner := period{p.end, p.start}
	for _, day := range days {
		if p.start <= day.start && day.end <= p.end {
			inner = period{min(inner.start, day.start), max(inner.end, day.end)}
		}
	}
	if inner.start >= inner.end {
		return coverWith(spans, p, nil)
	}
	pieces := coverWith(spans, period{p.start, inner.start}, nil)
	pieces = append(pieces, piece{period: inner, span: wholeDay})
	return coverWith(spans, period{inner.end, p.end}, pieces)
}

func coverWith(spans []int64, p period, pieces []piece) []piece {
	switch {
	case p.start >= p.end:
		return pieces
	case len(spans) == 0:
		return append(pieces, piece{period: p, raw: true})
	}
	inner := period{ceilTo(p.start, spans[0]), floorTo(p.end, spans[0])}
	if inner.start >= inner.end {
		return coverWith(spans[1:], p, pieces)
	}
	pieces = coverWith(spans[1:], period{p.start, inner.start}, pieces)
	pieces = append(pieces, piece{period: inner, span: spans[0]})
	return coverWith(spans[1:], period{inner.end, p.end}, pieces)
}
