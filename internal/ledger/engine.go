package ledger

import (
	"context"
	"database/sql"
)

// An engine is where a ledger lies: a file, or a team's server. The queries are
// written once, in the SQL that both take, with SQLite's placeholders.
type engine interface {
	// read runs work on one consistent view.
	read(ctx context.Context, work func(*sql.Tx) error) error
	// dialect gives a query the engine's placeholders.
	dialect(query string) string
	connect() (connection, error)

	// copyTo and replace work with a SQLite file of the latest version.
	copyTo(ctx context.Context, path string) error
	replace(ctx context.Context, path string) error

	// explain names the ledger in an error.
	explain(error) error
	close() error
}

// A connection makes one write transaction at a time.
type connection interface {
	// begin waits for other writers. ids are those of the calls that are to be written.
	begin(ids []int64) (found, error)
	// exec may put a statement off, and so report its error later. What the values
	// point to must stay the same until the commit.
	exec(query string, values ...any) error
	scan(query string, values []any, into ...any) error
	commit() error
	// close rolls back what was not committed.
	close()
}

// found is how a writer finds the ledger.
type found struct {
	generation int64          // changes when another process replaces the ledger
	taken      map[int64]bool // the ids that calls have already
}

func transact(ctx context.Context, db *sql.DB, options *sql.TxOptions, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only after a commit, or an error already in hand
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}
