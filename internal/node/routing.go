package node

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/gateway"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/settings"
	"magpie/internal/store"
	"magpie/internal/wire"
)

// GroupsDocument is the groups' share of providers.json.
type GroupsDocument struct {
	Groups  []route.Group  `json:"groups,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

func (n *Node) buildRouting(s *Snapshot) error {
	doc, err := store.Read[GroupsDocument](n.Dir, provider.File)
	if err != nil {
		return err
	}
	s.Groups = doc.Groups
	s.Table = route.NewTable(s.Providers, doc.Groups, s.Scripts.Strategies())
	s.former = formerNames(n.current.Load(), s)
	s.Table.AnswerTo(s.former)
	s.Gateway.Table = s.Table
	return nil
}

func (n *Node) newRouter() *route.Router {
	options := route.Options{Ask: n.askClassifier, Decide: n.askSystemOne, ClassifyTimeout: n.classifyTimeout}
	if n.team.db != nil {
		options.Team = n.team.db
	} else {
		options.Bindings = n.savedBindings
	}
	return route.New(options)
}

const classifierKind = "classifier"

func (n *Node) askClassifier(ctx context.Context, model, system, text string) (string, error) {
	const roomToThink = 2048 // tokens, for a model that cannot be told not to
	answer, err := n.gateway.Ask(ctx, gateway.Question{
		Model: model, System: system, Text: text, Kind: classifierKind,
		MaxTokens: roomToThink, Effort: wire.EffortNone, Greedy: true,
	})
	return answer.Text, err
}

func (n *Node) askSystemOne(ctx context.Context, model string, body []byte) ([]byte, error) {
	return n.gateway.Decide(ctx, gateway.Question{Model: model, Kind: classifierKind}, body)
}

func (n *Node) classifyTimeout() time.Duration {
	return time.Duration(settings.ClassifyTimeout.Of(n.current.Load().Settings)) * time.Second
}

// savedBindings gives the conversations' places from before a restart. Without
// them requests still work, at the price of a cold cache.
func (n *Node) savedBindings() []route.Binding {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	saved, err := n.Ledger.Bindings(ctx)
	if err != nil {
		n.Log.Warn("conversations may not return to the accounts they were on", "error", err)
	}
	bindings := make([]route.Binding, len(saved))
	for i, b := range saved {
		bindings[i] = route.Binding(b)
	}
	return bindings
}
