package confedit

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"magpie/internal/store"
)

// Commit writes what was staged and returns the names of the files that
// changed. The way back is saved before any of them is touched, and forgotten
// only once it has been taken.
func (tx *Tx) Commit() (changed []string, err error) {
	if tx.unlock == nil {
		return nil, errors.New("this transaction cannot be committed")
	}
	var writes []*write
	for _, f := range tx.files {
		store.RemoveLeftovers(f.target)
		w, err := f.prepare(tx.dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		if w != nil {
			writes = append(writes, w)
			changed = append(changed, f.name)
			tx.WillMake(filepath.Dir(f.target))
		}
	}
	earlier, err := tx.save(tx.stash)
	if err != nil {
		return nil, err
	}
	for i, w := range writes {
		if err := w.do(); err != nil {
			return nil, errors.Join(err, tx.rollBack(writes[:i], earlier))
		}
	}
	for _, f := range tx.files {
		f.forget()
	}
	tx.removeEmptyFolders()
	_, err = tx.save(tx.stash)
	return changed, err
}

func (tx *Tx) rollBack(done []*write, earlier stash) error {
	for _, w := range done {
		if err := w.undo(); err != nil {
			return err // the stash as it stands still has the way back
		}
	}
	tx.removeEmptyFolders()
	_, err := tx.save(earlier)
	return err
}

func (tx *Tx) save(next stash) (earlier stash, err error) {
	next.Files = maps.Clone(next.Files)
	maps.DeleteFunc(next.Files, func(_ string, r *record) bool { return len(r.Claims) == 0 })
	err = store.Update(tx.dir, stashName, func(saved *stash) error {
		earlier = *saved
		*saved = next
		return nil
	})
	return earlier, err
}

// WillMake records which parts of a folder's path do not exist yet. Any commit
// that finds one of them empty removes it.
func (tx *Tx) WillMake(folder string) {
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) && filepath.Dir(folder) != folder {
		tx.stash.Folders = append(tx.stash.Folders, folder)
		slices.Sort(tx.stash.Folders)
		tx.stash.Folders = slices.Compact(tx.stash.Folders)
		tx.WillMake(filepath.Dir(folder))
	}
}

func (tx *Tx) removeEmptyFolders() {
	for i, folder := range slices.Backward(tx.stash.Folders) {
		info, err := os.Lstat(folder)
		if err != nil && tx.claimsFileIn(folder) {
			continue // it may have moved, and Follow then needs to know that we made it
		}
		// Remove would also take a link that has since been put in its place.
		if err != nil || !info.IsDir() || os.Remove(folder) == nil {
			tx.stash.Folders = slices.Delete(tx.stash.Folders, i, i+1)
		}
	}
}

func (tx *Tx) claimsFileIn(folder string) bool {
	for name, r := range tx.stash.Files {
		if len(r.Claims) > 0 && filepath.Dir(name) == folder {
			return true
		}
	}
	return false
}
