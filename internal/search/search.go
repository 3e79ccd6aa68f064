// Package search finds and reads web pages for models that cannot: through a
// searcher model or a search API, and for MCP clients too.
package search

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"magpie/internal/gateway"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

const (
	searchTimeout = 2 * time.Minute
	// A backend that is not the last gets this long, to leave time for the others.
	modelTimeout = 75 * time.Second
	apiTimeout   = 20 * time.Second
	// PluginTimeout is the time of a search API that a plugin adds.
	PluginTimeout = searchTimeout / 4

	// MaxSources is how many pages of a search are kept.
	MaxSources = 8

	maxQuery   = 2000 // characters
	maxTitle   = 200
	maxSnippet = 1200
	maxURL     = 2048
)

// Result is what a search found.
type Result struct {
	gateway.SearchResult
	By string // the backend's name
	// Failures says why the backends that were passed over gave nothing.
	Failures []problem.Message
}

// Backend is one way to search.
type Backend struct {
	Name    string
	Timeout time.Duration
	Search  func(ctx context.Context, query string) (Result, error)
}

// Chain is the backends, in the order in which they are tried.
type Chain []Backend

// Search gives the first result that holds anything. Its error is written for
// the model that asked, and holds no key.
func (c Chain) Search(ctx context.Context, query string) (Result, error) {
	switch query = strings.TrimSpace(query); {
	case len(c) == 0:
		return Result{}, problem.New("search.notSetUp", "web search is not set up; the user sets it up with `magpie search add`")
	case query == "":
		return Result{}, problem.New("search.emptyQuery", "the query is empty")
	case utf8.RuneCountInString(query) > maxQuery:
		return Result{}, problem.New("search.longQuery", "the query is longer than %d characters; send a few key words", maxQuery)
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	var failures []problem.Message
	var empty Result
	for i, backend := range c {
		if i == len(c)-1 {
			backend.Timeout = searchTimeout
		}
		result, err := backend.try(ctx, query)
		switch {
		case err != nil:
			failures = append(failures, problem.Describe(fmt.Errorf("%s: %w", backend.Name, err)))
		case len(result.Sources) > 0:
			result.Failures = failures
			return result, nil
		default:
			empty = result
		}
		if ctx.Err() != nil {
			break
		}
	}
	if empty.By != "" {
		empty.Failures = failures
		return empty, nil
	}
	return Result{}, problem.New("search.failed", "the web search failed (%s)", problem.Join(failures, "; "))
}

func (b Backend) try(ctx context.Context, query string) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	result, err := b.Search(ctx, query)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = problem.New("search.timeout", "no answer in time")
	}
	result.By = b.Name
	result.Sources = usableSources(result.Sources)
	return result, err
}

// usableSources keeps the first few distinct web pages, at a size that suits a prompt.
func usableSources(sources []wire.Source) (kept []wire.Source) {
	for _, s := range sources {
		u, err := url.Parse(s.URL)
		if err != nil || !isWeb(u) || len(s.URL) > maxURL || slices.ContainsFunc(kept, func(k wire.Source) bool { return k.URL == s.URL }) {
			continue
		}
		s.Title = clip(oneLine(s.Title), maxTitle)
		if s.Title == "" {
			s.Title = u.Hostname()
		}
		s.Snippet = clip(oneLine(s.Snippet), maxSnippet)
		kept = append(kept, s)
		if len(kept) == MaxSources {
			break
		}
	}
	return kept
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// clip keeps at most n characters.
func clip(text string, n int) string {
	for at := range text {
		n--
		if n < 0 {
			return text[:at]
		}
	}
	return text
}
