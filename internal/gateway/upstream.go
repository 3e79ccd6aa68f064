package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"magpie/internal/provider"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

const (
	// drainTime is how long the end of a finished stream is waited for, so that
	// its connection can be used again.
	drainTime = 100 * time.Millisecond
	// errorBodyTime is how long the words of a refusal are waited for, once its
	// status has come.
	errorBodyTime = 2 * time.Second
	maxErrorBody  = 1 << 20
	// smallBody is the size below which a body is copied, for net/http sends a
	// plain bytes.Reader in one write with the headers.
	smallBody = 2 << 10
)

// An upstream is one exchange with a vendor. Reading it gives the reply's body,
// decompressed.
type upstream struct {
	c      *call
	t      *try
	api    wire.API
	ctx    context.Context //nolint:containedctx // lives for one exchange
	cancel context.CancelCauseFunc

	response *http.Response
	body     io.Reader
	decoder  io.Closer
	first    [1]byte
	ended    bool

	patience patience
}

// send posts a body, which it takes over, or makes a GET without one. It returns
// the reply if its status is 2xx, and the caller must close it.
func (c *call) send(t *try, api wire.API, to url.URL, body *buffer) (*upstream, *wire.Error) {
	if c.visit.refusal != nil { // a hook's change may be what had no room
		body.release()
		return nil, c.noRoom(t)
	}
	u := &upstream{c: c, t: t, api: api}
	call := &provider.Call{API: api, Model: t.Model, Session: c.conversation, Subagent: c.subagent, Folder: c.workFolder, Fallback: !t.last}
	if t.Provider.Plugin != "" && c.own == nil {
		call.Caller = describeCaller(c)
	}
	u.ctx, u.cancel = context.WithCancelCause(provider.WithCall(c.ctx, call))
	u.patience.start(c, t, u.cancel)

	request := (&http.Request{
		Method: http.MethodGet, URL: &to, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: c.upstreamHeader(t, api),
	}).WithContext(u.ctx)
	if body != nil {
		c.watch.Sending(t.Seat, api, request, body.b)
		defer setBody(request, body)()
	}
	if c.media != nil {
		c.media.Label(request)
	}

	response, err := t.Account.Transport.RoundTrip(request) //nolint:bodyclose // by u.close
	u.patience.gotHeaders()
	c.watch.Answered(t.Account, request, response)
	if err != nil {
		defer u.close()
		return nil, u.failure(err)
	}
	u.response = response
	u.body = response.Body
	t.Hear(response.Header)
	refused := response.StatusCode/100 != 2
	if api == c.dialect.Style().API && (!refused || t.Provider.ForwardsToken) { // an agent reads its own plan's limits from a refusal
		c.out.setVendorHeader(response.Header)
	}
	if refused {
		defer u.close()
		return nil, u.refusal()
	}
	return u, nil
}

// setBody makes the request a POST of body. Call done once RoundTrip has returned.
func setBody(request *http.Request, body *buffer) (done func()) {
	request.Method = http.MethodPost
	request.ContentLength = int64(len(body.b))
	if len(body.b) < smallBody {
		small := bytes.Clone(body.b)
		body.release()
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(small)), nil }
		done = func() {}
	} else {
		shared := &sharedBuffer{buffer: body}
		shared.holders.Store(1)
		request.GetBody = shared.open
		done = shared.letGo
	}
	request.Body, _ = request.GetBody() // neither can fail
	return done
}

// noRoom ends a try for want of magpie's own memory, which is not the seat's fault.
func (c *call) noRoom(t *try) *wire.Error {
	refusal := *c.visit.refusal
	return t.skip("there was no room in magpie's memory budget", &refusal)
}

// newBuffer takes a buffer for the reply, as large as the vendor declared.
func (u *upstream) newBuffer() (*buffer, *wire.Error) {
	size := int(min(u.response.ContentLength+1, maxBody))
	if u.c.visit.need(forReply, size) != nil {
		return nil, u.c.noRoom(u.t)
	}
	return getBuffer(size), nil
}

func (u *upstream) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	return n, u.heardFrom(err)
}

func (u *upstream) heardFrom(err error) error {
	u.ended = err != nil
	if !u.ended {
		u.patience.hear()
	}
	return err
}

// start reads the first bytes that are not padding into b, which tell what
// the body is: vendors mislabel both its type and its compression.
func (u *upstream) start(b *buffer) error {
	for {
		n, err := u.Read(b.b[len(b.b):cap(b.b)])
		b.b = b.b[:len(b.b)+n]
		if trimmed := skipPadding(b.b); len(trimmed) < len(b.b) {
			b.b = b.b[:copy(b.b, trimmed)]
		}
		if err == nil && (len(b.b) < 4 || (b.b[0] == ':' && len(b.b) < cap(b.b))) {
			continue
		}
		encoding := sniffEncoding(b.b)
		if encoding == "" || u.decoder != nil {
			return err
		}
		decoded, failure := decompress(encoding, io.MultiReader(bytes.NewReader(bytes.Clone(b.b)), u.body), &u.c.visit.footprint)
		if failure != nil {
			return failure
		}
		u.body = decoded
		u.decoder = decoded
		b.b = b.b[:0]
	}
}

