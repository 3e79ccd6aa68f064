package ledger

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
)

// tables lists the ledger's tables, which have the same columns in both engines.
var tables = []string{"lanes", "stories", "calls", "days", "totals", "sessions", "session_days", "bindings", "misses", "miss_days"}

// A tableReader goes through the rows of a table. It is a pgx.CopyFromSource.
type tableReader struct {
	*sql.Rows
	columns []string
	values  []any
	into    []any
}

func readTable(ctx context.Context, tx *sql.Tx, table string, use func(*tableReader) error) error {
	rows, err := tx.QueryContext(ctx, "SELECT * FROM "+table) //nolint:gosec // the name is one of tables
	if err != nil {
		return err
	}
	defer rows.Close()
	r := &tableReader{Rows: rows}
	if r.columns, err = rows.Columns(); err != nil {
		return err
	}
	r.values = make([]any, len(r.columns))
	for i, column := range r.columns {
		if column == "try_ms" { // earlier releases stored one try's time as a number
			text := new(sql.NullString)
			r.values[i] = text
			r.into = append(r.into, text)
		} else {
			r.into = append(r.into, &r.values[i])
		}
	}
	if err := use(r); err != nil {
		return err
	}
	return rows.Err()
}

func (r *tableReader) Values() ([]any, error) {
	err := r.Scan(r.into...)
	return r.values, err
}

func (s server) copyTo(ctx context.Context, path string) error {
	target, err := open(path)
	if err != nil {
		return err
	}
	err = s.read(ctx, func(from *sql.Tx) error {
		return transact(ctx, target, nil, func(to *sql.Tx) error {
			for _, table := range tables {
				if err := readTable(ctx, from, table, func(r *tableReader) error { return insertAll(ctx, to, table, r) }); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return errors.Join(err, target.Close())
}

func insertAll(ctx context.Context, tx *sql.Tx, table string, r *tableReader) error {
	insert, err := tx.PrepareContext(ctx, "INSERT INTO "+table+" VALUES "+placeholders(len(r.columns))) //nolint:gosec // the name is one of tables
	if err != nil {
		return err
	}
	defer insert.Close()
	for r.Next() {
		values, err := r.Values()
		if err != nil {
			return err
		}
		if _, err := insert.Exec(values...); err != nil {
			return err
		}
	}
	return nil
}

func (s server) replace(ctx context.Context, path string) error {
	source := &file{path: path}
	err := source.read(ctx, func(from *sql.Tx) error {
		return pgx.BeginFunc(ctx, s.db.Pool, func(to pgx.Tx) error { return replaceTables(ctx, from, to) })
	})
	return errors.Join(err, source.close())
}

func replaceTables(ctx context.Context, from *sql.Tx, to pgx.Tx) error {
	all := strings.Join(tables, ", ")
	if _, err := to.Exec(ctx, "UPDATE ledger_state SET generation = generation + 1; TRUNCATE "+all); err != nil {
		return err
	}
	for _, table := range tables {
		err := readTable(ctx, from, table, func(r *tableReader) error {
			_, err := to.CopyFrom(ctx, pgx.Identifier{table}, r.columns, r)
			return err
		})
		if err != nil {
			return err
		}
	}
	// The keys' counters came from the old ledger. Replicas make them again from the new.
	_, err := to.Exec(ctx, "ANALYZE "+all+`;
		SELECT setval(pg_get_serial_sequence('lanes', 'id'), max(id)) FROM lanes;
		SELECT take_turn('batch');
		DELETE FROM counters`)
	return err
}
