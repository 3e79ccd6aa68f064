package provider

import (
	"context"
	"net/http"
	"slices"
	"time"

	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

// SignIn is an account that magpie signed in to with no plugin.
type SignIn struct {
	ID, Name string
	Expired  bool
	Signer   Signer
}

// A Signer keeps a sign-in's token, and renews it.
type Signer interface {
	// Send adds the token to a request and sends it through next. Like a
	// RoundTripper, it closes the request's body.
	Send(req *http.Request, next http.RoundTripper) (*http.Response, error)
	// Secrets lists the tokens, past ones too, that a vendor's error may quote.
	Secrets() []string
}

// SignsIn reports whether the provider's accounts are sign-ins that magpie makes itself.
func (c *Config) SignsIn() bool { return c.preset().Auth == catalog.AuthSignIn }

// HasSignIns reports whether accounts are added by signing in, and not by a key.
func (p *Provider) HasSignIns() bool { return p.Plugin != "" || p.SignsIn }

// TokenAgent is the id of the agent whose own sign-in the provider forwards, if any.
func (p *Provider) TokenAgent() string {
	if !p.ForwardsToken {
		return ""
	}
	return catalog.FindPreset(p.Preset).Agent
}

func (b *Builder) signIns() []SignIn {
	if b.SignIns == nil {
		return nil
	}
	return b.SignIns()
}

func (b *Builder) signInTransport(c *Config, in SignIn) *keyTransport {
	t := b.accountTransport(c, Key{}, in.ID, in.Name)
	t.signer = in.Signer
	return t
}

// addSignIns gives p its accounts. It has its models already.
func (b *Builder) addSignIns(p *Provider, c *Config) {
	list := b.Lists.Of(c)
	for _, in := range b.signIns() {
		transport := b.signInTransport(c, in)
		a := &Account{ID: in.ID, Name: in.Name, Subscription: true, Expired: in.Expired, Transport: transport}
		b.addMeter(a, c, transport)
		if own, listed := list.Accounts[in.ID]; listed && len(own) < len(list.Models) {
			a.Models = map[string]bool{}
			for _, m := range p.Models {
				a.Models[m.ID] = slices.Contains(own, m.WireID)
			}
		}
		p.Accounts = append(p.Accounts, a)
	}
}

// fetchSignInLists asks every account, since plans differ in their models. One
// that does not answer keeps the models it had.
func (b *Builder) fetchSignInLists(ctx context.Context, c *Config) (List, error) {
	last := b.Lists.Of(c)
	list := List{Source: c.listSource(), Fetched: time.Now().UTC().Truncate(time.Second), Accounts: map[string][]string{}}
	failure := problem.New("provider.signedOut", "nobody is signed in to %s; run `magpie login %[1]s`", c.ID)
	answered := false
	for _, in := range b.signIns() {
		models, err := b.signInTransport(c, in).listModels(ctx, "", wire.Responses)
		if err != nil {
			failure = err
			models = slices.DeleteFunc(slices.Clone(last.Models), func(m ListedModel) bool { return !slices.Contains(last.Accounts[in.ID], m.ID) })
		}
		answered = answered || err == nil
		for _, m := range models {
			list.Accounts[in.ID] = append(list.Accounts[in.ID], m.ID)
			if !slices.ContainsFunc(list.Models, func(other ListedModel) bool { return other.ID == m.ID }) {
				list.Models = append(list.Models, m)
			}
		}
	}
	if !answered {
		return List{}, failure
	}
	return list, nil
}
