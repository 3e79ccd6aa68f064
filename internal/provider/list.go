package provider

import (
	"context"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

// ListsFile keeps what each vendor last said that it serves.
const ListsFile = "model-lists.json"

// Lists is the content of ListsFile, by provider id.
type Lists map[string]List

// List is a vendor's model list.
type List struct {
	Source  string        `json:"source"` // a fingerprint of the addresses that it came from
	Fetched time.Time     `json:"fetched"`
	Models  []ListedModel `json:"models"`
	// Accounts has the ids that each sign-in was offered.
	Accounts map[string][]string `json:"accounts,omitempty"`
}

// Of returns c's list, or the zero List if c's addresses have changed since.
func (l Lists) Of(c *Config) List {
	list, stored := l[c.ID]
	if stored && (list.Source == c.listSource() || slices.Contains(c.formerListSources(), list.Source)) {
		return list
	}
	return List{}
}

// MovedTo returns the list as c's, to stand in until its new address answers.
// It counts as out of date, so a running gateway keeps asking.
func (l List) MovedTo(c *Config) List {
	if l.Source == c.listSource() {
		return l
	}
	return List{Source: c.listSource(), Models: l.Models}
}

func (c *Config) listSource() string {
	bases, _ := c.Addresses()
	return c.fingerprint(bases)
}

func (c *Config) fingerprint(bases catalog.Bases) string {
	return Key{Key: fmt.Sprint(bases, c.ModelsURL)}.ID()
}

// formerListSources keep a stored list when a release gives a preset one more
// address, or deprecates one: the vendor is still the same.
func (c *Config) formerListSources() (sources []string) {
	if c.Bases != (catalog.Bases{}) {
		return nil
	}
	bases, _ := c.Addresses()
	for _, api := range wire.APIs {
		former := bases
		*baseOf(&former, api) = ""
		sources = append(sources, c.fingerprint(former))
	}
	bases.Anthropic = c.preset().DeprecatedAnthropic
	return append(sources, c.fingerprint(bases))
}

// HasList reports whether the vendor can be asked for its models.
func (c *Config) HasList() bool {
	preset := c.preset()
	noList := preset.NoList || preset.Regions[c.Region].NoList
	return !c.Plugin && (c.ModelsURL != "" || !noList) && (len(c.accountKeys()) > 0 || c.SignsIn())
}

// NeedsList reports whether magpie should get the list without being told to: for
// the provider's models, or for the windows that a local server gives them.
func (c *Config) NeedsList() bool {
	return c.HasList() && !c.NoModels && (len(c.Models) == 0 || c.preset().Local)
}

// KeepsFresh reports whether a running gateway should renew c's list.
func (l Lists) KeepsFresh(c *Config) bool {
	return !c.Off && c.HasList() && (c.NeedsList() || l.Of(c).Models != nil)
}

// Local reports whether c is a local server, whose windows change whenever it
// is restarted or loads a model.
func (l Lists) Local(c *Config) bool {
	return c.preset().Local || slices.ContainsFunc(l.Of(c).Models, func(m ListedModel) bool { return m.Local })
}

// Same reports whether two lists say the same, whenever they were fetched.
func (l List) Same(other List) bool {
	return l.Source == other.Source && reflect.DeepEqual(l.Models, other.Models)
}

const maxListPages = 20

// FetchList asks the vendor for its models, with each enabled account in turn
// until one is answered.
func (b *Builder) FetchList(ctx context.Context, c *Config) (List, error) {
	if c.SignsIn() {
		return b.fetchSignInLists(ctx, c)
	}
	keys := slices.DeleteFunc(c.accountKeys(), func(k Key) bool { return k.Off })
	if len(keys) == 0 {
		keys = []Key{{}}
	}
	var err error
	for _, key := range keys {
		t := b.transport(c, key)
		var models []ListedModel
		models, err = t.listModels(ctx, c.ModelsURL, t.listAPI(key.Protocol, c.preset().ListAPI))
		if b.Listed != nil {
			id, _ := key.identity()
			b.Listed(c, id, err)
		}
		if err != nil {
			continue
		}
		t.addDetails(ctx, c.preset().Server, models)
		keepLoadedWindows(models, b.Lists.Of(c).Models)
		return List{Source: c.listSource(), Fetched: time.Now().UTC().Truncate(time.Second), Models: models}, nil
	}
	return List{}, err
}

// listAPI is the first of the wanted APIs that has an address, else the first of any.
func (t *keyTransport) listAPI(wanted ...wire.API) wire.API {
	for _, api := range wanted {
		if _, ok := t.endpoints[api]; ok {
			return api
		}
	}
	return t.firstAPI()
}

func (t *keyTransport) listModels(ctx context.Context, address string, api wire.API) (models []ListedModel, err error) {
	u := t.endpoints[api].base.JoinPath("models")
	switch {
	case address != "":
		u = t.resolve(address)
	case api == wire.Anthropic:
		setQuery(u, "limit", "1000")
	case api == wire.Gemini:
		setQuery(u, "pageSize", "1000")
	}
	if t.gateway {
		setQuery(u, GatewayQuery, "true")
	}
	places := map[string]int{} // in models
	for range maxListPages {
		body, err := t.get(ctx, api, u)
		if err != nil {
			return nil, err
		}
		page := readListPage(body)
		for _, text := range slices.Concat(page.Data, page.Models) {
			var entry any
			_ = json.Unmarshal(text, &entry) // what is not JSON has no id
			m := readListEntry(entry)
			if t.gateway {
				m.Gateway = readGatewayFacts(text)
			}
			if place, seen := places[m.ID]; seen { // llama.cpp lists each twice, with other facts
				models[place].merge(m)
			} else if CheckModelID(m.ID) == nil {
				places[m.ID] = len(models)
				models = append(models, m)
			}
		}
		if !page.pointToNext(u) {
			break
		}
	}
	if len(models) == 0 {
		return nil, problem.New("provider.listedNothing", "%s listed no model", u.Host)
	}
	return models, nil
}

func setQuery(u *url.URL, name, value string) {
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = query.Encode()
}

// listPage has the members of OpenAI's, Anthropic's and Google's lists.
type listPage struct {
	Data          []jsontext.Value `json:"data"`
	Models        []jsontext.Value `json:"models"`
	HasMore       bool             `json:"has_more"`
	LastID        string           `json:"last_id"`
	NextPageToken string           `json:"nextPageToken"`
}

// pointToNext makes u ask for the next page, and reports whether there is one.
func (p *listPage) pointToNext(u *url.URL) bool {
	switch {
	case p.NextPageToken != "":
		setQuery(u, "pageToken", p.NextPageToken)
	case p.HasMore && p.LastID != "":
		setQuery(u, "after_id", p.LastID)
	default:
		return false
	}
	return true
}

func readListPage(body []byte) (page listPage) {
	if json.Unmarshal(body, &page.Data) != nil { // some send the bare array
		_ = json.Unmarshal(body, &page) // what does not fit lists no model
	}
	return page
}
