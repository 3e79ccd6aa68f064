package provider

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"magpie/internal/catalog"
	"magpie/internal/wire"
)

const testKey = "sk-test-0123456789abcdefghij"

func newBuilder(t *testing.T) *Builder {
	b := &Builder{Catalog: catalog.Open(t.TempDir()), Connections: &Connections{}, Vault: &Vault{}}
	t.Cleanup(b.Connections.Close)
	return b
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func post(t *testing.T, via http.RoundTripper, api wire.API, path string, header http.Header) (*http.Response, error) {
	u, _ := url.Parse(path)
	req := &http.Request{Method: http.MethodPost, URL: u, Header: header}
	return via.RoundTrip(req.WithContext(WithCall(t.Context(), &Call{API: api})))
}

// recorder stands in for the network.
type recorder struct{ last *http.Request }

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.last = req
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestAddressesAndCredentials(t *testing.T) {
	bearer := "Authorization=Bearer k"
	for _, c := range []struct {
		config                 Config
		api                    wire.API
		path, want, credential string
	}{
		{Config{Preset: "openai"}, wire.Responses, "/responses", "https://api.openai.com/v1/responses", bearer},
		{Config{Preset: "anthropic"}, wire.Anthropic, "/messages", "https://api.anthropic.com/v1/messages", "X-Api-Key=k"},
		{Config{Preset: "deepseek"}, wire.Anthropic, "/messages", "https://api.deepseek.com/anthropic/v1/messages", bearer + " X-Api-Key=k"},
		{Config{Preset: "azure", Resource: "r"}, wire.Chat, "/chat/completions", "https://r.openai.azure.com/openai/v1/chat/completions", "Api-Key=k"},
		{Config{Preset: "bedrock"}, wire.Anthropic, "/messages", "https://bedrock-runtime.us-east-1.amazonaws.com/anthropic/v1/messages", "X-Api-Key=k"},
		{Config{Preset: "zai", Region: "coding"}, wire.Responses, "/responses", "https://api.z.ai/api/v1/responses", bearer},
		{Config{Preset: "typesafe"}, Decide, "/systemone", "https://api.typesafe.ai/v1/systemone", bearer},
		{Config{Bases: catalog.Bases{Anthropic: "https://x.test/v1/messages"}}, wire.Anthropic, "/messages", "https://x.test/v1/messages", bearer + " X-Api-Key=k"},
		{Config{Bases: catalog.Bases{Gemini: "https://x.test/?v=1"}}, wire.Gemini, "/models/m:generateContent?alt=sse", "https://x.test/v1beta/models/m:generateContent?v=1&alt=sse", "X-Goog-Api-Key=k"},
	} {
		var network recorder
		transport := newBuilder(t).transport(&c.config, Key{Key: "k"})
		transport.endpoints[c.api] = endpoint{transport.endpoints[c.api].base, &network}
		if _, err := post(t, transport, c.api, c.path, http.Header{}); err != nil {
			t.Fatal(err)
		}
		var sent []string
		for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"} {
			if value := network.last.Header.Get(name); value != "" {
				sent = append(sent, name+"="+value)
			}
		}
		if got := network.last.URL.String(); got != c.want || strings.Join(sent, " ") != c.credential {
			t.Errorf("got %s with %v, want %s with %s", got, sent, c.want, c.credential)
		}
	}
}

func TestEveryPresetIsSound(t *testing.T) {
	b := newBuilder(t)
	for _, preset := range catalog.Presets {
		c := &Config{ID: preset.FirstID(), Preset: preset.ID, Resource: "r", Project: "p"}
		if preset.Gateway {
			_ = c.SetAddress(wire.Chat, preset.Bases.Chat) // Check tells
		}
		if err := c.Check(); err != nil {
			t.Errorf("%s: %v", preset.ID, err)
		}
		p := b.Build(c)
		needsAccount := preset.NeedsKey() || p.SignsIn
		if len(p.Model("unheard-of").APIs) == 0 || p.Host == "" || needsAccount != (len(p.Accounts) == 0) {
			t.Errorf("%s: got %+v", preset.ID, p)
		}
	}
}

