package library

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLibrarysCopyOfASkillHasAValidHeader(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	const written = "---\r\nname: a\r\ndescription: Use when: asked\r\n---\r\nNote: this: stays\r\n"
	if err := errors.Join(os.WriteFile(filepath.Join(from, skillFile), []byte(written), 0o600), copySkill(from, to)); err != nil {
		t.Fatal(err)
	}
	copied, _ := os.ReadFile(filepath.Join(to, skillFile))
	if string(copied) != strings.Replace(written, "Use when: asked", `"Use when: asked"`, 1) {
		t.Errorf("the copy is %q", copied)
	}
	if !bytes.Equal(skillDigest(from), skillDigest(to)) {
		t.Error("the copy does not count as the same skill")
	}
}

func TestASkillsDescriptionAsPeopleWriteIt(t *testing.T) {
	for line, want := range map[string]string{
		"description: Use when: tests \"fail\"\r": `Use when: tests "fail"`,
		"description: 'Quoted: already'":          "Quoted: already",
		"description: Plain # note: not this":     "Plain",
		"description: >\n  Folded: text":          "Folded: text",
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, skillFile), []byte("---\nname: a\n"+line+"\n---\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, got, err := ReadSkill(folder); got != want {
			t.Errorf("%q gives %q, %v", line, got, err)
		}
	}
}
