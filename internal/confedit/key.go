package confedit

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
)

// Key is a place in a document that an Edit takes charge of.
type Key struct {
	Path Path `json:"path"`
	// Where, if set, narrows a list to the objects that match. The key's value
	// is then the list of those, and the user's other items stay. They are
	// written at the end of a JSON list, and at the start of a YAML one.
	Where Match `json:"where,omitzero"`
}

// Match picks the objects whose member Name holds the string Value.
type Match struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (k Key) equal(other Key) bool { return k.Where == other.Where && slices.Equal(k.Path, other.Path) }

func (k Key) isList() bool { return k.Where != Match{} }

func (m Match) matches(item *jsonItem) bool {
	field := item.value.member(m.Name)
	return field != nil && Text(withoutComments(field.value.text)) == m.Value
}

// read returns what the key holds, or nil.
func (d *Doc) read(key Key) *Original {
	if !key.isList() {
		if held, found := d.syntax.get(key.Path); found {
			return &held
		}
		return nil
	}
	var items [][]byte
	for _, item := range d.items(key.Path) {
		if key.Where.matches(item) {
			items = append(items, withoutComments(item.value.appendTo(nil)))
		}
	}
	if items == nil {
		return nil
	}
	return &Original{Value: fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))}
}

// items are those of the list at path, if there is one.
func (d *Doc) items(path Path) []*jsonItem {
	if d.syntax.kind(path) != '[' {
		return nil
	}
	if file, isJSON := d.syntax.(*jsonFile); isJSON {
		list, _ := file.walk(path)
		return list.node.split().items
	}
	return (&jsonNode{text: d.Get(path)}).split().items
}

// Apply makes one edit, whichever file it names.
func (d *Doc) Apply(edit Edit) error {
	if edit.Value == nil {
		return d.write(edit.Key, nil)
	}
	return d.write(edit.Key, &Original{Value: edit.Value})
}

// write makes the key hold a value, or with nil takes it out.
func (d *Doc) write(key Key, to *Original) error {
	switch {
	case key.isList():
		return d.writeItems(key, to.value())
	case to == nil:
		return d.Delete(key.Path)
	}
	return d.put(key.Path, *to)
}

func (d *Doc) writeItems(key Key, items jsontext.Value) error {
	unchanged := Equal(d.read(key).value(), items)
	file, isJSON := d.syntax.(*jsonFile)
	kind := d.syntax.kind(key.Path)
	switch {
	case kind == '[' && d.format == YAML:
		return d.writeYAMLItems(key, items)
	case unchanged:
		return nil
	case !isJSON && d.format != YAML, kind != 0 && kind != 'n' && kind != '[':
		return problem.New("file.notList", "cannot add to %s: it is not a list", key.Path)
	case kind != '[':
		return d.Set(key.Path, items)
	}
	list, _ := file.walk(key.Path)
	list.node.drop(key.Where.matches)
	if items != nil {
		for _, inner := range Members(items) {
			file.add(list, "", inner)
		}
	}
	return nil
}

func (o *Original) value() jsontext.Value {
	if o == nil {
		return nil
	}
	return o.Value
}