func TestAMirrorNeverFallsBackToTheVendor(t *testing.T) {
	for address, want := range map[string]catalog.Bases{
		"http://gpu:11434/v1":   {Chat: "http://gpu:11434/v1", Anthropic: "http://gpu:11434"},
		"https://gw.test/other": {Chat: "https://gw.test/other"},
	} {
		c := &Config{Preset: "ollama"}
		if err := c.SetAddress(wire.Chat, address); err != nil || c.Bases != want {
			t.Errorf("%s: got %+v, %v", address, c.Bases, err)
		}
	}
}

func TestHeadersAndAnEchoedKey(t *testing.T) {
	var got http.Header
	root := serve(t, func(w http.ResponseWriter, r *http.Request) {
		got = r.Header
		http.Error(w, "bad key "+r.Header.Get("X-Api-Key"), http.StatusUnauthorized)
	})
	p := newBuilder(t).Build(&Config{
		ID: "p", Key: testKey, Bases: catalog.Bases{Anthropic: root},
		Headers: map[string]string{"anthropic-beta": "b, c", "authorization": "Basic mine"},
	})
	resp, err := post(t, p.Accounts[0].Transport, wire.Anthropic, "/messages", http.Header{"Anthropic-Beta": {"a,b"}})
	if err != nil {
		t.Fatal(err)
	}
	if body, _ := io.ReadAll(resp.Body); string(body) != "bad key [secret]\n" {
		t.Errorf("the caller reads %q", body)
	}
	if got.Get("Anthropic-Beta") != "a,b,c" || got.Get("Authorization") != "Basic mine" || got.Get("Anthropic-Version") == "" {
		t.Errorf("the vendor got %v", got)
	}
}

func TestTheCallersTokenIsLeftAlone(t *testing.T) {
	var got string
	root := serve(t, func(_ http.ResponseWriter, r *http.Request) { got = r.Header.Get("Authorization") })
	p := newBuilder(t).Build(&Config{ID: "chatgpt", Preset: "chatgpt", Bases: catalog.Bases{Responses: root}})
	_, err := post(t, p.Accounts[0].Transport, wire.Responses, "/responses", http.Header{"Authorization": {"Bearer theirs"}})
	if err != nil || got != "Bearer theirs" || !p.ForwardsToken {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhichProxyARequestTakes(t *testing.T) {
	var via string
	listen := func(name string) string {
		return serve(t, func(http.ResponseWriter, *http.Request) { via = name })
	}
	b := newBuilder(t)
	b.Proxy = listen("setting")
	remote := catalog.Bases{Chat: "http://vendor.test/v1"}
	own := strings.TrimPrefix(listen("provider"), "http://")
	for want, c := range map[string]*Config{
		"setting":  {Bases: remote},
		"provider": {Bases: remote, Proxy: own},
		"account":  {Bases: remote, Proxy: own, Key: "k", KeyName: "work", AccountProxies: map[string]string{"work": listen("account")}},
		"loopback": {Bases: catalog.Bases{Chat: listen("loopback")}, Proxy: own},
	} {
		if _, err := post(t, b.Build(c).Accounts[0].Transport, wire.Chat, "/chat/completions", http.Header{}); err != nil || via != want {
			t.Errorf("went by %s, %v; want %s", via, err, want)
		}
	}
}

func TestKeysKeptElsewhere(t *testing.T) {
	keyring.MockInit()
	var got string
	bases := catalog.Bases{Chat: serve(t, func(_ http.ResponseWriter, r *http.Request) { got = r.Header.Get("Authorization") })}
	b := newBuilder(t)
	kept, err := b.Vault.Keep("p", testKey)
	if err != nil || strings.Contains(kept, testKey) {
		t.Fatalf("got %q, %v", kept, err)
	}
	t.Setenv("SET_KEY", testKey+"\r\n")
	send := func(key string) error {
		got = ""
		_, err := post(t, b.Build(&Config{ID: "p", Key: key, Bases: bases}).Accounts[0].Transport, wire.Chat, "/x", http.Header{})
		return err
	}
	for _, key := range []string{"env:SET_KEY", kept} {
		if err := send(key); err != nil || got != "Bearer "+testKey {
			t.Errorf("%s: sent %q, %v", key, got, err)
		}
	}
	if err := b.Vault.Discard(Key{Key: kept}); err != nil {
		t.Fatal(err)
	}
	b.Vault = &Vault{}
	t.Setenv("MAGPIE_API_KEY", "sk-magpie-own")
	t.Setenv("OPENAI_API_KEY", "sk-magpie-own")
	for _, key := range []string{"env:UNSET_KEY", "env:OPENAI_API_KEY", kept} {
		if fault, ok := errors.AsType[*wire.Error](send(key)); !ok || fault.Fault != wire.FaultAuth || got != "" {
			t.Errorf("%s: got %v", key, fault)
		}
	}
}

func TestVendorsLists(t *testing.T) {
	root := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{
			"/chat/models":                             `{"data":[{"id":"a","context_length":9000,"top_provider":{"max_completion_tokens":70}},{"id":7},{"id":"b"},{"id":"a"},{"id":"text-embedding-x"}]}`,
			"/bare":                                    `[{"id":"a","context_window":9000,"max_completion_tokens":70},"b"]`,
			"/v1/models?limit=1000":                    `{"data":[{"id":"a","max_input_tokens":9000,"max_tokens":70}],"has_more":true,"last_id":"a"}`,
			"/v1/models?after_id=a&limit=1000":         `{"data":[{"id":"b"}],"has_more":false,"last_id":"b"}`,
			"/v1beta/models?pageSize=1000":             `{"models":[{"name":"models/a","inputTokenLimit":9000,"outputTokenLimit":70}],"nextPageToken":"n"}`,
			"/v1beta/models?pageSize=1000&pageToken=n": `{"models":[{"name":"models/b"}]}`,
		}[r.RequestURI])
	})
	for _, c := range []*Config{
		{Bases: catalog.Bases{Chat: root + "/chat"}},
		{Bases: catalog.Bases{Chat: root}, ModelsURL: "/bare"},
		{Bases: catalog.Bases{Anthropic: root}},
		{Bases: catalog.Bases{Gemini: root}},
	} {
		b := newBuilder(t)
		list, err := b.FetchList(t.Context(), c)
		b.Lists = Lists{c.ID: list}
		p := b.Build(c)
		if err != nil || len(p.Models) != 2 || p.Models[0].Context != 9000 || p.Models[0].Output != 70 || p.Models[1].ID != "b" {
			t.Errorf("%+v: got %+v, %v", c.Bases, list.Models, err)
		}
		if p.Model("unlisted") != nil || p.Model("text-embedding-x") == nil {
			t.Errorf("%+v: serves the wrong unlisted ids", c.Bases)
		}
		c.Decide = root
		if len(b.Build(c).Models) != 0 {
			t.Errorf("%+v: the list outlives its address", c.Bases)
		}
	}
}

