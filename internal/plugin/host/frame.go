package host

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/provider"
)

// lenient lets a plugin's text through even if it holds half a surrogate pair.
var lenient = jsontext.AllowInvalidUTF8(true)

// frame is one line of JSON. Bytes raw bytes follow the line.
type frame[Value any] struct {
	ID     uint64     `json:"id,omitzero"`
	Method string     `json:"method,omitzero"`
	Event  string     `json:"event,omitzero"`
	Params Value      `json:"params,omitzero"`
	Result Value      `json:"result,omitzero"`
	Error  *CallError `json:"error,omitzero"`
	Bytes  int        `json:"bytes,omitzero"`
}

type (
	outFrame = frame[any]
	inFrame  = frame[jsontext.Value]
)

// CallError is what a method of the runtime, or the plugin behind it, threw.
type CallError struct {
	Message string `json:"message"`
	SignIn  string `json:"signIn,omitzero"` // as X-Magpie-Sign-In
	Trace   string `json:"trace,omitzero"`  // set for a mistake in a plugin's code
}

func (e *CallError) Error() string { return e.Message }

// Unwrap lets the gateway tell a plugin's mistake from a vendor that is out of reach.
func (e *CallError) Unwrap() error {
	if e.Trace == "" {
		return nil
	}
	return &provider.ThrownError{Message: e.Message, Trace: e.Trace}
}

// parcel is a frame on its way out.
type parcel struct {
	line []byte
	body io.ReadCloser // of size bytes; read and closed when the frame's turn comes
	size int
}

func newParcel(f outFrame, body io.ReadCloser) (parcel, error) {
	line, err := json.Marshal(&f, lenient, json.Deterministic(true))
	return parcel{append(line, '\n'), cmp.Or[io.ReadCloser](body, http.NoBody), f.Bytes}, err
}

func (p parcel) writeTo(w *bufio.Writer) error {
	defer p.body.Close()
	_, _ = w.Write(p.line) // an error stays, for CopyN or Flush to return
	_, err := io.CopyN(w, p.body, int64(p.size))
	return err
}

type frameReader struct {
	in    *bufio.Reader
	body  []byte
	stray func(line string) // where the link is standard output, a plugin's program can write to it
}

// mostBytes is past any request that the gateway takes, however a hook grows it.
const mostBytes = 1 << 30

var errFrameSize = errors.New("a frame's size is out of range")

// next returns a frame and its bytes, which are good until the next call.
func (r *frameReader) next() (*inFrame, []byte, error) {
	for {
		line, err := r.in.ReadBytes('\n')
		if err != nil {
			return nil, nil, err
		}
		f := new(inFrame)
		if json.Unmarshal(line, f, lenient) != nil || f.ID == 0 && f.Event == "" {
			r.stray(string(bytes.TrimSpace(line)))
			continue
		}
		if f.Bytes < 0 || f.Bytes > mostBytes {
			return nil, nil, errFrameSize
		}
		body := slices.Grow(r.body[:0], f.Bytes)[:f.Bytes]
		if f.Bytes <= window {
			r.body = body
		}
		_, err = io.ReadFull(r.in, body)
		return f, body, err
	}
}

// linkBuffer lets a long prompt cross in one write, not in a dozen.
const linkBuffer = 1 << 20

// outbox queues frames, so that no sender waits for a process that is stuck.
type outbox struct {
	mu     sync.Mutex
	queue  []parcel
	filled signal
}

func (o *outbox) put(p parcel) {
	o.mu.Lock()
	o.queue = append(o.queue, p)
	o.mu.Unlock()
	o.filled.raise()
}

// drain writes frames as they come, until done is closed. After a failure the
// link is out of step, so it is closed, which ends the process.
func (o *outbox) drain(link io.WriteCloser, done <-chan struct{}) {
	w := bufio.NewWriterSize(struct{ io.Writer }{link}, linkBuffer) // a file's ReadFrom would pass the buffer by
	for ended := false; !ended; {
		select {
		case <-done:
			ended = true
		case <-o.filled:
		}
		o.mu.Lock()
		queue := o.queue
		o.queue = nil
		o.mu.Unlock()
		for _, p := range queue {
			if p.writeTo(w) != nil {
				_ = link.Close()
			}
		}
		_ = w.Flush() // it fails only once the process is ending
	}
}

// signal wakes one waiter, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
