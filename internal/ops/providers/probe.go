package providers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"magpie/internal/catalog"
	"magpie/internal/control"
	"magpie/internal/gateway"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

// Test says what to try.
type Test struct {
	Provider string `json:"provider"`
	// Models are each tried in every API that agents reach them by. With none, every API
	// and every account is tried once, on the cheapest model that suits.
	Models  []string `json:"models,omitempty"`
	Account string   `json:"account,omitempty"` // the only one to use
}

// Probe is one tiny request and its outcome.
type Probe struct {
	Model   string          `json:"model"`
	API     wire.API        `json:"api"`
	Account string          `json:"account"`
	OK      bool            `json:"ok"`
	Millis  int64           `json:"ms"`
	Reply   string          `json:"reply,omitempty"`
	Status  int             `json:"status,omitzero"` // of a failure
	Error   problem.Message `json:"error,omitzero"`

	accountID string
}

const (
	probeQuery control.Query[Test, []Probe] = "test-provider"

	probeTimeout = 2 * time.Minute // a local model may have to load first
	probesAtOnce = 4
	probeTokens  = 2048 // room for the least that a model may be told to think
	probeKind    = "test"
)

// Test sends real requests. A request that fails is a Probe, not an error.
func (s *Service) Test(ctx context.Context, test Test) ([]Probe, error) {
	p, err := s.liveProvider(ctx, test.Provider)
	if err != nil {
		return nil, err
	}
	if len(p.Models)+len(test.Models) == 0 {
		if err := s.listBeforeTest(ctx, p); err != nil {
			return nil, err
		}
	}
	// The running gateway's environment decides env: keys and proxies. A plugin
	// runs here instead, so that its author sees the latest code and its output.
	if p.Plugin != "" {
		return s.probeHere(ctx, test)
	}
	probes, err := probeQuery.Ask(ctx, s.node.Control, test)
	if errors.Is(err, control.ErrNoGateway) {
		probes, err = s.probeHere(ctx, test)
	}
	if err != nil {
		return probes, err
	}
	// A local server has now loaded the model, and can tell its window.
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return probes, err
	}
	if c := snapshot.Records.Find(p.ID); c != nil && s.renewLocalLists(ctx, snapshot, c) {
		err = s.node.Changed(ctx)
	}
	return probes, err
}

func (s *Service) probeHere(ctx context.Context, test Test) ([]Probe, error) {
	p, err := s.liveProvider(ctx, test.Provider)
	if err != nil {
		return nil, err
	}
	probes, err := planProbes(p, test)
	if err != nil {
		return nil, err
	}
	g, err := s.node.Gateway(ctx)
	if err != nil {
		return nil, err
	}
	var work errgroup.Group
	work.SetLimit(probesAtOnce)
	for i := range probes {
		work.Go(func() error { probes[i].send(ctx, g); return ctx.Err() })
	}
	return probes, work.Wait()
}

func planProbes(p *provider.Provider, test Test) (probes []Probe, err error) {
	accounts, err := accountsToProbe(p, test.Account)
	if err != nil {
		return nil, err
	}
	add := func(models []*provider.Model, apis []wire.API, accounts []*provider.Account) {
		if probe, ok := firstProbe(p, models, apis, accounts); ok {
			probes = append(probes, probe)
		}
	}
	for _, id := range test.Models {
		m := cmp.Or(p.Model(id), p.Model(strings.TrimPrefix(id, p.ID+"/")))
		if m == nil {
			return nil, problem.NotFound("test.noModel", "%s has no model %q; `magpie provider %s` lists them", p.ID, id, p.ID)
		}
		before := len(probes)
		for _, api := range m.APIs {
			add([]*provider.Model{m}, []wire.API{api}, accounts)
		}
		if len(probes) == before {
			return nil, problem.Invalid("models", "test.notServed", "no account of %s that is on serves %s", p.ID, m.ID)
		}
	}
	if len(test.Models) > 0 {
		return probes, nil
	}
	models := slices.SortedStableFunc(slices.Values(p.Models), func(a, b *provider.Model) int { return cmp.Compare(probeCost(a), probeCost(b)) })
	apis := provider.EveryAPI
	for i := range apis {
		add(models, apis[i:i+1], accounts)
	}
	for i, account := range accounts {
		if !slices.ContainsFunc(probes, func(probe Probe) bool { return probe.accountID == account.ID }) {
			add(models, apis, accounts[i:i+1])
		}
	}
	if len(probes) == 0 {
		return nil, problem.Invalid("models", "test.nothingToTry", "%s lists no model to try; name one: magpie provider test %s <model>", p.ID, p.ID)
	}
	return probes, nil
}

