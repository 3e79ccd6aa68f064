package ledger

import "context"

// CopyTo writes the ledger, as it is at one moment, to a SQLite file that does not exist yet.
func (l *Ledger) CopyTo(ctx context.Context, path string) error {
	if err := l.Flush(); err != nil {
		return err
	}
	return l.explain(l.engine.copyTo(ctx, path))
}

// Replace puts the content of a ledger's file in place of this one's, in one step.
// Unless this is a team's ledger, no other process may be recording rows meanwhile.
func (l *Ledger) Replace(ctx context.Context, path string) error {
	other, err := open(path) // which brings it up to this version
	if err != nil {
		return err
	}
	if err := other.Close(); err != nil {
		return err
	}
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.writer.close() // the ids that it remembers are the old ledger's
	return l.explain(l.engine.replace(ctx, path))
}
