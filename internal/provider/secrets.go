package provider

import (
	"bytes"
	"io"
	"net/http"
	"net/url"

	"magpie/internal/secret"
	"magpie/internal/wire"
)

const (
	maxErrorBody = 1 << 20
	// minHiddenKey spares the ordinary words that stand in for a key, such as "ollama".
	minHiddenKey = 8
)

// Secrets lists the credentials that the account has sent, for secret.Hide. A
// plugin's account lists none, since its Transport hides its own.
func (a *Account) Secrets() []string {
	if t, ok := a.Transport.(interface{ secrets() []string }); ok {
		return t.secrets()
	}
	return nil
}

// HideSecrets hides the account's credentials in a vendor's failure, which goes
// on to the agent. The Transport cannot do it for one that came compressed, or
// under status 200.
func (a *Account) HideSecrets(err *wire.Error) {
	secrets := a.Secrets()
	if len(secrets) == 0 {
		return
	}
	err.Message = secret.Hide(err.Message, secrets...)
	err.Code = secret.Hide(err.Code, secrets...)
	if err.Body != nil {
		err.Body = []byte(secret.Hide(string(err.Body), secrets...))
	}
}

// hideSecretsIn hides them in an error's body before anything can cut the body
// short, and a key with it.
func (t *keyTransport) hideSecretsIn(resp *http.Response) {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status says enough if this fails
	resp.Body.Close()
	body = []byte(secret.Hide(string(body), t.secrets()...))
	resp.Body = io.NopCloser(bytes.NewReader(body))
	resp.ContentLength = int64(len(body))
	resp.Header.Del("Content-Length")
}

// secrets lists the key or cloud credentials, and the credentials in the provider's headers and base addresses.
func (t *keyTransport) secrets() (secrets []string) {
	if key := t.credential.Load(); key != nil && len(key.secret) >= minHiddenKey {
		secrets = append(secrets, key.secret)
	}
	if t.signer != nil {
		secrets = append(secrets, t.signer.Secrets()...)
	}
	if t.cloud != nil {
		secrets = append(secrets, t.cloud.Secrets()...)
	}
	for name, values := range t.headers {
		secrets = append(secrets, secret.InHeader(name, values[0])...)
	}
	for _, to := range t.endpoints {
		secrets = append(secrets, secret.InAddress(to.base.String())...)
	}
	return secrets
}

// secretsAt adds those in an address that is asked, such as the balance's.
func (t *keyTransport) secretsAt(asked *url.URL) []string {
	return append(t.secrets(), secret.InAddress(asked.String())...)
}
