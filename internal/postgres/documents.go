package postgres

import (
	"bytes"
	"context"
	"crypto/cipher"
	"errors"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"magpie/internal/problem"
	"magpie/internal/store"
)

// documents is this process's copy of the team's documents.
type documents struct {
	cipher cipher.AEAD

	// mu is held from a query to the storing of its result, so that an older
	// result never replaces a newer.
	mu       sync.Mutex
	byName   atomic.Pointer[map[string]document]
	revision atomic.Int64
}

type document struct {
	stamp int64
	body  []byte
}

func (d *documents) all() map[string]document {
	if all := d.byName.Load(); all != nil {
		return *all
	}
	return map[string]document{}
}

// replace makes next the copy. The caller holds mu.
func (d *documents) replace(next map[string]document) {
	changed := !maps.EqualFunc(d.all(), next, func(a, b document) bool { return a.stamp == b.stamp })
	d.byName.Store(&next)
	if changed {
		d.revision.Add(1)
	}
}

// decrypt also checks the name, so that one document cannot be passed off as another.
func (d *documents) decrypt(name string, sealed []byte) ([]byte, error) {
	body, err := d.cipher.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		return nil, problem.New("database.damaged", "%s in the team's database cannot be decrypted; it was changed by something other than magpie", name)
	}
	return body, nil
}

// Document implements store.Team.
func (db *DB) Document(name string) []byte { return db.documents.all()[name].body }

// Revision rises whenever this process's copy of the documents changes.
func (db *DB) Revision() int64 { return db.documents.revision.Load() }

// Sync brings this process's copy of the documents up to date.
func (db *DB) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := db.Pool.Acquire(ctx) // before mu, which an editor takes while it has a connection
	if err != nil {
		return Explain(err)
	}
	defer conn.Release()
	d := &db.documents
	d.mu.Lock()
	defer d.mu.Unlock()
	known := d.all()
	var stamps []int64
	for _, doc := range known {
		stamps = append(stamps, doc.stamp)
	}

	var name string
	var stored document
	next := map[string]document{}
	rows, _ := conn.Query(ctx, "SELECT name, stamp, CASE WHEN stamp = ANY ($1) THEN NULL ELSE body END FROM documents", stamps) // rows has the error
	_, err = pgx.ForEachRow(rows, []any{&name, &stored.stamp, &stored.body}, func() error {
		next[name] = stored
		return nil
	})
	if err != nil {
		return Explain(err)
	}
	for name, doc := range next {
		if doc.body == nil {
			doc = known[name]
		} else if doc.body, err = d.decrypt(name, doc.body); err != nil {
			return err
		}
		next[name] = doc
	}
	d.replace(next)
	return nil
}

// Edit implements store.Team.
func (db *DB) Edit(ctx context.Context, name string, edit func(old []byte) ([]byte, error)) error {
	if db.Down() {
		return store.ErrUnavailable
	}
	tx, err := db.Pool.Begin(ctx)
	if err != nil {
		return Explain(err)
	}
	defer tx.Rollback(ctx) //nolint:errcheck // fails only after a commit, or an error already in hand
	old, err := db.readForEdit(ctx, tx, name)
	if err != nil {
		return err
	}
	fresh, err := edit(old.body)
	if err != nil {
		return err
	}
	saved := old
	if !bytes.Equal(old.body, fresh) {
		saved = document{rand.Int64(), fresh}
		if err := db.write(ctx, tx, name, saved); err != nil {
			return Explain(err)
		}
	}

	d := &db.documents
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := tx.Commit(ctx); err != nil {
		return Explain(err)
	}
	next := maps.Clone(d.all())
	next[name] = saved
	if len(saved.body) == 0 {
		delete(next, name)
	}
	d.replace(next)
	return nil
}

func (db *DB) readForEdit(ctx context.Context, tx pgx.Tx, name string) (doc document, err error) {
	if _, err := tx.Exec(ctx, "SELECT take_turn($1)", "document "+name); err != nil {
		return doc, Explain(err)
	}
	err = tx.QueryRow(ctx, "SELECT stamp, body FROM documents WHERE name = $1", name).Scan(&doc.stamp, &doc.body)
	if errors.Is(err, pgx.ErrNoRows) {
		return doc, nil
	}
	if err != nil {
		return doc, Explain(err)
	}
	doc.body, err = db.documents.decrypt(name, doc.body)
	return doc, err
}

func (db *DB) write(ctx context.Context, tx pgx.Tx, name string, doc document) error {
	var batch pgx.Batch
	batch.Queue("DELETE FROM documents WHERE name = $1", name)
	if len(doc.body) > 0 {
		sealed := db.documents.cipher.Seal(nil, nil, doc.body, []byte(name))
		batch.Queue("INSERT INTO documents VALUES ($1, $2, $3)", name, doc.stamp, sealed)
	}
	batch.Queue("NOTIFY " + documentsChannel)
	return tx.SendBatch(ctx, &batch).Close()
}
