package confedit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/store"
)

// Edit asks that one key of one file hold a value.
type Edit struct {
	File   string
	Format Format
	Key
	// Value nil asks that the key be absent.
	Value jsontext.Value
	// Secret keeps the file private to its owner while it holds the value.
	Secret bool
	// Anchor marks a key that its object makes no sense without. If we made
	// that object, it goes when the key does, whatever was added to it.
	Anchor bool
	// Seed writes the value only where there is none, and expects others to change it.
	Seed bool
	// Shorthand says that a string in place of the key's object stands for an object
	// with that key alone. Such a string is spelled out until the edit is taken back.
	Shorthand bool
	// Required is set for a key that the file is not valid without. If it had none,
	// and others have written to the file since, the key is left with this value.
	Required jsontext.Value
}

// Tx stages changes to files, and writes all of them or none. After any of its
// methods fails it must be closed, not committed.
type Tx struct {
	dir    *store.Dir
	stash  stash
	files  []*file
	unlock func()
}

// Begin starts a transaction, once any other has closed.
func Begin(ctx context.Context, dir *store.Dir) (*Tx, error) {
	unlock, err := dir.Lock(ctx, "confedit")
	if err != nil {
		return nil, err
	}
	tx, err := View(dir)
	if err != nil {
		unlock()
		return nil, err
	}
	tx.unlock = unlock
	return tx, nil
}

// View starts a transaction that takes no lock and cannot be committed.
func View(dir *store.Dir) (*Tx, error) {
	saved, err := store.Read[stash](dir, stashName)
	if saved.Files == nil {
		saved.Files = map[string]*record{}
	}
	return &Tx{dir: dir, stash: saved}, err
}

// Close ends the transaction, dropping what was not committed.
func (tx *Tx) Close() {
	if tx.unlock != nil {
		tx.unlock()
		tx.unlock = nil
	}
}

// Get returns a key's value as staged, or nil if the key or file is absent.
func (tx *Tx) Get(name string, format Format, path Path) (jsontext.Value, error) {
	f, err := tx.open(name, format)
	if err != nil {
		return nil, err
	}
	return f.doc.Get(path), nil
}

// Before returns what a key held before we set it, or nil.
func (tx *Tx) Before(name string, path Path) jsontext.Value {
	if r := tx.stash.Files[name]; r != nil {
		for _, c := range r.Claims {
			if c.Key.equal(Key{Path: path}) {
				return c.Before.value()
			}
		}
	}
	return nil
}

// Claimed reports whether anybody has an edit at or under a path of a file.
func (tx *Tx) Claimed(name string, format Format, path Path) (bool, error) {
	f, err := tx.open(name, format)
	return err == nil && f.claimedWithin(path), err
}

// Owners lists those who have an edit in any file.
func (tx *Tx) Owners() []string {
	var owners []string
	for _, r := range tx.stash.Files {
		for _, c := range r.Claims {
			owners = append(owners, c.Owners...)
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// Apply makes edits the whole of what owner has changed. Its earlier edits that
// are not among them are taken back, where the key still holds our value.
func (tx *Tx) Apply(owner string, edits []Edit) error { return tx.apply(owner, edits, true) }

// Renew is Apply, but leaves a key alone that somebody else has changed.
func (tx *Tx) Renew(owner string, edits []Edit) error { return tx.apply(owner, edits, false) }

func (tx *Tx) apply(owner string, edits []Edit, overwrite bool) error {
	files, err := tx.filesOf(owner)
	if err != nil {
		return err
	}
	wanted := map[*file][]Edit{}
	for _, edit := range edits {
		f, err := tx.open(edit.File, edit.Format)
		if err != nil {
			return err
		}
		wanted[f] = append(wanted[f], edit)
		if !slices.Contains(files, f) {
			files = append(files, f)
		}
	}
	for _, f := range files {
		if err := f.apply(owner, wanted[f], overwrite); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

// Adopt counts a claimed key's present value as ours.
func (tx *Tx) Adopt(name string, format Format, path Path) error {
	f, err := tx.open(name, format)
	if err != nil {
		return err
	}
	for _, c := range f.record.Claims {
		if path.Within(c.Key.Path) {
			c.Ours = []string{f.sum(f.doc.read(c.Key))}
		}
	}
	return nil
}

// Drift is a key that is no longer as we left it.
type Drift struct {
	File   string
	Format Format
	Path   Path
	// Secret is set if we put a secret there. With Exposed it is there still,
	// and what changed is that others may read the file.
	Secret, Exposed bool
}

// Drifted lists owner's edits that somebody else has changed.
func (tx *Tx) Drifted(owner string) ([]Drift, error) {
	files, err := tx.filesOf(owner)
	var drifts []Drift
	for _, f := range files {
		for _, c := range f.record.Claims {
			changed := c.ownedBy(owner) && !c.current(f.sum(f.doc.read(c.Key)))
			if changed || c.ownedBy(owner) && c.Secret && f.exposed() {
				drifts = append(drifts, Drift{File: f.name, Format: f.record.Format, Path: c.Key.Path, Secret: c.Secret, Exposed: !changed})
			}
		}
	}
	return drifts, err
}

func (tx *Tx) filesOf(owner string) ([]*file, error) {
	var files []*file
	for _, name := range slices.Sorted(maps.Keys(tx.stash.Files)) {
		r := tx.stash.Files[name]
		if slices.ContainsFunc(r.Claims, func(c *claim) bool { return c.ownedBy(owner) }) {
			f, err := tx.open(name, r.Format)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// open reads a file once, under whichever of its names comes first.
func (tx *Tx) open(name string, format Format) (*file, error) {
	target := resolve(name)
	if i := slices.IndexFunc(tx.files, func(f *file) bool { return f.target == target }); i >= 0 {
		return tx.files[i], nil
	}
	r := &record{Format: format}
	for known, earlier := range tx.stash.Files {
		if known == name || resolve(known) == target {
			name = known
			r = earlier
			break
		}
	}
	f, err := readFile(name, target, r)
	if err != nil {
		return nil, err
	}
	tx.stash.Files[name] = r
	tx.files = append(tx.files, f)
	return f, nil
}
