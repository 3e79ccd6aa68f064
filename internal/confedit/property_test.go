package confedit

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

var formats = []Format{JSON, TOML, YAML, Env, Markdown, JSON5}

func eachFormat(t *testing.T, property func(*rapid.T, Format)) {
	for _, format := range formats {
		t.Run(string(format), rapid.MakeCheck(func(t *rapid.T) { property(t, format) }))
	}
}

// anyNumber reads a number that is too large for a float64 as infinite.
var anyNumber = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, into *any) error {
	if d.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	number, err := d.ReadValue()
	*into, _ = strconv.ParseFloat(string(number), 64)
	return err
}))

// leaves maps the path of every value that is not an object to that value.
func leaves(t rapid.TB, format Format, data []byte) map[string]any {
	doc, err := Parse(format, data)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, data)
	}
	var root any
	if err := json.Unmarshal(doc.Get(nil), &root, json.JoinOptions(lenient...), anyNumber); err != nil {
		t.Fatalf("%v in the values of:\n%s", err, data)
	}
	all := map[string]any{}
	var walk func(string, any)
	walk = func(path string, value any) {
		object, isObject := value.(map[string]any)
		for name, inner := range object {
			walk(path+name+"\x00", inner)
		}
		if !isObject && value != nil {
			all[path] = value
		}
	}
	walk("", root)
	return all
}

func leavesBeside(t rapid.TB, format Format, data []byte, path Path) map[string]any {
	all := leaves(t, format, data)
	for leaf := range all {
		if strings.HasPrefix(leaf, strings.Join(path, "\x00")+"\x00") {
			delete(all, leaf)
		}
	}
	return all
}

func anyEdit(t *rapid.T, format Format, data []byte) Edit {
	edit := Edit{Format: format, Key: Key{Path: anyPath(t, format)}, Value: Value(anyValue(t, 2))}
	if format == Env || format == Markdown {
		edit.Value = Value(texts.Draw(t, "text"))
	}
	doc, err := Parse(format, data)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, data)
	}
	for doc.checkParents(edit.Path) != nil {
		edit.Path = edit.Path[:len(edit.Path)-1]
	}
	return edit
}

func TestSetChangesNothingElse(t *testing.T) {
	eachFormat(t, func(t *rapid.T, format Format) {
		before := anyFile(t, format)
		edit := anyEdit(t, format, before)
		doc, _ := Parse(format, before)
		replaced := doc.Get(edit.Path)
		if err := doc.Set(edit.Path, edit.Value); err != nil {
			t.Fatalf("%v: %s in:\n%s", err, edit.Value, before)
		}
		after := doc.Bytes()
		if !reflect.DeepEqual(leavesBeside(t, format, before, edit.Path), leavesBeside(t, format, after, edit.Path)) {
			t.Fatalf("other values changed:\n%s\n---\n%s", before, after)
		}
		if reread, _ := Parse(format, after); !Equal(reread.Get(edit.Path), edit.Value) {
			t.Fatalf("%s is not %s in:\n%s", edit.Path, edit.Value, after)
		}
		if bytes.HasPrefix(before, []byte(bom)) != bytes.HasPrefix(after, []byte(bom)) ||
			bytes.Contains(before, []byte("\r\n")) && bytes.Count(after, []byte("\n")) != bytes.Count(after, []byte("\r\n")) {
			t.Fatalf("the mark or line ends changed:\n%q\n%q", before, after)
		}
		for _, comment := range []string{"about", "why", "head", "only"} {
			if kind := replaced.Kind(); kind != '{' && kind != '[' && bytes.Count(before, []byte(comment)) != bytes.Count(after, []byte(comment)) {
				t.Fatalf("a comment was lost:\n%s\n---\n%s", before, after)
			}
		}
	})
}

