// Package chatgpt is OpenAI's "Sign in with ChatGPT", with which an open-source
// program on the user's machine may draw on their plan. It speaks the protocol
// and keeps nothing: its caller stores the Account.
package chatgpt

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/problem"
	"magpie/internal/secret"
)

const (
	issuer       = "https://auth.openai.com"
	authorizeURL = issuer + "/api/accounts/authorize"
	tokenURL     = issuer + "/api/accounts/oauth/token"
	resource     = "https://api.openai.com/v1"

	planScope = "chatgpt.tokens.use.direct"
	scopes    = "openid profile email offline_access resource.invoke " + planScope
	// newClient asks OpenAI to register this installation for the account, and to answer with its id.
	newClient = "dynamic_agent_client"

	longestReply = 1 << 20
	tokenTimeout = time.Minute
)

// SignInID is the name that the accounts are stored under, among the plugins'.
const SignInID = "magpie-chatgpt"

// Tokens are what a renewal replaces.
type Tokens struct {
	Access  string `json:"access"`
	Refresh string `json:"refresh"`
	Expires int64  `json:"expires"` // epoch milliseconds
}

// Account is a sign-in, in the shape that plugins' sign-ins have.
type Account struct {
	Type     string `json:"type"`
	Tokens   `json:",embed"`
	Name     string `json:"accountId"` // the e-mail address
	UID      string `json:"uid"`       // the user, and the workspace if OpenAI names it
	ClientID string `json:"clientId"`
}

// ErrSignedOut matches the error of a renewal that only a new sign-in can mend.
var ErrSignedOut = errors.New("OpenAI has ended the sign-in")

// deadTokenCodes are OpenAI's ways of saying so.
var deadTokenCodes = []string{
	"invalid_grant", "invalid_client", "invalid_refresh_token", "token_expired",
	"refresh_token_expired", "refresh_token_invalidated", "refresh_token_reused",
}

type tokenReply struct {
	Access    string  `json:"access_token"`
	Refresh   string  `json:"refresh_token"`
	ID        string  `json:"id_token"`
	Scope     string  `json:"scope"`
	ExpiresIn float64 `json:"expires_in"`
	Error     any     `json:"error"` // a code, or an object that has one
}

func (r *tokenReply) tokens() Tokens {
	return Tokens{r.Access, r.Refresh, time.Now().Add(time.Duration(r.ExpiresIn) * time.Second).UnixMilli()}
}

func (r *tokenReply) errorCode() string {
	if object, ok := r.Error.(map[string]any); ok {
		code, _ := object["code"].(string)
		return code
	}
	code, _ := r.Error.(string)
	return code
}

// askForTokens returns the reply with any error, for its code.
func askForTokens(ctx context.Context, via http.RoundTripper, form url.Values) (reply tokenReply, err error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	form.Set("resource", resource)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, tokenURL, strings.NewReader(form.Encode()))
	if err != nil {
		return reply, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "magpie")
	resp, err := via.RoundTrip(req)
	if err != nil {
		return reply, problem.New("chatgpt.unreachable", "%s could not be reached: %v", req.URL.Host, err)
	}
	defer resp.Body.Close()
	_ = json.UnmarshalRead(io.LimitReader(resp.Body, longestReply), &reply) // what is missing is found below
	switch {
	case resp.StatusCode != http.StatusOK:
		said := secret.Hide(strings.TrimSpace(resp.Status+" "+reply.errorCode()), form.Get("refresh_token"), form.Get("code"))
		return reply, problem.New("network.status", "%s answered %s", req.URL.Host, said)
	case reply.Access == "" || reply.ExpiresIn <= 0:
		return reply, errOddReply
	}
	return reply, nil
}

var errOddReply = problem.New("chatgpt.oddReply", "OpenAI's answer is not that of this sign-in")

// Renew spends the account's refresh token, so its result must be kept.
func Renew(ctx context.Context, via http.RoundTripper, account Account) (Tokens, error) {
	reply, err := askForTokens(ctx, via, url.Values{"grant_type": {"refresh_token"}, "client_id": {account.ClientID}, "refresh_token": {account.Refresh}})
	if err != nil && slices.Contains(deadTokenCodes, reply.errorCode()) {
		return Tokens{}, errors.Join(ErrSignedOut, err)
	}
	if reply.Refresh == "" {
		reply.Refresh = account.Refresh
	}
	return reply.tokens(), err
}

// identity is what magpie reads of an ID token.
type identity struct {
	Issuer   string `json:"iss"`
	Audience any    `json:"aud"` // one, or a list
	Subject  string `json:"sub"`
	Nonce    string `json:"nonce"`
	Email    string `json:"email"`
	Auth     struct {
		Workspace string `json:"chatgpt_account_id"`
	} `json:"https://api.openai.com/auth"`
}

// readIdentity does not check the signature: OpenID Connect lets TLS vouch for
// a token that came straight from the issuer.
func readIdentity(token, clientID, nonce string) (who identity, err error) {
	_, rest, _ := strings.Cut(token, ".")
	claims, _, _ := strings.Cut(rest, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(claims)
	if err != nil || json.Unmarshal(decoded, &who) != nil {
		return who, errOddReply
	}
	audiences, _ := who.Audience.([]any)
	forUs := who.Audience == any(clientID) || slices.Contains(audiences, any(clientID))
	if strings.TrimSuffix(who.Issuer, "/") != issuer || !forUs || who.Nonce != nonce || who.Subject == "" {
		return who, errOddReply
	}
	return who, nil
}
