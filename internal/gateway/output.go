package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"magpie/internal/capture"
	"magpie/internal/contain"
	"magpie/internal/gateway/intercept"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/sse"
)

const (
	// keepAliveAfter is the longest silence that an agent's stream is left in.
	keepAliveAfter = 15 * time.Second
	// maxRecorded is the size of the largest reply that async hooks are shown.
	maxRecorded = 8 << 20
)

// output is the agent's side of a call. Nothing is written until there is
// content, or a keep-alive is due, so that until then any seat can still answer.
type output struct {
	ctx      context.Context //nolint:containedctx // lives for one request
	w        http.ResponseWriter
	dialect  wire.Dialect
	id       string
	asArray  bool               // a Gemini stream without alt=sse
	exchange intercept.Exchange // when it wants replies
	relay    *wire.Relay
	lent     *buffer // to relay
	watch    *capture.Watch

	recording bool
	recorded  []byte

	content bool // a seat's reply has gone out, in part at least
	events  int  // written into the array

	mu           sync.Mutex // the keep-alive timer writes too
	begun        bool       // the stream's status has gone out
	started      bool       // and so has a start of our own, ahead of a keep-alive
	seat         *route.Seat
	vendorHeader http.Header
	timer        *time.Timer
	lastWrite    time.Time
}

// lendBuffer gives the relay pooled memory to write in.
func (o *output) lendBuffer(relay *wire.Relay) {
	o.relay = relay
	if o.lent == nil {
		o.lent = getBuffer(largestBurst)
		relay.Out.B = append(o.lent.b, relay.Out.B...)
	}
}

// takeBuffer takes that memory back, and with it whatever has not been sent.
func (o *output) takeBuffer() {
	o.lent.release()
	o.lent = nil
	o.relay.Out.B = nil
}

// spareBuffer takes it back for a wait, and keeps what has not been sent. That is
// the opening events at most; a great many of them are not copied at every read.
func (o *output) spareBuffer() {
	if len(o.relay.Out.B) > largestRead {
		return
	}
	unsent := bytes.Clone(o.relay.Out.B)
	o.takeBuffer()
	o.relay.Out.B = unsent
}

func (o *output) setSeat(seat *route.Seat) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seat = seat
	o.vendorHeader = nil
}

func (o *output) setVendorHeader(header http.Header) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.vendorHeader = header
}

func (o *output) writeHeader() http.Header {
	header := o.w.Header()
	for name, values := range o.vendorHeader {
		if startsWithAny(name, vendorHeaders) {
			header[name] = values
		}
	}
	values := []string{o.id, "", ""}
	header["X-Magpie-Request-Id"] = values[0:1:1]
	if o.seat != nil {
		values[1] = o.seat.Provider.ID
		values[2] = o.seat.Model.ID
		header["X-Magpie-Provider"] = values[1:2:2]
		header["X-Magpie-Model"] = values[2:3:3]
	}
	return header
}

// whole answers with one body.
func (o *output) whole(status int, body []byte) {
	if o.exchange != nil {
		if changed := o.exchange.OnResponse(status, append([]byte(nil), body...)); changed != nil {
			body = changed
		}
	}
	o.record(body)
	o.content = true
	o.writeHeader()
	writeJSON(o.w, status, body)
}

// send writes the events that the relay has ready. The last ones need no flush,
// as they leave with the end of the body.
func (o *output) send(relay *wire.Relay, last bool) {
	events := relay.Out.B
	relay.Out.B = events[:0]
	o.content = true
	if len(events) == 0 {
		return
	}
	if o.exchange != nil && o.exchange.WantsEvents() {
		b := getBuffer(len(events) + len(events)/8)
		defer b.release()
		b.b = o.throughHooks(b.b, events)
		events = b.b
	}
	o.record(events)
	if o.asArray {
		events = o.arrayItems(events)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.started {
		events = o.withoutStart(events)
		o.started = false
	}
	o.write(events, !last)
}

func (o *output) withoutStart(events []byte) []byte {
	for _, name := range o.dialect.Style().StartEvents {
		if bytes.HasPrefix(events, []byte("event: "+name+"\n")) {
			_, events, _ = bytes.Cut(events, []byte("\n\n"))
		}
	}
	return events
}

// write ignores errors: the request's context ends when the agent has left.
func (o *output) write(b []byte, flush bool) {
	if !o.begun {
		o.begin()
	}
	inOneWrite(o.ctx, len(b), func() {
		o.w.Write(b)
		if flush {
			o.w.(http.Flusher).Flush()
		}
	})
	o.lastWrite = time.Now()
}

// begin sets the headers of a stream, which leave with its first write.
func (o *output) begin() {
	o.begun = true
	header := o.writeHeader()
	header["Content-Type"] = streamType
	header["Cache-Control"] = noCache
	if o.asArray {
		header["Content-Type"] = jsonType
	}
}

func (o *output) throughHooks(dst, events []byte) []byte {
	var parser sse.Parser
	out := sse.Writer{}
	out.B = dst
	emit := out.Event
	parser.Feed(events)
	for event, ok, _ := parser.Next(); ok; event, ok, _ = parser.Next() {
		if len(event.Data) > 0 && event.Data[0] == '{' {
			o.exchange.OnEvent(event.Name, event.Data, emit)
		} else {
			emit(event.Name, event.Data)
		}
	}
	if len(parser.Stray) > 0 {
		out.B = append(out.B, parser.Stray...)
		out.B = append(out.B, '\n')
	}
	return out.B
}

func (o *output) arrayItems(events []byte) (items []byte) {
	var parser sse.Parser
	parser.Feed(events)
	for event, ok, _ := parser.Next(); ok; event, ok, _ = parser.Next() {
		if o.events == 0 {
			items = append(items, '[')
		} else {
			items = append(items, ',')
		}
		items = append(items, event.Data...)
		o.events++
	}
	return items
}

func (o *output) record(b []byte) {
	o.watch.Wrote(b)
	if len(o.recorded)+len(b) > maxRecorded {
		o.recording = false
		o.recorded = nil
	}
	if o.recording {
		o.recorded = append(o.recorded, b...)
	}
}

// keepAlive shows signs of life from now on, whenever the stream is silent.
func (o *output) keepAlive() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastWrite = time.Now()
	o.timer = time.AfterFunc(keepAliveAfter, func() { contain.Panic("a keep-alive", o.showLife) })
}

func (o *output) showLife() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer == nil {
		return
	}
	if time.Since(o.lastWrite) >= keepAliveAfter {
		var out sse.Writer
		style := o.dialect.Style()
		if !o.begun && len(style.StartEvents) > 0 {
			o.started = true
			o.dialect.NewEncoder(&out, false).Put(wire.Event{Kind: wire.Start, Reply: &wire.Reply{Created: time.Now().Unix()}})
		}
		o.write(append(out.B, style.KeepAlive...), true)
	}
	o.timer.Reset(keepAliveAfter - time.Since(o.lastWrite))
}

func (o *output) stopKeepAlive() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
}

// textBytes is how much text and arguments the current reply has had.
func (o *output) textBytes() int64 {
	if o.relay == nil {
		return 0
	}
	return o.relay.TextBytes
}

func (o *output) end() {
	o.stopKeepAlive()
	if !o.asArray || !o.begun {
		return
	}
	ending := "]"
	if o.events == 0 {
		ending = "[]"
	}
	_, _ = io.WriteString(o.w, ending)
}
