package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"magpie/internal/ledger"
)

// usageState lives as long as the App.
type usageState struct {
	once   sync.Once
	ledger *ledger.Ledger
}

func (a *App) ledger() *ledger.Ledger {
	a.usage.once.Do(func() {
		a.usage.ledger = ledger.New(a.Dir.Path("usage.db"), ledger.Options{Log: a.Log, Bindings: a.changedBindings, Seen: a.access.metrics.Observe})
	})
	return a.usage.ledger
}

func (a *App) changedBindings() (bindings []ledger.Binding) {
	for _, b := range a.router().ChangedBindings() {
		bindings = append(bindings, ledger.Binding(b))
	}
	return bindings
}

func (a *App) record(row *ledger.Row) { a.ledger().Record(row) }

const flushUsageQuery query[none, none] = "flush-usage"

func (a *App) startUsage(_ context.Context, s *Server) error {
	a.serveUsage(s.Gateway)
	flushUsageQuery.answer(s, func(context.Context, none) (none, error) { return none{}, a.ledger().Flush() })
	// Whoever waits for the gateway to end may read the ledger next. Close reports a failure.
	s.release = append(s.release, func() { _ = a.ledger().Flush() })
	return nil
}

func (a *App) closeUsage() error { return a.ledger().Close() }

// UsageProblem has the running gateway write its latest rows, and says what
// keeps it from saving them, such as a full disk. It is empty if all is well.
func (a *App) UsageProblem(ctx context.Context) string {
	if _, err := flushUsageQuery.ask(ctx, a, none{}); err != nil && !errors.Is(err, ErrNoGateway) {
		return err.Error()
	}
	return ""
}

// flushUsage brings the ledger up to date. If it cannot, what was saved is still worth reading.
func (a *App) flushUsage(ctx context.Context) { _ = a.UsageProblem(ctx) }

// UsagePeriods are the usual values of UsageQuery.Period.
var UsagePeriods = []string{"today", "7d", "30d", "all"}

// UsageQuery picks requests. Every field is optional.
type UsageQuery struct {
	// Period is today (the default), all, or a number of local days ending with
	// today, such as 7d. Last is a time back from now instead, such as 24h.
	Period string `json:"period,omitempty"`
	Last   string `json:"last,omitempty"`

	Agent    string `json:"agent,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`     // an id, provider/model or group/<id>
	Account  string `json:"account,omitempty"`   // a provider's key or sign-in
	Key      string `json:"callerKey,omitempty"` // a gateway key

	// These narrow lists of requests only.
	Session string `json:"session,omitempty"`
	Failed  bool   `json:"failed,omitzero"`

	Offset int `json:"offset,omitzero"`
	Limit  int `json:"limit,omitzero"` // of a list; 50 by default, 500 at most

	owner string // the only gateway key whose requests may be seen
}

func (q *UsageQuery) since() (time.Time, error) {
	now := time.Now()
	if q.Last != "" {
		if q.Period != "" {
			return now, Invalid("last", "give either a period or last, not both")
		}
		span, err := ParseSpan(q.Last)
		if err != nil {
			return now, Invalid("last", "%v", err)
		}
		return now.Add(-span), nil
	}
	switch q.Period {
	case "", "today":
		return ledger.Midnight(now, 0), nil
	case "all":
		return time.Time{}, nil
	}
	const mostDays = 3660
	digits, inDays := strings.CutSuffix(q.Period, "d")
	days, err := strconv.Atoi(digits)
	if !inDays || err != nil || days < 1 || days > mostDays {
		return now, Invalid("period", "%.40q is not one of %s", q.Period, strings.Join(UsagePeriods, ", "))
	}
	return ledger.Midnight(now, 1-days), nil
}

func (q *UsageQuery) filter() (ledger.RequestFilter, error) {
	since, err := q.since()
	return ledger.RequestFilter{
		Filter: ledger.Filter{
			Since: since, Agent: q.Agent, Provider: q.Provider, Model: q.Model, Account: q.Account, CallerKey: q.Key, Owner: q.owner,
		},
		Session: q.Session, Failed: q.Failed,
	}, err
}

func (q *UsageQuery) page() (ledger.Page, error) {
	const usual, most = 50, 500
	if q.Offset < 0 {
		return ledger.Page{}, Invalid("offset", "it cannot be negative")
	}
	if q.Limit < 0 {
		return ledger.Page{}, Invalid("limit", "it cannot be negative")
	}
	return ledger.Page{Offset: q.Offset, Limit: min(cmp.Or(q.Limit, usual), most)}, nil
}

