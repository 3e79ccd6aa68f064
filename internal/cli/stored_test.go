package cli

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"magpie/internal/plugin/plugintest"
)

func TestStoredDataOpens(t *testing.T) {
	bun := plugintest.Bun(t)
	testdata, err := filepath.Abs(filepath.Join("testdata", "stored"))
	if err != nil {
		t.Fatal(err)
	}
	runScripts(t, "stored", func(env *testscript.Env) error {
		env.Setenv("MAGPIE_BUN", bun)
		env.Setenv("MAGPIE_PLUGIN_MARKET", "off")
		env.Setenv("TESTDATA", testdata)
		return settleHome(env.Getenv("HOME"))
	}, nil)
}

// settleHome makes a stored home's files private, and their paths its own.
func settleHome(home string) error {
	return filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.Chmod(path, 0o600); err != nil {
			return err
		}
		return os.WriteFile(path, bytes.ReplaceAll(data, []byte("/home/user"), []byte(home)), 0o600)
	})
}

// notStored are the files that the source names and no home here has to hold.
var notStored = []string{
	"usage-unsaved.jsonl",                                    // read only in a team; the ledger's tests have one
	"auth.json",                                              // pi's copy of a sign-in, never read back
	"plugin-list.json", "plugin-topic.json", "registry.json", // in the cache folder
}

func TestEveryKindOfDocumentIsStored(t *testing.T) {
	stored := map[string]bool{}
	archives, _ := filepath.Glob(filepath.Join("testdata", "stored", "*.txtar"))
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			stored[path.Base(file.Name)] = stored[path.Base(file.Name)] || strings.HasPrefix(file.Name, "home/.config/magpie/")
		}
		for _, copied := range regexp.MustCompile(`(?m)^cp \$TESTDATA/\S+ \$CONFIG/(\S+)`).FindAllSubmatch(archive.Comment, -1) {
			stored[string(copied[1])] = true
		}
	}
	named := dataFilesNamed(t)
	if named["providers.json"] == "" {
		t.Fatal("the search missed providers.json")
	}
	for name, source := range named {
		if !stored[name] && !slices.Contains(notStored, name) {
			t.Errorf("%s names %s, which no home in testdata/stored holds", source, name)
		}
	}
}

// dataFilesNamed maps each name that is a constant, or is given to a Path method
// or to store, to its source file.
func dataFilesNamed(t *testing.T) map[string]string {
	dataFile, named := regexp.MustCompile(`^"([\w-]+\.(?:jsonl?|db|key|md))"$`), map[string]string{}
	err := filepath.WalkDir("..", func(source string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(source) != ".go" || strings.HasSuffix(source, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			var values []ast.Expr
			switch node := node.(type) {
			case *ast.ValueSpec:
				values = node.Values
			case *ast.CallExpr:
				if called := types.ExprString(node.Fun); strings.HasPrefix(called, "store.") || strings.HasSuffix(called, ".Path") {
					values = node.Args
				}
			}
			for _, value := range values {
				if name := dataFile.FindStringSubmatch(types.ExprString(value)); name != nil {
					named[name[1]] = source
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return named
}
