package provider

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/store"
	"magpie/internal/wire"
)

// File is the document that holds the providers.
const File = "providers.json"

// Document is this package's share of File.
type Document struct {
	Providers []*Config      `json:"providers"`
	Unknown   jsontext.Value `json:",embed"`
}

// Load reads and checks the stored providers.
func Load(dir *store.Dir) (*Document, error) {
	doc, err := store.Read[Document](dir, File)
	if err != nil {
		return nil, err
	}
	for i, c := range doc.Providers {
		switch {
		case c == nil || c.ID == "":
			return nil, problem.New("provider.storedWithoutID", "%s: provider %d has no id", dir.Place(File), i+1)
		case doc.Find(c.ID) != c:
			return nil, problem.New("provider.storedTwice", "%s: two providers have the id %q", dir.Place(File), c.ID)
		}
		if err := c.Check(); err != nil {
			return nil, dir.Faulty(File, problem.New("provider.in", "provider %s: %w", c.ID, err))
		}
	}
	return &doc, nil
}

// Find returns the provider with that id, or nil.
func (d *Document) Find(id string) *Config {
	if i := slices.IndexFunc(d.Providers, func(c *Config) bool { return c != nil && c.ID == id }); i >= 0 {
		return d.Providers[i]
	}
	return nil
}

// Config is a provider as the user set it up. Fields says how its members are set and shown.
type Config struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Icon    string `json:"icon,omitempty"`
	Catalog string `json:"catalog,omitempty"` // its id on models.dev
	// Plugin marks the user's choices for a provider that a plugin serves. Such
	// a record has no address or key.
	Plugin   bool `json:"plugin,omitzero"`
	Off      bool `json:"off,omitzero"`
	Unlisted bool `json:"unlisted,omitzero"`

	// A preset gives the addresses, unless any is stored here.
	Preset   string `json:"preset,omitempty"`
	Region   string `json:"region,omitempty"`
	Resource string `json:"resource,omitempty"`
	Project  string `json:"project,omitempty"`
	catalog.Bases
	ModelsURL   string            `json:"modelsURL,omitempty"`
	BalanceURL  string            `json:"balanceURL,omitempty"`
	BalancePath string            `json:"balancePath,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	Proxy       string            `json:"proxy,omitempty"`

	Key     string `json:"key,omitempty"`
	KeyName string `json:"keyName,omitempty"`
	Keys    []Key  `json:"keys,omitempty"` // after Key
	// Credentials, if set, are those of the preset's cloud that serve as one more account.
	Credentials string `json:"credentials,omitempty"`

	// By account id or name. Accounts that Pool does not name follow those it does.
	Pool           []string            `json:"pool,omitempty"`
	AccountsOff    []string            `json:"accountsOff,omitempty"`
	AccountWeights map[string]int      `json:"accountWeights,omitempty"`
	AccountModels  map[string][]string `json:"accountModels,omitempty"`
	AccountProxies map[string]string   `json:"accountProxies,omitempty"`
	// AccountNames names sign-ins, by account id. A key holds its own name.
	AccountNames map[string]string `json:"accountNames,omitempty"`

	Models   []string `json:"models,omitempty"` // empty for the vendor's list
	NoModels bool     `json:"noModels,omitzero"`
	// HiddenModels are left out of the vendor's list, and AddedModels join it. So
	// the vendor's later models still appear.
	HiddenModels []string `json:"hiddenModels,omitempty"`
	AddedModels  []string `json:"addedModels,omitempty"`
	// By model id, or "*" for every model.
	Contexts  map[string]int            `json:"contexts,omitempty"`
	Outputs   map[string]int            `json:"outputs,omitempty"`
	Prices    map[string]*catalog.Price `json:"prices,omitempty"`
	APIs      map[string]wire.API       `json:"apis,omitempty"`
	Images    map[string]*bool          `json:"images,omitempty"`
	WireIDs   map[string]string         `json:"wireIds,omitempty"`
	PriceRate float64                   `json:"priceRate,omitzero"` // multiplies the catalogue's prices

	Routing        string   `json:"routing,omitempty"`
	Affinity       string   `json:"affinity,omitempty"`
	Fallback       []string `json:"fallback,omitempty"`
	Cap            int      `json:"cap,omitzero"`
	MaxConcurrency int      `json:"maxConcurrency,omitzero"`
	QueueLimit     int      `json:"queueLimit,omitzero"`
	QueueWait      int      `json:"queueWait,omitzero"` // seconds
	MaxRPM         int      `json:"maxRPM,omitzero"`
	PerModel       bool     `json:"perModel,omitzero"` // the four above count for each model apart

	Searches   *bool `json:"searches,omitzero"` // nil leaves it to the preset or plugin
	Unredacted bool  `json:"unredacted,omitzero"`

	Unknown jsontext.Value `json:",embed"`
}

// noPreset stands in for the preset of a custom provider.
var noPreset catalog.Preset

func (c *Config) preset() *catalog.Preset {
	if preset := catalog.FindPreset(c.Preset); preset != nil {
		return preset
	}
	return &noPreset
}

// AllKeys lists the keys in their stored order.
func (c *Config) AllKeys() []Key {
	if c.Key == "" {
		return slices.Clone(c.Keys)
	}
	return append([]Key{{Key: c.Key, Name: c.KeyName}}, c.Keys...)
}

// SetKeys stores keys, the first in the short form if that can say all of it.
func (c *Config) SetKeys(keys []Key) {
	c.Key = ""
	c.KeyName = ""
	c.Keys = keys
	if len(keys) == 0 {
		return
	}
	if first := keys[0]; !first.Off && first.Weight == 0 && first.Protocol == "" && len(first.Unknown) == 0 {
		c.Key = first.Key
		c.KeyName = first.Name
		c.Keys = keys[1:]
	}
}

// Renamer returns what a name such as provider/model becomes once a provider
// has a new id.
func Renamer(was, now string) func(name string) string {
	return func(name string) string {
		if model, found := strings.CutPrefix(name, was+"/"); found {
			return now + "/" + model
		}
		return name
	}
}

// MoveAccount hands what is stored about an account to another id, or forgets
// it if that id is empty.
func (c *Config) MoveAccount(from, to string) {
	for _, ids := range []*[]string{&c.Pool, &c.AccountsOff} {
		if i := slices.Index(*ids, from); i >= 0 {
			(*ids)[i] = to
			*ids = slices.DeleteFunc(*ids, func(id string) bool { return id == "" })
		}
	}
	moveEntry(c.AccountWeights, from, to)
	moveEntry(c.AccountModels, from, to)
	moveEntry(c.AccountProxies, from, to)
	moveEntry(c.AccountNames, from, to)
}

func moveEntry[V any](m map[string]V, from, to string) {
	if value, ok := m[from]; ok {
		delete(m, from)
		if to != "" {
			m[to] = value
		}
	}
}

// NeedsKey reports whether the provider is known to be of no use without a key.
func (c *Config) NeedsKey() bool {
	return c.Preset != "" && c.preset().NeedsKey() && c.Credentials == ""
}
