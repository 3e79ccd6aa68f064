package node

import (
	"context"

	"magpie/internal/control"
	"magpie/internal/ledger"
)

// FlushUsage has the running gateway write its latest rows, and fails if it cannot.
const FlushUsage control.Query[control.None, control.None] = "flush-usage"

const ledgerFile = "usage.db"

func (n *Node) newLedger() *ledger.Ledger {
	if db := n.team.db; db != nil {
		return ledger.NewInTeam(db, ledger.Options{Log: n.Log, Seen: n.metrics.Observe})
	}
	return ledger.New(n.Dir.StatePath(ledgerFile), ledger.Options{Log: n.Log, Bindings: n.changedBindings, Seen: n.metrics.Observe})
}

func (n *Node) changedBindings() (bindings []ledger.Binding) {
	for _, b := range n.Router.ChangedBindings() {
		bindings = append(bindings, ledger.Binding(b))
	}
	return bindings
}

// finishRow hands a finished request to all who want it, and waits for none.
func (n *Node) finishRow(row *ledger.Row) {
	n.Ledger.Record(row)
	s := n.current.Load()
	n.noteRefusals(s, row)
	if s.purpose == forAgents {
		s.Scripts.Record(row)
	}
	n.traces.Record(row)
	n.rows.publish(row)
}

// Rows delivers each request that this process finishes, until ctx ends. The
// rows are shared, and must not be changed.
func (n *Node) Rows(ctx context.Context) <-chan *ledger.Row {
	const backlog = 256 // how far a reader may fall behind before it loses some
	return n.rows.subscribe(ctx, backlog)
}
