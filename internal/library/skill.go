package library

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"magpie/internal/confedit"
	"magpie/internal/problem"
	"magpie/internal/store"
)

const (
	skillFile    = "SKILL.md"
	maxSkillSize = 64 << 20
	// copyMark, in a copied skill, holds the digest that the copy was made with.
	copyMark = ".magpie-copy"
)

// SkillPath is the Library's own folder of a skill.
func SkillPath(dir *store.Dir, name string) string { return dir.Path(folder, "skills", name) }

// ReadSkill checks that a folder is a skill as agents read one, and returns
// what its SKILL.md says of it.
func ReadSkill(source string) (name, description string, err error) {
	file := filepath.Join(source, skillFile)
	text, err := os.ReadFile(file)
	if err != nil {
		return "", "", problem.New("skill.noFile", "a skill is a folder with a %s: %w", skillFile, err)
	}
	header, _, closed := strings.Cut(plainText(string(text))+"\n", "\n---")
	if !closed || !strings.HasPrefix(header, "---") {
		return "", "", problem.New("skill.noHeader", "%s must start with a name and a description between two lines of ---", file)
	}
	doc, err := confedit.Parse(confedit.YAML, []byte(quoteColons(header)))
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", file, err)
	}
	name = confedit.Text(doc.Get(confedit.Path{"name"}))
	description = confedit.Text(doc.Get(confedit.Path{"description"}))
	if name == "" || description == "" {
		return "", "", problem.New("skill.incomplete", "%s needs both name: and description: at its top, or agents ignore it", file)
	}
	return name, strings.TrimSpace(description), nil
}

// textWithColon matches a line such as "description: Use when: tests fail".
var textWithColon = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[\w-]+: +[^\s"'|>\[{#&!][^#\r\n]*: [^\r\n]*`)
})

// quoteColons puts each such text in a skill's header in quotes. Claude Code does
// without them, but YAML does not, and Codex would pass over the skill.
func quoteColons(skill string) string {
	header, _, _ := strings.Cut(skill, "\n---")
	quoted := textWithColon().ReplaceAllStringFunc(header, func(line string) string {
		key, text, _ := strings.Cut(line, ":")
		return key + ": " + string(confedit.Value(strings.TrimSpace(text)))
	})
	return quoted + skill[len(header):]
}

// StoreSkill copies a skill into the Library, in place of one of that name.
func StoreSkill(dir *store.Dir, name, source string) error {
	staged := dir.Path(folder, "incoming")
	defer os.RemoveAll(staged)
	if err := errors.Join(os.RemoveAll(staged), copySkill(source, staged)); err != nil {
		return err
	}
	if err := errors.Join(RetireSkill(dir, name), os.MkdirAll(SkillPath(dir, ""), 0o700)); err != nil {
		return err
	}
	return os.Rename(staged, SkillPath(dir, name))
}

// RetireSkill moves a skill's files to the backups, since the user may have
// edited them through an agent's link.
func RetireSkill(dir *store.Dir, name string) error {
	if _, err := os.Lstat(SkillPath(dir, name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	backup := dir.Path("backups", "skills", name)
	if err := errors.Join(os.RemoveAll(backup), os.MkdirAll(filepath.Dir(backup), 0o700)); err != nil {
		return err
	}
	return os.Rename(SkillPath(dir, name), backup)
}

// eachFile visits a skill's files in order, as the Library keeps them. Links to files are followed.
func eachFile(root string, visit func(name string, data []byte, mode fs.FileMode) error) error {
	files := os.DirFS(root)
	left := int64(maxSkillSize)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() || name == copyMark:
			return nil
		}
		info, err := fs.Stat(files, name)
		if err != nil || !info.Mode().IsRegular() {
			return problem.New("skill.irregular", "%s in %s is neither a file nor a link to one", name, root)
		}
		left -= info.Size()
		if left < 0 {
			return problem.New("skill.tooLarge", "%s holds more than %d MiB", root, maxSkillSize>>20)
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if name == skillFile {
			data = []byte(quoteColons(string(data)))
		}
		return visit(name, data, info.Mode().Perm())
	})
}

func copySkill(from, to string) error {
	return eachFile(from, func(name string, data []byte, mode fs.FileMode) error {
		path := filepath.Join(to, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return os.WriteFile(path, data, mode|0o600)
	})
}

// skillDigest is nil for a folder that cannot be read.
func skillDigest(root string) []byte {
	sum := sha256.New()
	err := eachFile(root, func(name string, data []byte, _ fs.FileMode) error {
		_, err := fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(data))
		return err
	})
	if err != nil {
		return nil
	}
	return fmt.Appendf(nil, "%x\n", sum.Sum(nil))
}

// symlink is os.Symlink, which Windows allows only to some users.
var symlink = os.Symlink

// checkSkill reports whether an agent has a skill as it is now. The error says why it cannot be given it.
func checkSkill(own, placed string) (current bool, err error) {
	if _, err := os.Stat(own); err != nil {
		return false, problem.New("skill.lost", "the skill %s has lost its files: %w", filepath.Base(own), err)
	}
	if _, absent := os.Lstat(placed); absent != nil {
		return false, nil //nolint:nilerr // placing it reports any other cause
	}
	if target, _ := os.Readlink(placed); target == own || bytes.Equal(skillDigest(placed), skillDigest(own)) {
		return true, nil
	}
	if !isOurs(placed, own) {
		return false, problem.New("skill.nameTaken", "%s is another skill of that name, and was left alone", placed)
	}
	return false, nil
}

// placeSkill links or copies a skill to an agent's folder.
func placeSkill(own, placed string) (changed bool, err error) {
	if current, err := checkSkill(own, placed); current || err != nil {
		return false, err
	}
	if err := errors.Join(os.RemoveAll(placed), os.MkdirAll(filepath.Dir(placed), 0o700)); err != nil {
		return false, err
	}
	if symlink(own, placed) == nil {
		return true, nil
	}
	if err := copySkill(own, placed); err != nil {
		return true, err
	}
	return true, os.WriteFile(filepath.Join(placed, copyMark), skillDigest(placed), 0o600)
}

// isOurs reports whether placed is a link to own, or a copy that nobody changed.
func isOurs(placed, own string) bool {
	if target, err := os.Readlink(placed); err == nil {
		return target == own
	}
	mark, err := os.ReadFile(filepath.Join(placed, copyMark))
	return err == nil && bytes.Equal(mark, skillDigest(placed))
}
