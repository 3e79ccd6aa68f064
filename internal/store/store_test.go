package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

type testDoc struct {
	Count   int            `json:"count"`
	Items   []testItem     `json:"items,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

type testItem struct {
	ID string `json:"id"`
}

func openWith(t *testing.T, content string) *Dir {
	t.Helper()
	d, err := Open(t.TempDir())
	if err == nil {
		err = os.WriteFile(d.Path("doc.json"), []byte(content), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func increment(doc *testDoc) error { doc.Count++; return nil }

func TestABadFileIsNamedByLineAndKept(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"count\": 1\n\"items\": []}":                    "line 3: ",
		"{\n\"key\": sk-hunter2\n}":                          "line 2: not a JSON value",
		"{\n\"key\": \"sk-hunter2\n}":                        "line 2: ",
		"{\n// c\n\"count\": \"sk-hunter2\"}":                "line 3: count must be a whole number",
		"{\"count\": 1.5}":                                   "line 1: count must be a whole number",
		"{\"items\": [\n{\"id\": \"a\"},\n{\"id\": false}]}": "line 3: items.1.id must be text",
		"{\"count\": 1,\n\"count\": 2}":                      "line 2: count: duplicate",
		"[]":                                                 "line 1: the document must be an object",
		"\xff\xfe{\x00}\x00":                                 "line 1: the file is not UTF-8",
		strings.Repeat("[", 20<<20):                          "line 1: ",
	} {
		d := openWith(t, content)
		err := Update(d, "doc.json", increment)
		if err == nil || !strings.Contains(err.Error(), "doc.json: "+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %s", content, err, want)
		}
		if contentOf(t, d.Path("doc.json")) != content {
			t.Errorf("%.40q was written over", content)
		}
	}
}

func TestCommentsFollowTheirElement(t *testing.T) {
	d := openWith(t, "// top\n{\n  \"items\": [\n    // first\n    {\"id\": \"a\"},\n    // second\n    {\"id\": \"b\"},\n  ],\n  \"big\": 12345678901234567890123 // exact\n}\n")
	if err := Update(d, "doc.json", func(doc *testDoc) error { doc.Items = doc.Items[1:]; return nil }); err != nil {
		t.Fatal(err)
	}
	want := "// top\n{\n  \"count\": 0,\n  \"items\": [\n    // second\n    {\n      \"id\": \"b\"\n    }\n  ],\n  \"big\": 12345678901234567890123 // exact\n}\n"
	if got := contentOf(t, d.Path("doc.json")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCommentsAnywhereSurviveAnEdit(t *testing.T) {
	tokens := strings.Fields(`{ "items" : [ { "id" : "a" } , { "id" : "b" } ] , "other" : { "x" : [ 1 , 2 ] } , "count" : 1 }`)
	rapid.Check(t, func(t *rapid.T) {
		var old strings.Builder
		for _, token := range append(tokens, "") {
			old.WriteString(rapid.SampledFrom([]string{"", " ", "\r\n", "/* note */", " // note\n"}).Draw(t, "gap") + token)
		}
		var doc, again testDoc
		if err := Decode("doc", []byte(old.String()), &doc); err != nil {
			t.Fatal(err)
		}
		doc.Count++
		fresh, _ := encode(&doc)
		kept := keepComments([]byte(old.String()), fresh)
		if err := Decode("doc", kept, &again); err != nil || again.Count != 2 || len(again.Items) != 2 {
			t.Fatalf("%s\nreads as %+v, %v", kept, again, err)
		}
		if got, want := strings.Count(string(kept), "note"), strings.Count(old.String(), "note"); got != want {
			t.Fatalf("%d of %d comments are left in\n%s", got, want, kept)
		}
	})
}

func TestAnEditMakesTheFilePrivate(t *testing.T) {
	d := openWith(t, "")
	if err := Update(d, "doc.json", increment); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(d.Path("doc.json")); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestWriteFileKeepsASymlink(t *testing.T) {
	d := openWith(t, "old")
	link := filepath.Join(t.TempDir(), "link.json")
	if err := errors.Join(os.Symlink(d.Path("doc.json"), link), WriteFile(link, []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := contentOf(t, d.Path("doc.json")); got != "new" {
		t.Errorf("the target holds %q", got)
	}
}

func TestOpenLeavesOthersFoldersAlone(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"plugins.json", "{}", ""},
		{"providers.json", "{}", "MAGPIE_HOME"},
		{"format.json", `{"version":1}`, "another program"},
		{"format.json", `{"program":"magpie","version":99}`, "upgrade magpie"},
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, c.name), []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Open(folder)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"count": 1, /* c */ "items": [{"id": "a"},],} // end`)
	f.Fuzz(func(t *testing.T, text string) {
		var doc, again testDoc
		if Decode("doc", []byte(text), &doc) != nil {
			return
		}
		fresh, err := encode(&doc)
		if err != nil {
			t.Fatal(err)
		}
		if err := Decode("doc", keepComments([]byte(strings.TrimPrefix(text, byteOrderMark)), fresh), &again); err != nil || again.Count != doc.Count {
			t.Fatalf("rewritten, it reads as %+v, %v", again, err)
		}
	})
}

func TestAParseErrorHasItsColumn(t *testing.T) {
	for _, text := range []string{"{\n\"count\": oops}", "{\n\"count\": true}"} {
		err := Decode("doc", []byte(text), new(testDoc))
		if bad, ok := errors.AsType[*ParseError](err); !ok || bad.Line != 2 || bad.Column != 10 {
			t.Errorf("%q: got %#v", text, err)
		}
	}
}

func TestWriteFileIfChecksLast(t *testing.T) {
	d, refusal := openWith(t, "theirs"), errors.New("changed")
	path := d.Path("doc.json")
	temps := func() []string {
		names, _ := filepath.Glob(d.Path(tempPrefix(path) + "*"))
		return names
	}
	err := WriteFileIf(path, []byte("ours"), 0o600, func() error {
		if names := temps(); len(names) != 1 || contentOf(t, names[0]) != "ours" {
			t.Errorf("checked before the new content was written: %v", names)
		}
		return refusal
	})
	if !errors.Is(err, refusal) || contentOf(t, path) != "theirs" || len(temps()) > 0 {
		t.Errorf("%v, with %q and %v left", err, contentOf(t, path), temps())
	}
}
