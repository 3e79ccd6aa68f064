package ledger

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"magpie/internal/postgres"
	"magpie/internal/store"
)

// writePatience bounds one write to a server that has stopped answering.
const writePatience = 20 * time.Second

// server is the engine that keeps a ledger in a team's PostgreSQL.
type server struct{ db *postgres.DB }

func (s server) read(ctx context.Context, work func(*sql.Tx) error) error {
	if s.db.Down() {
		return store.ErrUnavailable
	}
	return transact(ctx, s.db.Readers, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}, work)
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?\d*`) })

// dialect numbers the placeholders as SQLite does: a bare one follows the highest so far.
func (server) dialect(query string) string {
	highest := 0
	return placeholder().ReplaceAllStringFunc(query, func(mark string) string {
		number, err := strconv.Atoi(mark[1:])
		if err != nil {
			number = highest + 1
		}
		highest = max(highest, number)
		return "$" + strconv.Itoa(number)
	})
}

func (server) explain(err error) error { return postgres.Explain(err) }

// close leaves the database to whoever opened it.
func (server) close() error { return nil }

func (s server) connect() (connection, error) {
	return &serverConnection{server: s, queries: map[string]string{}}, nil
}

// serverConnection gathers statements, and sends them together when an answer is needed.
type serverConnection struct {
	server  server
	queries map[string]string // each in the server's dialect

	// These are set from begin until the commit.
	ctx    context.Context //nolint:containedctx // lives for one transaction
	cancel context.CancelFunc
	tx     pgx.Tx
	queued *pgx.Batch
}

// generationQuery gives another number once rows may be gone: after an import, a restore
// of a dump, which makes the table anew, or a change to another server, which may be behind.
const generationQuery = `SELECT hashtextextended(concat_ws(' ', generation, tableoid, extract(epoch FROM pg_postmaster_start_time())), 0)
	FROM ledger_state FOR UPDATE`

func (c *serverConnection) begin(ids []int64) (f found, err error) {
	if c.server.db.Down() {
		return f, store.ErrUnavailable
	}
	c.ctx, c.cancel = context.WithTimeout(context.Background(), writePatience)
	if c.tx, err = c.server.db.Pool.Begin(c.ctx); err != nil {
		return f, err
	}
	// Writers take turns, since they add to the same sums and must agree on the days.
	c.queued = new(pgx.Batch)
	c.queued.Queue(generationQuery).QueryRow(func(row pgx.Row) error { return row.Scan(&f.generation) })
	var taken []int64
	err = c.scan("SELECT array_agg(id) FROM calls WHERE id = ANY (?)", []any{ids}, &taken)
	f.taken = map[int64]bool{}
	for _, id := range taken {
		f.taken[id] = true
	}
	return f, err
}

func (c *serverConnection) queue(query string, values []any) *pgx.QueuedQuery {
	if c.queries[query] == "" {
		c.queries[query] = c.server.dialect(query)
	}
	return c.queued.Queue(c.queries[query], slices.Clone(values)...)
}

func (c *serverConnection) send() error {
	batch := c.queued
	c.queued = new(pgx.Batch)
	return c.tx.SendBatch(c.ctx, batch).Close()
}

func (c *serverConnection) exec(query string, values ...any) error {
	c.queue(query, values)
	return nil
}

func (c *serverConnection) scan(query string, values []any, into ...any) error {
	c.queue(query, values).QueryRow(func(row pgx.Row) error { return row.Scan(into...) })
	return c.send()
}

func (c *serverConnection) commit() error {
	if err := c.send(); err != nil {
		return err
	}
	defer c.close()
	return c.tx.Commit(c.ctx)
}

func (c *serverConnection) close() {
	if c.tx != nil {
		_ = c.tx.Rollback(c.ctx) // fails only after a commit, or an error already in hand
		c.tx = nil
	}
	if c.cancel != nil {
		c.cancel()
	}
}
