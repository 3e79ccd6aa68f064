package host

import (
	"crypto/sha256"
	"encoding/hex"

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
	s.stamp()
	return s
}

func (s *setup) stamp() {
	s.listStamp = digest(s.sources, string(s.OpenCode), s.Prefer, s.Switches)
	s.processStamp = digest(s.listStamp, s.Proxy("", "", ""), s.ProxiesDiffer)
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

func digest(values ...any) string {
	hash := sha256.New()
	_ = json.MarshalWrite(hash, values, json.Deterministic(true), lenient) // our own types, into a hash
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
