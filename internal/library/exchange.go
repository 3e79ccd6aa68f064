package library

import (
	"bytes"
	"cmp"
	"io/fs"
	"regexp"
	"sync"

	"magpie/internal/problem"
)

// MaxInstructions is the most text that the instructions may have.
const MaxInstructions = 1 << 20

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`) })

// CheckName refuses a name of a server or skill that some agent would not take.
func CheckName(name string) error {
	if !validName().MatchString(name) {
		return problem.New("library.name", "%q must be up to 64 letters, digits, '-' and '_', which is all that every agent takes", name)
	}
	return nil
}

// ServersKey is the key that holds the servers in one of MCPFormats.
func ServersKey(format string) string { return cmp.Or(mcpFormats()[format].list, "mcpServers") }

// PlainText is a file's text as the Library keeps instructions.
func PlainText(text string) string { return plainText(text) }

// CheckSkill says what would keep StoreSkill from taking a skill.
func CheckSkill(name, source string) error {
	return cmp.Or(CheckName(name), eachFile(source, func(string, []byte, fs.FileMode) error { return nil }))
}

// SameSkill reports whether two folders hold the same files.
func SameSkill(a, b string) bool {
	digest := skillDigest(a)
	return digest != nil && bytes.Equal(digest, skillDigest(b))
}
