package postgres

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"magpie/internal/pause"
)

const (
	// heartbeat is the longest that a process goes without sending a batch.
	heartbeat = time.Second
	// lease is how long a process may be silent before what it holds is freed.
	lease = 8 * time.Second
	// batchGap lets the statements of a busy gateway gather.
	batchGap = 2 * time.Millisecond

	appliedBefore = "MG001"
)

// outbox holds the writes that nobody waits for. They go in numbered batches, and a
// batch is sent until it is known to have been applied, so each takes effect once.
type outbox struct {
	process int64 // this one's id
	wake    chan struct{}

	mu         sync.Mutex // guards the next five
	started    bool
	statements []statement
	notes      map[string]Note // by subject
	holds      map[int64]bool  // the ids of those that are not released
	lastHold   int64

	// These belong to whoever sends.
	unsent      []statement // the batch that is being tried
	batches     int64
	checkedAt   time.Time // when a batch last listed the holds
	lastSent    time.Time
	steadySince time.Time // batches have gone through since then, without a long gap
	sweptAt     time.Time
}

type statement struct {
	sql  string
	args []any
}

func newStatement(sql string, args ...any) statement { return statement{sql, args} }

func (o *outbox) init() {
	o.process = rand.Int64()
	o.wake = make(chan struct{}, 1)
	o.notes = map[string]Note{}
	o.holds = map[int64]bool{}
}

// change edits the outbox. The first change starts the sending, so a command that
// only reads leaves no trace.
func (db *DB) change(edit func(*outbox)) {
	o := &db.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	edit(o)
	if !o.started && db.ctx.Err() == nil {
		o.started = true
		db.work.Go(db.keepSending)
	}
}

// hurry has the next batch sent without waiting for the heartbeat.
func (o *outbox) hurry() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// later has a statement run as soon as the database takes it.
func (db *DB) later(s statement) {
	db.change(func(o *outbox) { o.statements = append(o.statements, s) })
	db.outbox.hurry()
}

func (db *DB) keepSending() {
	for {
		err := db.send()
		db.noteOutcome(err)
		if err != nil {
			if !pause.For(db.ctx, retryDelay) {
				return
			}
			db.outbox.hurry() // for what has gathered behind the batch that failed
			continue
		}
		db.sweepIfDue()
		time.Sleep(batchGap)
		select {
		case <-db.ctx.Done():
			return
		case <-db.outbox.wake:
		case <-time.After(heartbeat):
		}
	}
}

func (db *DB) noteOutcome(err error) {
	failed := err != nil
	wasDown := db.down.Swap(failed)
	if failed {
		// Its other connections are as likely to be dead, and one that was opened
		// while the server took no writes stays read-only.
		db.Pool.Reset()
	}
	switch {
	case failed && !wasDown:
		db.log.Error("the team's database cannot be used; the last configuration serves on, and keys with limits are refused", "error", err)
	case !failed && wasDown:
		db.log.Info("the team's database answers again")
	}
}

// send tries the batch that failed last, or else a new one.
func (db *DB) send() error {
	o := &db.outbox
	if o.unsent == nil {
		o.unsent = o.takeBatch()
	}
	var batch pgx.Batch
	for _, s := range o.unsent {
		batch.Queue(s.sql, s.args...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := db.Pool.SendBatch(ctx, &batch).Close()
	switch {
	case isBadData(err): // it would hold up all that follows, for ever
		db.log.Error("the team's database refused some of this replica's changes", "error", err)
	case err != nil && !hasCode(err, appliedBefore):
		return err
	}
	o.unsent = nil
	if time.Since(o.lastSent) > lease/2 {
		o.steadySince = time.Now()
	}
	o.lastSent = time.Now()
	return nil
}

func isBadData(err error) bool {
	const dataException = "22"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(refusal.Code, dataException)
}

func (o *outbox) takeBatch() []statement {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.batches++
	batch := append([]statement{newStatement("SELECT begin_batch($1, $2)", o.process, o.batches)}, o.statements...)
	o.statements = nil
	if len(o.notes) > 0 {
		batch = append(batch, posting(o.process, o.notes))
		clear(o.notes)
	}
	// A query that timed out may have taken its hold after that was released.
	if time.Since(o.checkedAt) >= heartbeat {
		o.checkedAt = time.Now()
		held := slices.AppendSeq([]int64{}, maps.Keys(o.holds))
		batch = append(batch, newStatement("DELETE FROM holds WHERE process = $1 AND id <= $2 AND id NOT IN (SELECT unnest($3::bigint[]))", o.process, o.lastHold, held))
	}
	return batch
}

// sweepIfDue frees what dead processes held, and deletes what has run out. It waits
// until this process has been heard for a whole lease: after an outage, the others
// are silent only because they have yet to come back.
func (db *DB) sweepIfDue() {
	o := &db.outbox
	if time.Since(o.steadySince) < lease || time.Since(o.sweptAt) < 2*heartbeat {
		return
	}
	o.sweptAt = time.Now()
	var batch pgx.Batch
	batch.Queue("SELECT take_turn('batch')")
	batch.Queue(`DELETE FROM holds WHERE since < now() - $1::interval
		AND process NOT IN (SELECT id FROM processes WHERE seen > now() - $1::interval)`, lease)
	batch.Queue("DELETE FROM processes WHERE seen < now() - interval '7 days'")
	batch.Queue("DELETE FROM sends WHERE at < now() - interval '1 minute'")
	batch.Queue("DELETE FROM notes WHERE until < now()")
	if err := db.ask(db.ctx, &batch); err != nil {
		db.log.Warn("what stopped replicas held is not freed yet", "error", err)
	}
}

// leave sends the last batches, once keepSending has ended. If it cannot, the lease frees the holds.
func (db *DB) leave() {
	o := &db.outbox
	o.mu.Lock()
	started := o.started
	o.started = false
	o.statements = append(o.statements, newStatement("DELETE FROM holds WHERE process = $1", o.process))
	o.mu.Unlock()
	if !started || o.unsent != nil && db.send() != nil {
		return
	}
	_ = db.send()
}
