package plugin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
	"magpie/internal/store"
)

// Names in the config folder.
const (
	File           = "plugins.json"
	ProjectsFolder = "plugins"
	PlansFolder    = "plans" // the plugins that magpie writes for signing in to a plan
)

// Document is plugins.json.
type Document struct {
	Plugins []Entry           `json:"plugins"`          // in run order
	Config  jsontext.Value    `json:"config,omitzero"`  // the OpenCode config that config hooks start from
	Prefer  map[string]string `json:"prefer,omitempty"` // provider id → the spec that serves it
	// Switches holds what the user set of each provider's auth.options, and CheckIn
	// lists the providers whose daily check-in is on. Both go by the plugin's own id.
	Switches map[string]map[string]bool `json:"switches,omitempty"`
	CheckIn  []string                   `json:"checkIn,omitempty"`
	// BuiltInOff names the features of magpie's own that the user turned off.
	BuiltInOff []string       `json:"builtInOff,omitempty"`
	Unknown    jsontext.Value `json:",embed"`
}

// Entry is one plugin in plugins.json.
type Entry struct {
	Spec    string         `json:"spec"`
	Off     bool           `json:"off,omitzero"`
	Options jsontext.Value `json:"options,omitzero"` // empty when none are saved
	TeamFacts
	Unknown jsontext.Value `json:",embed"`
}

// TeamFacts is what a team's machines know of a plugin before they have its files.
type TeamFacts struct {
	Pin  string `json:"pin,omitempty"`  // the version or commit that each installs
	Name string `json:"name,omitempty"` // its short name
	// SeesNoRequests tells a replica that it may serve while it lacks the plugin.
	SeesNoRequests bool `json:"seesNoRequests,omitzero"`
}

// Read returns plugins.json, which is empty when the file is missing.
func Read(dir *store.Dir) (Document, error) {
	return store.Read[Document](dir, File)
}

// Update edits plugins.json under its lock.
func Update(dir *store.Dir, edit func(*Document) error) error {
	return store.Update(dir, File, edit)
}

// Receipt records what an install put in a plugin's Bun project.
type Receipt struct {
	Version int    `json:"version"`
	Package string `json:"package"`
	Commit  string `json:"commit,omitempty"`
}

const receiptFile = "receipt.json"

// readReceipt returns ErrNotInstalled for a project that was never completed.
func readReceipt(project string) (Receipt, error) {
	var receipt Receipt
	data, err := os.ReadFile(filepath.Join(project, receiptFile))
	if errors.Is(err, fs.ErrNotExist) {
		return receipt, problem.New("plugin.notInstalled", "%w: `magpie plugin update` installs it", ErrNotInstalled)
	}
	if err != nil {
		return receipt, err
	}
	return receipt, store.Decode(filepath.Join(project, receiptFile), data, &receipt)
}

// WriteReceipt marks a project as complete.
func WriteReceipt(project string, receipt Receipt) error {
	receipt.Version = 1
	data, err := json.Marshal(receipt)
	if err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(project, receiptFile), data, 0o600)
}
