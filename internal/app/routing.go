package app

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/gateway"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/store"
	"magpie/internal/wire"
)

var classifyTimeoutSetting = define(setting[int]{
	Key:     "classifyTimeout",
	Default: int(route.DefaultClassifyTimeout / time.Second),
	Help:    "Seconds that a turn waits for a group's classifier.",
	Check:   between(1, 60),
})

// routingState lives as long as the App.
type routingState struct {
	once   sync.Once
	router *route.Router
}

// routingSnapshot is built anew after every edit.
type routingSnapshot struct {
	// Strategies holds the plugins' routings by <plugin>/<name>. It is filled
	// before Table is built.
	Strategies map[string]route.Strategy
	Table      *route.Table
	groups     []route.Group
}

// groupsDocument is routing's share of providers.json.
type groupsDocument struct {
	Groups  []route.Group  `json:"groups,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

func (a *App) buildRouting(_ context.Context, s *Snapshot) error {
	doc, err := store.Read[groupsDocument](a.Dir, provider.File)
	s.groups, s.Table = doc.Groups, route.NewTable(s.Providers, doc.Groups, s.Strategies)
	return err
}

func (a *App) router() *route.Router {
	a.routing.once.Do(func() {
		a.routing.router = route.New(route.Options{
			Ask:             a.askClassifier,
			Decide:          a.askSystemOne,
			ClassifyTimeout: a.classifyTimeout,
			Bindings:        a.savedBindings,
		})
	})
	return a.routing.router
}

const classifierKind = "classifier"

func (a *App) askClassifier(ctx context.Context, model, system, text string) (string, error) {
	const roomToThink = 2048 // tokens, for a model that cannot be told not to
	g, err := a.Gateway(ctx)
	if err != nil {
		return "", err
	}
	answer, err := g.Ask(ctx, gateway.Question{
		Model: model, System: system, Text: text, Kind: classifierKind,
		MaxTokens: roomToThink, Effort: wire.EffortNone, Greedy: true,
	})
	return answer.Text, err
}

func (a *App) askSystemOne(ctx context.Context, model string, body []byte) ([]byte, error) {
	g, err := a.Gateway(ctx)
	if err != nil {
		return nil, err
	}
	return g.Decide(ctx, gateway.Question{Model: model, Kind: classifierKind}, body)
}

func (a *App) classifyTimeout() time.Duration {
	var settings Settings
	if s := a.current.Load(); s != nil {
		settings = s.Settings
	}
	return time.Duration(classifyTimeoutSetting.of(settings)) * time.Second
}

// savedBindings gives the conversations' places from before a restart. Without
// them requests still work, at the price of a cold cache.
func (a *App) savedBindings() []route.Binding {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	saved, err := a.ledger().Bindings(ctx)
	if err != nil {
		a.Log.Warn("conversations may not return to the accounts they were on", "error", err)
	}
	bindings := make([]route.Binding, len(saved))
	for i, b := range saved {
		bindings[i] = route.Binding(b)
	}
	return bindings
}

func (a *App) startRouting(_ context.Context, s *Server) error {
	accountsQuery.answer(s, a.readAccounts)
	return nil
}

func (a *App) closeRouting() error {
	a.router().Close()
	return nil
}

// Routings lists the routings that a provider or group can be given.
func (a *App) Routings(ctx context.Context) ([]route.Mode, error) {
	s, err := a.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return s.Table.Modes(), nil
}
