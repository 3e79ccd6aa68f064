package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/provider"
	"magpie/internal/wire"
)

// A caller is an agent of one API, and the model of another API that it asks.
type caller struct {
	api, vendorAPI wire.API
	model          string
	path, body     string // with MODEL for the model's name
	text           string // the way to the reply's text
}

var callers = []caller{
	{
		wire.Anthropic, wire.Chat, "wren", "/v1/messages",
		`{"model":"MODEL","max_tokens":100,"messages":[{"role":"user","content":"Say hello."}]}`,
		"content.0.text",
	},
	{
		wire.Chat, wire.Gemini, "finch", "/v1/chat/completions",
		`{"model":"MODEL","messages":[{"role":"user","content":"Say hello."}]}`,
		"choices.0.message.content",
	},
	{
		wire.Responses, wire.Anthropic, "heron", "/v1/responses",
		`{"model":"MODEL","input":"Say hello."}`,
		"output.0.content.0.text",
	},
	{
		wire.Gemini, wire.Responses, "swift", "/v1beta/models/MODEL:generateContent",
		`{"contents":[{"role":"user","parts":[{"text":"Say hello."}]}]}`,
		"candidates.0.content.parts.0.text",
	},
}

// streamingCaller has no way to its text, which comes in events.
var streamingCaller = caller{
	wire.Chat, wire.Chat, "wren", "/v1/chat/completions",
	`{"model":"MODEL","stream":true,"messages":[{"role":"user","content":"Say hello."}]}`, "",
}

func streamedText(body []byte) (text string) {
	for line := range bytes.Lines(body) {
		var event any
		_ = json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &event) // other lines hold no text
		piece, _ := provider.Dig(event, "choices.0.delta.content").(string)
		text += piece
	}
	return text
}

// Exchange is one request through the gateway.
type Exchange struct {
	API, VendorAPI wire.API
	Model, Reply   string
	Took           time.Duration
}

// AskProvider asks in each API for a model whose vendor speaks another.
func (d *Demo) AskProvider(ctx context.Context) ([]Exchange, error) {
	return d.askEach(ctx, func(c caller) (string, wire.API) { return providerID + "/" + c.model, c.vendorAPI })
}

// AskPlugin asks in each API for the example plugin's model.
func (d *Demo) AskPlugin(ctx context.Context) ([]Exchange, error) {
	return d.askEach(ctx, func(caller) (string, wire.API) { return pluginModel, wire.Chat })
}

func (d *Demo) askEach(ctx context.Context, target func(caller) (model string, vendorAPI wire.API)) (exchanges []Exchange, err error) {
	for _, c := range callers {
		x, started := Exchange{API: c.api}, time.Now()
		x.Model, x.VendorAPI = target(c)
		if x.Reply, err = d.ask(ctx, c, x.Model); err != nil {
			return nil, fmt.Errorf("ask %s in the %s API: %w", x.Model, c.api, err)
		}
		x.Took = time.Since(started)
		exchanges = append(exchanges, x)
	}
	return exchanges, nil
}

func (d *Demo) ask(ctx context.Context, c caller, model string) (string, error) {
	named := strings.NewReplacer("MODEL", model).Replace
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.Server.URL()+named(c.path), strings.NewReader(named(c.body)))
	if err != nil {
		return "", err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + d.key}, "User-Agent": {"demo"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return "", err
	}
	if text := streamedText(body); c.text == "" && text != "" {
		return text, nil
	}
	var reply any
	if resp.StatusCode == http.StatusOK && json.Unmarshal(body, &reply) == nil {
		if text, ok := provider.Dig(reply, c.text).(string); ok {
			return text, nil
		}
	}
	return "", fmt.Errorf("%s: %s", resp.Status, body)
}
