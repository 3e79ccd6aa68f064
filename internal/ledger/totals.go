package ledger

import (
	"strings"

	"magpie/internal/format"
)

// Totals sums some requests.
type Totals struct {
	Calls     int64 `json:"calls"`
	Errors    int64 `json:"errors"`
	Retried   int64 `json:"retried"`   // rescued by a later try
	Unpriced  int64 `json:"unpriced"`  // left out of Cost, as their price is not known
	Estimated int64 `json:"estimated"` // whose counts or price are in part magpie's guess

	Input      int64   `json:"input"`
	Output     int64   `json:"output"`
	CacheRead  int64   `json:"cacheRead"`
	CacheWrite int64   `json:"cacheWrite"`
	Reasoning  int64   `json:"reasoning"`
	Cost       float64 `json:"cost"` // USD

	Streamed Streamed `json:"streamed,omitzero"`
}

// Streamed sums the replies whose first token was timed.
type Streamed struct {
	Calls        int64 `json:"calls"`
	FirstTokenMs int64 `json:"firstTokenMs"`
	Output       int64 `json:"output"`
	OutputMs     int64 `json:"outputMs"` // after the first token
}

// Prompt is every input token, cached or not.
func (t *Totals) Prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// Priced is false if Cost is 0 only because no price is known.
func (t *Totals) Priced() bool { return t.Cost > 0 || t.Unpriced == 0 }

// CostText writes the cost with its marks, or is empty unless Priced.
func (t *Totals) CostText() string {
	if !t.Priced() {
		return ""
	}
	return format.Cost(t.Cost, t.Estimated > 0, t.Unpriced > 0)
}

// Tokens is all that was sent and received.
func (t *Totals) Tokens() int64 { return t.Prompt() + t.Output }

// CacheHitRate is the share, from 0 to 1, of prompt tokens read from a cache.
func (t *Totals) CacheHitRate() float64 { return ratio(t.CacheRead, t.Prompt()) }

// Speed is the output tokens a second after the first; 0 if not known.
func (t *Totals) Speed() float64 { return ratio(t.Streamed.Output*1000, t.Streamed.OutputMs) }

// FirstTokenMs is the mean wait for the first token; 0 if not known.
func (t *Totals) FirstTokenMs() float64 { return ratio(t.Streamed.FirstTokenMs, t.Streamed.Calls) }

func ratio(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Add counts other in.
func (t *Totals) Add(other *Totals) {
	t.Calls += other.Calls
	t.Errors += other.Errors
	t.Retried += other.Retried
	t.Unpriced += other.Unpriced
	t.Estimated += other.Estimated
	t.Input += other.Input
	t.Output += other.Output
	t.CacheRead += other.CacheRead
	t.CacheWrite += other.CacheWrite
	t.Reasoning += other.Reasoning
	t.Cost += other.Cost
	t.Streamed.Calls += other.Streamed.Calls
	t.Streamed.FirstTokenMs += other.Streamed.FirstTokenMs
	t.Streamed.Output += other.Streamed.Output
	t.Streamed.OutputMs += other.Streamed.OutputMs
}

// totalsOf counts one call, without its failed tries.
func totalsOf(f *Figures, outcome int64) Totals {
	t := f.totals()
	t.Calls = 1
	switch outcome {
	case failed:
		t.Errors = 1
	case retried:
		t.Retried = 1
	}
	if f.FirstTokenMs > 0 && outcome < failed {
		t.Streamed = Streamed{Calls: 1, FirstTokenMs: f.FirstTokenMs, Output: f.Output, OutputMs: max(f.Ms-f.FirstTokenMs, 0)}
	}
	return t
}

// totals counts one try's amount, as no call.
func (a *Amount) totals() Totals {
	t := Totals{Input: a.Input, Output: a.Output, CacheRead: a.CacheRead, CacheWrite: a.CacheWrite, Reasoning: a.Reasoning}
	if a.Cost == nil {
		t.Unpriced = 1
	} else {
		t.Cost = *a.Cost
	}
	if a.Estimated {
		t.Estimated = 1
	}
	return t
}

const totalsColumns = "calls, errors, retried, unpriced, input, output, cache_read, cache_write, reasoning, cost, " +
	"timed, ttft_ms, timed_output, timed_ms, estimated"

// fields lists the sums in the order of totalsColumns, to scan or to bind.
func (t *Totals) fields() []any {
	return []any{
		&t.Calls, &t.Errors, &t.Retried, &t.Unpriced, &t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.Reasoning, &t.Cost,
		&t.Streamed.Calls, &t.Streamed.FirstTokenMs, &t.Streamed.Output, &t.Streamed.OutputMs, &t.Estimated,
	}
}

// addingTotals is the part of an upsert that adds the new sums to the old.
func addingTotals(table string) string {
	columns := strings.Split(totalsColumns, ", ")
	for i, column := range columns {
		columns[i] = column + " = " + table + "." + column + " + excluded." + column
	}
	return strings.Join(columns, ", ")
}

// placeholders makes "(?, ?, …)" for that many values.
func placeholders(n int) string { return "(" + strings.Repeat("?, ", n-1) + "?)" }
