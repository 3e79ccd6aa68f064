package media

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
	"magpie/internal/wire/openai"
	"magpie/internal/wire/sse"
)

// IsFile reports whether a reply is to be passed on as it comes. Any other must
// be JSON: a page of HTML means that the vendor has no such endpoint.
func IsFile(reply *http.Response) bool {
	kind := typeOf(reply)
	return reply.StatusCode == http.StatusNoContent || kind != "" && kind != "text/html" && !strings.HasSuffix(kind, "json")
}

func typeOf(reply *http.Response) string {
	kind, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type")) // one that cannot be read is none
	return kind
}

// Usage reads the counts in a reply, or in one event of a stream.
func Usage(reply jsonx.Value) *wire.Reply {
	told := new(wire.Reply)
	counts := reply.Get("usage")
	if !counts.Exists() {
		counts = reply.Get("meta").Get("tokens") // Cohere's form of a ranking
	}
	if counts.Get("prompt_tokens").Exists() {
		openai.ChatUsage.Read(told, counts)
	} else {
		openai.ResponsesUsage.Read(told, counts)
	}
	if told.Usage == (wire.Usage{}) {
		told.Usage.Input = max(0, counts.Get("total_tokens").Int())
	}
	return told
}

var passedHeaders = []string{"Content-Type", "Content-Disposition", "Content-Encoding"}

var errEmpty = errors.New("it has nothing in it")

// EventError is an event in which a stream told of the vendor's failure.
type EventError struct{ Data []byte }

func (*EventError) Error() string { return "the stream told of an error" }

// Pass copies a reply's body to w. It calls begin before it writes the first
// byte, and returns the counts that a stream of events told.
func Pass(w http.ResponseWriter, reply *http.Response, body io.Reader, begin func()) (*wire.Reply, error) {
	counter := eventCounter{told: new(wire.Reply)}
	hasEvents := typeOf(reply) == "text/event-stream"
	piece := make([]byte, 32<<10)
	for begun := false; ; {
		n, err := body.Read(piece)
		// Silence has an empty transcript, but no sound or picture is empty.
		mayBeEmpty := reply.StatusCode == http.StatusNoContent || typeOf(reply) == "text/plain"
		if !begun && (n > 0 || err == io.EOF && mayBeEmpty) {
			begun = true
			begin()
			writeHeader(w, reply)
		}
		if n > 0 {
			w.Write(piece[:n]) // the request's context ends when the caller has left
			_ = http.NewResponseController(w).Flush()
		}
		if hasEvents {
			counter.feed(piece[:n])
		}
		switch {
		case err == io.EOF && !begun:
			return counter.told, errEmpty
		case err == io.EOF:
			return counter.told, counter.failure
		case err != nil:
			return counter.told, err
		}
	}
}

func writeHeader(w http.ResponseWriter, reply *http.Response) {
	for name, values := range reply.Header {
		if slices.Contains(passedHeaders, name) {
			w.Header()[name] = values
		}
	}
	// A vendor's file must not run as a page of the gateway's origin.
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.WriteHeader(reply.StatusCode)
}

// eventCounter finds the counts in a stream, which its last events carry, and any error.
type eventCounter struct {
	parser  sse.Parser
	told    *wire.Reply
	lost    bool // an event was past the parser's limit
	failure error
}

func (c *eventCounter) feed(piece []byte) {
	if c.lost {
		return
	}
	c.parser.Feed(piece)
	for {
		event, ok, err := c.parser.Next()
		c.lost = err != nil
		if !ok {
			return
		}
		if !bytes.Contains(event.Data, []byte(`"usage"`)) && !bytes.Contains(event.Data, []byte(`"error"`)) {
			continue
		}
		value, _ := jsonx.Parse(event.Data) // what is not JSON tells of neither
		if wire.IsError(value) {
			c.failure = &EventError{bytes.Clone(event.Data)}
		}
		if value.Get("usage").Kind() == jsonx.Object {
			c.told = Usage(value)
		}
	}
}
