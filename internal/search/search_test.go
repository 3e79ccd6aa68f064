package search

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/catalog"
	"magpie/internal/gateway"
	"magpie/internal/provider"
	"magpie/internal/search/searchtest"
	"magpie/internal/wire"
)

func backend(t *testing.T, api, key, url string) Backend {
	t.Helper()
	s := Service{API: api, Key: key, URL: url}
	if err := s.Check(); err != nil {
		t.Fatal(err)
	}
	return s.Backend(http.DefaultTransport, func(key string) (string, error) { return key, nil })
}

func answering(t *testing.T, status int, body string) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestEveryAPI(t *testing.T) {
	want := []wire.Source{{URL: searchtest.URL, Title: searchtest.Title, Snippet: searchtest.Snippet}}
	for _, api := range APINames() {
		server := searchtest.Start(t, api, "k")
		chain := Chain{backend(t, api, "k", server.URL)}
		const query = `c++ "a&b=c" #é`
		for _, q := range []string{query, strings.Repeat("é word ", 250)} {
			if got, err := chain.Search(t.Context(), q); err != nil || !slices.Equal(got.Sources, want) {
				t.Errorf("%s: %+v, %v", api, got, err)
			}
		}
		if got := server.Calls()[0].Query; got != query {
			t.Errorf("%s was asked for %q", api, got)
		}
	}
}

func TestKeysTakeTurns(t *testing.T) {
	server := searchtest.Start(t, "exa", "a", "c")
	chain := Chain{backend(t, "exa", "a,spent,c", server.URL)}
	for range 3 {
		if _, err := chain.Search(t.Context(), "q"); err != nil {
			t.Fatal(err)
		}
	}
	var keys []string
	for _, call := range server.Calls() {
		keys = append(keys, call.Key)
	}
	if want := []string{"a", "spent", "c", "c"}; !slices.Equal(keys, want) {
		t.Errorf("keys used: %v", keys)
	}
}

func TestFailuresGiveWay(t *testing.T) {
	elsewhere := searchtest.Start(t, "you", "secret-key")
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/v1/search?query=q", http.StatusTemporaryRedirect))
	defer redirect.Close()
	chain := Chain{
		backend(t, "tavily", "secret-key", searchtest.Start(t, "tavily", "other").URL),
		backend(t, "exa", "secret-key", answering(t, 200, "<html>")),
		backend(t, "firecrawl", "secret-key", answering(t, 200, `{"success":false,"error":"secret-key"}`)),
		backend(t, "you", "secret-key", redirect.URL),
	}
	_, err := chain.Search(t.Context(), "q")
	if err == nil || !strings.Contains(err.Error(), "tavily: HTTP 401") || !strings.Contains(err.Error(), "firecrawl: ") ||
		strings.Contains(err.Error(), "secret-key") || len(elsewhere.Calls()) > 0 {
		t.Errorf("all failing: %v", err)
	}

	chain = append(chain, backend(t, "brave", "k", answering(t, 200, `{"type":"search"}`)))
	if got, err := chain.Search(t.Context(), "q"); err != nil || got.By != "brave" || len(got.Sources) > 0 {
		t.Errorf("nothing found: %+v, %v", got, err)
	}
	chain = append(chain, backend(t, "searxng", "", searchtest.Start(t, "searxng").URL+"/search/"))
	if got, err := chain.Search(t.Context(), "q"); err != nil || got.By != "searxng" {
		t.Errorf("last working: %+v, %v", got, err)
	}
}

func TestASearchEndsInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tried := 0
		stall := Model("m", func(ctx context.Context, _ gateway.Question) (gateway.Answer, error) {
			tried++
			<-ctx.Done()
			return gateway.Answer{}, ctx.Err()
		})
		start := time.Now()
		_, err := Chain{stall, stall, stall}.Search(t.Context(), "q")
		if err == nil || tried != 2 || time.Since(start) != 2*time.Minute {
			t.Errorf("%d tried in %s: %v", tried, time.Since(start), err)
		}
	})
}

func TestTidy(t *testing.T) {
	got := usableSources([]wire.Source{{URL: "javascript:alert(1)"}, {URL: "https://a.example/", Snippet: " x\n y"}, {URL: "https://a.example/"}})
	if want := []wire.Source{{URL: "https://a.example/", Title: "a.example", Snippet: "x y"}}; !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
}

func TestEndpoint(t *testing.T) {
	for base, want := range map[string]string{
		"http://h": "http://h/v2/search", "http://h/v2/": "http://h/v2/search", "http://h/x/v2/search": "http://h/x/v2/search", "http://v2": "http://v2/v2/search",
	} {
		if got := endpoint(base, "/v2/search"); got != want {
			t.Errorf("%s: %s", base, got)
		}
	}
}

func TestSmallModel(t *testing.T) {
	for ids, want := range map[string]string{
		"claude-opus-4-8 claude-3-5-haiku-20241022 claude-haiku-4-5-20251001 claude-haiku-4-5": "claude-haiku-4-5",
		"gpt-5.4 o4-mini gpt-4o-mini gpt-5.4-mini gpt-5.4-nano gpt-6-realtime-mini":            "gpt-5.4-mini",
		"gemini-3-pro gemini-2.5-flash gemini-3-flash-image":                                   "gemini-2.5-flash",
		"dearest cheap": "cheap",
	} {
		var models []*provider.Model
		for id := range strings.FieldsSeq(ids) {
			models = append(models, &provider.Model{ID: id, Price: &catalog.Price{Input: float64(len(id))}})
		}
		if got := smallModel(models).ID; got != want {
			t.Errorf("%s: got %s", ids, got)
		}
	}
}
