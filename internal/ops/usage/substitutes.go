package usage

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magpie/internal/ledger"
	"magpie/internal/node"
	"magpie/internal/problem"
)

// checkedForSubstitutes is how many of a period's latest requests are looked at.
const checkedForSubstitutes = 200

// Substitutes tells of each model whose replies named another, among the latest requests that q picks.
func (s *Service) Substitutes(ctx context.Context, q Query) (found []problem.Message) {
	q.Limit = checkedForSubstitutes
	q.Offset = 0
	page, err := s.Requests(ctx, q)
	if err != nil || !slices.ContainsFunc(page.Data, func(e ledger.Entry) bool { return differs(e.Model, e.Served) }) {
		return nil // the summary beside this reports the error
	}
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil
	}
	type pair struct{ asked, served string }
	var pairs []pair
	counts := map[pair]int{}
	for i := range page.Data {
		entry := &page.Data[i]
		p := pair{entry.Provider + "/" + entry.Model, substituteIn(snapshot, entry)}
		if p.served != "" && counts[p] == 0 {
			pairs = append(pairs, p)
		}
		counts[p]++
	}
	for _, p := range pairs {
		found = append(found, problem.Say("usage.substitute", "%s was answered by %s in %d of the latest %d requests", p.asked, p.served, counts[p], len(page.Data)))
	}
	return found
}

// substituteIn is the model that a reply named, if that is not the one that its vendor was asked for.
func substituteIn(snapshot *node.Snapshot, entry *ledger.Entry) string {
	asked := entry.Model
	if p := snapshot.Provider(entry.Provider); p != nil && p.Model(asked) != nil {
		asked = p.Model(asked).WireID
	}
	if differs(asked, entry.Served) && differs(entry.Model, entry.Served) {
		return entry.Served
	}
	return ""
}

// decoration is what vendors put around a model's name: its maker or region
// before it, and a date, revision or tag after it.
var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*/|^([a-z]+\.)+|([-@](\d{4}-\d\d-\d\d|\d\d-\d\d|\d{3,8}|latest|preview)|-v\d+:\d+|:.*|\.gguf)+$`)
})

func differs(asked, served string) bool {
	if served == "" || served == asked {
		return false
	}
	bare := func(name string) string {
		return strings.ReplaceAll(decoration().ReplaceAllString(strings.ToLower(name), ""), ".", "-")
	}
	return bare(asked) != bare(served)
}
