package node

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"magpie/internal/gateway/pricing"
	"magpie/internal/ledger"
	"magpie/internal/plugin/host"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
)

// recordOwnCall puts in the ledger a call that a plugin made by itself.
func (n *Node) recordOwnCall(call host.OwnCall) {
	const longestName = 100
	clip := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), longestName)], "") }
	s := n.current.Load()
	p := s.Provider(s.PluginProviderID(call.Provider))
	if p == nil {
		return
	}
	took := time.Duration(min(call.Ms, (24*time.Hour).Milliseconds())) * time.Millisecond
	row := &ledger.Row{
		Time: time.Now().Add(-took), Total: took, Kind: clip(cmp.Or(call.Kind, "plugin")), Agent: ledger.OwnAgent,
		Provider: p.ID, Model: clip(call.Model), Status: cmp.Or(call.Status, http.StatusOK),
	}
	row.ID = ledger.NewID(row.Time)
	row.Requested = p.ID + "/" + row.Model
	row.Why.Reason = "the provider's plugin made this call by itself"
	if call.Failed || row.Status >= http.StatusBadRequest {
		row.Fault = wire.FaultServer
		row.Status = cmp.Or(call.Status, http.StatusBadGateway)
	}
	for _, account := range p.Accounts {
		if call.Account == account.ID || call.Account == account.Name {
			row.ProviderKeyID = account.ID
			row.ProviderAccount = account.Name
		}
	}
	seat := &route.Seat{Provider: p, Model: cmp.Or(p.Model(call.Model), &provider.Model{})}
	usage := wire.Usage{Input: call.Input, Output: call.Output, CacheRead: call.CacheRead, CacheWrite: call.CacheWrite}
	row.Charge = new(pricing.Reasons).Price(seat, usage, &wire.Billing{}, "")
	n.finishRow(row)
}
