package ledger

import (
	"context"
	"errors"

	"modernc.org/sqlite"
)

// CopyTo writes the ledger, as it is at one moment, to a file that does not exist yet.
func (l *Ledger) CopyTo(ctx context.Context, path string) error {
	if err := l.Flush(); err != nil {
		return err
	}
	db, err := l.database()
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "VACUUM INTO ?", path); err != nil {
		return l.explain(err)
	}
	return nil
}

// Replace puts the content of another ledger's file in place of this one's, in
// one step. No other process may be recording rows meanwhile.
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
	l.writer.close()
	l.writer = writer{} // the ids that it remembers are the old file's

	db, err := l.database()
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
