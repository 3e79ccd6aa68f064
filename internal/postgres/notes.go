package postgres

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"magpie/internal/pause"
)

const (
	documentsChannel = "magpie_documents"
	notesChannel     = "magpie_notes"

	// longestNote keeps a note within the 8,000 bytes of a notification.
	longestNote = 7000
	// mostNotes bounds those that wait to be sent, and those that a new replica reads.
	mostNotes = 16384
)

// Note is something that the other replicas should know. A later one on the same
// subject replaces it.
type Note struct {
	Subject   string
	At, Until time.Time
	Body      string // valid UTF-8, without NUL
	Urgent    bool   // or else it goes with the next heartbeat
}

// Post tells the other replicas of a note, and does not wait. One that is past a
// limit is dropped, so nothing may depend on a note but speed and cost.
func (db *DB) Post(note Note) {
	note.Subject = text(note.Subject)
	db.change(func(o *outbox) {
		if len(note.Body) <= longestNote && len(o.notes) < mostNotes {
			o.notes[note.Subject] = note
		}
	})
	if note.Urgent {
		db.outbox.hurry()
	}
}

// posting saves notes, and sends each to the listeners as "process body".
func posting(process int64, notes map[string]Note) statement {
	var subjects, bodies []string
	var times, ends []time.Time
	for _, note := range notes {
		subjects = append(subjects, note.Subject)
		times = append(times, note.At)
		ends = append(ends, note.Until)
		bodies = append(bodies, note.Body)
	}
	return newStatement(`WITH posted AS (
		INSERT INTO notes SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::timestamptz[], $4::text[])
		ON CONFLICT (subject) DO UPDATE SET at = excluded.at, until = excluded.until, body = excluded.body WHERE notes.at <= excluded.at
		RETURNING body
	) SELECT count(pg_notify($5, $6 || ' ' || body)) FROM posted`,
		subjects, times, ends, bodies, notesChannel, strconv.FormatInt(process, 10))
}

// Follower is told of what happens in the database.
type Follower struct {
	// Hear gets the body of each note that holds, and then of each that another process posts.
	Hear func(body string)
	// Reconnected is called after an outage.
	Reconnected func()
}

// Follow keeps the documents up to date and delivers notes, until Close. It returns
// once the notes so far have been delivered.
func (db *DB) Follow(ctx context.Context, f Follower) error {
	conn, err := db.listen(ctx, f)
	if err != nil {
		return Explain(err)
	}
	db.change(func(*outbox) {}) // a gateway's heartbeat tells it of an outage
	db.work.Go(func() {
		for conn != nil {
			err := db.deliver(conn, f)
			db.behind.Store(true)
			_ = conn.Close(db.ctx)
			if db.ctx.Err() == nil {
				db.log.Warn("the team's edits are not followed until the database can be read again", "error", err)
			}
			db.Pool.Reset()
			db.outbox.hurry()
			conn = db.listenAgain(f)
		}
	})
	return nil
}

// Behind reports whether a follower may be missing the others' edits.
func (db *DB) Behind() bool { return db.behind.Load() }

// listenAgain returns nil once the DB is closed.
func (db *DB) listenAgain(f Follower) *pgx.Conn {
	for pause.For(db.ctx, retryDelay) {
		if db.Down() {
			continue
		}
		if conn, err := db.listen(db.ctx, f); err == nil {
			db.behind.Store(false)
			f.Reconnected()
			return conn
		}
	}
	return nil
}

// listen subscribes, and then catches up, so that nothing falls between the two.
func (db *DB) listen(ctx context.Context, f Follower) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, db.Pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if err := db.catchUp(ctx, conn, f); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

func (db *DB) catchUp(ctx context.Context, conn *pgx.Conn, f Follower) error {
	if _, err := conn.Exec(ctx, "LISTEN "+documentsChannel+"; LISTEN "+notesChannel); err != nil {
		return err
	}
	if err := db.ReadNotes(ctx, f.Hear); err != nil {
		return err
	}
	return db.Sync(ctx)
}

// ReadNotes gives hear the body of each note that holds, oldest first.
func (db *DB) ReadNotes(ctx context.Context, hear func(body string)) error {
	var body string
	rows, _ := db.Pool.Query(ctx, `SELECT body FROM (
		SELECT body, at FROM notes WHERE until > now() ORDER BY at DESC LIMIT $1) AS latest ORDER BY at`, mostNotes) // rows has the error
	_, err := pgx.ForEachRow(rows, []any{&body}, func() error {
		hear(body)
		return nil
	})
	return Explain(err)
}

// deliver passes notifications on until the connection fails.
func (db *DB) deliver(conn *pgx.Conn, f Follower) error {
	own := strconv.FormatInt(db.outbox.process, 10)
	checkAt := time.Now().Add(patience)
	for {
		ctx, cancel := context.WithDeadline(db.ctx, checkAt)
		notification, err := conn.WaitForNotification(ctx)
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			checkAt = time.Now().Add(patience)
			err = db.checkUp(conn)
		case err != nil:
		case notification.Channel == documentsChannel:
			err = db.Sync(db.ctx)
		default:
			if sender, body, _ := strings.Cut(notification.Payload, " "); sender != own {
				f.Hear(body)
			}
		}
		if err != nil {
			return err
		}
	}
}

// checkUp finds what no notification tells of: a network that has dropped the
// connection, and documents that were restored from a dump.
func (db *DB) checkUp(conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(db.ctx, patience)
	defer cancel()
	if err := conn.Ping(ctx); err != nil {
		return err
	}
	return db.Sync(ctx)
}
