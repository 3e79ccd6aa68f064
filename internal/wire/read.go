package wire

import (
	"magpie/internal/wire/sse"
)

// Stream takes a whole stream at once.
func (r *Relay) Stream(stream []byte) *Error {
	var parser sse.Parser
	parser.Feed(stream)
	if err := r.Events(&parser); err != nil {
		return err
	}
	return r.LastEvents(&parser)
}

// Events takes the events that a parser has ready.
func (r *Relay) Events(parser *sse.Parser) *Error {
	for !r.Done() {
		event, ok, err := parser.Next()
		if err != nil {
			return r.pastLimit(err)
		}
		if !ok {
			break
		}
		if err := r.event(event); err != nil {
			return err
		}
	}
	return nil
}

// LastEvents takes what a parser still holds when the vendor's stream has ended.
func (r *Relay) LastEvents(parser *sse.Parser) *Error {
	parser.End()
	if err := r.Events(parser); err != nil {
		return err
	}
	return r.end(parser.Stray)
}
