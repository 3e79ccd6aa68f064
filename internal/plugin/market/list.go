package market

import (
	"cmp"
	"context"
	_ "embed"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"magpie/internal/download"
	"magpie/internal/plugin"
	"magpie/internal/problem"
	"magpie/internal/store"
)

const (
	communityList = "https://raw.githubusercontent.com/magpie-community/plugins/main/registry.json"
	listMaxAge    = 6 * time.Hour
	maxListBytes  = 8 << 20
)

//go:embed registry.json
var builtInList []byte

// Suggested returns the ready-made plugins and then the list. The listings
// are usable even with an error, which says why the list is not the newest.
func (m *Market) Suggested(ctx context.Context) ([]Listing, error) {
	var listed []Listing
	var fetchErr error
	if address := cmp.Or(os.Getenv("MAGPIE_PLUGIN_MARKET"), communityList); address != "off" {
		listed, fetchErr = m.refresh("plugin-list.json", address, listMaxAge, func(cached) (cached, error) {
			listings, err := m.fetchList(ctx, address)
			return cached{Listings: listings}, err
		})
	}
	if fetchErr != nil {
		fetchErr = problem.New("market.staleList", "the plugin list was not refreshed: %w", fetchErr)
	}
	if len(listed) == 0 {
		var err error
		if listed, err = parseList(builtInList); err != nil {
			return nil, err
		}
	}
	listings := readyMade()
	for _, listing := range listed {
		// Adding one of these by its community name gives the ready-made plugin.
		if !slices.Contains(plugin.ReadyMade(), strings.TrimPrefix(listing.Spec, plugin.CommunityScope+"middleware-")) {
			listings = append(listings, listing)
		}
	}
	return listings, fetchErr
}

func readyMade() []Listing {
	var listings []Listing
	for _, name := range plugin.ReadyMade() {
		p := plugin.LoadFrom("", plugin.Source{Origin: plugin.FromBinary, Name: name}, plugin.Entry{})
		listings = append(listings, Listing{Spec: name, Name: name, Kind: kindOf(&p.Manifest), Summary: p.Description, Source: FromBinary, Icon: p.Icon})
	}
	return listings
}

// kindOf picks the one heading that a plugin is listed under.
func kindOf(m *plugin.Manifest) string {
	switch {
	case m.Agent != "":
		return "agent"
	case m.Page != nil || len(m.Panels) > 0:
		return "page"
	case m.Middleware != "" || m.Hooks != "":
		return "middleware"
	case strings.Contains(m.Package, "tools"):
		return "tools"
	default:
		return "provider"
	}
}

func (m *Market) fetchList(ctx context.Context, address string) ([]Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Host == "" {
		return nil, problem.New("market.address", "MAGPIE_PLUGIN_MARKET must be a URL or off")
	}
	data, err := download.Read(m.Client, req, maxListBytes)
	if err != nil {
		return nil, err
	}
	return parseList(data)
}

// neverSuggested can still be added by name. The first answers with another model
// than was asked for, and the vendors of the others forbid what they do.
var neverSuggested = []string{"opencode-openai-codex-auth", "opencode-anthropic-auth", "opencode-gemini-auth", "opencode-antigravity-auth"}

func parseList(data []byte) ([]Listing, error) {
	var list struct {
		Version int `json:"version"`
		Plugins []struct {
			Package   string            `json:"package"`
			Name      string            `json:"name"`
			Icon      string            `json:"icon"`
			Kind      string            `json:"kind"`
			Providers []string          `json:"providers"`
			Summary   map[string]string `json:"summary"`
		} `json:"plugins"`
	}
	if err := store.Decode("registry.json", data, &list); err != nil {
		return nil, err
	}
	if list.Version > 1 || list.Plugins == nil {
		return nil, problem.New("market.notList", `registry.json is not {"version": 1, "plugins": […]}`)
	}
	var listings []Listing
	for _, entry := range list.Plugins {
		// A list has no business naming this machine's files.
		if source, err := plugin.ParseSpec(entry.Package, "."); err != nil || !source.Remote() {
			continue
		}
		if slices.Contains(neverSuggested, entry.Package) {
			continue
		}
		listings = append(listings, Listing{
			Spec: entry.Package, Name: cmp.Or(entry.Name, entry.Package), Kind: cmp.Or(entry.Kind, "provider"),
			Summary: entry.Summary["en"], Summaries: entry.Summary, Source: FromList, Icon: entry.Icon, Providers: entry.Providers,
		})
	}
	return listings, nil
}
