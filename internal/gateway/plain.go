package gateway

import (
	"net/http"
	"net/url"

	"magpie/internal/ledger"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/fit"
	"magpie/internal/wire/jsonx"
	"magpie/internal/wire/openai"
)

// This file serves the endpoints whose replies are passed on untranslated.

func (c *call) embed() *wire.Error { return c.forward(wire.Chat, "/embeddings", "input") }

func (c *call) decide() *wire.Error { return c.forward(provider.Decide, "/systemone", "state") }

// forward changes only the model, and masks the secrets in the member prose.
func (c *call) forward(api wire.API, path, prose string) *wire.Error {
	if err := c.readBody(); err != nil {
		return err
	}
	c.model = c.body.value.Get("model").String()
	if c.model == "" {
		return errNoModel()
	}
	c.row.Requested = recordedName(c.model)
	c.limit = 1 // these replies have no output to reserve for
	if err := c.makePlan(&route.Request{Model: c.model, Decide: api == provider.Decide, Relayed: true, Tokens: len(c.body.value.Raw()) / 4}); err != nil {
		return err
	}
	body := c.body.value
	if c.masking {
		var err *wire.Error
		if body, _, err = c.mask(body, wire.ProseIn(body.Get(prose))); err != nil {
			return err
		}
	}
	return c.failOver(func(t *try) *wire.Error {
		t.record.API = api
		if api == wire.Chat && !t.Model.Speaks(wire.Chat) {
			t.record.API = wire.Responses
			if !t.Model.Speaks(wire.Responses) {
				return t.skip("it has no embeddings", wire.Errorf(http.StatusBadRequest, wire.FaultField,
					"%s has no OpenAI-style address, which embeddings need", t.Provider.ID))
			}
		}
		return c.fetch(t, url.URL{Path: path}, withModel(body, t.Model.WireID), c.passOn(t))
	})
}

// withModel copies a request, naming another model.
func withModel(body jsonx.Value, model string) *buffer {
	b := getBuffer(len(body.Raw()) + 256)
	w := jsonx.Writer{B: b.b}
	w.Lit(`{"model":`).String(model).Rest(body, "model").End()
	b.b = w.B
	return b
}

// fetch makes a request and gives use the reply, which must be a JSON object.
func (c *call) fetch(t *try, to url.URL, body *buffer, use func(jsonx.Value)) *wire.Error {
	u, err := c.send(t, t.record.API, to, body)
	if err != nil {
		return err
	}
	defer u.close()
	return u.readObject(use)
}

func (u *upstream) readObject(use func(jsonx.Value)) *wire.Error {
	c, t := u.c, u.t
	b, err := u.newBuffer()
	if err != nil {
		return err
	}
	defer b.release()
	if err := u.readAll(b, u.start(b), maxBody); err != nil {
		return err
	}
	// A reply of maxBody can hold more numbers of embeddings than MaxValues.
	doc := jsonx.Doc{MoreValues: jsonx.MaxValues, Permit: c.visit.permitReplyNodes}
	reply, parseErr := doc.Parse(b.b)
	if c.visit.refusal != nil {
		return c.noRoom(t)
	}
	if jsonx.PastLimit(parseErr) {
		return wire.Excess(parseErr)
	}
	isRanking := c.row.Kind == ledger.KindRerank && reply.Kind() == jsonx.Array // as some servers give one
	if reply.Kind() != jsonx.Object && !isRanking || wire.IsError(reply) {
		return wire.Classify(t.record.API, http.StatusOK, nil, b.b)
	}
	use(reply)
	return nil
}

func (c *call) passOn(t *try) func(jsonx.Value) {
	return func(reply jsonx.Value) {
		names := &openai.ResponsesUsage
		if reply.Get("usage").Get("prompt_tokens").Exists() {
			names = &openai.ChatUsage
		}
		var told wire.Reply
		names.Read(&told, reply.Get("usage"))
		if told.Usage == (wire.Usage{}) { // some servers count embeddings by their total alone
			told.Usage.Input = max(0, reply.Get("usage").Get("total_tokens").Int())
		}
		c.charge(t, &told, "", nil)
		c.out.whole(http.StatusOK, reply.Raw())
	}
}

// compact relays a compaction to a vendor that has the endpoint. Any other seat's
// model is asked for a summary.
func (c *call) compact() *wire.Error {
	if err := c.receiveAndRoute(); err != nil {
		return err
	}
	return c.failOver(func(t *try) *wire.Error {
		body, err := c.bareRequest(t, fit.Compacts)
		if err != nil {
			return err
		}
		if body == nil {
			return c.generate(t)
		}
		err = c.fetch(t, url.URL{Path: "/responses/compact"}, body, c.passOn(t))
		if err != nil && (err.Status == http.StatusNotFound || err.Status == http.StatusMethodNotAllowed) {
			return c.generate(t)
		}
		return err
	})
}

// bareRequest fits and encodes the request for an endpoint that only its own
// dialect has. The result is nil if the seat lacks that.
func (c *call) bareRequest(t *try, serves func(*fit.Target) bool) (*buffer, *wire.Error) {
	body, _, err := c.prepare(t)
	if err != nil {
		return nil, err
	}
	r, err := c.take(body)
	if err != nil {
		return nil, err
	}
	target := c.target(t, r)
	target.Bare = true
	if target.API != r.API || !serves(target) {
		return nil, nil
	}
	if err := c.fit(t, r, target); err != nil {
		return nil, err
	}
	return encode(t.fitted, c.dialect, r, len(body.Raw())), nil
}
