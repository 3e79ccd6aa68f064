package host

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
	"magpie/internal/provider"
)

// account makes the calls for one sign-in. It is that account's Transport.
type account struct {
	host     *Host
	provider *Provider
	key      string
	proxy    string
	models   map[string]*Model // by id
	// refresh, if set, takes the place of the plugin's refresh hook.
	refresh func(ctx context.Context, auth jsontext.Value) (map[string]jsontext.Value, error)
}

// scope is the first parameters of every call for an account.
type scope struct {
	Provider string `json:"provider"`
	Proxy    string `json:"proxy"`
	Account  saved  `json:"account"`
	// Renewing says that the token is being exchanged, so the call must not do so too.
	Renewing bool `json:"renewing,omitzero"`
	Input    any  `json:"input,omitzero"`
}

func (h *Host) account(s *setup, p *Provider, in *signIn) *account {
	return &account{host: h, provider: p, key: in.key, proxy: s.Proxy(s.Name(p.ID), in.key, in.name())}
}

func (a *account) lead() time.Duration {
	return time.Duration(a.provider.RefreshLeadMs) * time.Millisecond
}

func (a *account) scope(in *signIn) (scope, error) {
	if in.auth == nil {
		return scope{}, problem.New("signIn.signedOut", "%s is signed out", a.key)
	}
	proxy, err := a.host.bridges.reachable(a.proxy)
	return scope{Provider: a.provider.ID, Proxy: proxy, Account: in.saved()}, err
}

func (a *account) call(ctx context.Context, method string, result any) error {
	return a.use(ctx, func(ctx context.Context, s scope) error {
		return a.host.Call(ctx, a.provider.Plugin, method, s, result)
	})
}

func (a *account) quota(ctx context.Context) (*provider.Quota, error) {
	var answer struct {
		verdict `json:",embed"`
		Quota   provider.Quota `json:"quota"`
	}
	if err := a.call(ctx, "usage", &answer); err != nil {
		return nil, err
	}
	a.host.judge(a.key, answer.verdict)
	return &answer.Quota, nil
}

// CallFor is Call in the scope of one of a provider's accounts, whose token is
// first renewed if it is due. The method gets input beside the scope.
func (h *Host) CallFor(ctx context.Context, p *Provider, key, method string, input, result any) error {
	var answer jsontext.Value
	err := h.account(h.config(), p, h.signIns.get(key)).use(ctx, func(ctx context.Context, s scope) error {
		s.Input = input
		return h.Call(ctx, p.Plugin, method, s, &answer)
	})
	if err != nil {
		return err
	}
	var said verdict
	_ = json.Unmarshal(answer, &said, lenient) // an answer need not hold one
	h.judge(key, said)
	return json.Unmarshal(answer, result, lenient)
}

// RenewIfDue runs the refresh hook of an account that no request is using. It
// reports whether the token is still in want of a renewal that could succeed.
func (h *Host) RenewIfDue(ctx context.Context, p *Provider, key string) (failed bool) {
	a := h.account(h.config(), p, h.signIns.get(key))
	wanted := func() bool {
		in := h.signIns.get(key)
		return in.expires != 0 && !in.mark.NoRenewal && in.due(a.lead())
	}
	if !wanted() {
		return false
	}
	unsettled, err := a.awaitRenewal(ctx)
	return (unsettled || err != nil) && wanted()
}
