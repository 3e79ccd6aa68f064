package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/confedit"
	"magpie/internal/problem"
)

// Rivals are the settings that an agent prefers to those we write.
type Rivals struct {
	Variables []string
	// HTTPSProxy says that it takes that variable for plain HTTP too.
	HTTPSProxy bool
	// ShellYields says that a variable in the agent's files wins over the shell's.
	ShellYields bool
	// Project holds files, in the working folder or above it, that are laid over
	// the agent's config. They matter where they set a key that we set.
	Project []string
	// Shadows are found the same way, but the nearest is read instead of the
	// file of that name that we wrote.
	Shadows []string
	// Keys, in a project's file, can pick another model.
	Keys []confedit.Path
	// Own finds what must be set aside in the agent's config, beyond the keys
	// that Connect always takes out.
	Own func(Reader) []Aside
}

// Override is a setting that wins over the wiring, and how to be rid of it.
type Override struct {
	Problem problem.Message `json:"problem"`
	Remedy  problem.Message `json:"remedy"`
}

// Overrides finds what would keep the agent from the gateway if it were started
// in folder, with this process's environment. An empty folder is no project's.
// The files in chosen hold a model that the user chose for a project.
func (w *Wiring) Overrides(folder string, chosen ...string) ([]Override, error) {
	edits, err := w.Edits()
	if err != nil {
		return nil, err
	}
	rivals := w.Agent.Rivals
	config := w.Config()
	instead := ""
	if w.Agent.Launch != nil {
		instead = fmt.Sprintf(", or start it with `magpie run %s`", w.Agent.ID)
	}
	home, _ := os.UserHomeDir() // the search for a project's files stops here, where the agent's own are
	var found []Override
	for _, name := range rivals.Variables {
		if value := os.Getenv(name); value != "" && value != w.URL && value != w.Key && value != w.Model.ID {
			found = append(found, Override{
				problem.Say("override.variable", "$%s is set, and can override what magpie wrote", name),
				problem.Say("override.unset", "unset %s%s", name, instead),
			})
		}
	}
	if name := w.missingBypass(edits); name != "" {
		found = append(found, Override{
			problem.Say("override.proxy", "a proxy is set that it would use for the gateway too"),
			problem.Say("override.bypass", "add 127.0.0.1 to %s%s", name, instead),
		})
	}
	for _, file := range lookAbove(folder, home, rivals.Project) {
		if slices.Contains(chosen, file) {
			continue
		}
		for _, key := range w.Agent.contestedIn(file, config, edits) {
			found = append(found, Override{
				problem.Say("override.key", "%s sets %s, which overrides what magpie wrote", file, key),
				problem.Say("override.removeKey", "take that key out%s", instead),
			})
		}
	}
	if shadows := lookAbove(folder, "", rivals.Shadows); len(shadows) > 0 {
		if !slices.ContainsFunc(edits, func(e confedit.Edit) bool { return e.File == shadows[0] }) {
			found = append(found, Override{
				problem.Say("override.shadow", "%s is read instead of the file that holds magpie's address and key", shadows[0]),
				problem.Say("override.moveAway", "move it away%s", instead),
			})
		}
	}
	return found, nil
}

// missingBypass names the variable that must list the gateway for the agent to
// get past a proxy, or is empty if nothing is in its way.
func (w *Wiring) missingBypass(edits []confedit.Edit) string {
	name, _ := w.Agent.proxyBypass(ProcessEnv())
	shellWins := os.Getenv(name) != "" && !w.Agent.Rivals.ShellYields
	if name != "" && (shellWins || !holdsBypass(edits, name)) {
		return name
	}
	return ""
}

// contestedIn lists the keys of a project's file that compete with our edits to config.
func (d *Descriptor) contestedIn(file string, config Keys, edits []confedit.Edit) (found []confedit.Path) {
	doc, err := confedit.Load(file, config.format)
	if err != nil || file == config.file {
		return nil // the agent cannot read it either, or it is no project's
	}
	for _, drift := range d.ownDrift(nil, file, func(path ...string) jsontext.Value { return doc.Get(path) }) {
		found = append(found, drift.Path)
	}
	for _, key := range d.Rivals.Keys {
		if doc.Get(key) != nil {
			found = append(found, key)
		}
	}
	for _, edit := range edits {
		theirs := doc.Get(edit.Path)
		if edit.File == config.file && theirs != nil && !edit.Seed && !confedit.Equal(theirs, edit.Value) {
			found = append(found, edit.Path)
		}
	}
	return found
}

// lookAbove lists the named files that exist in folder and above, short of stop,
// nearest first.
func lookAbove(folder, stop string, names []string) (files []string) {
	for ; folder != "" && folder != stop; folder = filepath.Dir(folder) {
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(folder, name)); err == nil && !info.IsDir() {
				files = append(files, filepath.Join(folder, name))
			}
		}
		if filepath.Dir(folder) == folder {
			break
		}
	}
	return files
}
