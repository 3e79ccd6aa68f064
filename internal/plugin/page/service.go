package page

import (
	"context"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"magpie/internal/access"
	"magpie/internal/plugin"
)

// servicePath follows a page's token in the addresses of its service.
const servicePath = bridgeFolder + "/service/"

const (
	startPatience = 7 * time.Second
	dialEvery     = 100 * time.Millisecond
)

// Services reaches the servers that plugins run for their pages.
type Services struct {
	// Port starts the plugin if need be, and says where its service listens.
	Port func(ctx context.Context, spec string) (int, error)
	// Down is what the user reads while a service does not answer.
	Down string
}

// ServiceURL is the path at which the service of a plugin's page is proxied, or "".
func (s *Site) ServiceURL(p *plugin.Installed) string {
	if p.Service() == nil {
		return ""
	}
	return Prefix + s.Token(p, p.Page.File) + "/" + servicePath
}

// serviceTransport uses no proxy, and waits for a service that is still starting.
var serviceTransport = &http.Transport{DialContext: dialPatiently, DisableCompression: true, IdleConnTimeout: time.Second}

type deadlineKey struct{}

func dialPatiently(ctx context.Context, network, addr string) (net.Conn, error) {
	deadline, _ := ctx.Value(deadlineKey{}).(time.Time)
	for {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return conn, err
		}
		time.Sleep(dialEvery)
	}
}

// A serviceCall is one request on its way to a service, whose answer is a stranger's content.
type serviceCall struct {
	root       string // the path under which the browser knows the service
	windowHost string
	port       string
}

func (s Services) serve(w http.ResponseWriter, r *http.Request, spec, root string) {
	if origin, sent := r.Header["Origin"]; sent && !slices.Equal(origin, []string{"null"}) {
		http.Error(w, "A plugin's service answers only its own frame.", http.StatusForbidden)
		return
	}
	deadline := time.Now().Add(startPatience)
	starting, cancel := context.WithDeadline(r.Context(), deadline)
	port, err := s.Port(starting, spec)
	cancel()
	if err != nil {
		s.showDown(w, r, err)
		return
	}
	call := serviceCall{root: root, windowHost: r.Host, port: strconv.Itoa(port)}
	proxy := httputil.ReverseProxy{
		Rewrite: call.rewrite, ModifyResponse: call.confine, ErrorHandler: s.showDown,
		Transport: serviceTransport, FlushInterval: -1,
	}
	clear(w.Header()) // the window's own policy would block the service's scripts
	proxy.ServeHTTP(finalOnly{w}, r.WithContext(context.WithValue(r.Context(), deadlineKey{}, deadline)))
}

func (s Services) showDown(w http.ResponseWriter, _ *http.Request, _ error) {
	h := w.Header()
	h.Set("Content-Security-Policy", "sandbox allow-scripts; default-src 'none'; frame-ancestors 'self'") // without scripts, it would not refresh
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Cache-Control", "no-store")
	h.Set("Refresh", "2")
	w.WriteHeader(http.StatusBadGateway)
	fmt.Fprintf(w, `<!doctype html><meta name="color-scheme" content="light dark"><p>%s</p>`, html.EscapeString(s.Down))
}

func (c serviceCall) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme = "http"
	r.Out.URL.Host = net.JoinHostPort("127.0.0.1", c.port)
	r.Out.URL.Path = "/" + strings.TrimPrefix(r.In.URL.Path, c.root)
	r.Out.URL.RawPath = "/" + strings.TrimPrefix(r.In.URL.EscapedPath(), c.root)
	r.Out.Host = ""
	r.Out.Header.Del("Cookie")
}

// originWide are the headers that would act on the window's whole origin.
var originWide = []string{"Set-Cookie", "Clear-Site-Data", "Service-Worker-Allowed", "Alt-Svc", "Nel", "Www-Authenticate"}

func (c serviceCall) confine(resp *http.Response) error {
	h := resp.Header
	for _, name := range originWide {
		h.Del(name)
	}
	var policies []string
	for own := range strings.SplitSeq(strings.Join(h.Values("Content-Security-Policy"), ","), ",") {
		if policy := c.adapt(own); policy != "" {
			policies = append(policies, policy)
		}
	}
	// A browser holds a document to every one of its policies.
	h["Content-Security-Policy"] = append(policies, "sandbox allow-scripts; frame-ancestors 'self'")
	h.Set("Referrer-Policy", "no-referrer")
	if location := h.Get("Location"); location != "" {
		h.Set("Location", c.relocate(location))
	}
	return nil
}

// adapt lets a policy of the service's mean the proxied root by 'self', which in a sandbox names nothing.
func (c serviceCall) adapt(policy string) string {
	var directives []string
	for directive := range strings.SplitSeq(policy, ";") {
		words := strings.Fields(directive)
		if len(words) == 0 || strings.EqualFold(words[0], "frame-ancestors") {
			continue
		}
		if slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, "'self'") }) {
			words = append(words, "http://"+c.windowHost+c.root, "ws://"+c.windowHost+c.root)
		}
		directives = append(directives, strings.Join(words, " "))
	}
	return strings.Join(directives, "; ")
}

// relocate keeps a redirect from the service to itself under the proxied root.
func (c serviceCall) relocate(location string) string {
	to, err := url.Parse(location)
	if err != nil {
		return location
	}
	isOwnHost := access.LoopbackHost(to.Host) && to.Port() == c.port
	isFromRoot := to.Host == "" && strings.HasPrefix(to.Path, "/")
	if !isOwnHost && !isFromRoot {
		return location
	}
	within := url.URL{Path: to.Path, RawPath: to.RawPath, RawQuery: to.RawQuery, Fragment: to.Fragment}
	return c.root + strings.TrimPrefix(within.String(), "/")
}

// finalOnly drops a service's interim answers, such as 103, whose headers confine never sees.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }
