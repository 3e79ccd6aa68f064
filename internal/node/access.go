package node

import (
	"context"
	"time"

	"magpie/internal/access"
	"magpie/internal/settings"
)

// NewGuard counts gateway keys' spending from what the ledger holds now.
func (n *Node) NewGuard() *access.Guard {
	if n.team.db != nil {
		return access.NewTeamGuard(n.keyHistory, n.team.db)
	}
	return access.NewGuard(n.keyHistory)
}

func (n *Node) keyHistory(ctx context.Context, keyID string, since time.Time) ([]access.Spend, error) {
	rows, err := n.Ledger.KeySpend(ctx, keyID, since)
	spends := make([]access.Spend, len(rows))
	for i, row := range rows {
		spends[i] = access.Spend{Model: row.Provider + "/" + row.Model, Usage: row.Usage, Cost: row.Cost, Estimated: row.Estimated, Unpriced: row.Unpriced}
	}
	return spends, err
}

// Keyring reads and checks the gateway keys.
func (n *Node) Keyring() (access.Keyring, error) {
	ring, err := access.ReadKeyring(n.Dir)
	if err != nil {
		return ring, err
	}
	if err := ring.Validate(); err != nil {
		return ring, n.Dir.Faulty(access.KeyringFile, err)
	}
	return ring, nil
}

func (n *Node) buildAccess(s *Snapshot) error {
	ring, err := n.Keyring()
	if err != nil {
		return err
	}
	config := access.Config{
		Keys:        ring,
		Sharing:     settings.LAN.Of(s.Settings),
		AllowIPs:    settings.AllowedNetworks(s.Settings),
		CORSOrigins: settings.AllowedOrigins(s.Settings),
	}
	if s.purpose == forAgents {
		config.Agents = n.RosterWith(s.Plugins).userAgents()
	}
	s.keys = ring.Keys
	s.Gateway.Policy = access.NewPolicy(config)
	s.Gateway.Memory = int64(settings.RequestMemory.Of(s.Settings)) << 20
	return nil
}
