// Package confedit changes keys in other programs' configuration files and
// takes the changes back.
//
// A Doc edits JSON (with comments), TOML, YAML, .env or Markdown text in place:
// every byte outside the changed key stays. A Tx applies edits to files and
// records what each key held first, so that no crash loses an original value.
package confedit

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
)

// Format is a file's syntax.
type Format string

// The formats. JSON5 is JSON with bare names and single quotes, and none of that
// standard's rarer forms. A Markdown file's keys are named blocks between marker lines.
const (
	JSON     Format = "json"
	JSON5    Format = "json5"
	TOML     Format = "toml"
	YAML     Format = "yaml"
	Env      Format = "env"
	Markdown Format = "markdown"
)

// FormatOf tells a configuration format from a file's name, or returns "".
func FormatOf(file string) Format {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".json", ".jsonc":
		return JSON
	case ".toml":
		return TOML
	case ".yaml", ".yml":
		return YAML
	case ".env":
		return Env
	}
	return ""
}

// SyntaxError is a file that does not parse. It never quotes the file's
// values, which may be secrets.
type SyntaxError struct {
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string { return e.Unwrap().Error() }

func (e *SyntaxError) Unwrap() error {
	return problem.New("file.line", "line %d: %s", e.Line, e.Reason)
}

func syntaxErrorAt(text []byte, offset int, reason string) error {
	return &SyntaxError{Line: 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n")), Reason: reason}
}

// Original is what a key held, in a form that can be put back.
type Original struct {
	Value jsontext.Value `json:"value"`
	// Source is the value as the file spelled it, where it was one piece of text.
	Source *string `json:"source,omitzero"`
	// Next is the JSON member that followed it, so that a key that we took out
	// can return to its place.
	Next string `json:"next,omitempty"`
	// Inherited is set where YAML merged the value in from an anchor.
	Inherited bool `json:"inherited,omitzero"`
}

// syntax is one format's editor. Values cross it as JSON.
type syntax interface {
	get(Path) (Original, bool)
	// kind is the kind of JSON value at a path, or 0; it decodes nothing large.
	kind(Path) jsontext.Kind
	// set prefers to.Source where that still means to.Value.
	set(path Path, to Original) error
	remove(Path) error
	bytes() []byte
}

const bom = "\xef\xbb\xbf"

// Doc is a parsed file.
type Doc struct {
	format Format
	hasBOM bool
	syntax syntax
}

// Parse reads a file's content, which it keeps and does not change. Empty
// content is a document with no keys.
func Parse(format Format, data []byte) (*Doc, error) {
	text, hasBOM := bytes.CutPrefix(data, []byte(bom))
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return nil, syntaxErrorAt(text, at, "this is not UTF-8 text")
	}
	if format != JSON && format != JSON5 && format != Markdown && bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n")) {
		at := bytes.IndexByte(bytes.ReplaceAll(text, []byte("\r\n"), []byte(" \n")), '\r')
		return nil, syntaxErrorAt(text, at, "a line ends in CR alone; save the file with LF or CRLF")
	}
	doc := &Doc{format: format, hasBOM: hasBOM}
	var err error
	switch format {
	case JSON, JSON5:
		doc.syntax, err = parseJSON(text, format)
	case TOML:
		doc.syntax, err = parseLines(text, parseTOML)
	case YAML:
		doc.syntax, err = parseLines(text, parseYAML)
	case Env:
		doc.syntax, err = parseLines(text, parseEnv)
	case Markdown:
		doc.syntax, err = parseLines(text, parseMarkdown)
	default:
		err = fmt.Errorf("unknown format %q", format)
	}
	if err != nil {
		return nil, err
	}
	return doc, nil
}

// Get returns the value at path, or nil if there is none.
func (d *Doc) Get(path Path) jsontext.Value {
	held, _ := d.syntax.get(path)
	return held.Value
}

// Set gives the key at path a value, making its parents as needed. A key that
// already holds the value keeps its spelling.
func (d *Doc) Set(path Path, value jsontext.Value) error {
	return d.put(path, Original{Value: value})
}

func (d *Doc) put(path Path, to Original) error {
	if len(path) == 0 {
		return errors.New("the key path is empty")
	}
	if !to.Value.IsValid(lenient...) {
		return fmt.Errorf("the value for %s is not JSON", path)
	}
	if err := d.checkParents(path); err != nil {
		return err
	}
	if d.format == Env {
		to.Value = envText(to.Value)
	}
	if Equal(d.Get(path), to.Value) && to.Source == nil {
		return nil
	}
	if err := d.syntax.set(path, to); err != nil {
		return problem.New("file.cannotSet", "cannot set %s: %w", path, err)
	}
	return nil
}

func (d *Doc) checkParents(path Path) error {
	for n := 1; n < len(path); n++ {
		if kind := d.syntax.kind(path[:n]); kind != 0 && kind != '{' && kind != 'n' {
			return problem.New("file.notTable", "cannot set %s: %s holds a value, not keys", path, path[:n])
		}
	}
	return nil
}

// Delete takes out the key at path, if it is there.
func (d *Doc) Delete(path Path) error {
	if len(path) == 0 || d.syntax.kind(path) == 0 {
		return nil
	}
	if err := d.syntax.remove(path); err != nil {
		return problem.New("file.cannotRemove", "cannot remove %s: %w", path, err)
	}
	return nil
}

// Bytes is the document as edited.
func (d *Doc) Bytes() []byte {
	if d.hasBOM {
		return append([]byte(bom), d.syntax.bytes()...)
	}
	return d.syntax.bytes()
}

// blank reports whether nothing is left in the document, not even a comment.
func (d *Doc) blank() bool {
	text := string(bytes.TrimSpace(d.syntax.bytes()))
	return text == "" || text == "{}"
}

// lineEnding is the one the text's first line uses.
func lineEnding(text []byte) string {
	if at := bytes.IndexByte(text, '\n'); at > 0 && text[at-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
