package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// A spool is a file with a copy of the rows that wait for a team's database, one JSON
// object to a line. With it, a replica that is stopped during an outage loses none.
type spool struct {
	path    string // empty if there is none
	rows    int    // how many of the backlog's are in it
	failing bool
}

// SpoolAt makes the ledger keep a copy of the rows that it cannot save in a file, and
// saves those that an earlier process left there. Only one process may use the file.
// Call it before Record.
func (l *Ledger) SpoolAt(path string) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	seen := map[string]bool{}
	for line := range bytes.Lines(data) {
		row := new(Row)
		// A write that was cut short leaves half a line, and its rows are written again.
		if json.Unmarshal(line, row) == nil && !seen[row.ID] {
			seen[row.ID] = true
			l.backlog = append(l.backlog, row)
		}
	}
	l.waiting.Add(int64(len(l.backlog)))
	l.retried = len(l.backlog)
	l.spool = spool{path: path, rows: len(l.backlog)}
	l.flush(false)
	return nil
}

// spoolBacklog adds the rows that the spool lacks. The caller holds writeMu.
func (l *Ledger) spoolBacklog() {
	s := &l.spool
	if s.path == "" || s.rows == len(l.backlog) {
		return
	}
	err := appendRows(s.path, l.backlog[s.rows:])
	if err == nil {
		s.rows = len(l.backlog)
	} else if !s.failing {
		l.options.Log.Error("the usage rows that wait are kept in memory alone", "error", err)
	}
	s.failing = err != nil
}

func appendRows(path string, rows []*Row) error {
	lines := bytes.NewBufferString("\n") // ends what a write that was cut short may have left
	encoder := json.NewEncoder(lines)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Sync(), file.Close())
}

// clear follows a write that has saved the backlog.
func (s *spool) clear() {
	if s.rows > 0 || s.failing {
		_ = os.Remove(s.path) // if it stays, its rows are found to be saved already
	}
	*s = spool{path: s.path}
}
