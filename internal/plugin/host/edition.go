package host

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/plugin"
)

// Edition stamps the code of a plugin that is loaded where it is. Files that
// it may write itself, such as logs and its page's data, do not count.
func Edition(root string) string {
	const mostEntries = 2000
	if real, err := filepath.EvalSymlinks(root); err == nil {
		root = real
	}
	manifest, _ := plugin.ReadManifest(os.DirFS(root)) // a single file has none
	var forBrowser []string
	for _, folder := range manifest.BrowserFolders() {
		forBrowser = append(forBrowser, filepath.Join(root, filepath.FromSlash(folder)))
	}
	var files []string
	seen := 0
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case err != nil || seen > mostEntries:
			return fs.SkipAll
		case entry.IsDir() && path != root && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case slices.Contains(forBrowser, path):
			return fs.SkipDir
		}
		if plugin.IsScript(entry.Name()) {
			if info, err := os.Stat(path); err == nil {
				files = append(files, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
			}
		}
		return nil
	})
	return digest(files)
}

// Outdated lists the specs of the plugins whose code has changed since the plan in force was made.
func (h *Host) Outdated() (specs []string) {
	for _, loaded := range h.config().sources {
		if loaded.isLocal && loaded.Edition != Edition(loaded.Root) {
			specs = append(specs, loaded.Spec)
		}
	}
	return specs
}

// KeepingCode runs load, in which a plan takes edited code only if it needs a
// new process for another reason. A file that is half written then harms nothing.
func (h *Host) KeepingCode(load func() error) error {
	h.keepsCode.Store(true)
	defer h.keepsCode.Store(false)
	return load()
}

// withCodeOf returns s with the editions of the setup in force, or s itself if
// the two differ in more than their code.
func (s *setup) withCodeOf(inForce *setup) *setup {
	if len(s.sources) != len(inForce.sources) {
		return s
	}
	kept := *s
	kept.sources = slices.Clone(s.sources)
	for i, plugin := range kept.sources {
		if plugin.isLocal {
			kept.sources[i].Edition = inForce.sources[i].Edition
		}
	}
	kept.stamp()
	if kept.processStamp != inForce.processStamp {
		return s
	}
	return &kept
}