// UsageSummary is a period's totals, by agent, model, account, key and day.
type UsageSummary struct {
	Period string    `json:"period"`
	Since  time.Time `json:"since,omitzero"`
	ledger.Summary
	Problem string `json:"problem,omitempty"` // see UsageProblem
}

// Usage sums the requests that q picks.
func (a *App) Usage(ctx context.Context, q UsageQuery) (*UsageSummary, error) {
	f, err := q.filter()
	if err != nil {
		return nil, err
	}
	if q.Session != "" || q.Failed {
		return nil, Invalid("session", "session and failed narrow a list of requests, not a summary")
	}
	problem := a.UsageProblem(ctx)
	summary, err := a.ledger().Summary(ctx, f.Filter)
	if err != nil {
		return nil, err
	}
	return &UsageSummary{Period: cmp.Or(q.Last, q.Period, "today"), Since: f.Since, Summary: *summary, Problem: problem}, nil
}

// UsageTimeline divides the requests that q picks over time, for a chart.
func (a *App) UsageTimeline(ctx context.Context, q UsageQuery, by ledger.Dimension) (*ledger.Timeline, error) {
	f, err := q.filter()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(ledger.Dimensions, by) {
		return nil, Invalid("by", "%q is not one of %v", by, ledger.Dimensions)
	}
	a.flushUsage(ctx)
	return a.ledger().Timeline(ctx, f.Filter, by)
}

// UsagePage is a stretch of a list, the latest first.
type UsagePage[T any] struct {
	Total  int `json:"total"`
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
	Data   []T `json:"data"`
}

func usagePage[T any](ctx context.Context, a *App, q UsageQuery, read func(ledger.RequestFilter, ledger.Page) ([]T, int, error)) (*UsagePage[T], error) {
	f, err := q.filter()
	page, pageErr := q.page()
	if err = cmp.Or(err, pageErr); err != nil {
		return nil, err
	}
	a.flushUsage(ctx)
	data, total, err := read(f, page)
	return &UsagePage[T]{total, page.Offset, page.Limit, data}, err
}

// Requests lists the requests that q picks.
func (a *App) Requests(ctx context.Context, q UsageQuery) (*UsagePage[ledger.Entry], error) {
	return usagePage(ctx, a, q, func(f ledger.RequestFilter, page ledger.Page) ([]ledger.Entry, int, error) {
		return a.ledger().Requests(ctx, f, page)
	})
}

// Sessions lists the sessions that were active in q's period, of q's agent.
func (a *App) Sessions(ctx context.Context, q UsageQuery) (*UsagePage[ledger.Session], error) {
	return usagePage(ctx, a, q, func(f ledger.RequestFilter, page ledger.Page) ([]ledger.Session, int, error) {
		return a.ledger().Sessions(ctx, f.Since, f.Agent, page)
	})
}

// Session returns one of an agent's sessions.
func (a *App) Session(ctx context.Context, agent, id string) (*ledger.Session, error) {
	a.flushUsage(ctx)
	session, err := a.ledger().Session(ctx, agent, id)
	if session == nil && err == nil {
		err = NotFound("%.40q has no session %.128q", agent, id)
	}
	return session, err
}

// WriteUsageCSV writes every request that q picks, the oldest first, in a form
// that is safe to open in a spreadsheet. A bad query writes nothing.
func (a *App) WriteUsageCSV(ctx context.Context, q UsageQuery, w io.Writer) error {
	f, err := q.filter()
	if err != nil {
		return err
	}
	a.flushUsage(ctx)
	return a.ledger().WriteCSV(ctx, f, w)
}

// Why returns the request of that id. With no id it returns the latest one, of
// q's session and agent if it names them.
func (a *App) Why(ctx context.Context, id string, q UsageQuery) (*ledger.Entry, error) {
	q.Period, q.Last = "all", ""
	f, err := q.filter()
	if err != nil {
		return nil, err
	}
	a.flushUsage(ctx)
	entry, err := a.ledger().Find(ctx, f, id)
	switch {
	case !errors.Is(err, ledger.ErrNotFound):
		return entry, err
	case id != "":
		return nil, NotFound("there is no request %.40q; one that is still running is recorded when it ends", id)
	case q.Session != "":
		return nil, NotFound("session %.128q has made no request", q.Session)
	}
	return nil, NotFound("no request has been recorded yet")
}
