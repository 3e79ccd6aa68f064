package provider

import (
	"slices"
	"strings"
	"time"
)

// Quota is one reading of an account's allowance. Every field is optional.
type Quota struct {
	Plan    string    `json:"plan,omitempty"`
	User    string    `json:"user,omitempty"`  // the account as the vendor names it
	Until   time.Time `json:"until,omitzero"`  // the plan's end
	Renew   string    `json:"renew,omitempty"` // "auto" or "off"
	Balance string    `json:"balance,omitempty"`
	Error   string    `json:"error,omitempty"` // shown in place of the windows
	Windows []Window  `json:"windows,omitempty"`
	Resets  *Resets   `json:"resets,omitzero"`
}

// Window is an allowance that renews.
type Window struct {
	Name        string    `json:"name"`
	Used        float64   `json:"used"`                 // percent; past 100 when overspent
	UsedUnknown bool      `json:"usedUnknown,omitzero"` // the vendor gave no figure, so Used means nothing
	ResetsAt    time.Time `json:"resetsAt,omitzero"`
	SpanSeconds int64     `json:"span,omitzero"` // how long the window runs; 0 if not known
	Display     string    `json:"display,omitempty"`

	Amount    float64 `json:"amount,omitzero"`
	Limit     float64 `json:"limit,omitzero"`
	Unit      string  `json:"unit,omitempty"`
	Pool      string  `json:"pool,omitempty"`
	Family    string  `json:"family,omitempty"`
	Unlimited bool    `json:"unlimited,omitzero"`
	// Balance is what is left, in Unit, of an allowance that states no limit.
	Balance *float64 `json:"balance,omitzero"`

	Model     string   `json:"model,omitempty"`     // counts only ids that hold this word
	Models    []string `json:"models,omitempty"`    // or exactly these
	NotModels []string `json:"notModels,omitempty"` // or all but these
	Aside     bool     `json:"aside,omitzero"`      // using it up does not stop the account

	// RunsOut credits are lost at RunsOutAt unless spent.
	RunsOutAt time.Time `json:"runsOutAt,omitzero"`
	RunsOut   float64   `json:"runsOut,omitzero"`
}

// Span is how long the window runs, or 0 if that is not known.
func (w *Window) Span() time.Duration { return time.Duration(w.SpanSeconds) * time.Second }

// Counts reports whether requests to that model use up the window.
func (w *Window) Counts(model string) bool {
	switch {
	case slices.Contains(w.NotModels, model):
		return false
	case len(w.Models) > 0:
		return slices.Contains(w.Models, model)
	}
	return w.Model == "" || strings.Contains(strings.ToLower(model), strings.ToLower(w.Model))
}

// Resets counts the early renewals that an account may spend.
type Resets struct {
	Count    int       `json:"count"`
	Until    time.Time `json:"until,omitzero"`
	ByWindow bool      `json:"byWindow,omitzero"`
	FiveHour int       `json:"fiveHour,omitzero"`
	Weekly   int       `json:"weekly,omitzero"`
}