// skipPadding passes over the white space and whole comment lines with which
// vendors keep a connection alive.
func skipPadding(b []byte) []byte {
	for {
		b = bytes.TrimLeft(b, " \t\r\n")
		if len(b) == 0 || b[0] != ':' || !bytes.ContainsAny(b, "\r\n") {
			return b
		}
		b = b[bytes.IndexAny(b, "\r\n"):]
	}
}

// readAll reads what is left of a body after start, which returned err.
func (u *upstream) readAll(b *buffer, err error, limit int) *wire.Error {
	if err == nil {
		err = b.fill(u, limit, &u.c.visit.footprint, forReply)
	}
	u.c.watch.Read(b.b)
	switch {
	case u.c.visit.refusal != nil:
		return u.c.noRoom(u.t)
	case errors.Is(err, errTooLong):
		return errReplyTooLarge(limit)
	case err != nil && !errors.Is(err, io.EOF) && !u.isWhole(b.b):
		return u.failure(err)
	}
	return nil
}

func errReplyTooLarge(limit int) *wire.Error {
	return wire.Excess(fmt.Errorf("a reply larger than the limit of %d MiB", limit>>20))
}

// isWhole reports whether a body had all come before its connection failed, as it
// does at a trailer longer than the read buffer. A compressed one lacks its checksum.
func (u *upstream) isWhole(body []byte) bool {
	return u.decoder == nil && jsonx.IsObject(body)
}

func (u *upstream) refusal() *wire.Error {
	b := getBuffer(0)
	defer b.release()
	defer u.giveUpAfter(errorBodyTime).Stop()
	_ = u.readAll(b, u.start(b), maxErrorBody) // the status says enough without the body
	return wire.Classify(u.api, u.response.StatusCode, u.response.Header, b.b)
}

// failure explains an error of the connection.
func (u *upstream) failure(err error) *wire.Error {
	var known *wire.Error
	var thrown *provider.ThrownError
	switch cause := context.Cause(u.ctx); {
	case u.c.ctx.Err() != nil:
		return hungUp(u.c.ctx)
	case errors.Is(cause, errSlow):
		return u.t.skip("no content within firstToken", wire.Errorf(http.StatusGatewayTimeout, wire.FaultServer, "%s: %v", u.t.Provider.ID, cause))
	case u.c.visit.refusal != nil:
		return u.c.noRoom(u.t)
	case errors.Is(cause, errNoHeaders):
		u.c.giveWay(u.t)
		fallthrough
	case errors.Is(cause, errSilent):
		return &wire.Error{Status: http.StatusGatewayTimeout, Fault: wire.FaultNetwork, Message: u.t.Provider.ID + ": " + cause.Error(), PastLimit: true}
	case errors.As(err, &thrown):
		u.t.threw = true
		u.t.record.Note = thrown.Trace
		return wire.Errorf(http.StatusBadGateway, wire.FaultServer, "the plugin that serves %s failed: %v; `magpie plugin` shows where", u.t.Provider.ID, thrown)
	case u.response == nil && errors.As(err, &known):
		own := *known
		return &own
	case u.response == nil:
		return wire.Errorf(http.StatusBadGateway, wire.FaultNetwork, "%s could not be reached: %v", u.t.Provider.ID, err)
	}
	return wire.Errorf(http.StatusBadGateway, wire.FaultServer, "%s broke off its reply: %v", u.t.Provider.ID, err)
}

// next waits for one byte, and only then takes a buffer for it and the rest. No
// event can be delayed by that second read, unless the byte ends a line.
func (u *upstream) next() (*buffer, error) {
	n, err := u.body.Read(u.first[:])
	b := getBuffer(largestRead)
	b.b = append(b.b, u.first[:n]...)
	if err == nil && u.first[0] != '\n' && u.first[0] != '\r' {
		n, err = u.body.Read(b.b[n:cap(b.b)])
		b.b = b.b[:len(b.b)+n]
	}
	return b, u.heardFrom(err)
}

// drain reads a finished stream to its end, if that comes at once.
func (u *upstream) drain() {
	if u.ended {
		return
	}
	defer u.giveUpAfter(drainTime).Stop()
	_, _ = io.Copy(io.Discard, u.body) // any error ends it
}

// giveUpAfter ends the exchange in that time, unless the timer is stopped.
func (u *upstream) giveUpAfter(wait time.Duration) *time.Timer {
	return time.AfterFunc(wait, func() { u.cancel(nil) })
}

func (u *upstream) close() {
	u.patience.stop()
	if u.response != nil {
		u.response.Body.Close()
	}
	if u.decoder != nil {
		u.decoder.Close()
		u.c.visit.free(forDecoder)
	}
	u.cancel(nil)
}
