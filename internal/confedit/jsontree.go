package confedit

import (
	"bytes"
	"slices"
)

// jsonNode is a value in a valid JSON or JSON5 file. An object or array is split
// into items only when something looks inside, so the bulk of a large file is
// skipped once and copied once.
type jsonNode struct {
	text    []byte
	isSplit bool
	items   []*jsonItem
	tail    []byte // between the last item and the closing bracket
}

// jsonItem is a member or an element, with the text around it.
type jsonItem struct {
	lead  []byte // space and comments before it
	key   []byte // from the name's start up to the value
	name  string
	value *jsonNode
	gap   []byte // between the value and its comma
	comma bool
	note  []byte // comments after it on the same line
}

func (n *jsonNode) isObject() bool { return n.text[0] == '{' }

func (n *jsonNode) split() *jsonNode {
	if n.isSplit {
		return n
	}
	n.isSplit = true
	text, at := n.text, 1
	for {
		start := skipTrivia(text, at)
		if start == len(text)-1 {
			n.tail = text[at:start:start]
			return n
		}
		item := &jsonItem{lead: text[at:start:start]}
		if n.isObject() {
			name, nameEnd := readName(text, start)
			valueStart := skipTrivia(text, skipTrivia(text, nameEnd)+1)
			item.name = name
			item.key = text[start:valueStart]
			start = valueStart
		}
		at, _ = skipValue(text, start)
		item.value = &jsonNode{text: text[start:at:at]}
		if next := skipTrivia(text, at); text[next] == ',' {
			item.gap = text[at:next]
			item.comma = true
			at = next + 1
		}
		end := skipNote(text, at)
		item.note = text[at:end]
		at = end
		n.items = append(n.items, item)
	}
}

// member finds the last one of that name, which is the one agents read.
func (n *jsonNode) member(name string) *jsonItem {
	if !n.isObject() {
		return nil
	}
	for _, item := range slices.Backward(n.split().items) {
		if item.name == name {
			return item
		}
	}
	return nil
}

func (n *jsonNode) nameAfter(item *jsonItem) string {
	if i := slices.Index(n.items, item) + 1; i < len(n.items) {
		return n.items[i].name
	}
	return ""
}

// moveLastBefore moves a member that was just added, if there is one of that name.
func (n *jsonNode) moveLastBefore(name string) {
	last := len(n.items) - 1
	i := slices.IndexFunc(n.items[:last], func(item *jsonItem) bool { return item.name == name })
	if i < 0 || i > 0 && len(n.items[i-1].note) > 0 && !bytes.Contains(n.items[last].lead, []byte("\n")) {
		return // or it would land inside a line comment
	}
	moved, next := n.items[last], n.items[i]
	n.items[last-1].comma = moved.comma
	moved.comma = true
	if isSpace(next.lead) {
		moved.lead, next.lead = next.lead, moved.lead
	}
	n.items = slices.Insert(n.items[:last], i, moved)
}

func (n *jsonNode) appendTo(out []byte) []byte {
	if !n.isSplit {
		return append(out, n.text...)
	}
	out = append(out, n.text[0])
	for _, item := range n.items {
		out = append(out, item.lead...)
		out = append(out, item.key...)
		out = item.value.appendTo(out)
		out = append(out, item.gap...)
		if item.comma {
			out = append(out, ',')
		}
		out = append(out, item.note...)
	}
	out = append(out, n.tail...)
	return append(out, n.text[len(n.text)-1])
}

// drop takes out the items that match, and leaves the comments around them.
func (n *jsonNode) drop(match func(*jsonItem) bool) {
	items := n.split().items
	if len(items) == 0 {
		return
	}
	var kept []*jsonItem
	var comments []byte
	for _, item := range items {
		if match(item) {
			comments = append(comments, commentsAround(item)...)
			continue
		}
		if len(kept) == 0 && len(comments) == 0 && isSpace(item.lead) && isSpace(items[0].lead) {
			item.lead = items[0].lead
		}
		item.lead = joinTrivia(comments, item.lead)
		comments = nil
		kept = append(kept, item)
	}
	n.items = kept
	n.tail = joinTrivia(comments, n.tail)
	if len(kept) > 0 {
		kept[len(kept)-1].comma = items[len(items)-1].comma
	} else if isSpace(n.tail) {
		n.tail = nil
	}
}

// commentsAround is what remains of an item's surroundings without the item,
// ended by a line break if it holds anything.
func commentsAround(item *jsonItem) []byte {
	rest := bytes.TrimRight(slices.Concat(item.lead, item.gap, item.note), jsonSpace)
	if len(rest) == 0 {
		return nil
	}
	return append(rest, lineEnding(item.lead)...)
}

// joinTrivia puts comments before more trivia, with one line break between.
func joinTrivia(comments, next []byte) []byte {
	if bytes.HasPrefix(bytes.TrimLeft(next, " \t\r"), []byte("\n")) {
		comments = bytes.TrimRight(comments, "\r\n")
	}
	return slices.Concat(comments, next)
}

const jsonSpace = " \t\r\n"

func isSpace(text []byte) bool { return len(bytes.TrimLeft(text, jsonSpace)) == 0 }

// skipTrivia passes space and comments.
func skipTrivia(text []byte, at int) int {
	for at < len(text) {
		switch text[at] {
		case ' ', '\t', '\r', '\n':
			at++
		default:
			end := skipComment(text, at)
			if end == at {
				return at
			}
			at = end
		}
	}
	return at
}

// skipNote passes the comments that start on the current line.
func skipNote(text []byte, at int) int {
	for {
		start := len(text) - len(bytes.TrimLeft(text[at:], " \t"))
		end := skipComment(text, start)
		if end == start {
			return at
		}
		at = end
	}
}

// skipComment passes one comment, short of a line comment's line break.
func skipComment(text []byte, at int) int {
	switch rest := text[at:]; {
	case bytes.HasPrefix(rest, []byte("//")):
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		return at + len(bytes.TrimSuffix(line, []byte("\r")))
	case bytes.HasPrefix(rest, []byte("/*")):
		if end := bytes.Index(rest[2:], []byte("*/")); end >= 0 {
			return at + end + 4
		}
	}
	return at
}

// skipString passes a quoted string with backslash escapes.
func skipString(text []byte, at int) int {
	quote := text[at]
	for {
		next := bytes.IndexByte(text[at+1:], quote)
		if next < 0 {
			return len(text)
		}
		at += next + 1
		slashes := 0
		for text[at-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at + 1
		}
	}
}

// skipValue passes one value and tells how deeply it nests.
func skipValue(text []byte, at int) (end, deepest int) {
	for depth := 0; at < len(text); {
		switch text[at] {
		case '"', '\'':
			at = skipString(text, at)
		case '{', '[':
			at++
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			at++
			depth--
		default:
			if depth == 0 {
				if length := bytes.IndexAny(text[at:], ",]}/"+jsonSpace); length >= 0 {
					return at + length, 0
				}
				return len(text), 0
			}
			if text[at] == '/' {
				at = max(skipComment(text, at)-1, at)
			}
			at++
		}
		if depth <= 0 {
			break
		}
	}
	return at, deepest
}
