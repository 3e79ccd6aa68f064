// Package plugin reads the list of installed plugins and what each one
// declares. It runs no plugin code and needs neither Bun nor the network.
package plugin

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"magpie/internal/problem"
	"magpie/internal/secret"
	"magpie/internal/store"
)

// ErrNotInstalled marks a listed package whose files are not on this machine.
var ErrNotInstalled = errors.New("not installed")

// Installed is an entry of plugins.json with what its files declare.
type Installed struct {
	Entry
	Manifest
	Source Source

	// Root is the plugin's folder, or the folder around a single file. It is
	// empty for a ready-made plugin, which lives in the binary.
	Root string
	// Project is the Bun project for this plugin alone. It holds an npm or git
	// package, and the libraries magpie supplies to a local one. It may not exist.
	Project string
	// Commit is the installed commit of a git plugin.
	Commit string
	// Err says why the plugin cannot run. Short is set even then.
	Err error
}

// List returns every plugin in run order. A broken plugin is listed with its
// Err; only an unreadable plugins.json is an error.
func List(dir *store.Dir) ([]*Installed, error) {
	doc, err := Read(dir)
	if err != nil {
		return nil, err
	}
	return doc.Load(dir), nil
}

// Load reads the files of each of the document's plugins.
func (doc *Document) Load(dir *store.Dir) []*Installed {
	list := make([]*Installed, len(doc.Plugins))
	for i, entry := range doc.Plugins {
		list[i] = Load(dir, entry)
	}
	return list
}

// Load reads one entry's files as they are now.
func Load(dir *store.Dir, entry Entry) *Installed {
	source, err := ParseSpec(entry.Spec, dir.Path())
	if err != nil {
		return &Installed{Entry: entry, Manifest: Manifest{Short: entry.Spec}, Err: err}
	}
	return LoadFrom(dir.Path(ProjectsFolder, source.Key()), source, entry)
}

// LoadFrom is Load with the Bun project in another place, as during an install.
func LoadFrom(project string, source Source, entry Entry) *Installed {
	p := &Installed{Entry: entry, Source: source, Project: project}
	p.Err = p.read()
	p.Short = p.shortName()
	if p.Err != nil && p.Name != "" {
		p.Short = p.Name
	}
	if errors.Is(p.Err, ErrNotInstalled) && p.Pin != "" { // an update would move the whole team to the latest version
		p.Err = problem.New("plugin.notInstalledHere", "%w on this machine: `magpie plugin on %s` installs the team's version", ErrNotInstalled, p.Short)
	}
	if p.Err == nil && p.OffPin() {
		p.Warnings = append(p.Warnings, problem.Say("plugin.offPin", "the team's version is %s: `magpie plugin on %s` installs it", ShortCommit(p.Pin), p.Short))
	}
	return p
}

// Facts describes the plugin's files to a team's other machines.
func (p *Installed) Facts() TeamFacts {
	return TeamFacts{Pin: p.ExactRevision(), Name: p.Short, SeesNoRequests: !p.hasGatewayHooks()}
}

func (p *Installed) hasGatewayHooks() bool { return p.Middleware != "" || p.Hooks != "" }

// OffPin reports whether this machine lacks the version that its team has.
func (p *Installed) OffPin() bool {
	return p.Source.Remote() && p.Pin != "" && p.Pin != p.ExactRevision()
}

// LacksHooks reports whether the team's plugin may have middleware or hooks, of which
// this machine has no version. An earlier one guards until the next is installed.
func (p *Installed) LacksHooks() bool {
	return !p.Off && !p.SeesNoRequests && (p.Err != nil || p.OffPin() && !p.hasGatewayHooks())
}

func (p *Installed) read() error {
	switch p.Source.Origin {
	case FromBinary:
		return p.readReadyMade(p.Source.Name)
	case FromPath:
		info, err := os.Stat(p.Source.Name)
		if err != nil {
			return problem.New("plugin.cannotOpen", "cannot open %s: %w", p.Source.Name, errors.Unwrap(err))
		}
		if !info.IsDir() {
			p.Root = filepath.Dir(p.Source.Name)
			return p.readFile(p.Files(), filepath.Base(p.Source.Name))
		}
		p.Root = p.Source.Name
	default:
		receipt, err := readReceipt(p.Project)
		if err != nil {
			return err
		}
		p.Root = filepath.Join(p.Project, "node_modules", filepath.FromSlash(receipt.Package))
		p.Commit = receipt.Commit
	}
	return p.readPackage(p.Files())
}

// Active reports whether the plugin is on and its manifest is sound.
func (p *Installed) Active() bool { return !p.Off && p.Err == nil }

// Revision names what is installed: a git plugin's commit, else its version.
func (p *Installed) Revision() string { return cmp.Or(ShortCommit(p.Commit), p.Version) }

// ExactRevision is Revision with the whole commit, or empty for a plugin that is not fetched.
func (p *Installed) ExactRevision() string {
	if !p.Source.Remote() {
		return ""
	}
	return cmp.Or(p.Commit, p.Version)
}

// ShortCommit abbreviates a commit id, and leaves a version as it is.
func ShortCommit(revision string) string {
	if commitID().MatchString(revision) {
		return revision[:7]
	}
	return revision
}

// Abs returns the place on disk of a path from the manifest.
func (p *Installed) Abs(rel string) string {
	return filepath.Join(p.Root, filepath.FromSlash(rel))
}

// Files returns the files that the manifest's paths name. No path or link
// leads out of them.
func (p *Installed) Files() fs.FS {
	if p.Source.Origin == FromBinary {
		return readyMade
	}
	return confinedFS(p.Root)
}

// confinedFS is os.Root.FS without a handle to close.
type confinedFS string

func (root confinedFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	file, err := os.OpenInRoot(string(root), filepath.FromSlash(name))
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Find returns the plugin that a user means by name: its spec, its path, its
// package name or its short name.
func Find(list []*Installed, name string) (*Installed, error) {
	key := ""
	if source, err := ParseSpec(name, "."); err == nil {
		key = source.Key()
	}
	for _, matches := range []func(*Installed) bool{
		func(p *Installed) bool { return p.Spec == name || p.Source.Origin != "" && p.Source.Key() == key },
		func(p *Installed) bool { return secret.WithoutLogins(p.Spec) == name }, // as listings show it
		func(p *Installed) bool { return p.Short == name },
		func(p *Installed) bool {
			return name != "" && p.Package == name || p.Source.Origin == FromPath && filepath.Base(p.Source.Name) == name
		},
		func(p *Installed) bool {
			return p.Source.Origin == FromBinary && name == CommunityScope+"middleware-"+p.Short
		},
	} {
		var found *Installed
		var specs []string
		for _, p := range list {
			if matches(p) {
				found = p
				specs = append(specs, p.Spec)
			}
		}
		if len(specs) > 1 {
			return nil, problem.New("plugin.ambiguous", "%q could be %s: give the one you mean in full", name, strings.Join(specs, " or "))
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, problem.NotFound("plugin.unknown", "no plugin %q is installed; `magpie plugin` lists them", name)
}
