package postgres

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"magpie/internal/store"
)

// A hold is a row that says "this process has that": a lock, a place in a seat's line,
// or a part of a key's budget. It lasts until it is released, or its process has been
// silent for a lease. Unlike PostgreSQL's own locks, it outlives a restart of the database.

const deleteHold = "DELETE FROM holds WHERE process = $1 AND id = $2"

// newHold returns the id for a hold that is about to be asked for.
func (db *DB) newHold() (id int64) {
	db.change(func(o *outbox) {
		o.lastHold++
		id = o.lastHold
		o.holds[id] = true
	})
	return id
}

// release gives a hold up behind the caller, in one transaction with some statements.
func (db *DB) release(hold int64, along ...statement) {
	db.change(func(o *outbox) {
		delete(o.holds, hold)
		o.statements = append(o.statements, newStatement(deleteHold, o.process, hold))
		o.statements = append(o.statements, along...)
	})
	db.outbox.hurry()
}

// forget is release for a hold that was not given, or may not have been. The next
// heartbeat deletes it if it was.
func (db *DB) forget(hold int64) {
	db.change(func(o *outbox) { delete(o.holds, hold) })
}

// TryLock implements store.Team.
func (db *DB) TryLock(name string) (unlock func(), err error) {
	name = text("lock " + name)
	hold := db.newHold()
	taken := false
	var batch pgx.Batch
	batch.Queue("SELECT take_turn($1)", name)
	batch.Queue("INSERT INTO holds (process, id, name) SELECT $1, $2, $3 WHERE NOT EXISTS (SELECT FROM holds WHERE name = $3)",
		db.outbox.process, hold, name).Exec(func(result pgconn.CommandTag) error {
		taken = result.RowsAffected() == 1
		return nil
	})
	err = db.ask(context.Background(), &batch)
	switch {
	case err == nil && taken:
		err = db.Sync(context.Background())
	case err == nil:
		err = store.ErrLocked
	}
	if err != nil {
		db.forget(hold)
		return nil, err
	}
	return sync.OnceFunc(func() { db.unlock(hold) }), nil
}

// unlock waits for the database, so that the lock can be taken again at once.
func (db *DB) unlock(hold int64) {
	var batch pgx.Batch
	batch.Queue(deleteHold, db.outbox.process, hold)
	_ = db.ask(context.Background(), &batch) // if it fails, a heartbeat does it
	db.forget(hold)
}
