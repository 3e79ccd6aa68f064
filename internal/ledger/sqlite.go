package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"magpie/internal/problem"
)

// With WAL, synchronous=NORMAL survives a killed process without a sync for
// each batch. The cache is 512 KiB: writes touch only the tables' ends.
const connectionOptions = "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(NORMAL)&_pragma=cache_size(-512)&_pragma=journal_size_limit(4194304)"

// file is the engine that keeps a ledger in SQLite.
type file struct {
	path string

	mu     sync.Mutex
	db     *sql.DB
	closed bool
}

// database opens the file on first use, and tries again after a failure.
func (f *file) database() (*sql.DB, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db != nil {
		return f.db, nil
	}
	if f.closed {
		return nil, os.ErrClosed
	}
	db, err := open(f.path)
	f.db = db
	return db, err
}

func (f *file) read(ctx context.Context, work func(*sql.Tx) error) error {
	db, err := f.database()
	if err != nil {
		return err
	}
	return transact(ctx, db, &sql.TxOptions{ReadOnly: true}, work)
}

func (*file) dialect(query string) string { return query }

func (f *file) close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	if f.db != nil {
		err = f.db.Close()
		f.db = nil
	}
	return err
}

// explain names the file in an error of SQLite's, and the remedy if it is damaged.
func (f *file) explain(err error) error {
	const primaryCode = 0xff
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		if code := cause.Code() & primaryCode; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
			return problem.New("usage.damaged", "%s is damaged (%w); stop the gateway, then put back a copy or move it away to start afresh", f.path, err)
		}
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

func open(path string) (*sql.DB, error) {
	// Made here so that it, and the files SQLite keeps beside it, are private.
	// One that exists is left alone: closing it would drop this process's locks.
	if file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: connectionOptions}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(1)
	if err := migrate(context.Background(), db); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == len(migrations) {
		return err
	}
	return transact(ctx, db, nil, func(tx *sql.Tx) error {
		// Another process may have got here first.
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
		if version > len(migrations) {
			return problem.New("usage.laterVersion", "it is of version %d, from a later magpie; this one reads up to %d", version, len(migrations))
		}
		_, err := tx.ExecContext(ctx, strings.Join(migrations[version:], "")+fmt.Sprint("PRAGMA user_version = ", len(migrations)))
		return err
	})
}

func (f *file) copyTo(ctx context.Context, path string) error {
	db, err := f.database()
	if err == nil {
		_, err = db.ExecContext(ctx, "VACUUM INTO ?", path)
	}
	return err
}

func (f *file) replace(ctx context.Context, path string) error {
	db, err := f.database()
	if err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driverConn any) error {
		type restorer interface {
			NewRestore(source string) (*sqlite.Backup, error)
		}
		restore, err := driverConn.(restorer).NewRestore(path)
		if err != nil {
			return err
		}
		const everyPage = -1
		_, err = restore.Step(everyPage)
		return errors.Join(err, restore.Finish())
	})
}

func (f *file) connect() (connection, error) {
	db, err := f.database()
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &fileConnection{conn, map[string]*sql.Stmt{}}, nil
}

// fileConnection is the writer's own, so that readers never hold it up.
type fileConnection struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt // prepared once for its life
}

// One gateway writes to a file, and a commit that fails has not happened, so no id is taken.
func (c *fileConnection) begin([]int64) (found, error) { return found{}, c.exec("BEGIN IMMEDIATE") }

func (c *fileConnection) commit() error { return c.exec("COMMIT") }

func (c *fileConnection) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = c.statements[query]; statement != nil {
		return statement, nil
	}
	if statement, err = c.conn.PrepareContext(context.Background(), query); err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *fileConnection) exec(query string, values ...any) error {
	statement, err := c.prepare(query) //nolint:sqlclosecheck // kept until the connection closes
	if err == nil {
		_, err = statement.ExecContext(context.Background(), values...)
	}
	return err
}

func (c *fileConnection) scan(query string, values []any, into ...any) error {
	statement, err := c.prepare(query) //nolint:sqlclosecheck // kept until the connection closes
	if err != nil {
		return err
	}
	return statement.QueryRowContext(context.Background(), values...).Scan(into...)
}

func (c *fileConnection) close() {
	_, _ = c.conn.ExecContext(context.Background(), "ROLLBACK") // fails if no transaction is open
	for _, statement := range c.statements {
		statement.Close()
	}
	c.conn.Close()
}
