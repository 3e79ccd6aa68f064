package confedit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"magpie/internal/problem"
	"magpie/internal/store"
)

const (
	maxFileSize = 256 << 20
	othersBits  = 0o077
	newFileMode = 0o600
)

// file is one file within a transaction.
type file struct {
	name, target string // target has its links resolved
	content             // as read
	doc          *Doc
	record       *record

	sums []summed

	staged       bool
	leaving      map[*claim]bool
	unanchored   []Path
	staysPrivate bool
}

// content is a file's state on disk.
type content struct {
	exists bool
	data   []byte
	mode   fs.FileMode
}

func (c content) same(other content) bool {
	return c.exists == other.exists && (!c.exists || c.mode == other.mode && bytes.Equal(c.data, other.data))
}

func readContent(name string) (content, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return content{mode: newFileMode}, nil
	case err != nil:
		return content{}, err
	case !info.Mode().IsRegular():
		return content{}, problem.New("file.irregular", "%s is not a regular file", name)
	case info.Size() > maxFileSize:
		return content{}, problem.New("file.tooLarge", "%s is larger than %d MiB", name, maxFileSize>>20)
	}
	data, err := os.ReadFile(name)
	return content{exists: true, data: data, mode: info.Mode().Perm()}, err
}

// Load parses the named file. One that does not exist is an empty document.
func Load(name string, format Format) (*Doc, error) {
	f, err := readFile(name, name, &record{Format: format})
	if err != nil {
		return nil, err
	}
	return f.doc, nil
}

func readFile(name, target string, r *record) (*file, error) {
	read, err := readContent(target)
	if err != nil {
		return nil, err
	}
	doc, err := Parse(r.Format, read.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &file{name: name, target: target, content: read, doc: doc, record: r, leaving: map[*claim]bool{}}, nil
}

// resolve follows links, even to a file that does not exist yet.
func resolve(name string) string {
	const maxLinks = 40
	for range maxLinks {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			return target
		}
		if folder := filepath.Dir(name); folder != name {
			name = filepath.Join(resolve(folder), filepath.Base(name))
		}
		link, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(link) {
			link = filepath.Join(filepath.Dir(name), link)
		}
		name = link
	}
	return name
}

// exposed reports whether others may read the file. Windows has no such bits:
// there a user's folder is private already.
func (f *file) exposed() bool { return runtime.GOOS != "windows" && f.mode&othersBits != 0 }

// prepare works out the file's next state, takes the backup and brings the
// record up to date. It returns nil if the file stays as it is.
func (f *file) prepare(dir *store.Dir) (*write, error) {
	if !f.staged {
		return nil, nil
	}
	r := f.record
	next := content{exists: true, data: f.doc.Bytes(), mode: f.nextMode()}
	edited := !bytes.Equal(next.data, f.data)
	switch claimed := f.anyClaim(func(*claim) bool { return true }); {
	case !f.exists && !edited:
		return nil, nil
	case !claimed && r.Created && f.doc.blank():
		return &write{f, f.content, content{}}, nil
	case !claimed && f.restorable():
		if original, err := os.ReadFile(dir.Path(backupFolder, r.Backup)); err == nil {
			next.data = original
		}
	case claimed && edited:
		if err := f.track(dir, next.data); err != nil {
			return nil, err
		}
	}
	if next.same(f.content) {
		return nil, nil
	}
	if _, err := Parse(r.Format, next.data); err != nil {
		return nil, problem.New("file.wouldSpoil", "the edit would spoil the file, so it was not made: %w", err)
	}
	return &write{f, f.content, next}, nil
}

// restorable reports whether the backup is the file less our changes.
func (f *file) restorable() bool { return f.record.Backup != "" && f.untouched() }

// untouched reports whether nobody else has changed the file since we first did.
func (f *file) untouched() bool { return slices.Contains(f.record.Untouched, digest(f.data)) }

func (f *file) nextMode() fs.FileMode {
	r := f.record
	switch {
	case f.holdsSecret() && f.exposed():
		r.Mode = f.mode
		return f.mode &^ othersBits
	case !f.holdsSecret() && !f.staysPrivate && r.Mode != 0 && f.mode == r.Mode&^othersBits:
		return r.Mode
	}
	return f.mode
}

// track backs the file up before our first change to it, and afterwards notes
// whether it has had any changes but ours.
func (f *file) track(dir *store.Dir, next []byte) error {
	r := f.record
	if !f.exists {
		r.Created = true
		r.Backup = ""
		r.Untouched = []string{digest(next)}
		return nil
	}
	first := r.Backup == "" && !r.Created
	if now := digest(f.data); first || slices.Contains(r.Untouched, now) {
		r.Untouched = []string{now, digest(next)}
	} else {
		r.Untouched = nil
	}
	backup := digest([]byte(f.name))[:8] + "-" + filepath.Base(f.name)
	switch {
	case first:
		r.Backup = backup
	case r.Untouched != nil:
		return nil
	default: // it holds work that the first backup lacks
		backup += ".last"
	}
	store.RemoveLeftovers(dir.Path(backupFolder, backup))
	return store.WriteFile(dir.Path(backupFolder, backup), f.data, 0o600)
}

// write takes a file from one state to another.
type write struct {
	file     *file
	from, to content
}

// ErrChanged says that a file was written by someone else during a transaction.
var ErrChanged = problem.New("file.changed", "changed by another program just now; try again")

func (w *write) do() (err error) {
	if w.to.exists {
		err = store.WriteFileIf(w.file.target, w.to.data, w.to.mode, w.checkUnchanged)
	} else if err = w.checkUnchanged(); err == nil {
		err = os.Remove(w.file.target)
	}
	if err == nil {
		w.file.content = w.to
	}
	return err
}

func (w *write) checkUnchanged() error {
	now, err := readContent(w.file.target)
	if err == nil && !now.same(w.from) {
		return problem.New("file.wasChanged", "%s was %w", w.file.target, ErrChanged)
	}
	return err
}

func (w *write) undo() error { return (&write{w.file, w.to, w.from}).do() }
