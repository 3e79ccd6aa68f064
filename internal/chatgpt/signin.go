package chatgpt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"magpie/internal/problem"
)

const (
	// usualPort is the one that people forward over SSH. OpenAI takes any other too.
	usualPort    = "1455"
	callbackPath = "/auth/callback"
)

// An Attempt is one sign-in, from the link to the browser's return. Close ends it.
type Attempt struct {
	// URL is the page on which the user agrees.
	URL string

	redirect, state, nonce, verifier string
	clientID                         string // empty until OpenAI has registered one
	server                           *http.Server
	returned                         chan url.Values
}

// Begin starts to listen for the browser. hostID is this installation's lasting
// UUID. earlier, if not nil, is the account that signs in again.
func Begin(ctx context.Context, hostID string, earlier *Account) (*Attempt, error) {
	var network net.ListenConfig
	listener, err := network.Listen(ctx, "tcp", "127.0.0.1:"+usualPort)
	if err != nil {
		listener, err = network.Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, err
	}
	a := &Attempt{
		redirect: "http://" + listener.Addr().String() + callbackPath,
		state:    rand.Text(), nonce: rand.Text(), verifier: oauth2.GenerateVerifier(),
		returned: make(chan url.Values, 1),
	}
	query := url.Values{
		"response_type": {"code"}, "redirect_uri": {a.redirect}, "scope": {scopes}, "resource": {resource},
		"ext_agent_host_id": {"urn:uuid:" + hostID}, "state": {a.state}, "nonce": {a.nonce},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(a.verifier)}, "code_challenge_method": {"S256"},
	}
	if earlier == nil {
		query.Set("client_id", newClient)
		query.Set("agent_name_hint", "magpie")
	} else {
		a.clientID = earlier.ClientID
		query.Set("client_id", earlier.ClientID)
		query.Set("login_hint", earlier.Name)
	}
	a.URL = authorizeURL + "?" + query.Encode()
	a.server = &http.Server{Handler: http.HandlerFunc(a.serveCallback), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = a.server.Serve(listener) }() // it ends when it is closed
	return a, nil
}

// Close stops listening.
func (a *Attempt) Close() { _ = a.server.Close() }

func (a *Attempt) serveCallback(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if r.URL.Path != callbackPath || r.URL.Query().Get("state") != a.state {
		http.Error(w, "This is not the sign-in that magpie is waiting for.", http.StatusBadRequest)
		return
	}
	const page = "You can close this page. magpie shows how the sign-in went.\n"
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	_, _ = io.WriteString(w, page)
	_ = http.NewResponseController(w).Flush() // before the server can be closed
	a.take(r.URL.Query())
}

// take keeps the first return.
func (a *Attempt) take(query url.Values) {
	select {
	case a.returned <- query:
	default:
	}
}

// Paste takes the address at which a browser on another machine ended up.
func (a *Attempt) Paste(address string) error {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Query().Get("state") != a.state {
		return errors.New("that is not the address of this sign-in, which starts with " + a.redirect)
	}
	a.take(parsed.Query())
	return nil
}

// Finish waits for the browser, and trades its code for an account.
func (a *Attempt) Finish(ctx context.Context, via http.RoundTripper) (*Account, error) {
	var query url.Values
	select {
	case query = <-a.returned:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	clientID := cmp.Or(query.Get("client_id"), a.clientID)
	switch {
	case query.Has("error"):
		return nil, problem.New("chatgpt.declined", "the sign-in was not allowed: %.100s", query.Get("error"))
	case clientID == "" || a.clientID != "" && clientID != a.clientID:
		return nil, errOddReply
	}
	reply, err := askForTokens(ctx, via, url.Values{
		"grant_type": {"authorization_code"}, "client_id": {clientID},
		"code": {query.Get("code")}, "code_verifier": {a.verifier}, "redirect_uri": {a.redirect},
	})
	switch {
	case reply.errorCode() == "invalid_grant":
		return nil, problem.New("chatgpt.notEligible", "%w; it does so for a plan that other programs may not use, such as Free", err)
	case err != nil:
		return nil, err
	case !slices.Contains(strings.Fields(reply.Scope), planScope) || reply.Refresh == "":
		return nil, problem.New("chatgpt.noPlan", "the use of the plan was not allowed; sign in again, and allow it")
	}
	who, err := readIdentity(reply.ID, clientID, a.nonce)
	if err != nil {
		return nil, err
	}
	return &Account{
		Type: "oauth", Tokens: reply.tokens(), ClientID: clientID,
		Name: cmp.Or(who.Email, who.Subject), UID: strings.TrimSuffix(who.Subject+"/"+who.Auth.Workspace, "/"),
	}, nil
}
