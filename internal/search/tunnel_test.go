package search

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

// fakeProxy notes where it is asked to go, and joins every tunnel to one site.
type fakeProxy struct {
	site  string
	asked chan string
}

func (p *fakeProxy) join(conn net.Conn) {
	defer conn.Close()
	site, err := net.Dial("tcp", p.site)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(site, conn); _ = site.Close() }()
	_, _ = io.Copy(conn, site)
}

func (p *fakeProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic bWU6aHVudGVyMg==" {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	p.asked <- r.Host
	conn, _, _ := http.NewResponseController(w).Hijack()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	p.join(conn)
}

// serveSOCKS takes one connection, to an IPv4 address only.
func (p *fakeProxy) serveSOCKS(listener net.Listener) {
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	var request [10]byte
	_, _ = io.ReadFull(conn, request[:3])
	_, _ = conn.Write([]byte{5, 0})
	_, _ = io.ReadFull(conn, request[:])
	p.asked <- fmt.Sprint(net.IP(request[4:8]), ":", int(request[8])<<8|int(request[9]))
	_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	p.join(conn)
}

func TestFetchThroughAProxy(t *testing.T) {
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/inward" {
			http.Redirect(w, r, "http://intranet.example/", http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, "from "+r.Host+r.Header.Get("Proxy-Authorization")+".")
	})
	plainSite, secureSite := httptest.NewServer(page), httptest.NewTLSServer(page)
	defer plainSite.Close()
	defer secureSite.Close()
	roots := x509.NewCertPool()
	roots.AddCert(secureSite.Certificate())

	for _, c := range []struct{ proxy, address, asked, want string }{
		{"http://me:hunter2@", "https://example.com/", publicAddr + ":443", "from example.com."},
		{"http://me:hunter2@", "http://example.com/", publicAddr + ":80", "from example.com."},
		{"https://me:hunter2@", "https://example.com/", publicAddr + ":443", "from example.com."},
		{"socks5h://", "https://example.com/", publicAddr + ":443", "from example.com."},
		{"http://me:hunter2@", "https://other.example/", publicAddr + ":443", "certificate is valid for"},
		{"http://me:hunter2@", "http://intranet.example/", "", "not a public address"},
		{"http://me:hunter2@", "http://example.com/inward", publicAddr + ":80", "not a public address"},
		{"http://me:hunter3@", "http://example.com/", "", "the proxy did not connect to " + publicAddr + ":80: HTTP 407"},
	} {
		proxy := &fakeProxy{site: plainSite.Listener.Addr().String(), asked: make(chan string, 9)}
		if strings.HasPrefix(c.address, "https") {
			proxy.site = secureSite.Listener.Addr().String()
		}
		server := httptest.NewUnstartedServer(proxy)
		switch scheme, _, _ := strings.Cut(c.proxy, ":"); scheme {
		case "http":
			server.Start()
		case "https":
			server.StartTLS()
		default:
			go proxy.serveSOCKS(server.Listener)
		}
		at := server.Listener.Addr().String()
		got, err := Fetcher{
			Proxy: c.proxy + at, roots: roots,
			lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
				if host == "intranet.example" {
					return []netip.Addr{netip.MustParseAddr("10.1.2.3")}, nil
				}
				return []netip.Addr{netip.MustParseAddr(publicAddr)}, nil
			},
			dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				if address != at {
					return nil, fmt.Errorf("%s was dialled past the proxy", address)
				}
				return new(net.Dialer).DialContext(ctx, network, address)
			},
		}.Fetch(t.Context(), c.address, 0)
		server.Close()
		if err != nil {
			got = err.Error()
		}
		close(proxy.asked)
		if asked := <-proxy.asked; asked != c.asked || len(proxy.asked) > 0 || !strings.Contains(got, c.want) || strings.Contains(got, "hunter") {
			t.Errorf("%s by %s: the proxy was asked for %q, and the answer is %q", c.address, c.proxy, asked, got)
		}
	}
}
