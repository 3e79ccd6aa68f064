package host

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/plugin"
)

// Config is what the process should be running.
type Config struct {
	Plugins  []*plugin.Installed // in run order; those that are off or need no Bun are passed over
	OpenCode jsontext.Value      // the config that config hooks start from
	Prefer   map[string]string   // provider id → the spec that serves it

	Switches map[string]map[string]bool // what the user set of auth.options, by provider id

	// Name gives the id that magpie knows a plugin's provider by.
	Name func(id string) string
	// Proxy gives a URL, "direct", or "" for the environment's. provider is
	// as Name gives it; it or the account is empty for code that runs for none.
	Proxy func(provider, accountID, accountName string) string
	// ProxiesDiffer says that some provider or account has a proxy of its own.
	ProxiesDiffer bool
}

// source is a plugin as the runtime is told of it.
type source struct {
	Spec           string          `json:"spec"`
	Name           string          `json:"name"`
	Root           string          `json:"root"` // its folder, or its one file
	Project        string          `json:"project"`
	Server         []string        `json:"server"`
	Pi             bool            `json:"pi,omitzero"`
	Hooks          string          `json:"hooks,omitzero"`
	Options        jsontext.Value  `json:"options,omitzero"`
	Icon           string          `json:"icon,omitzero"`
	MaxConcurrency int             `json:"maxConcurrency,omitzero"`
	Service        *plugin.Service `json:"service,omitzero"`
	Edition        string          `json:"edition"` // differs when its code does

	isLocal bool
}

// setup is a Config with what follows from it.
type setup struct {
	Config
	sources    []source
	hasServers bool // some plugin may serve a provider
	// Stamps differ when the providers, or the process, would.
	listStamp, processStamp string
}

func newSetup(c Config) *setup {
	if c.Name == nil {
		c.Name = func(id string) string { return id }
	}
	if c.Proxy == nil {
		c.Proxy = func(_, _, _ string) string { return "" }
	}
	s := &setup{Config: c}
	for _, p := range c.Plugins {
		if p.Active() && p.NeedsBun() {
			s.sources = append(s.sources, sourceOf(p))
			s.hasServers = s.hasServers || p.Pi || len(p.Server) > 0
		}
	}
	s.listStamp = digest(s.sources, string(c.OpenCode), c.Prefer, c.Switches)
	s.processStamp = digest(s.listStamp, c.Proxy("", "", ""), c.ProxiesDiffer)
	return s
}

func sourceOf(p *plugin.Installed) source {
	s := source{
		Spec: p.Spec, Name: p.Short, Root: p.Root, Project: p.Project, Pi: p.Pi, Options: p.Options,
		Icon: p.Icon, MaxConcurrency: p.MaxConcurrency, Edition: p.Version + p.Commit, Service: p.Service(),
	}
	for _, file := range p.Server {
		s.Server = append(s.Server, p.Abs(file))
	}
	if p.Hooks != "" {
		s.Hooks = p.Abs(p.Hooks)
	}
	if p.Source.Origin == plugin.FromPath {
		s.Root = p.Source.Name
		s.Edition = Edition(s.Root)
		s.isLocal = true
	}
	return s
}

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

// Outdated lists the specs of the plugins whose code has changed since the running process loaded it.
func (h *Host) Outdated() (specs []string) {
	if !h.Running() {
		return nil
	}
	for _, loaded := range h.config().sources {
		if loaded.isLocal && loaded.Edition != Edition(loaded.Root) {
			specs = append(specs, loaded.Spec)
		}
	}
	return specs
}

func digest(values ...any) string {
	hash := sha256.New()
	_ = json.MarshalWrite(hash, values, json.Deterministic(true), lenient) // our own types, into a hash
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
