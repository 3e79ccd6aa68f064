package foreign

import (
	"os"
	"regexp"
	"strings"
	"sync"

	"magpie/internal/confedit"
)

// json5Token matches a comment, a text in either kind of quotes, or a bare name with its colon.
var json5Token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\pL_$][\pL\d_$]*\s*:`)
})

// loadJSON5 reads a file with bare names or single quotes, which claude-code-router and OpenClaw allow.
func loadJSON5(path string) (value, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value{}, err
	}
	return parse(confedit.JSON, json5Token().ReplaceAllStringFunc(string(data), doubleQuoted))
}

// doubleQuoted spells a token as JSON does. Every line keeps its number.
func doubleQuoted(token string) string {
	switch token[0] {
	case '/', '"':
		return token
	case '\'':
		escapes := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)
		return `"` + escapes.Replace(token[1:len(token)-1]) + `"`
	}
	name := strings.TrimRight(token, ": \t\r\n")
	return `"` + name + `"` + token[len(name):]
}
