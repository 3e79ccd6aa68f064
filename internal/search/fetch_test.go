package search

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// fakeWeb is a network that exists only in memory: no name is resolved and no
// socket is opened.
type fakeWeb struct {
	handler http.HandlerFunc

	mu      sync.Mutex
	dialled []string
	rebound bool
}

const publicAddr = "203.0.113.7"

func (f *fakeWeb) fetcher() Fetcher { return Fetcher{Proxy: "direct", lookup: f.lookup, dial: f.dial} }

func (f *fakeWeb) lookup(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := map[string]string{"site.example": publicAddr, "localhost": "::1", "intranet.example": "10.1.2.3", "mixed.example": publicAddr + " 127.0.0.1", "rebind.example": publicAddr}
	if host == "rebind.example" {
		if f.rebound {
			known[host] = "127.0.0.1"
		}
		f.rebound = true
	}
	for text := range strings.FieldsSeq(known[host]) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if addrs == nil {
		return nil, errors.New("no such host")
	}
	return addrs, nil
}

func (f *fakeWeb) dial(_ context.Context, _, address string) (net.Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dialled = append(f.dialled, address)
	client, server := net.Pipe()
	go func() {
		defer func() { _ = server.Close() }()
		if r, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
			w := httptest.NewRecorder()
			f.handler(w, r)
			_ = w.Result().Write(server)
		}
	}()
	return client, nil
}

func TestFetchReachesOnlyPublicAddresses(t *testing.T) {
	for _, host := range []string{
		"127.0.0.1", "127.9.9.9:8080", "localhost", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.0.7", "100.64.0.1", "224.0.0.1", "255.255.255.255",
		"[::1]", "[::]", "[::ffff:127.0.0.1]", "[::127.0.0.1]", "[fe80::1%25eth0]", "[fd00::1]", "[fec0::1]", "[64:ff9b::a00:1]", "[2002:7f00:1::1]",
		"intranet.example", "mixed.example", "site.example@10.0.0.1",
	} {
		web := &fakeWeb{handler: func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "http://"+host, http.StatusFound) }}
		for _, address := range []string{"http://" + host, "http://site.example/redirect"} {
			if _, err := web.fetcher().Fetch(t.Context(), address, 0); err == nil || !strings.Contains(err.Error(), "not a public address") {
				t.Errorf("%s by %s: %v", host, address, err)
			}
		}
		if !slices.Equal(web.dialled, []string{publicAddr + ":80"}) {
			t.Errorf("%s: dialled %v", host, web.dialled)
		}
	}
}

func TestFetchDialsTheAddressThatItChecked(t *testing.T) {
	web := &fakeWeb{handler: func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) }}
	_, err := web.fetcher().Fetch(t.Context(), "http://rebind.example/", 0)
	if err == nil || !slices.Equal(web.dialled, []string{publicAddr + ":80"}) {
		t.Errorf("dialled %v: %v", web.dialled, err)
	}
}

func TestFetch(t *testing.T) {
	ascii := strings.Repeat("x", 2000)
	for _, c := range []struct {
		address, kind, body string
		offset              int
		want                string
	}{
		{kind: "text/html", body: "<title>T</title><p>a <a href=/b>b</a>", want: "T\n\na [b](http://site.example/b)"},
		{kind: "text/html", body: "<meta charset=shift_jis>\x93\xfa\x96\x7b", want: "日本"},
		{kind: "text/plain; charset=iso-8859-1", body: "caf\xe9", want: "café"},
		{kind: "application/json", body: ascii + "é", want: ascii + "é"},
		{kind: "text/plain", body: strings.Repeat("é", pageChunk+2), want: "again with offset 40000.]"},
		{kind: "text/plain", body: strings.Repeat("é", pageChunk) + "end", offset: pageChunk, want: "end"},
		{kind: "text/plain", body: "short", offset: 9, want: "5 characters of text.]"},
		{kind: "text/plain", body: strings.Repeat("x", maxPage+1), want: "larger than 5 MiB"},
		{kind: "application/pdf", body: "%PDF", want: "not text"},
		{address: "ftp://site.example/", want: "http or https address"},
		{address: "http://nowhere.example/", want: "was not found"},
	} {
		web := &fakeWeb{handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.kind)
			_, _ = io.WriteString(w, c.body)
		}}
		if c.address == "" {
			c.address = "http://site.example/page"
		}
		got, err := web.fetcher().Fetch(t.Context(), c.address, c.offset)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%s %.40q: got %.200q", c.kind, c.body, got)
		}
	}
}

func TestReadable(t *testing.T) {
	const page = `<!doctype html><style>p{}</style><nav><nav>x</nav>menu</nav><script>if (a<b) {}</script>
<h2><a href="/top">Head</a></h2><p>One &amp; <b>two</b>,
three<a href="/icon"><img src=x></a>.</p><ul><li>a<li><a href="javascript:x()">b</a></ul>
<pre>f(
  1)
</pre><table><tr><th>k<th>v<tr><td>x<td>y</table>`
	const want = "## [Head](https://a.example/top)\n\nOne & two, three.\n\n- a\n- b\n\n```\nf(\n  1)\n```\n\n| k | v\n| x | y"
	if got := readable(page, &url.URL{Scheme: "https", Host: "a.example"}); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestLinkAroundABlock(t *testing.T) {
	for page, want := range map[string]string{
		`<a href="/post"><h2>Title</h2></a>`: "## [Title](https://a.example/post)",
		`<a href="/post"><li></a>next`:       "- next",
	} {
		if got := readable(page, &url.URL{Scheme: "https", Host: "a.example"}); got != want {
			t.Errorf("%s became %q", page, got)
		}
	}
}

func FuzzReadable(f *testing.F) {
	f.Add("<a href=/x><h1></a><pre><pre></pre>&#0;<svg/>")
	f.Fuzz(func(t *testing.T, page string) {
		if got := readable(page, &url.URL{Scheme: "https", Host: "a.example"}); len(got) > 10*len(page) {
			t.Errorf("%d bytes became %d", len(page), len(got))
		}
	})
}

func BenchmarkReadable(b *testing.B) {
	for name, piece := range map[string]string{"prose": `<p>Some <a href="/x">linked</a> words.</p>`, "nested": "<div><ul><li>", "blank": "<pre>\n\n\n</pre>"} {
		page := strings.Repeat(piece, maxPage/len(piece))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				readable(page, &url.URL{Scheme: "https", Host: "a.example"})
			}
		})
	}
}

func TestAFetchThatIsGivenUpLeavesNoConnection(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	client, site := net.Pipe()
	fetcher := new(fakeWeb).fetcher()
	fetcher.dial = func(context.Context, string, string) (net.Conn, error) { return client, nil }
	go func() { _, _ = fetcher.Fetch(ctx, "https://site.example/", 0) }()

	_ = site.SetDeadline(time.Now().Add(20 * time.Second))
	_, _ = site.Read(make([]byte, 1)) // the handshake has begun, and is never answered
	giveUp()
	if _, err := io.Copy(io.Discard, site); err != nil {
		t.Errorf("the connection stayed open: %v", err)
	}
}
