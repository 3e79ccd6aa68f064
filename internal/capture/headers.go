package capture

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"magpie/internal/secret"
)

// KeyHeaders are where the four APIs take a key.
var KeyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// shortestKey tells a caller's key from a placeholder such as "magpie", which must
// not be hidden wherever a prompt has that word.
const shortestKey = 12

// keysOf lists the credentials with which a caller came.
func keysOf(r *http.Request) []string {
	keys := r.URL.Query()["key"]
	for _, name := range KeyHeaders {
		for _, value := range r.Header[name] {
			keys = append(keys, secret.InHeader(name, value)...)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return len(key) < shortestKey })
}

// listHeaders copies a header in the order of its names, with credentials hidden.
func listHeaders(header http.Header, isCredential func(name, value string) bool) (list []Header) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if isCredential(name, value) {
				value = hideValue(value)
			}
			list = append(list, Header{name, value})
		}
	}
	return list
}

// hideValue keeps what says how a request was signed.
func hideValue(value string) string {
	if strings.HasPrefix(value, "Bearer ") {
		return "Bearer " + secret.Hidden
	}
	// AWS writes "Credential=<key>/<day>/<region>/<service>/aws4_request".
	if scope := strings.Split(value, "/"); strings.HasPrefix(value, AWSScheme) && len(scope) > 4 {
		return AWSScheme + scope[2] + ":" + scope[3] + " " + secret.Hidden
	}
	return secret.Hidden
}

// AWSScheme starts the Authorization of a request that was signed for AWS. In a
// Header, "<region>:<service>" follows it.
const AWSScheme = "AWS4-HMAC-SHA256 "

// describing are headers that say where a request comes from, often with random ids.
var describing = []string{"cdn-loop", "traceparent", "x-goog-api-client", "x-codex-turn-metadata"}

// looksLikeCredential judges the headers of agents and vendors. Ids and rate limits
// look like credentials to package secret, but are what one reads headers for.
func looksLikeCredential(name, value string) bool {
	lower := strings.ToLower(name)
	if slices.Contains(describing, lower) {
		// Codex lists the project's git remotes, as strings in JSON.
		return slices.ContainsFunc(strings.Split(value, `"`), hasLogin)
	}
	for _, ending := range []string{"-id", "_id", "requestid", "-session", "-affinity", "-beta", "-ray"} {
		if strings.HasSuffix(lower, ending) {
			return false
		}
	}
	return !strings.Contains(lower, "ratelimit") && len(secret.InHeader(name, value)) > 0
}

func hasLogin(text string) bool { return secret.WithoutLogins(text) != text }

// listSentHeaders lists what a vendor got. own is what the gateway had put there.
// The rest comes from the account, and is hidden unless it is known to be harmless.
func listSentHeaders(r *http.Request, own http.Header) []Header {
	sent := r.Header.Clone()
	if r.Host != "" {
		sent.Set("Host", r.Host)
	}
	return listHeaders(sent, func(name, value string) bool {
		if slices.Contains(own[name], value) {
			return looksLikeCredential(name, value)
		}
		return secret.Header(name, value) != value
	})
}
