package provider

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"magpie/internal/problem"
)

// A Meter is a vendor's endpoint that tells an account's allowance.
type Meter struct {
	URL      string
	OlderURL string // asked if URL is not found
	Scheme   string // what stands before the key in Authorization
	Plan     bool   // it tells of windows that routing should go by
	// Read takes what it recognises of the decoded reply.
	Read func(reply any) Quota
}

// Ask reads the meter. send adds the account's credentials and makes the request.
// A refusal gives an empty Quota, as a reply of unknown shape does: a key with
// no plan behind it is refused here, and works all the same.
func (m *Meter) Ask(ctx context.Context, send func(*http.Request) (*http.Response, error)) (*Quota, error) {
	const longestReply = 1 << 20
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.URL, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "magpie")
	resp, err := send(req)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, problem.New("network.timeout", "%s did not answer in time", req.URL.Host)
	}
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound && m.OlderURL != "" {
		older := Meter{URL: m.OlderURL, Read: m.Read}
		return older.Ask(ctx, send)
	}
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		return nil, problem.New("network.status", "%s answered %s", req.URL.Host, http.StatusText(resp.StatusCode))
	}
	var reply any
	if resp.StatusCode == http.StatusOK {
		_ = json.UnmarshalRead(io.LimitReader(resp.Body, longestReply), &reply) // what is not JSON tells nothing
	}
	return new(m.Read(reply)), nil
}

// meterReader returns the Quota function that reads m with this transport's account.
func (t *keyTransport) meterReader(m *Meter) func(context.Context) (*Quota, error) {
	send := func(req *http.Request) (*http.Response, error) {
		if t.signer != nil {
			return t.signer.Send(req, t.pool)
		}
		key, err := t.key()
		if err != nil {
			return nil, err
		}
		if key != nil {
			req.Header.Set("Authorization", m.Scheme+key.secret)
		}
		return t.pool.RoundTrip(req)
	}
	return func(ctx context.Context) (*Quota, error) { return m.Ask(ctx, send) }
}
