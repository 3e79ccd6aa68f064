package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"magpie/internal/postgres"
	"magpie/internal/problem"
)

const (
	writeDelay = 500 * time.Millisecond
	batchSize  = 1024 // rows that are written without waiting for writeDelay
	retryDelay = 5 * time.Second
	// maxWaiting bounds the memory that a failing disk can cost, to some 30 MB.
	maxWaiting = 50_000
)

// Options adjusts a Ledger.
type Options struct {
	Log *slog.Logger
	// Bindings gives the conversations' places that have changed, to be saved
	// along with the rows, the oldest first. It may be nil.
	Bindings func() []Binding
	// Seen is shown each row once, in batches, whether or not it can be saved.
	// It must not call the Ledger or keep the slice, and may be nil.
	Seen func([]*Row)
}

// Ledger is the usage database. It is safe for concurrent use, by several
// processes too.
type Ledger struct {
	engine  engine
	options Options

	queue   atomic.Pointer[Row] // the newest row, linked to those before it
	waiting atomic.Int64        // in queue and backlog
	dropped atomic.Int64
	failing atomic.Bool // failure is set

	writeMu  sync.Mutex
	backlog  []*Row
	retried  int // how many of its rows were in a write that failed
	spool    spool
	closed   bool
	writer   writer
	failure  error
	retry    *time.Timer // set while failure is
	bindings bindingsBacklog
}

// New returns the ledger at path. It touches nothing until it is used.
func New(path string, options Options) *Ledger { return newOn(&file{path: path}, options) }

// NewInTeam returns the one ledger of a team's replicas.
func NewInTeam(db *postgres.DB, options Options) *Ledger { return newOn(server{db}, options) }

func newOn(e engine, options Options) *Ledger {
	options.Log = cmp.Or(options.Log, slog.Default())
	return &Ledger{engine: e, options: options}
}

// Record queues a row, which must not change afterwards. It takes no lock and
// never waits.
func (l *Ledger) Record(row *Row) {
	waiting := l.waiting.Add(1)
	if waiting > maxWaiting {
		l.waiting.Add(-1)
		l.dropped.Add(1)
		return
	}
	for {
		previous := l.queue.Load()
		row.next = previous
		if !l.queue.CompareAndSwap(previous, row) {
			continue
		}
		if previous == nil {
			time.AfterFunc(writeDelay, l.flushUnlessFailing)
		}
		if waiting%batchSize == 0 {
			go l.flushUnlessFailing()
		}
		return
	}
}

func (l *Ledger) flushUnlessFailing() {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.failure == nil {
		l.flush(false)
	} else if l.spool.path != "" {
		l.collect()
		l.spoolBacklog()
	}
}

// Flush writes every row recorded so far. If it cannot, they are kept and tried
// again, and the error says so. It also reports rows that were ever lost.
func (l *Ledger) Flush() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.flush(true)
	var problems []error
	if l.failure != nil {
		problems = append(problems, problem.New("usage.unsaved", "usage cannot be saved, and %d rows wait in memory: %w", l.waiting.Load(), l.failure))
	}
	if dropped := l.dropped.Load(); dropped > 0 {
		problems = append(problems, problem.New("usage.lost", "%d usage rows were lost because they could not be saved in time", dropped))
	}
	return errors.Join(problems...)
}

// Failing reports whether the last write failed. It never waits.
func (l *Ledger) Failing() bool { return l.failing.Load() }

// collect moves the queue to the backlog. The caller holds writeMu.
func (l *Ledger) collect() {
	fresh := len(l.backlog)
	for row := l.queue.Swap(nil); row != nil; {
		l.backlog = append(l.backlog, row)
		next := row.next
		row.next = nil // or a subscriber's one row would keep the whole batch alive
		row = next
	}
	slices.Reverse(l.backlog[fresh:])
	if l.options.Seen != nil && len(l.backlog) > fresh {
		l.options.Seen(l.backlog[fresh:])
	}
}

// flush writes what waits. The caller holds writeMu.
func (l *Ledger) flush(everything bool) {
	l.collect()
	bindings := l.bindings.due(l.options.Bindings, everything)
	if len(l.backlog) == 0 && len(bindings) == 0 {
		return
	}

	err := l.explain(l.writer.write(l.engine, l.backlog, l.retried, bindings))
	switch {
	case err != nil && l.failure == nil:
		l.options.Log.Error("usage cannot be saved; requests go on, and their rows wait", "error", err)
	case err == nil && l.failure != nil:
		l.options.Log.Info("usage is being saved again", "lost", l.dropped.Load())
	}
	if l.retry != nil {
		l.retry.Stop()
	}
	l.failure = err
	l.failing.Store(err != nil)
	if err != nil {
		l.retried = len(l.backlog)
		l.spoolBacklog()
		if !l.closed {
			l.retry = time.AfterFunc(retryDelay, func() { _ = l.Flush() })
		}
		return
	}
	l.waiting.Add(-int64(len(l.backlog)))
	l.backlog = nil
	l.retried = 0
	l.spool.clear()
	l.bindings.unsaved = nil
}

func (l *Ledger) explain(err error) error {
	if err == nil {
		return nil
	}
	return l.engine.explain(err)
}

// Close writes what waits and closes the ledger.
func (l *Ledger) Close() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.closed = true
	l.flush(true)
	var err error
	switch {
	case l.failure == nil:
	case l.spool.rows > 0 && l.spool.rows == len(l.backlog):
		l.options.Log.Warn("usage rows wait in a file until this gateway starts again", "rows", l.spool.rows, "file", l.spool.path)
	default:
		err = fmt.Errorf("%d usage rows are lost: %w", len(l.backlog)-l.spool.rows, l.failure)
	}
	l.writer.close()
	return errors.Join(err, l.engine.close())
}
