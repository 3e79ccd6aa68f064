package postgres

import (
	"context"
	_ "embed"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"magpie/internal/problem"
)

// schema keeps magpie's tables apart from whatever else the database holds.
const schema = "magpie"

//go:embed migrations/1.sql
var firstMigration string

// migrations[n] takes the tables from version n to n+1. Released ones never change,
// and a new one leaves the last release able to run, since replicas are upgraded one by one.
var migrations = []string{firstMigration}

const (
	versionQuery   = "SELECT coalesce(max(version), 0) FROM migrations"
	undefinedTable = "42P01"
)

func (db *DB) migrate(ctx context.Context) error {
	var version int
	err := db.Pool.QueryRow(ctx, versionQuery).Scan(&version)
	if err != nil && !hasCode(err, undefinedTable) || version == len(migrations) {
		return err
	}
	return pgx.BeginFunc(ctx, db.Pool, func(tx pgx.Tx) error {
		// Replicas that start together wait here, and all but the first find nothing to do.
		// The schema may have been made for a user who has no right to make one.
		_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('magpie migrations', 0));
			DO $$ BEGIN
				IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'magpie') THEN CREATE SCHEMA magpie; END IF;
			END $$;
			CREATE TABLE IF NOT EXISTS magpie.migrations (version integer PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())`)
		if err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, versionQuery).Scan(&version); err != nil {
			return err
		}
		if version > len(migrations) {
			return problem.New("usage.laterVersion", "it is of version %d, from a later magpie; this one reads up to %d", version, len(migrations))
		}
		for ; version < len(migrations); version++ {
			if _, err := tx.Exec(ctx, migrations[version]); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, "INSERT INTO migrations VALUES ($1)", version+1); err != nil {
				return err
			}
		}
		return nil
	})
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}
