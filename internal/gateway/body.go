package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"magpie/internal/inbound"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// maxBody is the size of the largest request, and of the largest unstreamed
// reply, once decompressed.
const maxBody = 64 << 20

// A body is the agent's request as JSON.
type body struct {
	value  jsonx.Value
	buffer *buffer
	doc    *jsonx.Doc
}

func errBodyTooLarge() *wire.Error {
	return wire.Errorf(http.StatusRequestEntityTooLarge, wire.FaultRequest, "the request body is larger than the limit of 64 MiB")
}

// readBody reads and indexes the agent's request.
func (c *call) readBody() *wire.Error {
	if err := c.fillBody(); err != nil {
		return err
	}
	return indexBody(c, c.body.buffer.b)
}

// indexBody makes JSON that lasts as long as the request's own bytes the call's body.
func indexBody(c *call, json []byte) *wire.Error {
	b, memory := &c.body, &c.visit.footprint
	c.watch.Received(b.buffer.b)
	if err := memory.need(forPrompt, memory.promptBytes(len(b.buffer.b))); err != nil {
		return err
	}
	b.doc = jsonx.BorrowDoc()
	b.doc.Permit = memory.permitPromptNodes
	var err *wire.Error
	b.value, err = parseObject(b.doc, bytes.TrimPrefix(json, byteOrderMark), jsonx.Value{})
	return cmp.Or(memory.refusal, err)
}

var byteOrderMark = []byte("\ufeff")

func (c *call) fillBody() *wire.Error {
	r, memory := c.http, &c.visit.footprint
	if r.ContentLength > maxBody {
		return errBodyTooLarge()
	}
	from := io.Reader(r.Body)
	if encoding := strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")); encoding != "" && encoding != "identity" {
		decoded, err := decompress(encoding, r.Body, memory)
		if err != nil {
			return err
		}
		defer memory.free(forDecoder)
		defer decoded.Close()
		from = decoded
	}
	c.body.buffer = getBuffer(int(r.ContentLength) + 1) // the spare byte lets the last read see the end
	err := c.body.buffer.fill(from, maxBody, memory, forPrompt)
	switch {
	case err == nil:
		return nil
	case memory.refusal != nil:
		return memory.refusal
	case errors.Is(err, errTooLong):
		return errBodyTooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return wire.Errorf(http.StatusRequestTimeout, wire.FaultRequest, "the request body came too slowly: the limits are %s", inbound.UploadLimits)
	}
	return wire.Invalid("the request body could not be read: %v", err)
}

// parseObject indexes a body. earlier is what a hook made it from, if anything.
func parseObject(doc *jsonx.Doc, json []byte, earlier jsonx.Value) (jsonx.Value, *wire.Error) {
	doc.MendSurrogates = true
	v, err := doc.ParseRevision(json, earlier)
	switch {
	case err != nil:
		return v, wire.Invalid("the request body cannot be read as JSON: %v", err)
	case v.Kind() != jsonx.Object:
		return v, wire.Invalid("the request body must be a JSON object")
	}
	for name := range v.Members() {
		// A vendor would read "mod\u0065l" as the model, where magpie had not.
		if bytes.Contains(name, []byte(`\u00`)) {
			return v, wire.Invalid("the request body has a member whose name is written with escapes")
		}
	}
	return v, nil
}

// reparse reads a body that a hook has made.
func reparse(json []byte) (jsonx.Value, *wire.Error) {
	return parseObject(new(jsonx.Doc), json, jsonx.Value{})
}

// edit makes b a copy of another body, with edits.
func (b *body) edit(from jsonx.Value, edits []jsonx.Edit) jsonx.Value {
	size := len(from.Buffer())
	for _, e := range edits {
		size += len(e.Text)
	}
	b.buffer = getBuffer(size)
	b.doc = jsonx.BorrowDoc()
	b.value = b.doc.Edit(from, b.buffer.b, edits)
	return b.value
}

// share keeps the bytes out of the pool, for code that may hold on to them.
func (b *body) share() { b.buffer = nil }

func (b *body) release() {
	b.buffer.release()
	if b.doc != nil {
		b.doc.Release()
	}
	*b = body{}
}
