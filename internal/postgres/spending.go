package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Counter names what a gateway key has spent on some models, from a moment on.
type Counter struct {
	Key    string
	Models string // "provider/model", "provider/*", or empty for all
	Since  int64  // Unix milliseconds
}

// Spent is what some requests used.
type Spent struct {
	Input, Output, CacheRead, CacheWrite int64
	Estimated, Unpriced                  int64 // how many requests were
	Cost                                 float64
}

// Ceiling is a limit on a counter. Tokens or a Cost of 0 is none.
type Ceiling struct {
	Counter
	Tokens     int64
	Cost       float64
	CacheReads bool // they count as tokens
}

// Standing is what a counter has counted, and what requests in flight have reserved.
type Standing struct {
	Open           bool // OpenCounter has been called for it
	Spent          Spent
	ReservedTokens int64
	ReservedCost   float64
}

// Reservation is the most that a request of a key can use.
type Reservation struct {
	Key, Model string
	At         int64 // Unix milliseconds
	Tokens     int64
	Cost       float64

	hold int64 // 0 unless Reserve has set it aside
}

// standings has a row for each ceiling of the key $1, and says whether it leaves room.
const standings = `WITH standings AS (
	SELECT place, c.key IS NOT NULL AS open,
		coalesce(input, 0), coalesce(output, 0), coalesce(cache_read, 0), coalesce(cache_write, 0),
		coalesce(estimated, 0), coalesce(unpriced, 0), coalesce(c.cost, 0), reserved.tokens, reserved.cost,
		c.key IS NOT NULL
			AND (l.tokens = 0 OR input + output + cache_write + cache_read * cache_reads::int + reserved.tokens < l.tokens)
			AND (l.cost = 0 OR c.cost + reserved.cost < l.cost) AS room
	FROM unnest($2::text[], $3::bigint[], $4::bigint[], $5::float8[], $6::boolean[])
		WITH ORDINALITY AS l (models, since, tokens, cost, cache_reads, place)
	LEFT JOIN counters AS c ON c.key = $1 AND c.models = l.models AND c.since = l.since
	CROSS JOIN LATERAL (
		SELECT coalesce(sum(tokens), 0)::bigint AS tokens, coalesce(sum(cost), 0) AS cost
		FROM holds WHERE name = 'key ' || $1 AND at >= l.since AND covers(l.models, model)
	) AS reserved
)`

const (
	readStandings = standings + " SELECT * FROM standings ORDER BY place"
	reserveIfRoom = standings + `, held AS (
		INSERT INTO holds (process, id, name, model, at, tokens, cost)
		SELECT $7, $8, 'key ' || $1, $9, $10, $11, $12 WHERE (SELECT bool_and(room) FROM standings)
	) SELECT * FROM standings ORDER BY place`
)

// Standings reads the counters of some ceilings of one key. There must be at least one.
func (db *DB) Standings(ctx context.Context, ceilings []Ceiling) ([]Standing, error) {
	var result standingsResult
	var batch pgx.Batch
	batch.Queue(readStandings, ceilingArgs(ceilings)...).Query(result.scan)
	err := db.ask(ctx, &batch)
	return result.standings, err
}

// Reserve is Standings, and sets r aside if every counter is open and below its
// ceiling. The standings are from before that.
func (db *DB) Reserve(ctx context.Context, ceilings []Ceiling, r *Reservation) ([]Standing, error) {
	hold := db.newHold()
	args := append(ceilingArgs(ceilings), db.outbox.process, hold, text(r.Model), r.At, r.Tokens, r.Cost)
	var result standingsResult
	var batch pgx.Batch
	batch.Queue(noSync+", take_turn('key ' || $1)", text(r.Key))
	batch.Queue(reserveIfRoom, args...).Query(result.scan)
	err := db.ask(ctx, &batch)
	if err != nil || result.full {
		db.forget(hold)
	} else {
		r.hold = hold
	}
	return result.standings, err
}