// The way back without the backup, as taken when somebody else has edited too.
func TestAddThenTakeBackGivesTheSameText(t *testing.T) {
	eachFormat(t, func(t *rapid.T, format Format) {
		before := anyFile(t, format)
		edit := anyEdit(t, format, before)
		f := &file{content: content{exists: true}, record: &record{}, leaving: map[*claim]bool{}}
		f.doc, _ = Parse(format, before)
		replaced := f.doc.Get(edit.Path).Kind()
		for _, edits := range [][]Edit{{edit}, nil} {
			if err := f.apply("test", edits, true); err != nil {
				t.Fatalf("%v in:\n%s", err, f.doc.Bytes())
			}
			if bytes.Contains(f.doc.Bytes(), []byte("\n")) { // else no line is left to show how lines end
				f.doc, _ = Parse(format, f.doc.Bytes())
			}
		}
		after := f.doc.Bytes()
		if format == TOML && (replaced == '{' || replaced == '[') { // a table comes back respelled
			if !reflect.DeepEqual(leaves(t, format, before), leaves(t, format, after)) {
				t.Fatalf("values changed:\n%s\n---\n%s", before, after)
			}
		} else if !bytes.Equal(before, after) && !bytes.HasSuffix(bytes.TrimSpace(after), []byte("{}")) {
			t.Fatalf("after %s:\n%q\n%q", edit.Path, before, after)
		}
	})
}

func TestKeyTakenOutComesBack(t *testing.T) {
	eachFormat(t, func(t *rapid.T, format Format) {
		before := anyFile(t, format)
		doc, _ := Parse(format, before)
		key := anyEdit(t, format, before).Key
		held := doc.read(key)
		for _, to := range []*Original{nil, held} {
			if err := doc.write(key, to); err != nil {
				t.Fatalf("%v in:\n%s", err, doc.Bytes())
			}
		}
		if after := doc.Bytes(); !reflect.DeepEqual(leaves(t, format, before), leaves(t, format, after)) {
			t.Fatalf("values changed:\n%s\n---\n%s", before, after)
		}
	})
}

func TestSetThenRestoreGivesTheSameBytes(t *testing.T) {
	dir, name := openDir(t), filepath.Join(t.TempDir(), "config")
	eachFormat(t, func(t *rapid.T, format Format) {
		before := anyFile(t, format)
		_ = os.Remove(dir.Path(stashName))
		writeFile(t, name, string(before), 0o644)
		var edits []Edit
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			edit := anyEdit(t, format, before)
			edit.File, edit.Secret = name, rapid.Bool().Draw(t, "secret")
			if rapid.IntRange(0, 4).Draw(t, "unset") == 0 {
				edit.Value = nil
			}
			if !slices.ContainsFunc(edits, func(e Edit) bool { return e.Path.Within(edit.Path) || edit.Path.Within(e.Path) }) {
				edits = append(edits, edit)
			}
		}
		apply(t, dir, "test", edits...)
		apply(t, dir, "test")
		wantFile(t, name, string(before), 0o644)
	})
}

func FuzzEdit(f *testing.F) {
	for i, format := range formats {
		for seed := range 8 {
			f.Add(uint8(i), rapid.Custom(func(t *rapid.T) []byte { return anyFile(t, format) }).Example(seed), "a.b", "v")
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, before []byte, dotted, text string) {
		format, path := formats[int(which)%len(formats)], SplitPath(strings.ToValidUTF8(dotted, ""))
		doc, err := Parse(format, before)
		if err != nil {
			return
		}
		if !bytes.Equal(doc.Bytes(), before) {
			t.Fatalf("reading alone changed it to %q", doc.Bytes())
		}
		others := leavesBeside(t, format, before, path)
		file := &file{content: content{exists: true}, doc: doc, record: &record{}, leaving: map[*claim]bool{}}
		if file.apply("test", []Edit{{Key: Key{Path: path}, Value: Value(text)}}, true) != nil {
			return // refusing is safe
		}
		edited := doc.Bytes()
		if !reflect.DeepEqual(others, leavesBeside(t, format, edited, path)) {
			t.Fatalf("other values changed in %q", edited)
		}
		if err := file.apply("test", nil, true); err != nil || !reflect.DeepEqual(leaves(t, format, before), leaves(t, format, doc.Bytes())) {
			t.Fatalf("%q came back as %q: %v", edited, doc.Bytes(), err)
		}
	})
}
