package confedit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

const maxDepth = 512

// jsonFile is a JSON object, with comments and trailing commas allowed.
type jsonFile struct {
	head, foot []byte
	root       *jsonNode
	rootless   bool // the file held only space and comments
	strict     bool // it is plain JSON
	json5      bool // it may have bare names and single quotes
	eol, step  string
}

func parseJSON(text []byte, format Format) (*jsonFile, error) {
	f := &jsonFile{json5: format == JSON5, eol: lineEnding(text), step: "  "}
	start := skipTrivia(text, 0)
	if start == len(text) && utf8.Valid(text) {
		f.head = text
		f.root = &jsonNode{text: []byte("{}")}
		f.rootless = true
		f.strict = true
		return f, nil
	}
	end, err := f.check(text, start)
	if err != nil {
		return nil, err
	}
	if text[start] != '{' {
		return nil, syntaxErrorAt(text, start, "expected an object")
	}
	f.head = text[:start]
	f.root = &jsonNode{text: text[start:end]}
	f.foot = text[end:]
	beforeName := text[start:skipTrivia(text, start+1)]
	if indent, ownLine := indentOf(beforeName); ownLine && indent != "" {
		f.step = indent
	}
	return f, nil
}

// check validates the text, whose value begins at start, and finds the
// value's end. Only files that use comments pay for a full syntax tree.
func (f *jsonFile) check(text []byte, start int) (end int, err error) {
	f.strict = jsontext.Value(text).IsValid(lenient...)
	if f.strict {
		return len(bytes.TrimRight(text, jsonSpace)), nil
	}
	end, depth := skipValue(text, start)
	if depth > maxDepth {
		return 0, syntaxErrorAt(text, start, fmt.Sprintf("nested more than %d deep", maxDepth))
	}
	if f.json5 {
		text = doubleQuoted(text)
	}
	if _, err := hujson.Parse(slices.Concat(text, []byte("\n"))); err != nil {
		bad := &SyntaxError{Line: 1, Reason: "not valid JSON"}
		var column int
		if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &bad.Line, &column); scanErr == nil {
			bad.Line = min(bad.Line, 1+bytes.Count(bytes.TrimRight(text, jsonSpace), []byte("\n")))
			// The parser quotes a bad literal after a colon.
			bad.Reason, _, _ = strings.Cut(errors.Unwrap(err).Error(), ": ")
		}
		if bad.Reason == "invalid literal" {
			bad.Reason = "a name or a text is not in double quotes, or has a stray backslash"
		}
		return 0, bad
	}
	return end, nil
}

// indentOf is the space after the last line break in lead, if there is one.
func indentOf(lead []byte) (indent string, ownLine bool) {
	at := bytes.LastIndexByte(lead, '\n')
	if at < 0 {
		return "", false
	}
	line := lead[at+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))]), true
}

// jsonPlace is a node and the layout of the line it starts on.
type jsonPlace struct {
	node    *jsonNode
	indent  string
	ownLine bool
	next    string // the name of the member after it
}

// walk follows path as far as it exists, and returns the names left over.
func (f *jsonFile) walk(path Path) (jsonPlace, Path) {
	place := jsonPlace{node: f.root, ownLine: true}
	for i, name := range path {
		item := place.node.member(name)
		if item == nil {
			return place, path[i:]
		}
		place.next = place.node.nameAfter(item)
		place.node = item.value
		if indent, ownLine := indentOf(item.lead); ownLine {
			place.indent = indent
			place.ownLine = true
		} else {
			place.ownLine = false
		}
	}
	return place, nil
}

func (f *jsonFile) kind(path Path) jsontext.Kind {
	place, missing := f.walk(path)
	if len(missing) > 0 {
		return 0
	}
	if place.node.text[0] == '\'' {
		return '"'
	}
	return jsontext.Value(place.node.text).Kind()
}

func (f *jsonFile) get(path Path) (Original, bool) {
	place, missing := f.walk(path)
	if len(missing) > 0 {
		return Original{}, false
	}
	source := place.node.text
	if place.node.isSplit {
		source = place.node.appendTo(nil)
	}
	held := Original{Value: source, Source: new(string(source)), Next: place.next}
	if !f.strict {
		held.Value = withoutComments(source)
	}
	return held, true
}

func withoutComments(source []byte) jsontext.Value {
	if jsontext.Value(source).IsValid(lenient...) {
		return source
	}
	value, _ := hujson.Minimize(doubleQuoted(source)) // the file was validated
	return value
}

func (f *jsonFile) set(path Path, to Original) error {
	place, missing := f.walk(path)
	switch {
	case len(missing) > 0 && place.node.isObject():
		f.add(place, missing[0], nest(missing[1:], to.Value))
		if len(missing) == 1 && to.Source != nil {
			place.node.moveLastBefore(to.Next)
			return f.set(path, to) // now for its spelling
		}
	case len(missing) == 0 && to.Source != nil && Equal(withoutComments([]byte(*to.Source)), to.Value):
		*place.node = jsonNode{text: []byte(*to.Source)}
		f.strict = false
	default:
		*place.node = *f.render(nest(missing, to.Value), place.indent, place.ownLine)
	}
	return nil
}

// add appends a member or element, laid out like the one before it.
func (f *jsonFile) add(in jsonPlace, name string, value jsontext.Value) {
	n := in.node.split()
	item := &jsonItem{name: name}
	indent := in.indent + f.step
	ownLine := in.ownLine
	colon := ": "
	if len(n.items) > 0 {
		last := n.items[len(n.items)-1]
		item.comma = last.comma
		last.comma = true
		indent, ownLine = indentOf(last.lead)
		if bytes.HasSuffix(last.key, []byte(":")) {
			colon = ":"
		}
		if !ownLine && len(last.note) > 0 {
			indent = in.indent + f.step
			ownLine = true
		}
		if !ownLine && (len(last.lead) > 0 || len(n.items) == 1 && colon != ":") {
			item.lead = []byte(" ")
		}
	} else if ownLine && !bytes.Contains(n.tail, []byte("\n")) {
		n.tail = slices.Concat(bytes.TrimSpace(n.tail), []byte(f.eol+in.indent))
	}
	if ownLine {
		item.lead = []byte(f.eol + indent)
	}
	if n.isObject() {
		item.key = append(Value(name), colon...)
	}
	item.value = f.render(value, indent, ownLine)
	n.items = append(n.items, item)
}

func (f *jsonFile) render(value jsontext.Value, indent string, multiline bool) *jsonNode {
	var options []jsontext.Options
	if multiline {
		options = append(options, jsontext.WithIndentPrefix(indent), jsontext.WithIndent(f.step))
	}
	value = reformat(value, options...)
	if f.eol != "\n" {
		value = bytes.ReplaceAll(value, []byte("\n"), []byte(f.eol))
	}
	return &jsonNode{text: value}
}

func (f *jsonFile) remove(path Path) error {
	parent, _ := f.walk(path[:len(path)-1])
	parent.node.drop(func(item *jsonItem) bool { return item.name == path[len(path)-1] })
	return nil
}

func (f *jsonFile) bytes() []byte {
	out := append(make([]byte, 0, len(f.head)+len(f.root.text)+4096), f.head...)
	if !f.rootless {
		return append(f.root.appendTo(out), f.foot...)
	}
	if len(f.root.items) == 0 {
		return out
	}
	if len(out) > 0 && !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, f.eol...)
	}
	return append(f.root.appendTo(out), f.eol...)
}
