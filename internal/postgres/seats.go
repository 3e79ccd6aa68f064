package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"magpie/internal/pause"
)

// noSync spares a request the wait for the disk. A crash of the database then loses
// the last moment's holds, and so lets in no more than were in flight.
const noSync = "SELECT set_config('synchronous_commit', 'off', true)"

// A request looks at its line the more often, the nearer it is to the front.
const (
	firstLook   = 3 * time.Millisecond
	lookPerSeat = 20 * time.Millisecond
	slowestLook = time.Second
)

// SeatLimits are a seat's limits over all replicas. A limit of 0 is none.
type SeatLimits struct {
	Line       string // what shares AtOnce: an account, or one model on it
	AtOnce     int
	QueueLimit int
	QueueWait  time.Duration

	Rate        string // what shares PerMinute
	PerMinute   int
	LongestWait time.Duration // for a moment to send
}

// Why a seat turns a request away.
var (
	ErrQueueFull = errors.New("the seat's queue is full")
	ErrQueueWait = errors.New("no place came free in time")
)

// RateError says that a seat's next moment to send is further off than LongestWait.
type RateError struct{ Wait time.Duration }

func (e *RateError) Error() string { return "the seat's next free moment is in " + e.Wait.String() }

// seatAnswer is what the function ask_seat returns.
type seatAnswer struct {
	ahead  int
	sendAt *time.Time
	wait   *time.Duration
}

// AwaitSeat waits, first come first served over all replicas, until a request may be
// sent. Call release once it has ended, whatever the error.
func (db *DB) AwaitSeat(ctx context.Context, limits SeatLimits) (release func(), err error) {
	limits.Line = text("line " + limits.Line)
	limits.Rate = text("rate " + limits.Rate)
	var hold int64
	release = func() {}
	if limits.AtOnce > 0 {
		hold = db.newHold()
		release = func() { db.release(hold) }
	}
	answer, err := db.awaitPlace(ctx, hold, &limits)
	switch {
	case err != nil || answer.wait == nil || *answer.wait == 0:
		return release, err
	case *answer.wait > limits.LongestWait:
		return release, &RateError{*answer.wait}
	case !pause.For(ctx, *answer.wait):
		db.later(newStatement("SELECT cancel_send($1, $2)", limits.Rate, *answer.sendAt))
		return release, ctx.Err()
	}
	return release, nil
}

func (db *DB) awaitPlace(ctx context.Context, hold int64, limits *SeatLimits) (seatAnswer, error) {
	began := time.Now()
	for looks := 0; ; looks++ {
		answer, err := db.askSeat(ctx, hold, limits)
		waitingAhead := answer.ahead - limits.AtOnce
		if err != nil || limits.AtOnce == 0 || waitingAhead < 0 {
			return answer, err
		}
		// The place of a request that has just ended is free only a moment later.
		delay := firstLook
		if looks > 0 {
			delay = min(time.Duration(waitingAhead+1)*lookPerSeat, slowestLook)
		}
		switch {
		case looks > 0 && limits.QueueLimit > 0 && waitingAhead >= limits.QueueLimit:
			return answer, ErrQueueFull
		case limits.QueueWait > 0 && time.Since(began) >= limits.QueueWait:
			return answer, ErrQueueWait
		case !pause.For(ctx, delay):
			return answer, ctx.Err()
		}
	}
}

func (db *DB) askSeat(ctx context.Context, hold int64, l *SeatLimits) (answer seatAnswer, err error) {
	var batch pgx.Batch
	batch.Queue(noSync)
	batch.Queue("SELECT * FROM ask_seat($1, $2, $3, $4, $5, $6, $7)",
		db.outbox.process, hold, l.Line, l.AtOnce, l.Rate, l.PerMinute, l.LongestWait,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&answer.ahead, &answer.sendAt, &answer.wait) })
	err = db.ask(ctx, &batch)
	return answer, err
}
