package page

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"magpie/internal/plugin"
)

func TestAServiceIsConfined(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "taken=1")
		w.Header().Set("Content-Security-Policy", "default-src 'self' data:; frame-ancestors 'none'")
		w.Header().Set("Location", "http://"+r.Host+"/next?a=1")
		_, _ = io.WriteString(w, r.Method+" "+r.Host+r.RequestURI+r.Header.Get("Cookie"))
	}))
	defer service.Close()
	p := loadPlugin(t, "p", `"page": {"file": "ui/index.html", "service": {"port": 1}}, "panels": [{"slot": "usage", "file": "panel/index.html"}]`)
	site := new(Site)
	root := site.ServiceURL(p)
	var down error
	send := func(address, origin string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPut, "http://127.0.0.1:3430"+address, nil)
		request.Header = http.Header{"Origin": {origin}, "Cookie": {"window=secret"}}
		port := func(context.Context, string) (int, error) { return service.Listener.Addr().(*net.TCPAddr).Port, down }
		site.Serve(reply, request, []*plugin.Installed{p}, Services{Port: port, Down: "<down>"})
		return reply
	}

	reply := send(root+"a%2Fb?q=1", "null")
	if want := "PUT " + service.Listener.Addr().String() + "/a%2Fb?q=1"; reply.Body.String() != want {
		t.Errorf("the service got %s, want %s", reply.Body, want)
	}
	for name, want := range map[string][]string{
		"Set-Cookie": nil, "Location": {root + "next?a=1"}, "Referrer-Policy": {"no-referrer"},
		"Content-Security-Policy": {
			"default-src 'self' data: http://127.0.0.1:3430" + root + " ws://127.0.0.1:3430" + root, "sandbox allow-scripts; frame-ancestors 'self'",
		},
	} {
		if got := reply.Header()[name]; !slices.Equal(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	for address, origin := range map[string]string{
		root: "http://127.0.0.1:3430",
		Prefix + site.Token(p, "panel/index.html") + "/" + servicePath: "null",
		Prefix + "guess/" + servicePath:                                "null",
	} {
		if got := send(address, origin).Code; got != http.StatusForbidden {
			t.Errorf("%s from %s: got %d", address, origin, got)
		}
	}

	down = errors.New("it did not load")
	if reply := send(root, "null"); reply.Code != http.StatusBadGateway || reply.Header().Get("Refresh") != "2" || !strings.Contains(reply.Body.String(), "&lt;down&gt;") {
		t.Errorf("got %+v", reply)
	}
}
