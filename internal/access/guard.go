package access

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"magpie/internal/catalog"
	"magpie/internal/postgres"
	"magpie/internal/store"
	"magpie/internal/wire"
)

const (
	// defaultOutput is reserved for a reply whose length nothing bounds.
	defaultOutput = 16384
	// busyRetry is the wait when only requests in flight fill a limit.
	busyRetry = 2 * time.Second
	// totalRetry is the wait on a limit that only its owner can lift.
	totalRetry = time.Hour
)

// Spend is what a key used of one model, "provider/model".
type Spend struct {
	Model string
	Usage wire.Usage
	Cost  float64

	Estimated, Unpriced int64 // how many requests were
}

// History returns what a key has spent in requests begun at or after a time.
type History func(ctx context.Context, keyID string, since time.Time) ([]Spend, error)

// Guard holds named keys to their limits. It reads History once for each limit,
// and counts on from there.
type Guard struct {
	history History
	now     func() time.Time
	tabs    tabs
}

// tabs keeps what keys have spent and reserved: in memory, or in a team's database.
type tabs interface {
	// reserve sets r aside, unless judge refuses the readings from before that.
	reserve(ctx context.Context, key *Key, r *reservation, judge func([]Reading) *wire.Error) (settle func(Spend), refusal *wire.Error, err error)
	read(ctx context.Context, key *Key) ([]Reading, error)
	// glance is read, but it asks no database, and may show too little as used.
	glance(ctx context.Context, key *Key) []Reading
	prepare(ctx context.Context, keys []Key) error
}

// NewGuard makes a Guard that counts in memory. With a nil history every key
// starts from nothing.
func NewGuard(history History) *Guard {
	g := &Guard{history: history, now: time.Now}
	g.tabs = &memoryTabs{guard: g}
	return g
}

// NewTeamGuard makes a Guard whose limits hold across a team's replicas.
func NewTeamGuard(history History, db *postgres.DB) *Guard {
	g := NewGuard(history)
	g.tabs = &teamTabs{guard: g, db: db}
	return g
}

// Reserve sets aside input plus output tokens of "provider/model" against the
// caller's limits. Call settle once, with what was really used; with nothing
// if the try failed. A request is let in while any of a limit is left, so a
// key overshoots by one reservation at most. An empty model stands for a call
// that uses none, such as a tool's.
func (g *Guard) Reserve(ctx context.Context, c *Caller, model string, input, output int64, price *catalog.Price) (settle func(used Spend), refusal *wire.Error) {
	if c == nil || c.key == nil {
		return func(Spend) {}, nil
	}
	judge := func(readings []Reading) *wire.Error { return refuse(c, readings, model, price, g.now()) }
	settle, refusal, err := g.tabs.reserve(ctx, c.key, newReservation(model, input, output, price), judge)
	if err == nil {
		return settle, refusal
	}
	if !errors.Is(err, store.ErrUnavailable) { // an outage is logged once, and not for each request
		slog.Error("cannot read a key's usage", "key", c.KeyID, "error", err)
	}
	refusal = wire.Errorf(http.StatusServiceUnavailable, wire.FaultServer, "the usage of the key %q cannot be read, so its limits cannot be checked", c.KeyName)
	refusal.RetryAfter = busyRetry
	return nil, refusal
}

// reservation is the most that a request in flight can use.
type reservation struct {
	model  string
	at     int64 // Unix milliseconds
	tokens int64
	cost   float64
}

func newReservation(model string, input, output int64, price *catalog.Price) *reservation {
	r := &reservation{model: model}
	if model == "" {
		return r
	}
	input = max(input, 0)
	output = cmp.Or(max(output, 0), defaultOutput)
	output = min(output, 1<<32) // or an absurd max_tokens would overflow the sums
	r.tokens = input + output
	if price != nil {
		r.cost = (float64(input)*max(price.Input, price.CacheWrite) + float64(output)*price.Output) / 1e6
	}
	return r
}

// Spent refuses a caller that has used up a limit on all its models. It needs
// nothing of the request, so it can come before the body is read.
func (g *Guard) Spent(ctx context.Context, c *Caller) *wire.Error {
	if c.key == nil || len(c.key.Limits) == 0 {
		return nil
	}
	readings := slices.DeleteFunc(g.tabs.glance(ctx, c.key), func(r Reading) bool { return !r.Spent || r.Model != "" })
	return refuse(c, readings, "", nil, g.now())
}

// refuse names the limit that keeps the caller waiting longest, if any does.
func refuse(c *Caller, readings []Reading, model string, price *catalog.Price, now time.Time) (refusal *wire.Error) {
	for i := range readings {
		r := &readings[i]
		if !r.counts(model) {
			continue
		}
		var e *wire.Error
		switch {
		case r.Spent && r.ResetsAt.IsZero():
			e = wire.Errorf(http.StatusTooManyRequests, wire.FaultKeyLimit, "the key %q has used up its limit of %s, which only its owner can reset", c.KeyName, &r.Limit)
			e.RetryAfter = totalRetry
		case r.Spent:
			e = wire.Errorf(http.StatusTooManyRequests, wire.FaultKeyLimit, "the key %q has used up its limit of %s, which resets at %s", c.KeyName, &r.Limit, r.ResetsAt.Format(time.RFC3339))
			e.RetryAfter = r.ResetsAt.Sub(now)
			e.ResetAt = r.ResetsAt
		case r.Cost > 0 && price == nil && model != "":
			e = wire.Errorf(http.StatusForbidden, wire.FaultNoPrice, "the key %q has a limit of %s, and %s has no price to count; the owner sets one with `magpie model price`", c.KeyName, &r.Limit, model)
		case r.reached(r.UsedTokens+r.ReservedTokens, r.UsedCost+r.ReservedCost):
			e = wire.Errorf(http.StatusTooManyRequests, wire.FaultKeyLimit, "requests in flight have reserved what the key %q has left of its limit of %s", c.KeyName, &r.Limit)
			e.RetryAfter = busyRetry
		}
		if e != nil && (refusal == nil || e.RetryAfter > refusal.RetryAfter) {
			refusal = e
		}
	}
	return refusal
}

// Readings says where each of a key's limits stands.
func (g *Guard) Readings(ctx context.Context, key *Key) ([]Reading, error) {
	return g.tabs.read(ctx, key)
}

// Prepare reads what the keys have spent, where it has not yet, so that none of
// their requests waits for that. keys are all that there are. While it fails, their
// requests are refused.
func (g *Guard) Prepare(ctx context.Context, keys []Key) error { return g.tabs.prepare(ctx, keys) }

// CallerReadings says where the caller's own limits stand. The owner has none.
func (g *Guard) CallerReadings(ctx context.Context, c *Caller) ([]Reading, error) {
	if c.key == nil {
		return nil, nil
	}
	return g.Readings(ctx, c.key)
}
