package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"magpie/internal/problem"
	"magpie/internal/wire"
)

// Bases are a provider's addresses, by API. Anthropic's has no /v1.
type Bases struct {
	Chat      string `json:"chat,omitempty"`
	Responses string `json:"responses,omitempty"`
	Anthropic string `json:"anthropic,omitempty"`
	Gemini    string `json:"gemini,omitempty"`
	Decide    string `json:"decide,omitempty"`
}

// First is the address to show for a provider.
func (b Bases) First() string { return cmp.Or(b.Chat, b.Responses, b.Anthropic, b.Gemini, b.Decide) }

// Auth is the header that a vendor takes its key in.
type Auth int

// The ways to send a key. A Gemini base always takes x-goog-api-key.
const (
	AuthBearer    Auth = iota // Authorization, and x-api-key too on Anthropic calls
	AuthExclusive             // Authorization, but x-api-key alone on Anthropic calls
	AuthAzure                 // api-key
	AuthCaller                // no key: the caller's own token is forwarded
	AuthSignIn                // no key: magpie signs in, and renews the token
)

// Cloud names a platform whose own credentials can take the place of a key.
type Cloud string

// The clouds.
const (
	AWS         Cloud = "aws"
	Azure       Cloud = "azure"
	GoogleCloud Cloud = "google"
)

// Server names a program that tells its models' windows outside the usual list.
type Server string

// The servers.
const (
	Ollama   Server = "ollama"
	LMStudio Server = "lmstudio"
)

// Preset is a vendor that magpie can set up from its name and a key.
type Preset struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Catalog string `json:"catalog,omitempty"` // its id on models.dev
	// Yields its id to a plugin's provider. Every new preset must, or a provider
	// that someone already uses under that id would be renamed.
	Yields bool `json:"-"`

	// Bases may hold {region}, {resource} and {project}.
	Bases Bases `json:"bases"`
	// DeprecatedAnthropic is an address that only a provider set to use it has.
	DeprecatedAnthropic string `json:"-"`

	Region  string            `json:"region,omitempty"`  // the default for {region}
	Regions map[string]Region `json:"regions,omitempty"` // other sets of addresses, by name

	Auth       Auth   `json:"-"`
	Agent      string `json:"agent,omitempty"` // with AuthCaller, the one whose sign-in is forwarded
	Cloud      Cloud  `json:"cloud,omitempty"`
	CloudFirst bool   `json:"-"` // with no key, the cloud's default credentials are used unasked
	// SessionHeader, if set, must carry the conversation's id.
	SessionHeader string `json:"-"`

	// Gateway marks another magpie. Its Bases are only an example, and the user gives its address.
	Gateway bool `json:"gateway,omitzero"`
	// ProviderID is the id of a provider made from the preset, if not ID.
	ProviderID string `json:"-"`

	Local    bool   `json:"local,omitzero"` // runs on the user's machine: free, and needs no key
	Paid     Models `json:"-"`              // those that a local server passes on to a paid service
	Prepaid  bool   `json:"-"`              // a plan, on which a request costs nothing more
	Searches bool   `json:"searches,omitzero"`

	NoList      bool     `json:"-"` // has no usable model list
	PartialList bool     `json:"-"` // serves ids that its list lacks
	ListAPI     wire.API `json:"-"` // the API with the fullest list, if not its first
	Server      Server   `json:"-"`

	// BalanceURL is a path on the vendor's host; BalancePath finds the amount.
	BalanceURL  string `json:"-"`
	BalancePath string `json:"-"`

	// Of its catalogue entry it serves Only, if that is set, and never Except.
	Only   Models `json:"-"`
	Except Models `json:"-"`
	// OneAPI says that each model is served in just the API that the catalogue names.
	OneAPI bool `json:"-"`
	// Routes place the models that the catalogue does not; the first match counts.
	Routes []Route `json:"-"`
}

// Region is another site or plan of a vendor, which has keys of its own.
type Region struct {
	Bases
	Catalog string `json:"catalog,omitempty"` // if it has an entry of its own
	NoList  bool   `json:"-"`
}

// FindPreset returns the preset with that id, or nil.
func FindPreset(id string) *Preset {
	if i := slices.IndexFunc(Presets, func(p Preset) bool { return p.ID == id }); i >= 0 {
		return &Presets[i]
	}
	return nil
}

