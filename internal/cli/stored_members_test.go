package cli

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"magpie/internal/settings"
)

// A script sees only the members that its home has and a command prints, and a
// round trip hides a rename, since documents keep what they do not know. So the
// members are taken from the types that the source decodes stored data into.
func TestEveryStoredMemberIsStillRead(t *testing.T) {
	const list = "testdata/stored/members.list"
	text, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	read := membersRead(t)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); !read[line] && !strings.HasPrefix(line, "#") {
			t.Errorf("stored data may hold this, and nothing reads it now: %s", line)
		}
		delete(read, line)
	}
	if len(read) > 0 {
		t.Errorf("add to %s:\n%s", list, strings.Join(slices.Sorted(maps.Keys(read)), "\n"))
	}
}

// members is a set of lines, each of a file, a path in it and what is there.
type members map[string]bool

// ledgerReaders are the source files that decode the JSON in the ledger's columns.
var ledgerReaders = map[string]string{
	"requests.go": "usage.db:stories", "read.go": "usage.db:failed_tries", "affinity.go": "usage.db:bindings",
}

func membersRead(t *testing.T) members {
	found := members{}
	for _, key := range settings.Keys() {
		found["settings.json ."+key+" setting"] = true
	}
	info, files := checkSource(t)
	for source, file := range files {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			switch called, _, _ := strings.Cut(types.ExprString(call.Fun), "["); called {
			case "store.Read", "Read":
				if name := documentNamed(info, call); name != "" {
					found.add(name+" ", info.TypeOf(call).(*types.Tuple).At(0).Type())
				}
			case "store.Decode":
				if name := documentNamed(info, call); name != "" {
					found.add(name+" ", info.TypeOf(call.Args[2]))
				}
			case "json.Unmarshal":
				if column := ledgerReaders[filepath.Base(source)]; column != "" {
					found.add(column+" ", info.TypeOf(call.Args[1]))
				}
			}
		}
	}
	return found
}

// documentNamed returns the stored document that a constant in the call names.
func documentNamed(info *types.Info, call *ast.CallExpr) string {
	for node := range ast.Preorder(call) {
		expr, _ := node.(ast.Expr)
		if value := info.Types[expr].Value; value != nil && value.Kind() == constant.String {
			if name := constant.StringVal(value); path.Ext(name) == ".json" && name != "package.json" && !slices.Contains(notStored, name) {
				return name
			}
		}
	}
	return ""
}

// add notes each value that a type takes, with * for any name.
func (m members) add(at string, of types.Type) {
	named, _ := types.Unalias(of).(*types.Named)
	if named != nil && !strings.HasPrefix(named.Obj().Pkg().Path(), "magpie/") {
		m[at+" "+named.Obj().Pkg().Name()+"."+named.Obj().Name()] = true
		return
	}
	switch shape := of.Underlying().(type) {
	case *types.Pointer:
		m.add(at, shape.Elem())
	case *types.Slice:
		m.add(at+"[]", shape.Elem())
	case *types.Map:
		m.add(at+".*", shape.Elem())
	case *types.Struct:
		m.addFields(at, shape)
	default:
		m[at+" "+shape.String()] = true
		if named != nil {
			m.addConstants(at, named)
		}
	}
}

func (m members) addFields(at string, of *types.Struct) {
	for i := range of.NumFields() {
		field := of.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(of.Tag(i)).Get("json"), ",")
		switch {
		case name == "-" || !field.Exported() && !field.Embedded():
		case options == "embed" && !field.Embedded():
			m[at+".* kept"] = true
		case name == "" && field.Embedded():
			m.add(at, field.Type())
		default:
			spelling := regexp.MustCompile(`,(format:[^,]+|string)`).FindString("," + options)
			m.add(at+"."+cmp.Or(name, field.Name())+spelling, field.Type())
		}
	}
}

// addConstants notes the words, or numbers, that an enumeration is stored as.
func (m members) addConstants(at string, of *types.Named) {
	scope := of.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		if value, ok := scope.Lookup(name).(*types.Const); ok && value.Type() == of {
			m[at+" = "+value.Val().ExactString()] = true
		}
	}
}

// checkSource type-checks the packages below this one, and returns their files by path.
func checkSource(t *testing.T) (*types.Info, map[string]*ast.File) {
	const format = "{{.ImportPath}}\t{{.Export}}{{range .GoFiles}}\t{{$.Dir}}/{{.}}{{end}}"
	list := exec.Command("go", "list", "-export", "-deps", "-f", format, ".")
	list.Env = append(os.Environ(), "CGO_ENABLED=0") // as in a release, or `make race` would compile everything once more
	listed, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	positions := token.NewFileSet()
	exports := map[string]string{}
	files := map[string]*ast.File{}
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", func(pkg string) (io.ReadCloser, error) { return os.Open(exports[pkg]) })}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	for line := range strings.Lines(string(listed)) { // each package after those it imports
		columns := strings.Split(strings.TrimSpace(line), "\t")
		exports[columns[0]] = columns[1]
		if !strings.HasPrefix(columns[0], "magpie/internal/") {
			continue
		}
		var parsed []*ast.File
		for _, source := range columns[2:] {
			if files[source], err = parser.ParseFile(positions, source, nil, parser.SkipObjectResolution); err != nil {
				t.Fatal(err)
			}
			parsed = append(parsed, files[source])
		}
		if _, err := config.Check(columns[0], positions, parsed, info); err != nil {
			t.Fatal(err)
		}
	}
	return info, files
}
