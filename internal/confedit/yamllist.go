package confedit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"magpie/internal/problem"
)

// writeYAMLItems puts items at the start of a list, in place of those that the
// key matches. The text of the other items is not touched.
func (d *Doc) writeYAMLItems(key Key, items jsontext.Value) error {
	var wanted []jsontext.Value
	if items != nil {
		for _, item := range Members(items) {
			wanted = append(wanted, item)
		}
	}
	var held []int
	for i, item := range d.items(key.Path) {
		if key.Where.matches(item) {
			held = append(held, i)
		}
	}
	atStart := len(held) == 0 || held[len(held)-1] == len(held)-1
	if atStart && Equal(d.read(key).value(), items) {
		return nil
	}

	// Adding comes first, since a list that was empty for a moment would lose its layout.
	list := yamlList{d.syntax.(*lineFile), key.Path}
	for _, item := range slices.Backward(wanted) {
		if err := list.prepend(item); err != nil {
			return problem.New("file.cannotSet", "cannot set %s: %w", key.Path, err)
		}
	}
	for _, i := range slices.Backward(held) {
		if err := list.remove(len(wanted) + i); err != nil {
			return problem.New("file.cannotSet", "cannot set %s: %w", key.Path, err)
		}
	}
	return nil
}

// yamlList edits one list, an item at a time.
type yamlList struct {
	file *lineFile
	path Path
}

func (y yamlList) prepend(item jsontext.Value) error {
	var value any
	if err := json.Unmarshal(item, &value, lenient...); err != nil {
		return err
	}
	return y.change(slices.Concat([]any{value}, y.values()), func(l *yamlLayout, pair yamlPair) []splice {
		return l.prependItem(pair, item)
	})
}

func (y yamlList) remove(i int) error {
	values := y.values()
	return y.change(slices.Concat(values[:i], values[i+1:]), func(l *yamlLayout, pair yamlPair) []splice {
		return l.removeItem(pair, i)
	})
}

func (y yamlList) values() []any {
	value, _ := y.file.valueAt(y.path)
	values, _ := value.([]any)
	return values
}

// change makes the list hold want. One with no items of its own in the text,
// being empty or an alias, is written anew.
func (y yamlList) change(want []any, edit func(*yamlLayout, yamlPair) []splice) error {
	l := y.file.layout.(*yamlLayout)
	pair, missing := l.walk(y.path)
	if len(missing) > 0 || pair.value().Kind != yaml.SequenceNode || len(pair.value().Content) == 0 {
		return y.file.set(y.path, Original{Value: Value(want)})
	}
	return y.file.try(edit(l, pair), y.path, with(l.values(), y.path, new(any(want))))
}

// prependItem writes right under the list's key, so that a comment above the
// first item stays with that item.
func (l *yamlLayout) prependItem(pair yamlPair, item jsontext.Value) []splice {
	list := pair.value()
	if isFlow(list) {
		return insert(l.start(list.Content[0]), yamlInline.value(item)+", ")
	}
	indent := indentAt(l.text, l.dashBefore(list.Content[0]))
	lines := indent + "- " + strings.TrimLeft(l.block(item, indent+"  "), "\n ") + "\n"
	return insert(nextLine(l.text, l.valueSpan(pair).start), lines)
}

func (l *yamlLayout) removeItem(pair yamlPair, i int) []splice {
	list := pair.value()
	if isFlow(list) {
		var items []span
		for _, item := range list.Content {
			items = append(items, span{l.start(item), l.end(item)})
		}
		return []splice{removeFromBraces(l.text, items, i)}
	}
	item := list.Content[i]
	removal := removeLines(l.text, span{l.dashBefore(item), l.end(item)})
	if len(list.Content) > 1 {
		return []splice{removal}
	}
	return append(insert(l.valueSpan(pair).start, " []"), removal) // a key with nothing after it is null
}

// dashBefore finds the dash that opens an item, on the item's line or above it.
func (t yamlText) dashBefore(item *yaml.Node) int {
	at := lineStart(t.text, t.start(item))
	for at > 0 && !bytes.HasPrefix(bytes.TrimLeft(t.text[at:], " "), []byte("-")) {
		at = lineStart(t.text, at-1)
	}
	return at + len(indentAt(t.text, at))
}
