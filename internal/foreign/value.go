package foreign

import (
	"bytes"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/confedit"
	"magpie/internal/problem"
)

// value is a document, or a part of one, in any syntax. These programs change
// their formats often, so what is missing reads as empty.
type value struct {
	doc *confedit.Doc // set for a whole document
	raw jsontext.Value
}

func loadFile(path string) (value, error) {
	format := confedit.FormatOf(path)
	if format == "" { // as in config.json.migrated
		format = confedit.FormatOf(strings.TrimSuffix(path, filepath.Ext(path)))
	}
	if format == "" {
		format = formatByContent(path)
	}
	if format == confedit.JSON { // claude-code-router and OpenClaw allow more in their .json files
		format = confedit.JSON5
	}
	doc, err := confedit.Load(path, format)
	return value{doc: doc}, err
}

// tomlStart matches a table's header, or a key and its equals sign.
var tomlStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\[|[\w."' -]+=)`) })

// formatByContent judges by the first line that is not blank or a # comment.
func formatByContent(path string) confedit.Format {
	doc, err := confedit.Load(path, confedit.Markdown) // which any text is
	if err != nil {
		return confedit.YAML // loading it again reports the fault
	}
	for line := range strings.Lines(strings.TrimPrefix(string(doc.Bytes()), "\uFEFF")) {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#':
			continue
		case line[0] == '{' || line[0] == '/':
			return confedit.JSON
		case tomlStart().MatchString(line):
			return confedit.TOML
		}
		break
	}
	return confedit.YAML
}

func parse(format confedit.Format, text string) (value, error) {
	doc, err := confedit.Parse(format, []byte(text))
	return value{doc: doc}, err
}

func (v value) get(path ...string) value {
	if v.doc != nil {
		return value{raw: v.doc.Get(path[:1])}.get(path[1:]...)
	}
	if len(path) == 0 {
		return v
	}
	var found value
	for name, member := range v.members() {
		if name == path[0] {
			found = member
		}
	}
	return found.get(path[1:]...)
}

// whole gives the members of a document.
func (v value) whole() value {
	if v.doc == nil {
		return v
	}
	return value{raw: v.doc.Get(nil)}
}

// merged lays one part of a document over another. Objects are joined, member by member.
func (v value) merged(over value) value {
	if over.raw == nil {
		return v
	}
	if !v.isObject() || !over.isObject() {
		return over
	}
	var names []string
	joined := map[string]value{}
	for _, object := range []value{v, over} {
		for name, member := range object.members() {
			if joined[name].raw == nil {
				names = append(names, name)
			}
			joined[name] = joined[name].merged(member)
		}
	}
	var members []string
	for _, name := range names {
		members = append(members, string(confedit.Value(name))+":"+string(joined[name].raw))
	}
	return value{raw: jsontext.Value("{" + strings.Join(members, ",") + "}")}
}

// first is the first of the named members that holds anything.
func (v value) first(names ...string) value {
	for _, name := range names {
		if found := v.get(name); !found.isEmpty() {
			return found
		}
	}
	return value{}
}

func (v value) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return v.get(name).raw != nil })
}

func (v value) isEmpty() bool {
	return v.doc == nil && (v.raw == nil || v.raw.Kind() == 'n' || v.raw.Kind() == '"' && v.text() == "")
}

func (v value) isList() bool   { return v.raw.Kind() == '[' }
func (v value) isObject() bool { return v.raw.Kind() == '{' }

// text also gives a number, which is what YAML makes of a key of digits alone.
func (v value) text() string {
	switch v.raw.Kind() {
	case '"':
		return strings.TrimSpace(confedit.Text(v.raw))
	case '0', 't', 'f':
		return string(bytes.TrimSpace(v.raw))
	}
	return ""
}

func (v value) number() int {
	n, _ := strconv.Atoi(v.text())
	return n
}

// YAML 1.1, which Python reads, has more words for these than true and false.
func (v value) isTrue() bool  { return v.isOneOf("true", "1", "yes", "on") }
func (v value) isFalse() bool { return v.isOneOf("false", "0", "no", "off") }

func (v value) isOneOf(words ...string) bool {
	return slices.Contains(words, strings.ToLower(v.text()))
}

// members yields an object's members.
func (v value) members() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		if !v.isObject() {
			return
		}
		for name, raw := range confedit.Members(v.raw) {
			if !yield(name, value{raw: raw}) {
				return
			}
		}
	}
}

// elements is empty for anything but a list.
func (v value) elements() (items []value) {
	if !v.isList() {
		return nil
	}
	for _, raw := range confedit.Members(v.raw) {
		items = append(items, value{raw: raw})
	}
	return items
}

// list is elements, but takes anything else for a list of that one thing.
func (v value) list() []value {
	if v.isEmpty() || v.isList() {
		return v.elements()
	}
	return []value{v}
}

// pairs reads an object of texts, such as headers.
func (v value) pairs() map[string]string {
	pairs := map[string]string{}
	for name, member := range v.members() {
		pairs[name] = member.text()
	}
	return pairs
}

// modelIDs reads a list of ids, a list of objects with ids, or an object keyed by id.
func (v value) modelIDs() (ids []string) {
	if v.isObject() {
		for id := range v.members() {
			ids = append(ids, id)
		}
		return ids
	}
	for _, model := range v.list() {
		if model.isObject() {
			model = model.first("id", "model", "name")
		}
		ids = append(ids, model.text())
	}
	return ids
}

// skipOthers names the members of an object that were not read.
func (r reader) skipOthers(name string, object value, read ...string) {
	var others []string
	for member := range object.members() {
		if !slices.Contains(read, member) {
			others = append(others, member)
		}
	}
	r.skipSettings(name, others)
}

// skipPresent names those of the unread members that hold anything.
func (r reader) skipPresent(name string, object value, unread ...string) {
	r.skipSettings(name, slices.DeleteFunc(unread, func(member string) bool { return len(object.get(member).list()) == 0 }))
}

func (r reader) skipSettings(name string, settings []string) {
	if len(settings) > 0 {
		r.skip(name, problem.New("import.settings", "these settings are not carried over: %s", strings.Join(settings, ", ")))
	}
}
