package provider

import (
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

// EveryAPI lists what a provider may have an address for, in order of
// preference. Callers must not change it.
var EveryAPI = []wire.API{wire.Chat, wire.Responses, wire.Anthropic, wire.Gemini, Decide}

func baseOf(bases *catalog.Bases, api wire.API) *string {
	switch api {
	case wire.Chat:
		return &bases.Chat
	case wire.Responses:
		return &bases.Responses
	case wire.Anthropic:
		return &bases.Anthropic
	case wire.Gemini:
		return &bases.Gemini
	}
	return &bases.Decide
}

// Addresses returns the stored bases, or with none the preset's.
func (c *Config) Addresses() (catalog.Bases, error) {
	if c.Bases != (catalog.Bases{}) {
		return c.Bases, nil
	}
	bases, err := c.preset().Resolve(c.place())
	if deprecated := c.preset().DeprecatedAnthropic; deprecated != "" && err == nil && c.names(wire.Anthropic) {
		bases.Anthropic = deprecated
	}
	return bases, err
}

func (c *Config) place() catalog.Place {
	return catalog.Place{Region: c.Region, Resource: c.Resource, Project: c.Project}
}

// names reports whether a model or a key is set to use that API.
func (c *Config) names(api wire.API) bool {
	return slices.Contains(slices.Collect(maps.Values(c.APIs)), api) ||
		slices.ContainsFunc(c.Keys, func(k Key) bool { return k.Protocol == api })
}

// SetAddress changes one base; an empty one removes it. The first change to a
// preset decides its other addresses too, lest a mirror's key and prompts go to
// the vendor: they move along if only the host differs, and otherwise go.
func (c *Config) SetAddress(api wire.API, address string) error {
	address = strings.TrimRight(strings.TrimSpace(address), "/")
	u, err := parseURL(address)
	if address != "" && err != nil {
		return err
	}
	if c.preset().Gateway && api == wire.Chat {
		c.Bases = gatewayBases(address)
		return nil
	}
	if c.Bases == (catalog.Bases{}) {
		c.Bases, _ = c.Addresses()
		if address != "" {
			c.Bases = follow(c.Bases, api, u)
		}
	}
	*baseOf(&c.Bases, api) = address
	if c.Bases == (catalog.Bases{}) && c.Preset == "" {
		return problem.New("provider.lastAddress", "a provider needs at least one address")
	}
	return nil
}

// gatewayBases are the addresses of the magpie at a URL, which may end in /v1.
func gatewayBases(address string) catalog.Bases {
	if address == "" {
		return catalog.Bases{}
	}
	root := strings.TrimSuffix(address, "/v1")
	return catalog.Bases{Chat: root + "/v1", Responses: root + "/v1", Anthropic: root, Gemini: root + "/v1beta"}
}

// follow moves a preset's addresses to the host that one of them was changed to.
// If the path has changed too, only those that are already on that host stay.
func follow(preset catalog.Bases, changed wire.API, to *url.URL) (moved catalog.Bases) {
	was, _ := url.Parse(*baseOf(&preset, changed))
	samePath := was.Host != "" && was.Path == to.Path
	for _, api := range EveryAPI {
		if u, err := parseURL(*baseOf(&preset, api)); err == nil && (samePath || u.Host == to.Host) {
			u.Scheme = to.Scheme
			u.Host = to.Host
			*baseOf(&moved, api) = u.String()
		}
	}
	return moved
}

// parseURL does not quote a bad address, which may be a misplaced key.
func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, problem.New("input.url", "must be a URL that starts with https:// or http://")
	case u.User != nil:
		return nil, problem.New("provider.loginInAddress", "must hold no user name or password; use key= or header.Authorization=")
	}
	return u, nil
}

// endpointPaths are what users paste along with a base.
var endpointPaths = []string{"/chat/completions", "/responses", "/messages", "/systemone"}

// versionedBase is the URL that an API's paths are relative to.
func versionedBase(api wire.API, address string) (*url.URL, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	u.Path = strings.TrimRight(u.Path, "/")
	u.RawPath = ""
	u.Fragment = ""
	if i := slices.IndexFunc(endpointPaths, func(path string) bool { return strings.HasSuffix(u.Path, path) }); i >= 0 {
		u.Path = strings.TrimSuffix(u.Path, endpointPaths[i])
	}
	switch {
	case api == wire.Anthropic && !strings.HasSuffix(u.Path, "/v1") && !strings.HasSuffix(u.Path, vertexMessagesPath):
		u.Path += "/v1"
	case api == wire.Gemini && u.Path == "":
		u.Path = "/v1beta"
	}
	return u, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Address returns the base of one API, or "".
func (c *Config) Address(api wire.API) string {
	bases, _ := c.Addresses()
	return *baseOf(&bases, api)
}
