package provider

import (
	"strings"
	"testing"
)

func TestMaskArguments(t *testing.T) {
	for line, want := range map[string]string{
		"npx|-y|@acme/auth-server|--port=80|C:\\keys":      "npx|-y|@acme/auth-server|--port=80|C:\\keys",
		"docker|-e|ACME_TOKEN|acme/auth:1|--no-auth|--tty": "docker|-e|ACME_TOKEN|acme/auth:1|--no-auth|--tty",
		"x|--api-key|hunter22|--token=hunter22|file":       "x|--api-key|…|--token=…|file",
		"x|-e|ACME_TOKEN=hunter22|--env=ACME_KEY=hunter22": "x|-e|ACME_TOKEN=…|--env=ACME_KEY=…",
		"x|--header|Authorization: Bearer a":               "x|--header|Authorization:…",
		"x|postgres://ada:hunter22@db/a":                   "x|postgres://ada:xxxxx@db/a",
		"x|--url=https://a.test/mcp?key=hunter22":          "x|--url=https://a.test/mcp?key=…",
	} {
		if got := strings.Join(MaskArguments(strings.Split(line, "|")), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMaskArgumentsHidesAnyCredentialBeforeAHost(t *testing.T) {
	for word, want := range map[string]string{
		"postgres://ada:pa#ss/word@db.example/app":      "postgres://…@db.example/app",
		"postgres://ada:2024#word@db.example/app":       "postgres://…@db.example/app",
		"postgres://ada:/word@db.example/app":           "postgres://…@db.example/app",
		"postgres://ada:p@ss#word@db.example/app":       "postgres://…@db.example/app",
		"http://localhost:4873/@scope/name":             "http://localhost:4873/@scope/name",
		"DB=mysql://ada:100%sure@db.example":            "DB=mysql://…@db.example",
		"https://0123456789abcdefghij@git.example/repo": "https://xxxxx@git.example/repo",
		"ssh://git@git.example/repo":                    "ssh://git@git.example/repo",
		"https://packages.example/@scope/name":          "https://packages.example/@scope/name",
	} {
		if got := MaskArguments([]string{word})[0]; got != want {
			t.Errorf("%s became %s", word, got)
		}
	}
}
