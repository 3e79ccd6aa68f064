// Package pgtest gives tests databases of their own, on the real PostgreSQL server
// that MAGPIE_TEST_DATABASE_URL names. Its user must be able to create databases.
package pgtest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"magpie/internal/postgres"
)

// Variable names the server.
const Variable = "MAGPIE_TEST_DATABASE_URL"

// Database is an empty database that lasts as long as its test.
type Database struct {
	postgres.Config
	tb   testing.TB
	name string
}

// New makes one. With no server it skips the test, unless it runs in CI.
func New(tb testing.TB) *Database {
	tb.Helper()
	if os.Getenv(Variable) == "" && os.Getenv("CI") == "" {
		tb.Skip("set " + Variable + " to test against PostgreSQL")
	}
	address, err := url.Parse(os.Getenv(Variable))
	if err != nil || address.Scheme == "" {
		tb.Fatal(Variable + " is not a URL")
	}
	d := &Database{tb: tb, name: "test_" + strings.ToLower(rand.Text())}
	d.onServer("CREATE DATABASE " + d.name)
	tb.Cleanup(func() { d.onServer("DROP DATABASE " + d.name + " WITH (FORCE)") })
	address.Path = "/" + d.name
	d.Config = postgres.Config{URL: address.String(), Secret: rand.Text()}
	return d
}

func (d *Database) onServer(statement string) {
	d.tb.Helper()
	ctx := context.Background() // the test's own has ended by the time of its clean-up
	conn, err := pgx.Connect(ctx, os.Getenv(Variable))
	if err != nil {
		d.tb.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		d.tb.Fatal(err)
	}
}

// Open connects as one more process would.
func (d *Database) Open() *postgres.DB {
	d.tb.Helper()
	db, err := postgres.Open(d.tb.Context(), d.Config, slog.New(slog.DiscardHandler))
	if err != nil {
		d.tb.Fatal(err)
	}
	d.tb.Cleanup(func() { _ = db.Close() })
	return db
}

// Stop cuts every connection to the database, and refuses new ones until Start.
func (d *Database) Stop() {
	d.onServer("ALTER DATABASE " + d.name + " ALLOW_CONNECTIONS false")
	d.onServer("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '" + d.name + "'")
}

// Start ends what Stop began.
func (d *Database) Start() { d.onServer("ALTER DATABASE " + d.name + " ALLOW_CONNECTIONS true") }

// SetReadOnly decides whether the connections that are opened from now on may write.
func (d *Database) SetReadOnly(readOnly bool) {
	d.onServer("ALTER DATABASE " + d.name + " SET default_transaction_read_only = " + strconv.FormatBool(readOnly))
}

// Both runs a test twice: with nil, for the implementation that needs no server, and with a database.
func Both(t *testing.T, test func(t *testing.T, d *Database)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, nil) })
	t.Run("postgres", func(t *testing.T) { test(t, New(t)) })
}
