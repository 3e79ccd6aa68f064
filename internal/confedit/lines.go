package confedit

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
)

// layout is one parse of a line-oriented format. It proposes splices; lineFile
// keeps one only after parsing the outcome and finding just the wanted change.
type layout interface {
	// values is the whole document as maps, lists and JSON's scalars.
	values() map[string]any
	// source is where the value at path is spelled, if in one piece.
	source(Path) (span, bool)
	set(Path, jsontext.Value) []splice
	remove(Path) []splice
}

// span is a range of bytes.
type span struct{ start, end int }

// splice replaces a span. Its line breaks are "\n", whatever the file's.
type splice struct {
	span
	text string
}

func insert(at int, text string) []splice { return []splice{{span{at, at}, text}} }

var errSideEffect = problem.New("file.sideEffect", "the way the file is written, other values would change too")

// lineFile edits TOML, YAML, .env and Markdown.
type lineFile struct {
	// text always ends its last line, so that layouts deal in whole lines.
	text    []byte
	unended bool // the file itself does not
	eol     string
	parse   func([]byte) (layout, error)
	layout  layout
}

func parseLines(text []byte, parse func([]byte) (layout, error)) (*lineFile, error) {
	f := &lineFile{text: text, eol: lineEnding(text), parse: parse}
	f.unended = len(text) > 0 && text[len(text)-1] != '\n'
	if f.unended {
		f.text = slices.Concat(text, []byte(f.eol))
	}
	var err error
	f.layout, err = parse(f.text)
	return f, err
}

func (f *lineFile) bytes() []byte {
	if f.unended {
		return bytes.TrimSuffix(f.text, []byte(f.eol))
	}
	return f.text
}

func (f *lineFile) valueAt(path Path) (value any, found bool) {
	value = f.layout.values()
	for _, name := range path {
		object, _ := value.(map[string]any)
		value, found = object[name]
		if !found {
			return nil, false
		}
	}
	return value, true
}

func (f *lineFile) get(path Path) (Original, bool) {
	value, found := f.valueAt(path)
	if !found {
		return Original{}, false
	}
	held := Original{Value: Value(value)}
	if at, found := f.layout.source(path); found {
		held.Source = new(string(f.text[at.start:at.end]))
	} else {
		_, held.Inherited = f.layout.(*yamlLayout)
	}
	return held, true
}

func (f *lineFile) kind(path Path) jsontext.Kind {
	held, _ := f.get(path)
	return held.Value.Kind()
}

func (f *lineFile) set(path Path, to Original) error {
	var value any
	if err := json.Unmarshal(to.Value, &value, lenient...); err != nil {
		return err
	}
	want := with(f.layout.values(), path, &value)
	if to.Inherited && f.try(f.layout.remove(path), path, want) == nil {
		return nil
	}
	respell := func() bool {
		at, found := f.layout.source(path)
		return found && to.Source != nil && f.try([]splice{{at, *to.Source}}, path, want) == nil
	}
	if held, _ := f.get(path); respell() || Equal(held.Value, to.Value) {
		return nil
	}
	if err := f.try(f.layout.set(path, to.Value), path, want); err != nil {
		return err
	}
	respell() // a key that was absent has a place now
	return nil
}

func (f *lineFile) remove(path Path) error {
	return f.try(f.layout.remove(path), path, with(f.layout.values(), path, nil))
}

// try applies splices, which are in order, if the outcome holds the wanted values.
func (f *lineFile) try(splices []splice, path Path, want map[string]any) error {
	var text []byte
	at := 0
	for _, s := range splices {
		if s.start < at || s.end < s.start {
			return errSideEffect
		}
		lines := strings.ReplaceAll(s.text, "\r\n", "\n")
		text = append(text, f.text[at:s.start]...)
		text = append(text, strings.ReplaceAll(lines, "\n", f.eol)...)
		at = s.end
	}
	text = append(text, f.text[at:]...)
	next, err := f.parse(text)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return problem.New("file.badPlace", "the value cannot be written in this place")
	}
	if !sameValues(withoutEmptyParents(next.values(), path), withoutEmptyParents(want, path)) {
		return errSideEffect
	}
	f.text = text
	f.layout = next
	return nil
}

// sameValues compares numbers as JSON readers do, whatever their Go types.
func sameValues(a, b map[string]any) bool {
	x, y := Value(a), Value(b)
	return x.Canonicalize(lenient...) == nil && y.Canonicalize(lenient...) == nil && bytes.Equal(x, y)
}

// with copies object with a value at path, or with nil without that key.
func with(object map[string]any, path Path, value *any) map[string]any {
	next := map[string]any{}
	maps.Copy(next, object)
	switch inner, _ := object[path[0]].(map[string]any); {
	case len(path) > 1:
		next[path[0]] = with(inner, path[1:], value)
	case value == nil:
		delete(next, path[0])
	default:
		next[path[0]] = *value
	}
	return next
}

// withoutEmptyParents drops the parents of path that hold nothing. TOML loses
// such a table and YAML turns it to null, and neither is a change to mind.
func withoutEmptyParents(object map[string]any, path Path) map[string]any {
	if len(path) == 1 {
		return object
	}
	inner, isObject := object[path[0]].(map[string]any)
	if !isObject && object[path[0]] != nil {
		return object
	}
	inner = withoutEmptyParents(inner, path[1:])
	if len(inner) == 0 {
		return with(object, path[:1], nil)
	}
	return with(object, path[:1], new(any(inner)))
}

func lineStart(text []byte, at int) int { return bytes.LastIndexByte(text[:at], '\n') + 1 }

// nextLine is the start of the line after the one that at lies on.
func nextLine(text []byte, at int) int {
	if length := bytes.IndexByte(text[at:], '\n'); length >= 0 {
		return at + length + 1
	}
	return len(text)
}

// indentAt is the space that opens the line that at lies on.
func indentAt(text []byte, at int) string {
	line := text[lineStart(text, at):]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// removeLines takes out the lines of a statement, but for a comment after it.
func removeLines(text []byte, statement span) splice {
	end := nextLine(text, statement.end)
	if gap := bytes.IndexByte(text[statement.end:end], '#'); gap >= 0 {
		return splice{span: span{statement.start, statement.end + gap}}
	}
	return splice{span: span{lineStart(text, statement.start), end}}
}

// blankLineBefore moves from the start of a line to that of an empty line above it.
func blankLineBefore(text []byte, at int) int {
	if at > 0 {
		if start := lineStart(text, at-1); start > 0 && isSpace(text[start:at]) {
			return start
		}
	}
	return at
}

// addToBraces appends a pair to an inline table or flow mapping, whose closing
// brace ends at end.
func addToBraces(pairs []span, end int, pair string) []splice {
	if len(pairs) == 0 {
		return insert(end-1, pair)
	}
	return insert(pairs[len(pairs)-1].end, ", "+pair)
}

// removeFromBraces takes pair i out of an inline table or flow mapping.
func removeFromBraces(text []byte, pairs []span, i int) splice {
	if i > 0 && !bytes.Contains(text[pairs[i-1].end:pairs[i].start], []byte("#")) {
		return splice{span: span{pairs[i-1].end, pairs[i].end}}
	}
	rest := text[pairs[i].end:]
	if after, found := bytes.CutPrefix(bytes.TrimLeft(rest, " \t"), []byte(",")); found {
		rest = bytes.TrimLeft(after, " \t")
	}
	return splice{span: span{pairs[i].start, len(text) - len(rest)}}
}
