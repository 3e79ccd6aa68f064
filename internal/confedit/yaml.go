package confedit

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

type yamlLayout struct {
	yamlText
	root    *yaml.Node // a mapping, or nil in a file with no keys
	decoded map[string]any
}

func parseYAML(text []byte) (layout, error) {
	l := &yamlLayout{yamlText: newYAMLText(text), decoded: map[string]any{}}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return l, nil
	} else if err != nil {
		return nil, yamlError(err)
	}
	if err := decoder.Decode(&second); err == nil {
		return nil, &SyntaxError{Line: second.Line, Reason: "a second YAML document begins"}
	} else if !errors.Is(err, io.EOF) {
		return nil, yamlError(err)
	}
	root := first.Content[0]
	if isEmptyNode(root) {
		return l, nil
	}
	if root.Kind != yaml.MappingNode {
		return nil, &SyntaxError{Line: root.Line, Reason: "expected keys and values"}
	}
	keepDigits(root)
	var decoded any
	if err := root.Decode(&decoded); err != nil {
		return nil, yamlError(err)
	}
	l.root = root
	l.decoded, _ = plainValues(decoded).(map[string]any)
	return l, nil
}

// unsafeNumber matches digits that would change as a number: after a leading zero, or too many to hold.
var unsafeNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(0\d+|\d{19,})$`) })

// keepDigits has such values read as text, since they may be a key or an account's id.
func keepDigits(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && unsafeNumber().MatchString(node.Value) {
		node.Tag = "!!str"
	}
	for i, inner := range node.Content {
		if isName := node.Kind == yaml.MappingNode && i%2 == 0; !isName {
			keepDigits(inner)
		}
	}
}

func yamlError(err error) error {
	if located, ok := errors.AsType[*yaml.LoadError](err); ok {
		reason, _, _ := strings.Cut(located.Message, "`") // what follows is the file's own text
		return &SyntaxError{Line: max(located.Mark.Line, 1), Reason: strings.TrimSpace(reason)}
	}
	return &SyntaxError{Line: 1, Reason: "not valid YAML"}
}

func (l *yamlLayout) values() map[string]any { return l.decoded }

// yamlPair is a key's place in its mapping.
type yamlPair struct {
	in    *yaml.Node
	index int
}

func (p yamlPair) key() *yaml.Node   { return p.in.Content[2*p.index] }
func (p yamlPair) value() *yaml.Node { return p.in.Content[2*p.index+1] }

// walk follows path as far as the file spells it, and returns the last pair
// reached (the zero pair at the top) and the names left over.
func (l *yamlLayout) walk(path Path) (last yamlPair, missing Path) {
	node := l.root
	for i, name := range path {
		found := false
		for index := 0; node != nil && node.Kind == yaml.MappingNode && 2*index < len(node.Content); index++ {
			if pair := (yamlPair{node, index}); pair.key().Value == name {
				last = pair
				node = pair.value()
				found = true
				break
			}
		}
		if !found {
			return last, path[i:]
		}
	}
	return last, nil
}

// source starts right after the key's colon, since a value may begin on the
// key's line or under it.
func (l *yamlLayout) source(path Path) (span, bool) {
	pair, missing := l.walk(path)
	if len(missing) > 0 || pair.in == nil {
		return span{}, false
	}
	return l.valueSpan(pair), true
}

func (l *yamlLayout) set(path Path, value jsontext.Value) []splice {
	pair, missing := l.walk(path)
	node := l.root
	if pair.in != nil {
		node = pair.value()
	}
	switch {
	case node == nil:
		return insert(len(l.text), l.block(nest(path, value), "")[1:]+"\n")
	case len(missing) > 0 && node.Kind == yaml.MappingNode:
		return l.add(node, missing[0], nest(missing[1:], value))
	}
	value = nest(missing, value)
	at, spelled := l.valueSpan(pair), " "+yamlInline.value(value)
	switch text := Text(value); {
	case value.Kind() == '"' && node.Style&yaml.DoubleQuotedStyle != 0:
		spelled = " " + strconv.Quote(text)
	case value.Kind() == '"' && node.Style&yaml.SingleQuotedStyle != 0 && fitsSingleQuotes(text):
		spelled = " '" + text + "'"
	case !isFlow(pair.in) && isSpace(l.text[at.end:nextLine(l.text, at.end)]): // else a comment holds it to one line
		spelled = l.block(value, strings.Repeat(" ", pair.key().Column-1)+l.step())
	}
	if old := l.text[at.start:at.end]; spelled[0] == ' ' && !bytes.Contains(old, []byte("\n")) {
		at.start += max(len(old)-len(bytes.TrimLeft(old, " \t"))-1, 0) // values may be lined up
	}
	return []splice{{at, spelled}}
}

func (l *yamlLayout) add(in *yaml.Node, name string, value jsontext.Value) []splice {
	pairs := l.pairSpans(in)
	if isFlow(in) {
		return addToBraces(pairs, l.end(in), yamlInline.pair(name, value))
	}
	lines := l.block(nest(Path{name}, value), strings.Repeat(" ", in.Content[0].Column-1))[1:] + "\n"
	// What follows a block scalar decides how its text ends, so stay above one.
	for i, pair := range slices.Backward(pairs) {
		if !endsInBlockScalar(yamlPair{in, i}.value()) {
			return insert(nextLine(l.text, pair.end), lines)
		}
	}
	return insert(lineStart(l.text, pairs[0].start), lines)
}

func (l *yamlLayout) remove(path Path) []splice {
	pair, missing := l.walk(path)
	if len(missing) > 0 {
		return nil
	}
	pairs := l.pairSpans(pair.in)
	if isFlow(pair.in) {
		return []splice{removeFromBraces(l.text, pairs, pair.index)}
	}
	return []splice{removeLines(l.text, pairs[pair.index])}
}

// step is the file's own indentation of a nested mapping.
func (l *yamlLayout) step() string {
	for i := 1; l.root != nil && i < len(l.root.Content); i += 2 {
		if inner := l.root.Content[i]; inner.Kind == yaml.MappingNode && !isFlow(inner) {
			return strings.Repeat(" ", max(inner.Content[0].Column-l.root.Content[0].Column, 1))
		}
	}
	return "  "
}

// block spells what follows a key's colon: lines at indent for a mapping or a
// list of mappings, else a space and the value.
func (l *yamlLayout) block(value jsontext.Value, indent string) string {
	var lines strings.Builder
	if kind := value.Kind(); kind == '{' {
		for name, inner := range Members(value) {
			lines.WriteString("\n" + indent + yamlString(name) + ":" + l.block(inner, indent+l.step()))
		}
	} else if kind == '[' && bytes.Contains(value, []byte("{")) {
		for _, inner := range Members(value) {
			lines.WriteString("\n" + indent + "- " + strings.TrimLeft(l.block(inner, indent+"  "), "\n "))
		}
	}
	if lines.Len() == 0 {
		return " " + yamlInline.value(value)
	}
	return lines.String()
}

var yamlInline = inline{key: yamlString, text: yamlString, assign: ": "}

var plainScalar = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z_/]([\w./@:-]*[\w/])?$`)
})

// yamlString quotes all that any version of YAML could take for another type.
func yamlString(text string) string {
	switch strings.ToLower(text) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
	default:
		if plainScalar().MatchString(text) {
			return text
		}
	}
	return strconv.Quote(text) // Go's escapes are all YAML's too
}
