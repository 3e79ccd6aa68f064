package cli

import (
	"database/sql"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Beside the usual commands, these scripts have:
//
//	sqlite <database> <file>   run the file's SQL
//	expand <file>…             put the vendor's URL in place of @VENDOR@
//	windows <file> <copy>      save a copy with a byte-order mark and CRLF
//	cut <file> <copy>          save a copy that lacks the last bytes
func TestImportScripts(t *testing.T) {
	save := func(ts *testscript.TestScript, name, text string) {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
	}
	offline := func(env *testscript.Env) error {
		env.Setenv("HTTPS_PROXY", "http://127.0.0.1:1") // an import asks the vendors that the files name
		return nil
	}
	runScripts(t, "import", offline, scriptCommands{
		"sqlite": func(ts *testscript.TestScript, _ bool, args []string) {
			db, err := sql.Open("sqlite", ts.MkAbs(args[0]))
			ts.Check(err)
			defer db.Close()
			_, err = db.Exec(ts.ReadFile(args[1]))
			ts.Check(err)
		},
		"expand": func(ts *testscript.TestScript, _ bool, files []string) {
			for _, file := range files {
				save(ts, file, strings.ReplaceAll(ts.ReadFile(file), "@VENDOR@", ts.Getenv("VENDOR")))
			}
		},
		"windows": func(ts *testscript.TestScript, _ bool, args []string) {
			save(ts, args[1], "\uFEFF"+strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n"))
		},
		"cut": func(ts *testscript.TestScript, _ bool, args []string) {
			whole := ts.ReadFile(args[0])
			save(ts, args[1], whole[:len(whole)-20])
		},
	})
}
