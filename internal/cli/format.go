package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// shortCount writes 200000 as 200k and 1048576 as 1.05m.
func shortCount[N int | int64](n N) string {
	short := func(scale float64, suffix string) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n)/scale, 'g', 3, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64) + suffix
	}
	switch {
	case n >= 999_500:
		return short(1e6, "m")
	case n >= 1000:
		return short(1e3, "k")
	}
	return strconv.FormatInt(int64(n), 10)
}

// plural writes "1 key" or "2 keys".
func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func dollars(cost float64) string {
	switch {
	case cost == 0 || cost >= 1:
		return fmt.Sprintf("$%.2f", cost)
	case cost < 0.0001:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", cost)
}

// shortTime leaves out the date if it is today's.
func shortTime(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan 2 15:04")
}

func shortDuration(ms int64) string {
	switch d := time.Duration(ms) * time.Millisecond; {
	case d < time.Second:
		return fmt.Sprint(ms, " ms")
	case d < time.Minute:
		return fmt.Sprintf("%.3g s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%.3g min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.3g h", d.Hours())
	default:
		return fmt.Sprintf("%.1f days", d.Hours()/24)
	}
}

func timeUntil(t time.Time) string {
	return fmt.Sprintf("in %s (%s)", shortDuration(max(time.Until(t).Round(time.Second), 0).Milliseconds()), shortTime(t))
}

// firstNames fits a list into a table's cell.
func firstNames(names []string, shown int) string {
	if more := len(names) - shown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), more)
	}
	return cmp.Or(strings.Join(names, ", "), "-")
}

// prefixed is empty for an empty value.
func prefixed(prefix, value string) string {
	if value == "" {
		return ""
	}
	return prefix + value
}

// joinKnown joins the parts that are not empty.
func joinKnown(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
