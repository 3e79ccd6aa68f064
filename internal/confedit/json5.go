package confedit

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// json5Token matches a comment, a text in either kind of quotes, or a bare name with its colon.
// It also matches a text whose double quote is not closed, which a name in it must not close.
var json5Token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'|[\pL_$][\pL\d_$]*\s*:`)
})

var fromSingleQuotes = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)

// doubleQuoted returns a copy of a text in which bare names and single quotes are
// spelled as in JSON. Every line keeps its number.
func doubleQuoted(text []byte) []byte {
	return json5Token().ReplaceAllFunc(text, func(token []byte) []byte {
		switch token[0] {
		case '/', '"':
			return token
		case '\'':
			return []byte(`"` + fromSingleQuotes.Replace(string(token[1:len(token)-1])) + `"`)
		}
		name := bytes.TrimRight(token, ":"+jsonSpace)
		return slices.Concat([]byte(`"`), name, []byte(`"`), token[len(name):])
	})
}

// readName reads the name of a member, however it is spelled.
func readName(text []byte, at int) (name string, end int) {
	switch text[at] {
	case '"':
		end = skipString(text, at)
		return Text(text[at:end]), end
	case '\'':
		end = skipString(text, at)
		return Text(doubleQuoted(text[at:end])), end
	}
	end = at + bytes.IndexAny(text[at:], ":"+jsonSpace)
	return string(text[at:end]), end
}
