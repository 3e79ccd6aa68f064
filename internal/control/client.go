package control

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/problem"
	"magpie/internal/store"
)

var errNoAnswer = problem.New("gateway.silent", "the running gateway does not answer, as happens after an upgrade; restart it")

// Client reaches the gateway of a config folder from another process.
type Client struct {
	Dir *store.Dir
}

func (c Client) ask(ctx context.Context, query string, in []byte) ([]byte, error) {
	status, out, err := c.post(ctx, query, in)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, ErrNoGateway):
		return nil, ErrNoGateway
	case err != nil:
		return nil, c.whyNoAnswer(ctx)
	case status == http.StatusOK:
		return out, nil
	}
	failed := new(problem.Problem)
	if err := json.Unmarshal(out, failed); err != nil {
		return nil, errNoAnswer
	}
	return nil, failed
}

func (c Client) post(ctx context.Context, query string, in []byte) (status int, out []byte, err error) {
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, c.Dir) },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://gateway/"+query, bytes.NewReader(in))
	if err != nil {
		return 0, nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	out, err = io.ReadAll(response.Body)
	return response.StatusCode, out, err
}

// whyNoAnswer tells a gateway that stopped while we waited from one that is
// there and does not understand us.
func (c Client) whyNoAnswer(ctx context.Context) error {
	// A process that is dying can close its connections before its socket.
	const looks, pause = 20, 50 * time.Millisecond
	for range looks {
		conn, err := dial(ctx, c.Dir)
		if err != nil {
			return err
		}
		conn.Close()
		time.Sleep(pause)
	}
	return errNoAnswer
}