// Reserves reports whether a preset keeps that id from plugins' providers.
func Reserves(id string) bool {
	preset := FindPreset(id)
	return preset != nil && !preset.Yields
}

// FirstID is the id of the first provider that is made from the preset.
func (p *Preset) FirstID() string { return cmp.Or(p.ProviderID, p.ID) }

// NeedsKey reports whether the vendor is of no use until the user gives a key,
// or asks for its cloud's credentials.
func (p *Preset) NeedsKey() bool { return !p.Local && !p.CloudFirst && !p.CarriesSignIn() }

// CarriesSignIn reports whether requests go with a sign-in's token, an agent's or magpie's own.
func (p *Preset) CarriesSignIn() bool { return p.Auth == AuthCaller || p.Auth == AuthSignIn }

// Offers reports whether the vendor serves a model of its catalogue entry.
func (p *Preset) Offers(modelID string) bool {
	return (p.Only == "" || p.Only.Match(modelID)) && !p.Except.Match(modelID)
}

// Place is what a user fills a preset's addresses in with.
type Place struct {
	Region, Resource, Project string
}

// Resolve's errors about the address, the resource and the project. Any other is about the region.
var (
	ErrAddress  = problem.New("preset.address", "give the address of your team's magpie, as url=https://magpie.example.com")
	ErrResource = problem.New("preset.resource", "give the name of your resource, as resource=<name>")
	ErrProject  = problem.New("preset.project", "give the id of your project, as project=<id>")
)

// Host is the host to show for the preset, less the parts that the user fills in.
func (p *Preset) Host() string {
	_, address, _ := strings.Cut(p.Bases.First(), "://")
	host, _, _ := strings.Cut(address, "/")
	labels := slices.DeleteFunc(strings.Split(host, "."), func(label string) bool { return strings.Contains(label, "{") })
	return strings.Join(labels, ".")
}

// Takes reports whether the preset's addresses have a gap for that part of a Place.
func (p *Preset) Takes(part string) bool { return strings.Contains(p.Bases.First(), "{"+part+"}") }

// Resolve returns the addresses for a place.
func (p *Preset) Resolve(place Place) (Bases, error) {
	if region, ok := p.Regions[place.Region]; ok {
		return region.Bases, nil
	}
	switch {
	case p.Gateway:
		return Bases{}, ErrAddress
	case place.Region != "" && len(p.Regions) > 0:
		names := strings.Join(slices.Sorted(maps.Keys(p.Regions)), ", ")
		return Bases{}, problem.New("preset.regions", "%s has no region %q; beside its default it has %s", p.ID, place.Region, names)
	case place.Region != "" && (p.Region == "" || !isWord(place.Region, "-")):
		return Bases{}, problem.New("preset.region", "%s has no region %q", p.ID, place.Region)
	case p.Takes("resource") && !isWord(place.Resource, "-"):
		return Bases{}, ErrResource
	case p.Takes("project") && !isWord(place.Project, "-.:"): // as in example.com:shop
		return Bases{}, ErrProject
	}
	bases := p.Bases
	for _, base := range []*string{&bases.Chat, &bases.Responses, &bases.Anthropic, &bases.Gemini} {
		*base = p.Fill(*base, place)
	}
	return bases, nil
}

// irregularHosts are the hosts of regions that do not follow their vendor's pattern.
var irregularHosts = strings.NewReplacer(
	"//global-aiplatform.googleapis.com/", "//aiplatform.googleapis.com/",
	"//us-aiplatform.googleapis.com/", "//aiplatform.us.rep.googleapis.com/",
	"//eu-aiplatform.googleapis.com/", "//aiplatform.eu.rep.googleapis.com/",
)

// Fill completes one of the preset's addresses for a place that Resolve accepts.
func (p *Preset) Fill(address string, place Place) string {
	if !strings.Contains(address, "{") {
		return address
	}
	address = strings.ReplaceAll(address, "{region}", cmp.Or(place.Region, p.Region))
	address = strings.ReplaceAll(address, "{resource}", place.Resource)
	address = strings.ReplaceAll(address, "{project}", place.Project)
	return irregularHosts.Replace(address)
}

// isWord reports whether s starts with a letter or digit, and holds only those and marks.
func isWord(s, marks string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	s = strings.ToLower(s)
	return s != "" && strings.Contains(letters, s[:1]) && strings.Trim(s, letters+marks) == ""
}