func accountsToProbe(p *provider.Provider, only string) ([]*provider.Account, error) {
	accounts := slices.DeleteFunc(slices.Clone(p.Accounts), func(a *provider.Account) bool { return a.Off })
	switch {
	case p.Preset == catalog.ClaudePlan:
		return nil, problem.Invalid("provider", "test.claudeOnly", "%s has no key of its own, so only Claude Code can try it", p.ID)
	case p.ForwardsToken:
		return nil, problem.Invalid("provider", "test.codexOnly", "%s has no key of its own, so only Codex can try it", p.ID)
	case p.Off:
		return nil, problem.Invalid("provider", "test.off", "%s is off; `magpie provider on %s` turns it on", p.ID, p.ID)
	case only != "":
		account, err := needProviderAccount(p, only)
		return []*provider.Account{account}, err
	case len(p.Accounts) == 0 && p.HasSignIns():
		return nil, problem.Invalid("provider", "test.signedOut", "nobody is signed in to %s; run `magpie plugin login %s`", p.ID, p.ID)
	case len(accounts) == 0:
		return nil, problem.Invalid("provider", "test.noAccount", "%s has no account that is on; `magpie provider %s` shows them", p.ID, p.ID)
	}
	return accounts, nil
}

// probeCost puts the free and the unpriced last: free tiers are often busy.
func probeCost(m *provider.Model) float64 {
	if m.Price == nil || m.Price.Output == 0 {
		return math.Inf(1)
	}
	return m.Price.Input + m.Price.Output
}

func firstProbe(p *provider.Provider, models []*provider.Model, apis []wire.API, accounts []*provider.Account) (Probe, bool) {
	for _, account := range accounts {
		for _, m := range models {
			for _, api := range m.APIs {
				if slices.Contains(apis, api) && agentsUse(account, m, api) {
					return Probe{Model: p.ID + "/" + m.ID, API: api, Account: account.Name, accountID: account.ID}, true
				}
			}
		}
	}
	return Probe{}, false
}

// agentsUse reports whether a request with tools may go to the model that way.
func agentsUse(account *provider.Account, m *provider.Model, api wire.API) bool {
	switch {
	case account.Models != nil && !account.Models[m.ID]:
		return false
	case account.Only != "":
		return api == account.Only
	}
	return api != m.PlainOnly
}

const probeDecision = `{"state":{"message":"Hello"},"questions":{"greeting":{"type":"choice","instructions":"Is the message a greeting?","criteria":{"yes":"It greets","no":"It does not"}}}}`

func (p *Probe) send(ctx context.Context, g *gateway.Gateway) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	question := gateway.Question{Model: p.Model, Account: p.accountID, Once: true, Kind: probeKind}
	var (
		answer  gateway.Answer
		err     error
		started = time.Now()
	)
	if p.API == provider.Decide {
		_, err = g.Decide(ctx, question, []byte(probeDecision))
	} else {
		question.API = p.API
		question.Text = "Reply with one word."
		question.MaxTokens = probeTokens
		question.Effort = wire.EffortLow
		question.AsAgent = true
		answer, err = g.Ask(ctx, question)
	}
	p.OK = err == nil
	p.Millis = time.Since(started).Milliseconds()
	p.Reply = strings.TrimSpace(answer.Text)
	if err == nil {
		return
	}
	p.Error = problem.Describe(err)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		p.Error = problem.Say("test.timeout", "no answer in %s", probeTimeout)
	} else if failure, ok := errors.AsType[*wire.Error](err); ok {
		p.Status = failure.Status
	}
}
