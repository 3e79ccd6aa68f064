package allowance

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"magpie/internal/provider"
)

const (
	claudePrefix  = "Anthropic-Ratelimit-Unified-"
	codexPrefix   = "X-Codex-"
	copilotPrefix = "X-Quota-Snapshot-"
)

// Signs says what a reply's headers would tell if they were read.
type Signs struct {
	Plan       bool
	RateLimits bool
	NoneLeft   bool // of some rate limit
}

// Glance looks at the headers' names only once, and allocates nothing, since
// it runs for every reply.
func Glance(header http.Header) (signs Signs) {
	for name, values := range header {
		switch {
		case len(name) < len("Ratelimit-Remaining") || len(values) == 0:
		case strings.HasPrefix(name, claudePrefix), strings.HasPrefix(name, codexPrefix), strings.HasPrefix(name, copilotPrefix):
			signs.Plan = true
		case tellsRemaining(name):
			signs.RateLimits = true
			signs.NoneLeft = signs.NoneLeft || values[0] == "0"
		}
	}
	return signs
}

func tellsRemaining(name string) bool {
	if strings.HasPrefix(name, "Anthropic-Ratelimit-") {
		return strings.HasSuffix(name, "-Remaining")
	}
	return strings.HasPrefix(strings.TrimPrefix(name, "X-"), "Ratelimit-Remaining")
}

// PlanWindows reads the windows of a Claude, ChatGPT or Copilot plan. It leaves
// out one with no reset: once full, it would keep away the very request that
// could renew it.
func PlanWindows(header http.Header) []provider.Window {
	windows := appendClaude(nil, header)
	windows = appendCodex(windows, header)
	windows = appendCopilot(windows, header)
	return slices.DeleteFunc(windows, func(w provider.Window) bool { return w.ResetsAt.IsZero() })
}

// first is Header.Get for a name that is canonical already.
func first(header http.Header, name string) string {
	if values := header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// figure is number for a header, which is most often absent.
func figure(header http.Header, name string) (float64, bool) {
	if text := first(header, name); text != "" {
		return number(text)
	}
	return 0, false
}

var claudeWindows = []struct {
	used, reset string
	span        time.Duration
	model       string
}{
	{claudePrefix + "5h-Utilization", claudePrefix + "5h-Reset", 5 * time.Hour, ""},
	{claudePrefix + "7d-Utilization", claudePrefix + "7d-Reset", week, ""},
	{claudePrefix + "7d_opus-Utilization", claudePrefix + "7d_opus-Reset", week, "opus"},
	{claudePrefix + "7d_sonnet-Utilization", claudePrefix + "7d_sonnet-Reset", week, "sonnet"},
	{claudePrefix + "7d_oi-Utilization", claudePrefix + "7d_oi-Reset", week, "fable"},
}

func appendClaude(windows []provider.Window, header http.Header) []provider.Window {
	for _, known := range claudeWindows {
		share, ok := figure(header, known.used)
		if !ok {
			continue
		}
		w := window(known.span, "", share*100, moment(first(header, known.reset)))
		if known.model != "" {
			w.Name += " " + known.model
			w.Model = known.model
		}
		windows = append(windows, w)
	}
	return windows
}

var codexWindows = []struct{ name, used, minutes, reset string }{
	{"primary", codexPrefix + "Primary-Used-Percent", codexPrefix + "Primary-Window-Minutes", codexPrefix + "Primary-Reset-At"},
	{"secondary", codexPrefix + "Secondary-Used-Percent", codexPrefix + "Secondary-Window-Minutes", codexPrefix + "Secondary-Reset-At"},
}

func appendCodex(windows []provider.Window, header http.Header) []provider.Window {
	for _, known := range codexWindows {
		if used, ok := figure(header, known.used); ok {
			minutes, _ := figure(header, known.minutes)
			windows = append(windows, window(spanOf(minutes, time.Minute), known.name, used, moment(first(header, known.reset))))
		}
	}
	return windows
}

// appendCopilot reads the likes of "ent=300&rem=82.9&rst=2026-12-01T00%3A00%3A00Z".
func appendCopilot(windows []provider.Window, header http.Header) []provider.Window {
	text := cmp.Or(first(header, copilotPrefix+"Premium_interactions"), first(header, copilotPrefix+"Premium_models"))
	if text == "" {
		return windows
	}
	snapshot, _ := url.ParseQuery(text) // what it could read will do
	entitlement, _ := number(snapshot.Get("ent"))
	left, ok := number(snapshot.Get("rem"))
	if !ok || entitlement == 0 {
		return windows
	}
	return append(windows, window(0, "premium requests", 100-left, moment(snapshot.Get("rst"))))
}

// RateLimits reads the limits on requests and tokens from headers that came at
// a given time. They renew within minutes and cost the same whenever they are
// used, so each is an Aside: no reason to prefer one account to another.
func RateLimits(header http.Header, at time.Time) (windows []provider.Window) {
	for name := range header {
		if !tellsRemaining(name) {
			continue
		}
		remaining, ok := figure(header, name)
		limit, _ := figure(header, strings.Replace(name, "Remaining", "Limit", 1))
		if !ok || limit == 0 {
			continue
		}
		resets := resetOf(first(header, strings.Replace(name, "Remaining", "Reset", 1)), at)
		w := counted(0, limitName(name), remaining, limit, resets)
		w.Aside = true
		windows = append(windows, w)
	}
	slices.SortFunc(windows, func(a, b provider.Window) int { return strings.Compare(a.Name, b.Name) })
	return windows
}

// limitName makes "input tokens" of Anthropic-Ratelimit-Input-Tokens-Remaining.
func limitName(header string) string {
	_, rest, _ := strings.Cut(strings.ToLower(header), "ratelimit-")
	words := slices.DeleteFunc(strings.Split(rest, "-"), func(word string) bool { return word == "remaining" })
	name := cmp.Or(strings.Join(words, " "), "requests")
	return name[:min(len(name), longestName)]
}

// resetOf reads a moment, or else a wait such as "6m0s" or "12.5".
func resetOf(text string, now time.Time) time.Time {
	if at := moment(text); !at.IsZero() {
		return at
	}
	wait, _ := time.ParseDuration(text)
	if seconds, ok := number(text); ok {
		wait = spanOf(seconds, time.Second)
	}
	if wait <= 0 {
		return time.Time{}
	}
	return now.Add(wait)
}

// NoRequestsUntil is when a limit on requests that is used up renews, or zero.
// A limit on tokens does not count: it fills again long before its reset.
func NoRequestsUntil(limits []provider.Window) (until time.Time) {
	for i := range limits {
		if w := &limits[i]; strings.HasPrefix(w.Name, "req") && w.Amount >= w.Limit && w.ResetsAt.After(until) {
			until = w.ResetsAt
		}
	}
	return until
}
