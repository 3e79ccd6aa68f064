package search

import (
	"html"
	"net/url"
	"strconv"
	"strings"
)

// api is how one search service is asked, and where its answer lists pages.
type api struct {
	name string
	base string // empty for one that is only self-hosted
	path string
	// header carries the key. Authorization takes it as a bearer token.
	header string
	// selfHosted says that a copy at the user's own address may need no key.
	selfHosted bool

	// An API has either a query string for GET or a JSON body for POST.
	query func(q string) url.Values
	body  func(q string) map[string]any

	list    []string // the path to the results; it may stop short if there are none
	snippet func(hit) string
}

// hit has every member that some API describes a page with.
type hit struct {
	URL         string   `json:"url"`
	Title       string   `json:"title"`
	Content     string   `json:"content"`
	Description string   `json:"description"`
	Text        string   `json:"text"`
	Highlights  []string `json:"highlights"`
	Snippets    []string `json:"snippets"`
}

// apis is in the order in which they are tried.
var apis = []api{{
	name: "tavily", base: "https://api.tavily.com", path: "/search", header: "Authorization",
	body: func(q string) map[string]any { return map[string]any{"query": clip(q, 400), "max_results": MaxSources} },
	list: []string{"results"}, snippet: func(h hit) string { return h.Content },
}, {
	name: "brave", base: "https://api.search.brave.com", path: "/res/v1/web/search", header: "X-Subscription-Token",
	query: func(q string) url.Values {
		words := strings.Fields(clip(q, 400))
		return url.Values{"q": {strings.Join(words[:min(len(words), 50)], " ")}, "count": {strconv.Itoa(MaxSources)}, "text_decorations": {"false"}}
	},
	list: []string{"web", "results"}, snippet: func(h hit) string { return html.UnescapeString(h.Description) },
}, {
	name: "exa", base: "https://api.exa.ai", path: "/search", header: "X-Api-Key",
	body: func(q string) map[string]any {
		return map[string]any{"query": q, "numResults": MaxSources, "contents": map[string]any{"highlights": true}}
	},
	list: []string{"results"}, snippet: func(h hit) string { return strings.Join(append(h.Highlights, h.Text), " ") },
}, {
	name: "firecrawl", base: "https://api.firecrawl.dev", path: "/v2/search", header: "Authorization", selfHosted: true,
	body: func(q string) map[string]any { return map[string]any{"query": clip(q, 500), "limit": MaxSources} },
	list: []string{"data", "web"}, snippet: func(h hit) string { return h.Description },
}, {
	name: "you", base: "https://ydc-index.io", path: "/v1/search", header: "X-Api-Key",
	query: func(q string) url.Values { return url.Values{"query": {q}, "count": {strconv.Itoa(MaxSources)}} },
	list:  []string{"results", "web"}, snippet: func(h hit) string { return h.Description + " " + strings.Join(h.Snippets, " ") },
}, {
	name: "searxng", path: "/search", header: "Authorization", selfHosted: true,
	query: func(q string) url.Values { return url.Values{"q": {q}, "format": {"json"}} },
	list:  []string{"results"}, snippet: func(h hit) string { return h.Content },
}}

// APINames lists the search APIs, in the order in which they are tried.
func APINames() (names []string) {
	for _, a := range apis {
		names = append(names, a.name)
	}
	return names
}

func findAPI(name string) *api {
	for i := range apis {
		if apis[i].name == name {
			return &apis[i]
		}
	}
	return nil
}
