package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"magpie/internal/problem"
)

// ErrReplaced says that the address now leads to another database than the one that was opened.
var ErrReplaced = problem.New("database.replaced", "the database of %s has been made anew since this process started; start it again", URLVariable)

var errEmpty = errors.New("the database has been made anew, and has no providers yet; import an export into it")

const identityQuery = `SELECT encode(salt, 'hex'),
	EXISTS (SELECT FROM documents WHERE name IN ('providers.json', 'plugins.json')) FROM secret`

// identity tells a database from one that is made anew at its address, by the random
// salt of its secret. A document that is encrypted for one cannot be read in the other.
type identity struct {
	id       atomic.Pointer[string] // nil until the salt has been read
	replaced chan struct{}
}

func (i *identity) set(salt []byte) { i.id.Store(new(hex.EncodeToString(salt))) }

// guard makes each new connection fail unless it is to the database that was opened.
func (i *identity) guard(config *pgx.ConnConfig) {
	i.replaced = make(chan struct{})
	announce := sync.OnceFunc(func() { close(i.replaced) })
	validate := config.ValidateConnect
	config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if err := validate(ctx, conn); err != nil {
			return err
		}
		err := i.check(ctx, conn)
		if errors.Is(err, ErrReplaced) {
			announce()
		}
		return err
	}
}

func (i *identity) check(ctx context.Context, conn *pgconn.PgConn) error {
	opened := i.id.Load()
	if opened == nil {
		return nil
	}
	found := conn.ExecParams(ctx, identityQuery, nil, nil, nil, nil).Read()
	if found.Err != nil || len(found.Rows) == 0 {
		return cmp.Or(found.Err, errEmpty)
	}
	id, hasSetUp := string(found.Rows[0][0]), string(found.Rows[0][1]) == "t"
	switch {
	case id == *opened:
		return nil
	case hasSetUp:
		return ErrReplaced
	}
	return errEmpty // any command makes the tables, and the last configuration is better than none
}

// ID is the same for all processes that use one database, however they spell its address.
func (db *DB) ID() string { return *db.identity.id.Load() }

// Replaced is closed once another database, with a set-up, is found at the address.
// Nothing is ever read from that one, or written to it.
func (db *DB) Replaced() <-chan struct{} { return db.identity.replaced }
