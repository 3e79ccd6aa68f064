package confedit

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Follow takes the named file for one that has moved there, if a file of one of
// the owners is gone and this one holds all of its edits. Those become newOwner's,
// with their way back. It returns whose they were, or "" if it found none or
// cannot tell which. Call it before anything else opens the file.
func (tx *Tx) Follow(name string, owners []string, newOwner string) (owner string) {
	if tx.stash.Files[name] != nil {
		return ""
	}
	var from string
	for _, known := range slices.Sorted(maps.Keys(tx.stash.Files)) {
		r := tx.stash.Files[known]
		if !slices.Contains(owners, r.soleOwner()) || !r.movedTo(known, name) {
			continue
		}
		if from != "" && !r.sameWayBack(tx.stash.Files[from]) {
			return ""
		}
		from = known
	}
	if from == "" {
		return ""
	}

	r := tx.stash.Files[from]
	owner = r.soleOwner()
	for _, c := range r.Claims {
		c.Owners = []string{newOwner}
	}
	delete(tx.stash.Files, from)
	tx.stash.Files[name] = r
	if i := slices.Index(tx.stash.Folders, filepath.Dir(from)); i >= 0 {
		tx.stash.Folders[i] = filepath.Dir(name)
	}
	return owner
}

// soleOwner is the one who has made every edit in the file, or "".
func (r *record) soleOwner() string {
	var owners []string
	for _, c := range r.Claims {
		owners = append(owners, c.Owners...)
	}
	if owners = slices.Compact(owners); len(owners) != 1 {
		return ""
	}
	return owners[0]
}

func (r *record) movedTo(from, to string) bool {
	if _, err := os.Stat(from); !errors.Is(err, fs.ErrNotExist) || filepath.Base(from) != filepath.Base(to) {
		return false
	}
	f, err := readFile(to, to, r)
	if err != nil || !f.exists {
		return false
	}
	return !f.anyClaim(func(c *claim) bool { return !c.holds(f.sum(f.doc.read(c.Key))) })
}

func (r *record) sameWayBack(other *record) bool {
	return r.Created == other.Created && slices.EqualFunc(r.Claims, other.Claims, func(a, b *claim) bool {
		return a.Key.equal(b.Key) && Equal(a.Before.value(), b.Before.value())
	})
}
