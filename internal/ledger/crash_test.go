package ledger

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

// A process is killed in the middle of writing. The file must be sound, hold
// all that was flushed, and have sums that agree with its rows.
func TestAKilledWriterLeavesAWholeLedger(t *testing.T) {
	const rowsPerLine = 300
	if path := os.Getenv("LEDGER_TO_WRITE"); path != "" {
		for l := New(path, Options{}); ; {
			for range rowsPerLine {
				row := sampleRow(time.Now())
				row.Session = "s"
				l.Record(row)
			}
			must(t, l.Flush())
			fmt.Println("flushed") // ends the process if nobody reads
		}
	}

	l, flushed := newLedger(t), 0
	for round := range 5 {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env = append(os.Environ(), "LEDGER_TO_WRITE="+pathOf(l))
		out, err := writer.StdoutPipe()
		must(t, err)
		must(t, writer.Start())
		lines := bufio.NewScanner(out)
		for range 3 {
			if !lines.Scan() || lines.Text() != "flushed" {
				t.Fatalf("the writer said %q: %v", lines.Text(), lines.Err())
			}
			flushed += rowsPerLine
		}
		time.Sleep(time.Duration(round) * 300 * time.Microsecond)
		must(t, writer.Process.Kill())
		_ = writer.Wait()
	}

	summed := calls(t, l)
	var check string
	var rows, inSession int64
	must(t, l.engine.(*file).db.QueryRowContext(t.Context(), "SELECT (SELECT * FROM pragma_integrity_check), count(*), (SELECT calls FROM sessions) FROM calls").
		Scan(&check, &rows, &inSession))
	if check != "ok" || rows < int64(flushed) || summed != rows || inSession != rows {
		t.Errorf("%s: %d rows, %d flushed, %d summed, %d in the session", check, rows, flushed, summed, inSession)
	}
}
