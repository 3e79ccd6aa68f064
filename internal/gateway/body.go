package gateway

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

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

func (b *body) read(r *http.Request) *wire.Error {
	tooLarge := func() *wire.Error {
		return wire.Errorf(http.StatusRequestEntityTooLarge, wire.FaultRequest, "the request body is larger than the limit of 64 MiB")
	}
	if r.ContentLength > maxBody {
		return tooLarge()
	}
	from := io.Reader(r.Body)
	if encoding := strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")); encoding != "" && encoding != "identity" {
		decoded, err := decompress(encoding, r.Body)
		if err != nil {
			return err
		}
		defer decoded.Close()
		from = decoded
	}
	b.buffer = getBuffer(int(r.ContentLength) + 1) // the spare byte lets the last read see the end
	switch tooLong, err := b.buffer.fill(from, maxBody); {
	case tooLong:
		return tooLarge()
	case err != nil:
		return wire.Invalid("the request body could not be read: %v", err)
	}
	b.doc = jsonx.BorrowDoc()
	var err *wire.Error
	b.value, err = parseObject(b.doc, bytes.TrimPrefix(b.buffer.b, []byte("\ufeff")))
	return err
}

func parseObject(doc *jsonx.Doc, json []byte) (jsonx.Value, *wire.Error) {
	doc.MendSurrogates = true
	v, err := doc.Parse(json)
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
	return parseObject(new(jsonx.Doc), json)
}

// edit makes b a copy of another body, with edits.
func (b *body) edit(from jsonx.Value, edits []jsonx.Edit) jsonx.Value {
	size := len(from.Buffer())
	for _, e := range edits {
		size += len(e.Text)
	}
	b.buffer, b.doc = getBuffer(size), jsonx.BorrowDoc()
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

func decompress(encoding string, from io.Reader) (io.ReadCloser, *wire.Error) {
	var err error
	switch encoding {
	case "gzip", "x-gzip":
		var r *gzip.Reader
		if r, err = gzip.NewReader(from); err == nil {
			return r, nil
		}
	case "zstd":
		var r *zstd.Decoder
		if r, err = zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxBody)); err == nil {
			return r.IOReadCloser(), nil
		}
	default:
		return nil, wire.Errorf(http.StatusUnsupportedMediaType, wire.FaultRequest, "a body may be compressed with gzip or zstd, not %.40q", encoding)
	}
	return nil, wire.Invalid("the body is not valid %s: %v", encoding, err)
}
