package gateway

import (
	"errors"
	"net/http"
	"strings"

	"magpie/internal/media"
	"magpie/internal/ownlogin"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// A mediaCall is a request for images, sound, video or a ranking.
type mediaCall struct{ *call }

func (c mediaCall) relay(endpoint media.Endpoint) *wire.Error {
	if err := c.fillBody(); err != nil {
		return err
	}
	request, fields, err := endpoint.Read(c.http, c.body.buffer.b)
	if err != nil {
		return err
	}
	if err := indexBody(c.call, fields); err != nil {
		return err
	}
	body := c.body.value
	c.model = request.Model(body)
	switch {
	case c.model == "":
		return errNoModel()
	case request.IsCodexImage() && !strings.Contains(c.model, "/") && c.planProvider(ownlogin.Codex) != nil:
		return c.chatGPTImage()
	}
	c.row.Requested = recordedName(c.model)
	c.limit = 1 // no count of output tokens is known beforehand
	if err := c.makePlan(&route.Request{Model: c.model, Account: request.Account(), Relayed: true, Tokens: media.Tokens(body)}); err != nil {
		return err
	}
	var restorer Restorer
	if c.masking {
		if body, restorer, err = c.mask(body, media.Prose(body)); err != nil {
			return err
		}
	}
	c.media = request
	return c.failOver(func(t *try) *wire.Error { return request.Judge(c.trySeat(t, body, restorer)) })
}

func (c mediaCall) trySeat(t *try, fields jsonx.Value, restorer Restorer) *wire.Error {
	if t.record.API = media.API(t.Provider, t.Model); t.record.API == "" {
		return t.skip("it has no such endpoint", wire.Errorf(http.StatusBadRequest, wire.FaultField,
			"%s has no OpenAI-style address for %s, which this endpoint needs", t.Provider.ID, t.Model.ID))
	}
	t.billing.exchanged = c.media.IsLookUp() // which costs nothing
	var body *buffer
	if !c.media.IsLookUp() {
		body = getBuffer(len(c.body.buffer.b) + len(t.Model.WireID) + 256)
		body.b = c.media.AppendBody(body.b, fields, t.Model.WireID)
	}
	u, err := c.send(t, t.record.API, c.media.URL(), body)
	if err != nil {
		return err
	}
	defer u.close()
	if media.IsFile(u.response) {
		return c.passFile(u)
	}
	return u.readObject(func(reply jsonx.Value) {
		c.chargeMedia(t, media.Usage(reply), nil)
		answer := c.media.Answer(reply, t.Seat)
		if restorer != nil {
			filter := restorer.Filter(false)
			answer = filter.Flush(filter.Append(nil, answer))
		}
		c.out.whole(http.StatusOK, answer)
	})
}

// passFile writes a reply as it comes. Until its first byte, another seat can still answer.
func (c mediaCall) passFile(u *upstream) (failure *wire.Error) {
	told, err := media.Pass(c.out.w, u.response, u, func() {
		c.out.content = true
		c.out.writeHeader()
	})
	if event, ok := errors.AsType[*media.EventError](err); ok {
		failure = wire.Classify(u.t.record.API, http.StatusOK, nil, event.Data)
	} else if err != nil {
		failure = u.failure(err)
	}
	if c.out.content {
		c.chargeMedia(u.t, told, failure)
	}
	return failure
}

func (c mediaCall) chargeMedia(t *try, told *wire.Reply, err *wire.Error) {
	if !c.media.IsLookUp() {
		c.charge(t, told, "", err)
	}
}