func ceilingArgs(ceilings []Ceiling) []any {
	var (
		models        []string
		since, tokens []int64
		costs         []float64
		cacheReads    []bool
	)
	for _, c := range ceilings {
		models = append(models, text(c.Models))
		since = append(since, c.Since)
		tokens = append(tokens, c.Tokens)
		costs = append(costs, c.Cost)
		cacheReads = append(cacheReads, c.CacheReads)
	}
	return []any{text(ceilings[0].Key), models, since, tokens, costs, cacheReads}
}

type standingsResult struct {
	standings []Standing
	full      bool // a ceiling leaves no room
}

func (r *standingsResult) scan(rows pgx.Rows) error {
	var s Standing
	var room bool
	spent := &s.Spent
	into := []any{
		nil, &s.Open, &spent.Input, &spent.Output, &spent.CacheRead, &spent.CacheWrite,
		&spent.Estimated, &spent.Unpriced, &spent.Cost, &s.ReservedTokens, &s.ReservedCost, &room,
	}
	_, err := pgx.ForEachRow(rows, into, func() error {
		r.standings = append(r.standings, s)
		r.full = r.full || !room
		return nil
	})
	return err
}

// Settle adds what a request used to the counters that take it, in place of its
// reservation if that was set aside. It does not wait.
func (db *DB) Settle(r *Reservation, used Spent) {
	count := newStatement(`UPDATE counters SET
		input = input + $4, output = output + $5, cache_read = cache_read + $6, cache_write = cache_write + $7,
		estimated = estimated + $8, unpriced = unpriced + $9, cost = cost + $10
		WHERE key = $1 AND since <= $2 AND covers(models, $3)`,
		text(r.Key), r.At, text(r.Model), used.Input, used.Output, used.CacheRead, used.CacheWrite, used.Estimated, used.Unpriced, used.Cost)
	switch {
	case r.hold != 0:
		db.release(r.hold, count)
	case used != Spent{}:
		db.later(count)
	}
	r.hold = 0
}

// OpenCounter starts a counter at what was spent before. One that is open already
// only rises, since it counts a request before the ledger has its row.
func (db *DB) OpenCounter(ctx context.Context, c Counter, s Spent) error {
	var batch pgx.Batch
	batch.Queue(`INSERT INTO counters AS c VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (key, models, since) DO UPDATE SET
			input = greatest(c.input, $4), output = greatest(c.output, $5),
			cache_read = greatest(c.cache_read, $6), cache_write = greatest(c.cache_write, $7),
			estimated = greatest(c.estimated, $8), unpriced = greatest(c.unpriced, $9), cost = greatest(c.cost, $10)`,
		text(c.Key), text(c.Models), c.Since, s.Input, s.Output, s.CacheRead, s.CacheWrite, s.Estimated, s.Unpriced, s.Cost)
	return db.ask(ctx, &batch)
}

// KeepCounters deletes all counters but those given, and returns which of them are open.
func (db *DB) KeepCounters(ctx context.Context, kept []Counter) (open map[Counter]bool, err error) {
	var keys, models []string
	var since []int64
	for _, c := range kept {
		keys = append(keys, text(c.Key))
		models = append(models, text(c.Models))
		since = append(since, c.Since)
	}
	var batch pgx.Batch
	batch.Queue("SELECT take_turn('batch')")
	batch.Queue("DELETE FROM counters WHERE (key, models, since) NOT IN (SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[]))", keys, models, since)
	open = map[Counter]bool{}
	batch.Queue("SELECT key, models, since FROM counters").Query(func(rows pgx.Rows) error {
		var c Counter
		_, err := pgx.ForEachRow(rows, []any{&c.Key, &c.Models, &c.Since}, func() error {
			open[c] = true
			return nil
		})
		return err
	})
	err = db.ask(ctx, &batch)
	return open, err
}
