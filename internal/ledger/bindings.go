package ledger

import (
	"context"
	"database/sql"
	"time"
)

const (
	bindingsKept = 512
	// bindingsDelay keeps a flood of requests from saving them with every batch.
	bindingsDelay = writeDelay * 4 / 5
)

// Binding is a conversation's place. The ledger only keeps it.
type Binding struct {
	Key  []byte
	At   time.Time
	Data []byte
}

type bindingsBacklog struct {
	unsaved []Binding
	askedAt time.Time
}

// due returns the bindings to save now.
func (b *bindingsBacklog) due(changed func() []Binding, now bool) []Binding {
	if changed != nil && (now || time.Since(b.askedAt) >= bindingsDelay) {
		b.askedAt = time.Now()
		b.unsaved = append(b.unsaved, changed()...)
		b.unsaved = b.unsaved[max(len(b.unsaved)-bindingsKept, 0):]
	}
	return b.unsaved
}

func (b *batch) saveBindings(bindings []Binding) {
	for _, binding := range bindings {
		b.exec("INSERT INTO bindings VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET at = excluded.at, data = excluded.data",
			binding.Key, binding.At.UnixMilli(), binding.Data)
	}
	if len(bindings) > 0 {
		b.exec("DELETE FROM bindings WHERE key IN (SELECT key FROM bindings ORDER BY at DESC LIMIT ? OFFSET ?)", noLimit, bindingsKept)
	}
}

// Bindings returns the latest bindings, the oldest first.
func (l *Ledger) Bindings(ctx context.Context) (bindings []Binding, err error) {
	err = l.readSaved(ctx, func(r *reader) error {
		return r.each("SELECT key, at, data FROM bindings ORDER BY at", func(rows *sql.Rows) error {
			var binding Binding
			var at int64
			err := rows.Scan(&binding.Key, &at, &binding.Data)
			binding.At = time.UnixMilli(at)
			bindings = append(bindings, binding)
			return err
		})
	})
	return bindings, err
}
