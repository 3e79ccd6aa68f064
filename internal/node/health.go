package node

import (
	"context"
	"net/http"

	"magpie/internal/control"
	"magpie/internal/health"
	"magpie/internal/ledger"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

// The running gateway's memory and environment decide how its accounts fare.
const troublesQuery control.Query[control.None, health.Troubles] = "troubles"

// Health returns the configuration in force, and its judge.
func (n *Node) Health(ctx context.Context) (*Snapshot, health.Judge, error) {
	s, err := n.Snapshot(ctx)
	if err != nil {
		return nil, health.Judge{}, err
	}
	troubles, err := troublesQuery.Ask(ctx, n.Control, control.None{})
	if err != nil { // there is no gateway, or one of an earlier version
		troubles, err = n.troubles(ctx, control.None{})
	}
	return s, health.Judge{Table: s.Table, Troubles: troubles}, err
}

func (n *Node) troubles(ctx context.Context, _ control.None) (health.Troubles, error) {
	s, err := n.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	evidence := health.Evidence{Records: s.Records, Vault: n.Vault, Router: n.Router, Refusals: n.Refusals}
	return evidence.Troubles(s.Providers), nil
}

// noteRefusals learns from a finished request which keys the vendor takes.
func (n *Node) noteRefusals(s *Snapshot, row *ledger.Row) {
	for i := range row.Why.Tries {
		try := &row.Why.Tries[i]
		// A 403 can be about one model, and a try with no rest never reached the vendor.
		refused := try.Fault == wire.FaultAuth && try.Status != http.StatusForbidden && try.RestMs > 0
		accepted := try.Fault == "" && try.Status == http.StatusOK && n.Refusals.Any()
		if !refused && !accepted {
			continue
		}
		record, accountID := s.keyBehind(try)
		if record == nil {
			continue
		}
		var isNews bool
		if refused {
			isNews = n.Refusals.Refused(record, accountID, try.Status, false)
		} else {
			isNews = n.Refusals.Accepted(record, accountID, false)
		}
		if isNews {
			go n.Refusals.Save() // Close waits for it, by saving too
		}
	}
}

// keyBehind finds the account of a try, unless its credential is a plugin's or the caller's.
func (s *Snapshot) keyBehind(try *ledger.Try) (record *provider.Config, accountID string) {
	p := s.Provider(try.Provider)
	if p == nil || p.HasSignIns() || p.ForwardsToken {
		return nil, ""
	}
	for _, a := range p.Accounts {
		if a.Name == try.Account {
			return s.Records.Find(p.ID), a.ID
		}
	}
	return nil, ""
}

// noteListing learns the same from a request for the model list.
func (n *Node) noteListing(record *provider.Config, accountID string, err error) {
	if status := provider.RefusedWith(err); status != 0 {
		n.Refusals.Refused(record, accountID, status, true)
	} else if err == nil {
		n.Refusals.Accepted(record, accountID, true)
	}
	n.Refusals.Save()
}
