package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"magpie/internal/confedit"
)

// ProjectSettings says how one project gives an agent a model of its own.
type ProjectSettings struct {
	// Files are the names, in the project's folder, of a file that is laid over the agent's Config.
	Files []string
	// Whole says that the file can hold all of the wiring. Otherwise it names only
	// the model, and the agent must be connected.
	Whole bool
}

// Project is a model that was chosen for an agent in one folder.
type Project struct {
	Agent  string `json:"agent"`
	Folder string `json:"folder"`
	Model  string `json:"model"`
}

// Owner is the name that the project's edits have in a confedit.Tx.
func (p Project) Owner() string { return "project:" + p.Agent + ":" + p.Folder }

// Gone reports whether the project's folder has been moved or deleted.
func (p Project) Gone() bool {
	_, err := os.Stat(p.Folder)
	return errors.Is(err, fs.ErrNotExist)
}

// Contains reports whether a folder is the project's, or lies within it.
func (p Project) Contains(folder string) bool {
	within, err := filepath.Rel(p.Folder, folder)
	return err == nil && filepath.IsLocal(within)
}

// ProjectModel is the model that a folder's file names, whoever wrote it, or "".
func (d *Descriptor) ProjectModel(tx *confedit.Tx, folder string) (string, error) {
	file := d.ProjectFile(folder)
	value, err := tx.Get(file, cmp.Or(d.Format, confedit.FormatOf(file)), d.Model)
	return confedit.Text(value), err
}

// ProjectFile is the first of the agent's project files that the folder has, or else the last.
func (d *Descriptor) ProjectFile(folder string) string {
	files := d.Project.Files
	if found := lookAbove(folder, filepath.Dir(folder), files); len(found) > 0 {
		return found[0]
	}
	return filepath.Join(folder, files[len(files)-1])
}

// ProjectEdits works out what a project's file needs. That never includes a key,
// since git may commit the file: the gateway knows its own user's programs without one.
func (w *Wiring) ProjectEdits(folder string) (edits []confedit.Edit, err error) {
	d := w.Agent
	w.Key = "magpie-" + d.ID
	all, err := w.Edits()
	if err != nil {
		return nil, err
	}
	config := w.Config()
	for _, edit := range all {
		wanted := d.Project.Whole || slices.Equal(edit.Path, d.Model)
		if edit.File != config.file || !wanted {
			continue
		}
		// A project cannot take a variable out of the user's settings, but can empty it.
		if edit.Value == nil && edit.Path[0] == "env" {
			edit.Value = confedit.Value("")
		}
		edit.File = d.ProjectFile(folder)
		edit.Secret = false
		edits = append(edits, edit)
	}
	return edits, nil
}
