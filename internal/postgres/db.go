// Package postgres keeps what a team's replicas share: documents, locks, keys'
// spending, seats' lines, notes to each other, and the ledger's tables.
//
// A request waits for it only to pass a limit, for one round trip each. All else
// is read from a copy in memory, and written behind the request.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"magpie/internal/format"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// The variables that make magpie one of a team.
const (
	URLVariable    = "MAGPIE_DATABASE_URL"
	SecretVariable = "MAGPIE_SECRET"
)

const (
	// patience is how long a connection or a small query may take.
	patience = 5 * time.Second
	// retryDelay is the pause before a database that is down is tried again.
	retryDelay = 250 * time.Millisecond

	defaultConnections = 8
	readerConnections  = 4
)

// Config says where the database is. The zero value means that there is none.
type Config struct{ URL, Secret string }

// ConfigFromEnv reads URLVariable and SecretVariable.
func ConfigFromEnv() Config {
	return Config{strings.TrimSpace(os.Getenv(URLVariable)), strings.TrimSpace(os.Getenv(SecretVariable))}
}

// DB is one process's link to the database. It is safe for concurrent use.
type DB struct {
	// Pool is for small queries and writes. Readers is for reports, which must
	// not take the connections that requests need.
	Pool    *pgxpool.Pool
	Readers *sql.DB

	log       *slog.Logger
	documents documents
	outbox    outbox
	identity  identity
	down      atomic.Bool
	behind    atomic.Bool

	ctx    context.Context //nolint:containedctx // ends the work in the background
	cancel context.CancelFunc
	work   sync.WaitGroup
}

// Open connects, brings the tables up to date, checks the secret and reads the documents.
func Open(ctx context.Context, config Config, log *slog.Logger) (*DB, error) {
	if err := checkSecret(config.Secret); err != nil {
		return nil, err
	}
	options, err := parseURL(config.URL)
	if err != nil {
		return nil, err
	}
	db := &DB{log: log}
	db.outbox.init()
	db.ctx, db.cancel = context.WithCancel(context.Background())
	setSession(options.ConnConfig)
	db.identity.guard(options.ConnConfig)
	db.Readers = stdlib.OpenDB(*options.ConnConfig.Copy())
	db.Readers.SetMaxOpenConns(readerConnections)
	tuneForSmallQueries(options)
	if !strings.Contains(config.URL, "pool_max_conns") {
		options.MaxConns = defaultConnections
	}
	if db.Pool, err = pgxpool.NewWithConfig(ctx, options); err != nil {
		return nil, errors.Join(err, db.Readers.Close())
	}
	if err := db.prepare(ctx, config.Secret); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// splitPassword matches an address whose password has a bare @ or /. The rest of that
// password would be read as the host or the database, which errors quote.
var splitPassword = regexp.MustCompile(`^postgres(ql)?://[^@/]*[@/][^?]*@`)

// addressStart matches PostgreSQL's two forms. Any other text with an = in it would be
// sent to the server as the name of a setting, which its error quotes.
var addressStart = regexp.MustCompile(`^(postgres(ql)?://|\w+\s*=)`)

func parseURL(address string) (*pgxpool.Config, error) {
	if splitPassword.MatchString(address) {
		return nil, problem.New("database.splitPassword", "the password in %s seems to have an @ or a /; write them as %%40 and %%2F, or put the password in PGPASSWORD", URLVariable)
	}
	options, err := pgxpool.ParseConfig(address)
	if err != nil || !addressStart.MatchString(address) { // its words could quote the password
		return nil, problem.New("database.url", "%s is not an address such as postgres://user:password@host/database, or has an option or a file that cannot be used", URLVariable)
	}
	return options, nil
}

func setSession(config *pgx.ConnConfig) {
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = patience
	}
	// Unless the address has target_session_attrs, pass over a standby: it takes no writes.
	if config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	config.RuntimeParams["search_path"] = schema
	config.RuntimeParams["application_name"] = "magpie"
	// The statements count on seeing what was committed while they waited for their turn.
	config.RuntimeParams["default_transaction_isolation"] = "read committed"
	config.RuntimeParams["jit"] = "off"
}

func tuneForSmallQueries(options *pgxpool.Config) {
	params := options.ConnConfig.RuntimeParams
	// These tables hold few rows, and many dead ones between two vacuums. A plan
	// made while one was empty would read them all; an index skips them.
	params["enable_seqscan"] = "off"
	params["enable_bitmapscan"] = "off"
	params["plan_cache_mode"] = "force_generic_plan"
	// A process that stops in the middle of a write must not hold up the others.
	params["idle_in_transaction_session_timeout"] = "30s"
	// A ping would be a second round trip. The outbox notices a restart within a second.
	options.ShouldPing = func(_ context.Context, conn pgxpool.ShouldPingParams) bool { return conn.IdleDuration > time.Minute }
}

func (db *DB) prepare(ctx context.Context, secret string) error {
	if err := db.Pool.Ping(ctx); err != nil {
		return problem.New("database.connect", "cannot connect to the database of %s: %w", URLVariable, err)
	}
	if err := db.migrate(ctx); err != nil {
		return problem.New("database.migrate", "cannot set up the tables in the database of %s: %w", URLVariable, err)
	}
	if err := db.unseal(ctx, secret); err != nil {
		return err
	}
	return db.Sync(ctx)
}

// Down reports whether the database failed to answer when last asked.
func (db *DB) Down() bool { return db.down.Load() }

// Close sends what is left to send, gives up all holds, and disconnects.
func (db *DB) Close() error {
	db.cancel()
	db.work.Wait()
	db.leave()
	db.Pool.Close()
	return db.Readers.Close()
}

// ask sends a batch, which is one transaction and one round trip, for someone who waits.
func (db *DB) ask(ctx context.Context, batch *pgx.Batch) error {
	if db.Down() {
		return store.ErrUnavailable
	}
	// A caller who hangs up would otherwise cost a connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return Explain(db.Pool.SendBatch(ctx, batch).Close())
}

// Explain makes an error match store.ErrUnavailable, unless the database refused a statement.
func Explain(err error) error {
	if err == nil || errors.Is(err, store.ErrUnavailable) || errors.Is(err, context.Canceled) {
		return err
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.SeverityUnlocalized == "ERROR" {
		return problem.New("database.refused", "the team's database answered: %w", err)
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

// text makes a name that a caller chose fit for a column and its index.
func text(name string) string {
	const longest = 1024
	return strings.ReplaceAll(strings.ToValidUTF8(format.Cut(name, longest), "?"), "\x00", "?")
}
