package transfer

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"magpie/internal/plugin"
	"magpie/internal/redact"
	"magpie/internal/store"
)

// setUpFolders are the folders of a set-up. All else in it is a document.
var setUpFolders = []string{"library", plugin.PlansFolder}

// setUpIn lists the documents and folders of a config folder that make up the
// set-up. The others belong to the machine, or can be made again.
func setUpIn(dir *store.Dir) (names []string, err error) {
	entries, err := os.ReadDir(dir.Path())
	for _, entry := range entries {
		if !dir.Shares(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range store.TeamDocuments {
		if dir.Shares(name) && has(dir, name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isOfSetUp(name) }), err
}

func isOfSetUp(name string) bool {
	isDocument := path.Ext(name) == ".json" && !strings.HasPrefix(name, ".") && name != formatName && name != "stash.json"
	return isDocument || name == redact.KeyFile || slices.Contains(setUpFolders, name)
}

func has(dir *store.Dir, document string) bool {
	data, _ := dir.ReadBytes(document) // whoever goes on to use it meets the error
	return data != nil
}

// copyPart copies a folder, or replaces a document in one step.
func copyPart(from, to *store.Dir, name string) error {
	if slices.Contains(setUpFolders, name) {
		return errors.Join(removePart(to, name), os.CopyFS(to.Path(name), os.DirFS(from.Path(name))))
	}
	data, err := from.ReadBytes(name)
	if err != nil {
		return err
	}
	return to.WriteBytes(name, data)
}

func removePart(dir *store.Dir, name string) error {
	if slices.Contains(setUpFolders, name) {
		return os.RemoveAll(dir.Path(name))
	}
	return dir.WriteBytes(name, nil)
}
