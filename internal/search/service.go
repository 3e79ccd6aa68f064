package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
	"magpie/internal/wire"
)

const maxAnswer = 8 << 20

// Service is a search API as the user set it up.
type Service struct {
	API     string         `json:"api"`
	Key     string         `json:"key,omitempty"` // several, between commas, take turns
	URL     string         `json:"url,omitempty"` // in place of the maker's address
	Off     bool           `json:"off,omitzero"`
	Unknown jsontext.Value `json:",embed"`
}

// Keys lists the service's keys as they are stored.
func (s *Service) Keys() []string {
	return strings.FieldsFunc(s.Key, func(r rune) bool { return r == ',' })
}

// NeedsKey reports whether the service is one that cannot work without a key.
func (s *Service) NeedsKey() bool {
	a := findAPI(s.API)
	return a != nil && (!a.selfHosted || s.URL == "" && a.base != "")
}

// OfPlugin reports whether the API is named as a plugin's is: <plugin>:<id>.
func (s *Service) OfPlugin() bool { return strings.Contains(s.API, ":") }

// Check refuses a service that could not work, and names the field at fault.
func (s *Service) Check() error {
	a := findAPI(s.API)
	u, urlErr := url.Parse(s.URL)
	switch {
	case a == nil && !s.OfPlugin():
		return problem.Invalid("api", "search.api", "must be one of %s", strings.Join(APINames(), ", "))
	case a != nil && s.URL == "" && a.base == "":
		return problem.Invalid("url", "search.needsAddress", "%s needs your instance's address, as url=https://…", s.API)
	case s.URL != "" && (urlErr != nil || !isWeb(u) || u.RawQuery != "" || u.Fragment != ""):
		return problem.Invalid("url", "search.address", "must be an http or https address with no query")
	case len(s.Keys()) == 0 && s.NeedsKey():
		return problem.Invalid("key", "search.needsKey", "%s needs a key", s.API)
	case strings.ContainsFunc(s.Key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return problem.Invalid("key", "apiKey.characters", "holds a space, a line break or a character outside ASCII; copy it again")
	}
	return nil
}

// Backend makes a checked service ready to use. reveal turns a stored key into
// its secret.
func (s *Service) Backend(transport http.RoundTripper, reveal func(key string) (string, error)) Backend {
	a := findAPI(s.API)
	c := &apiClient{api: a, endpoint: endpoint(cmp.Or(s.URL, a.base), a.path), keys: s.Keys(), reveal: reveal}
	c.client.Transport = transport
	// A redirect would carry a key in a header of the API's own to any host.
	c.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if len(c.keys) == 0 {
		c.keys = []string{""}
	}
	return Backend{Name: a.name, Timeout: apiTimeout, Search: c.search}
}

// endpoint takes a base that already holds the start of the path, or all of it.
func endpoint(base, path string) string {
	base = strings.TrimRight(base, "/")
	for have := path; have != ""; have = have[:strings.LastIndex(have, "/")] {
		if root, ok := strings.CutSuffix(base, have); ok && !strings.HasSuffix(root, "/") {
			return root + path
		}
	}
	return base + path
}

type apiClient struct {
	*api
	client   http.Client
	endpoint string
	keys     []string
	reveal   func(string) (string, error)
	turn     atomic.Uint32
}

// search starts with the key whose turn it is, and goes on to the others while
// the fault may be the key's.
func (c *apiClient) search(ctx context.Context, query string) (result Result, err error) {
	start := int(c.turn.Add(1) - 1)
	for i := range c.keys {
		var key string
		if key, err = c.reveal(c.keys[(start+i)%len(c.keys)]); err != nil {
			continue
		}
		result.Sources, err = c.ask(ctx, query, key)
		if status, ok := errors.AsType[statusError](err); !ok || status/100 != 4 {
			break
		}
	}
	return result, err
}

func (c *apiClient) ask(ctx context.Context, query, key string) ([]wire.Source, error) {
	req, err := c.request(ctx, query, key)
	if err != nil {
		return nil, err
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, statusError(resp.StatusCode) // not the body, which may echo the key
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, err
	}
	return c.sources(body)
}

func (c *apiClient) request(ctx context.Context, query, key string) (*http.Request, error) {
	method := http.MethodGet
	address := c.endpoint
	body := []byte(nil)
	if c.query != nil {
		address += "?" + c.query(query).Encode()
	} else {
		method = http.MethodPost
		body, _ = json.Marshal(c.body(query), jsontext.AllowInvalidUTF8(true)) // plain values cannot fail
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "magpie")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	switch {
	case key == "":
	case c.header == "Authorization":
		req.Header.Set(c.header, "Bearer "+key)
	default:
		req.Header.Set(c.header, key)
	}
	return req, nil
}

func (c *apiClient) sources(answer jsontext.Value) (sources []wire.Source, err error) {
	errShape := problem.New("search.notResults", "its answer is not a list of results")
	lenient := json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for _, name := range c.list {
		var members map[string]jsontext.Value
		if json.Unmarshal(answer, &members, lenient) != nil {
			return nil, errShape
		}
		answer = members[name]
		if answer == nil {
			if members["error"] != nil {
				return nil, errShape
			}
			return nil, nil
		}
	}
	var hits []hit
	if json.Unmarshal(answer, &hits, lenient) != nil {
		return nil, errShape
	}
	for _, h := range hits {
		sources = append(sources, wire.Source{URL: h.URL, Title: h.Title, Snippet: c.snippet(h)})
	}
	return sources, nil
}

type statusError int

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", int(e), http.StatusText(int(e))))
}

// withoutURL keeps the query, which is part of the address, out of an error.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
