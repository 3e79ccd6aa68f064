package provider

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"magpie/internal/catalog"
	"magpie/internal/cloud"
	"magpie/internal/wire"
)

// keyTransport is the Transport of an account that is a key, a cloud's
// credentials or a sign-in of magpie's own, or that needs none of them.
type keyTransport struct {
	providerID string
	endpoints  map[wire.API]endpoint
	auth       catalog.Auth
	headers    http.Header
	pool       http.RoundTripper // for an address that is not an endpoint's

	modelEndpoints map[string]endpoint // by Model.Base
	sessionHeader  string
	gateway        bool          // the vendor is another magpie
	signer         Signer        // nil unless the account is a sign-in
	cloud          *cloud.Signer // nil unless the cloud's credentials are used

	reveal     func() (string, error) // nil without a key
	credential atomic.Pointer[credential]
}

type endpoint struct {
	base *url.URL
	pool http.RoundTripper
}

// credential holds header values that every request shares and none changes.
type credential struct {
	secret       string
	bare, bearer []string
}

var anthropicVersion = []string{"2023-06-01"}

// noCall stands in for the Call of a request that has none.
var noCall Call

// ownSession is the conversation of magpie's own requests.
const ownSession = "magpie"

func (t *keyTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	call := cmp.Or(CallFrom(req.Context()), &noCall)
	to, ok := t.endpointFor(call)
	if !ok {
		return refuse(req, wire.Errorf(http.StatusNotFound, wire.FaultModel, "%s has no %s address", t.providerID, call.API))
	}
	if t.sessionHeader != "" && req.Header[t.sessionHeader] == nil {
		req.Header[t.sessionHeader] = []string{cmp.Or(call.Session, ownSession)}
	}
	u := req.URL
	u.Scheme = to.base.Scheme
	u.Host = to.base.Host
	u.Path = to.base.Path + u.Path
	req.Host = ""
	if u.RawPath != "" {
		u.RawPath = to.base.EscapedPath() + u.RawPath
	}
	if to.base.RawQuery != "" {
		u.RawQuery = strings.TrimSuffix(to.base.RawQuery+"&"+u.RawQuery, "&")
	}
	return t.send(req, call.API, to.pool)
}

func (t *keyTransport) endpointFor(call *Call) (to endpoint, ok bool) {
	if call.Model != nil && call.Model.Base != "" && (call.API == wire.Chat || call.API == wire.Responses) {
		to, ok = t.modelEndpoints[call.Model.Base]
	}
	if !ok {
		to, ok = t.endpoints[call.API]
	}
	return to, ok
}

// send signs a request that has its full URL, as that API wants it signed.
func (t *keyTransport) send(req *http.Request, api wire.API, pool http.RoundTripper) (*http.Response, error) {
	if err := checkModelInPath(req); err != nil {
		return refuse(req, err)
	}
	key, err := t.key()
	if err != nil {
		return refuse(req, wire.Errorf(http.StatusUnauthorized, wire.FaultAuth, "%v", err))
	}
	if key != nil {
		t.sign(req.Header, api, key)
	}
	if api == wire.Anthropic && req.Header["Anthropic-Version"] == nil {
		req.Header["Anthropic-Version"] = anthropicVersion
	}
	for name, values := range t.headers {
		switch name {
		case "Anthropic-Beta":
			req.Header[name] = []string{mergeLists(req.Header[name], values)}
		case "Host":
			req.Host = values[0]
		default:
			req.Header[name] = values
		}
	}
	if t.cloud != nil {
		if err := t.cloud.Sign(req, api); err != nil {
			return refuse(req, err)
		}
	}
	resp, err := t.deliver(req, pool)
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	t.hideSecretsIn(resp)
	if t.cloud != nil && (resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden) {
		t.cloud.Refused(api)
	}
	return resp, nil
}

func (t *keyTransport) deliver(req *http.Request, pool http.RoundTripper) (*http.Response, error) {
	if t.signer != nil {
		return t.signer.Send(req, pool)
	}
	return pool.RoundTrip(req)
}

func (t *keyTransport) key() (*credential, error) {
	if known := t.credential.Load(); known != nil || t.reveal == nil {
		return known, nil
	}
	secret, err := t.reveal()
	if err != nil {
		return nil, err
	}
	key := &credential{secret, []string{secret}, []string{"Bearer " + secret}}
	t.credential.Store(key)
	return key, nil
}

func (t *keyTransport) sign(header http.Header, api wire.API, key *credential) {
	switch {
	case api == wire.Gemini:
		header["X-Goog-Api-Key"] = key.bare
	case api == wire.Anthropic:
		header["X-Api-Key"] = key.bare
		if t.auth == catalog.AuthBearer {
			header["Authorization"] = key.bearer
		}
	case t.auth == catalog.AuthAzure:
		header["Api-Key"] = key.bare
	default:
		header["Authorization"] = key.bearer
	}
}

func refuse(req *http.Request, err *wire.Error) (*http.Response, error) {
	if req.Body != nil {
		req.Body.Close()
	}
	return nil, err
}

// mergeLists joins comma-separated header values, each item once.
func mergeLists(a, b []string) string {
	var items []string
	for _, value := range slices.Concat(a, b) {
		for item := range strings.SplitSeq(value, ",") {
			item = strings.TrimSpace(item)
			if item != "" && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return strings.Join(items, ",")
}
