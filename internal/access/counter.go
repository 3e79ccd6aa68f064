package access

import (
	"context"
	"errors"
	"time"

	"magpie/internal/format"
	"magpie/internal/wire"
)

// Reading is where one limit stands in its current period.
type Reading struct {
	Limit
	UsedTokens     int64     `json:"usedTokens"`
	UsedCost       float64   `json:"usedCost"`
	ReservedTokens int64     `json:"reservedTokens"`
	ReservedCost   float64   `json:"reservedCost"`
	ResetsAt       time.Time `json:"resetsAt,omitzero"`
	Spent          bool      `json:"spent"`
	Estimated      bool      `json:"estimated,omitzero"` // what is used is in part a guess
	Partial        bool      `json:"partial,omitzero"`   // UsedCost leaves out requests with no price
}

// TokensText writes the tokens used, with their mark.
func (r *Reading) TokensText() string {
	return format.Marked(format.Count(r.UsedTokens), r.Estimated, false)
}

// CostText writes the cost so far, with its marks.
func (r *Reading) CostText() string {
	return format.Marked(format.Cents(r.UsedCost), r.Estimated, r.Partial)
}

func (r *Reading) reached(tokens int64, cost float64) bool {
	return (r.Tokens > 0 && tokens >= r.Tokens) || (r.Cost > 0 && cost >= r.Cost)
}

// span is what a counter counts: the models of a limit, from a moment on.
type span struct {
	model string
	from  int64 // Unix milliseconds
}

func (s span) takes(r *reservation) bool {
	return r.at >= s.from && (s.model == "" || covers(s.model, r.model))
}

// counter sums what a span's requests have used, and what those in flight have reserved.
type counter struct {
	used                wire.Usage
	cost                float64
	estimated, unpriced int64

	inFlight       int
	reservedTokens int64
	reservedCost   float64
}

func (c *counter) reserve(r *reservation) {
	c.inFlight++
	c.reservedTokens += r.tokens
	c.reservedCost += r.cost
}

func (c *counter) release(r *reservation) {
	c.inFlight--
	c.reservedTokens -= r.tokens
	c.reservedCost -= r.cost
	if c.inFlight == 0 {
		c.reservedCost = 0 // or rounding would leave a trace
	}
}

// add counts a spend in, or with a sign of -1 out. It cannot use Usage.Add, which
// holds a figure to what one request could have.
func (c *counter) add(spend *Spend, sign int64) {
	c.used.Input += sign * spend.Usage.Input
	c.used.Output += sign * spend.Usage.Output
	c.used.CacheRead += sign * spend.Usage.CacheRead
	c.used.CacheWrite += sign * spend.Usage.CacheWrite
	c.cost += float64(sign) * spend.Cost
	c.estimated += sign * spend.Estimated
	c.unpriced += sign * spend.Unpriced
}

func (c *counter) reading(limit *Limit, resetsAt time.Time) Reading {
	r := Reading{
		Limit:          *limit,
		UsedTokens:     c.used.Input + c.used.Output + c.used.CacheWrite,
		UsedCost:       c.cost,
		ReservedTokens: c.reservedTokens,
		ReservedCost:   c.reservedCost,
		ResetsAt:       resetsAt,
		Estimated:      c.estimated > 0,
		Partial:        c.unpriced > 0,
	}
	if limit.CacheReads {
		r.UsedTokens += c.used.CacheRead
	}
	r.Spent = r.reached(r.UsedTokens, r.UsedCost)
	return r
}

// countHistory adds what a key has spent against a limit since a period's start.
func (g *Guard) countHistory(ctx context.Context, c *counter, keyID string, limit *Limit, start time.Time) error {
	if g.history == nil {
		return nil
	}
	// A model that was renamed counts under each name for the time that it had it:
	// what that name has spent since the start of that time, less since its end.
	var errs []error
	count := func(model string, since time.Time, sign int64) {
		spends, err := g.history(ctx, keyID, since)
		errs = append(errs, err)
		for i := range spends {
			if model == "" || covers(model, spends[i].Model) {
				c.add(&spends[i], sign)
			}
		}
	}
	for _, former := range limit.Formerly {
		if former.Until.After(start) {
			count(former.Model, start, 1)
			count(former.Model, former.Until, -1)
			start = former.Until
		}
	}
	count(limit.Model, start, 1)
	return errors.Join(errs...)
}
