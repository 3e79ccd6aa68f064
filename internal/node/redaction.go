package node

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"magpie/internal/gateway"
	"magpie/internal/redact"
	"magpie/internal/settings"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

func (n *Node) buildRedaction(s *Snapshot) error {
	if config := settings.Redaction(s.Settings); config.Enabled() {
		s.Gateway.Masker = &masker{node: n, config: config, unfit: settings.CheckRedaction(s.Settings)}
	}
	return nil
}

// NewRedactor masks by config, with this folder's key for placeholders.
func (n *Node) NewRedactor(config redact.Config) (*redact.Redactor, error) {
	key, err := redact.LoadKey(n.Dir)
	if err != nil {
		return nil, err
	}
	return redact.New(config, key)
}

// A masker fails closed: while it cannot run, it refuses every request.
type masker struct {
	node     *Node
	config   redact.Config
	unfit    error                           // of settings edited by hand
	redactor atomic.Pointer[redact.Redactor] // made on first use
}

func (m *masker) Mask(prompt gateway.Prompt) ([]jsonx.Edit, gateway.Restorer, *wire.Error) {
	result, err := m.run(redact.Prompt{EachProse: prompt.EachProse, Memory: m.node.masked.Of(prompt.KeyID), Summarised: prompt.Summarised})
	if err != nil {
		m.node.Log.Error("redaction cannot run, so a request was refused", "error", err)
		return nil, nil, wire.Errorf(http.StatusServiceUnavailable, wire.FaultRequest,
			"magpie sent nothing, because redaction cannot run; `magpie redact test` says why")
	}
	if blocked := result.Kinds(redact.Block); len(blocked) > 0 {
		return nil, nil, wire.Errorf(http.StatusBadRequest, wire.FaultRequest,
			"magpie sent nothing: the conversation holds a value of a kind that redactActions blocks (%s)", strings.Trim(fmt.Sprint(blocked), "[]"))
	}
	if warned := result.Kinds(redact.Warn); len(warned) > 0 {
		m.node.Log.Warn("a request holds values that redactActions lets through", "kinds", warned)
	}
	if result.Restorer == nil {
		return nil, nil, nil
	}
	return result.Edits, result.Restorer, nil
}

func (m *masker) run(prompt redact.Prompt) (result redact.Result, err error) {
	if m.unfit != nil {
		return result, m.unfit
	}
	redactor := m.redactor.Load()
	if redactor == nil {
		if redactor, err = m.node.NewRedactor(m.config); err != nil {
			return result, err
		}
		m.redactor.Store(redactor)
	}
	return redactor.Mask(prompt), nil
}

// MaskText masks a text that is about to leave outside any request's body.
func (s *Snapshot) MaskText(ctx context.Context, text string) (string, error) {
	if s.Gateway.Masker == nil {
		return text, nil
	}
	escaped := jsonx.Escape(text)
	prompt := gateway.Prompt{EachProse: func(visit func(wire.Prose)) { visit(wire.Prose{Text: escaped}) }}
	if caller := gateway.CallerFrom(ctx); caller != nil {
		prompt.KeyID = caller.KeyID
	}
	edits, _, refusal := s.Gateway.Masker.Mask(prompt)
	if refusal != nil {
		return "", refusal
	}
	return jsonx.Text(jsonx.AppendEdited(nil, escaped, edits)).String(), nil
}
