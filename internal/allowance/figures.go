// Package allowance reads how much of a plan or a rate limit is used: from the
// headers of a vendor's replies, and from the endpoints that some vendors have
// for it. None of those endpoints is documented, so whatever is not understood
// is left out, and is never an error.
package allowance

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"magpie/internal/provider"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	longestSpan = 400 * day
	longestName = 40
)

// number reads a figure that is not negative, whether or not it came as a string.
func number(value any) (n float64, ok bool) {
	switch value := value.(type) {
	case float64:
		n = value
	case string:
		var err error
		if n, err = strconv.ParseFloat(strings.TrimSpace(value), 64); err != nil {
			return 0, false
		}
	default:
		return 0, false
	}
	if !(n >= 0 && n < 1e15) { // NaN too
		return 0, false
	}
	return n, true
}

func numberAt(value any, path string) (float64, bool) { return number(provider.Dig(value, path)) }

// nameAt reads a short name, such as a plan's, that is safe to print.
func nameAt(value any, path string) string {
	name, _ := provider.Dig(value, path).(string)
	if len(name) > longestName || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return ""
	}
	return name
}

func listAt(value any, path string) []any {
	list, _ := provider.Dig(value, path).([]any)
	return list
}

// The range of epoch seconds that count as a moment: from 2001 to 2286. Epoch
// milliseconds lie above it, and a number of seconds to wait below.
const firstEpoch, lastEpoch = 1e9, 1e10

// moment reads epoch seconds or milliseconds, RFC 3339 or a date. It is zero for all else.
func moment(value any) time.Time {
	if n, ok := number(value); ok {
		if n >= lastEpoch {
			n /= 1000
		}
		if n < firstEpoch || n >= lastEpoch {
			return time.Time{}
		}
		return time.Unix(int64(n), 0)
	}
	text, _ := value.(string)
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at
	}
	at, _ := time.Parse(time.DateOnly, text)
	return at
}

func momentAt(value any, path string) time.Time { return moment(provider.Dig(value, path)) }

// spanOf multiplies a unit, and gives 0 for a span that no plan has.
func spanOf(count float64, unit time.Duration) time.Duration {
	if span := count * float64(unit); span <= float64(longestSpan) {
		return time.Duration(span)
	}
	return 0
}

// window names a window by its span, as in "5h", or else by fallback.
func window(span time.Duration, fallback string, used float64, resets time.Time) provider.Window {
	w := provider.Window{Name: fallback, Used: rounded(used), ResetsAt: resets, SpanSeconds: int64(span.Seconds())}
	switch {
	case span < time.Minute:
	case span%day == 0:
		w.Name = fmt.Sprintf("%dd", span/day)
	case span%time.Hour == 0:
		w.Name = fmt.Sprintf("%dh", span/time.Hour)
	default:
		w.Name = fmt.Sprintf("%dm", span/time.Minute)
	}
	return w
}

// counted is window for a vendor that gives amounts. limit is above 0.
func counted(span time.Duration, fallback string, remaining, limit float64, resets time.Time) provider.Window {
	amount := max(limit-remaining, 0)
	w := window(span, fallback, amount/limit*100, resets)
	w.Amount = amount
	w.Limit = limit
	return w
}

// rounded keeps 0.9 × 100 from falling short of 90.
func rounded(percent float64) float64 { return math.Round(max(percent, 0)*1000) / 1000 }