func TestBalance(t *testing.T) {
	root := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/user/balance" && r.Header.Get("Authorization") == "Bearer k" {
			_, _ = io.WriteString(w, `{"balance_infos":[{"currency":"CNY","total_balance":"110.00"}]}`)
		}
	})
	c := &Config{ID: "p", Preset: "deepseek", Key: "k", Bases: catalog.Bases{Chat: root + "/v1"}}
	if quota, err := newBuilder(t).Build(c).Accounts[0].Quota(t.Context()); err != nil || quota.Balance != "110.00 CNY" {
		t.Errorf("got %+v, %v", quota, err)
	}
	c.BalancePath = "data.left"
	if _, err := newBuilder(t).Build(c).Accounts[0].Quota(t.Context()); err == nil || !strings.Contains(err.Error(), "data.left") {
		t.Errorf("got %v", err)
	}
}

func TestApplyToAPluginsProvider(t *testing.T) {
	base := &Provider{
		ID: "acme", Plugin: "acme-auth", MaxConcurrency: 4,
		Models:   []*Model{{ID: "a", Price: &catalog.Price{Input: 2}}, {ID: "b"}},
		Accounts: []*Account{{ID: "1", Name: "ada"}, {ID: "2", Name: "bo"}, {ID: "3", Name: "cy"}},
	}
	p := (&Config{Plugin: true, Models: []string{"a", "gone"}, PriceRate: 0.5, Pool: []string{"cy"}, AccountsOff: []string{"1"}}).Apply(base)
	if len(p.Models) != 1 || p.Model("b") != nil || p.Model("a").Price.Input != 1 || p.MaxConcurrency != 4 {
		t.Errorf("got %+v", p)
	}
	if p.Accounts[0].ID != "3" || !p.Accounts[1].Off || p.Accounts[2].Off {
		t.Errorf("got %+v %+v %+v", p.Accounts[0], p.Accounts[1], p.Accounts[2])
	}
	if base.Models[0].Price.Input != 2 || base.Accounts[0].Off {
		t.Error("the plugin's own provider was changed")
	}
}
