// Package searches turns the search APIs that plugins add into ordinary search backends.
package searches

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
	"magpie/internal/problem"
	"magpie/internal/search"
	"magpie/internal/wire"
)

const (
	keyRest  = 10 * time.Minute
	rateRest = time.Minute
)

// API is a search API of a plugin that is on.
type API struct {
	host.SearchAPI
	FullID string // <the plugin's short name>:<its own id>
	Spec   string

	provider *host.Provider // whose sign-in it uses, if any
}

// List gives the sound APIs, in run order.
func List(listing *host.Listing, plugins []*plugin.Installed) (apis []API) {
	for _, loaded := range listing.Plugins {
		at := slices.IndexFunc(plugins, func(p *plugin.Installed) bool { return p.Spec == loaded.Spec })
		for _, api := range loaded.Searches {
			served := listing.Provider(api.Provider)
			if served != nil && served.Plugin != loaded.Spec {
				served = nil // the sign-ins are another plugin's
			}
			if at >= 0 && api.Error == "" {
				apis = append(apis, API{api, plugins[at].Short + ":" + api.ID, loaded.Spec, served})
			}
		}
	}
	return apis
}

// Find returns the API of that full id, or nil.
func Find(apis []API, id string) *API {
	if at := slices.IndexFunc(apis, func(api API) bool { return api.FullID == id }); at >= 0 {
		return &apis[at]
	}
	return nil
}

// Backend makes the API ready to use as the user set it up. reveal turns a stored key into its secret.
func (api *API) Backend(h *host.Host, service search.Service, reveal func(key string) (string, error)) search.Backend {
	c := &client{api: api, host: h, url: service.URL, keys: service.Keys(), reveal: reveal, resting: map[credential]time.Time{}}
	return search.Backend{Name: api.FullID, Timeout: search.PluginTimeout, Search: c.search}
}

type client struct {
	api    *API
	host   *host.Host
	url    string
	keys   []string
	reveal func(string) (string, error)

	mu      sync.Mutex // guards the two below
	turn    int
	resting map[credential]time.Time
}

// A credential is a stored key, an account, both or neither.
type credential struct{ key, account string }

// answer is the runtime's. Status is set if the plugin's error had one.
type answer struct {
	Pages []struct {
		URL   string `json:"url"`
		Title string `json:"title"`
		Text  string `json:"text"`
		Age   string `json:"age"`
	} `json:"pages"`
	Status  int    `json:"status"`
	Failure string `json:"failure"`
}

func (c *client) search(ctx context.Context, query string) (result search.Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, search.PluginTimeout) // even as the last backend, which is given more
	defer cancel()
	credentials, err := c.credentials()
	for _, using := range c.inTurn(credentials) {
		var found answer
		if found, err = c.ask(ctx, query, using); err != nil {
			return result, err
		}
		if found.Failure == "" {
			result.Sources = found.sources()
			return result, nil
		}
		err = errors.New(found.Failure)
		if !c.rest(using, found.Status) {
			break
		}
	}
	return result, cmp.Or(err, errResting)
}

var errResting = problem.New("search.resting", "it was refused a moment ago, and rests for a few minutes")

func (c *client) credentials() (all []credential, err error) {
	keys := c.keys
	if len(keys) == 0 {
		keys = []string{""}
	}
	accounts := []host.Account{{}}
	if c.api.Provider != "" {
		if accounts, err = c.host.Accounts(c.api.Provider); err != nil {
			return nil, err
		}
		if len(accounts) == 0 || c.api.provider == nil {
			return nil, problem.New("search.signedOut", "it needs a sign-in to %s", c.api.Provider)
		}
	}
	for _, account := range accounts {
		for _, key := range keys {
			all = append(all, credential{key, account.ID})
		}
	}
	return all, nil
}

// inTurn leaves out those that rest, and starts with the next of the others.
func (c *client) inTurn(all []credential) []credential {
	c.mu.Lock()
	defer c.mu.Unlock()
	all = slices.DeleteFunc(all, func(using credential) bool { return time.Now().Before(c.resting[using]) })
	first := c.turn % max(len(all), 1)
	c.turn++
	return slices.Concat(all[first:], all[:first])
}

// rest reports whether the status puts the fault on the credential.
func (c *client) rest(using credential, status int) bool {
	pause := keyRest
	switch status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden:
	case http.StatusTooManyRequests:
		pause = rateRest
	default:
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resting[using] = time.Now().Add(pause)
	return true
}

func (c *client) ask(ctx context.Context, query string, using credential) (found answer, err error) {
	var key string
	if using.key != "" {
		if key, err = c.reveal(using.key); err != nil {
			return found, err
		}
	}
	input := map[string]any{"spec": c.api.Spec, "id": c.api.ID, "query": query, "count": search.MaxSources, "key": key, "url": c.url}
	if using.account != "" {
		err = c.host.CallFor(ctx, c.api.provider, using.account, "search", input, &found)
	} else {
		err = c.host.Call(ctx, c.api.Spec, "search", map[string]any{"input": input}, &found)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = problem.New("search.timeout", "no answer in time")
	}
	return found, err
}

func (a *answer) sources() (sources []wire.Source) {
	for _, page := range a.Pages {
		source := wire.Source{URL: page.URL, Title: page.Title, Snippet: page.Text}
		if page.Age != "" {
			source.Snippet = "(" + page.Age + ") " + page.Text
		}
		sources = append(sources, source)
	}
	return sources
}
