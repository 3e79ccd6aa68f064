package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"magpie/internal/access"
	"magpie/internal/provider"
)

// KeyLimit is a limit to give a key.
type KeyLimit struct {
	Period     string  `json:"period"`
	Tokens     int64   `json:"tokens,omitzero"`
	Cost       float64 `json:"cost,omitzero"`
	Model      string  `json:"model,omitempty"`
	CacheReads bool    `json:"cacheReads,omitzero"`
	Add        bool    `json:"add,omitzero"` // keep the key's other limits
}

// SetKeyLimit gives a key a limit.
func (a *App) SetKeyLimit(ctx context.Context, id string, l KeyLimit) error {
	limit := access.Limit{Period: l.Period, Tokens: l.Tokens, Cost: l.Cost, Model: l.Model, CacheReads: l.CacheReads}
	if err := limit.Validate(); err != nil {
		return err
	}
	if l.Model != "" {
		// A misspelt model would leave the real one unlimited.
		if err := a.checkKeyEntries(ctx, "model", []string{l.Model}, hasModel); err != nil {
			return err
		}
	}
	return a.editKey(ctx, id, func(_ *access.Keyring, key *access.Key) error {
		return key.SetLimit(limit, l.Add, time.Now().Truncate(time.Millisecond))
	})
}

// ResetKeyLimits makes a key's limits count from now.
func (a *App) ResetKeyLimits(ctx context.Context, id string) error {
	return a.editKey(ctx, id, func(_ *access.Keyring, key *access.Key) error {
		for i := range key.Limits {
			key.Limits[i].Reset = time.Now().Truncate(time.Millisecond)
		}
		return nil
	})
}

// RemoveKeyLimits leaves a key unlimited.
func (a *App) RemoveKeyLimits(ctx context.Context, id string) error {
	return a.editKey(ctx, id, func(_ *access.Keyring, key *access.Key) error {
		key.Limits = nil
		return nil
	})
}

// SetKeyModels holds a key to "p/m", "p/*", "group/id" or "group/*" entries.
// None allows all.
func (a *App) SetKeyModels(ctx context.Context, id string, entries []string) error {
	if err := a.checkKeyEntries(ctx, "models", entries, hasModel); err != nil {
		return err
	}
	return a.editKey(ctx, id, func(_ *access.Keyring, key *access.Key) error {
		key.Models = entries
		return nil
	})
}

// SetKeyAccounts holds a key to "p/account" or "p/*" entries. None allows all.
func (a *App) SetKeyAccounts(ctx context.Context, id string, entries []string) error {
	if err := a.checkKeyEntries(ctx, "accounts", entries, hasAccount); err != nil {
		return err
	}
	return a.editKey(ctx, id, func(_ *access.Keyring, key *access.Key) error {
		key.Accounts = entries
		return nil
	})
}

// SetKeyGrants gives a key some grants, or takes them away.
func (a *App) SetKeyGrants(ctx context.Context, id string, grants []string, given bool) error {
	for _, grant := range grants {
		if !slices.Contains(access.Grants, access.Grant(grant)) {
			return Invalid("grant", "%q is not tools, quotas, metrics or usage", grant)
		}
	}
	return a.editKey(ctx, id, func(_ *access.Keyring, key *access.Key) error {
		for _, grant := range grants {
			key.Grants = slices.DeleteFunc(key.Grants, func(g access.Grant) bool { return string(g) == grant })
			if given {
				key.Grants = append(key.Grants, access.Grant(grant))
			}
		}
		return nil
	})
}

func hasModel(s *Snapshot, prefix, name string) bool {
	if prefix == "group" {
		canonical, err := s.Table.Canonical("group/" + name)
		return name == "*" || err == nil && canonical == "group/"+name
	}
	p := s.Provider(prefix)
	return p != nil && (name == "*" || p.Model(name) != nil)
}

func hasAccount(s *Snapshot, prefix, name string) bool {
	p := s.Provider(prefix)
	return p != nil && (name == "*" || slices.ContainsFunc(p.Accounts, func(a *provider.Account) bool { return a.ID == name || a.Name == name }))
}

func (a *App) checkKeyEntries(ctx context.Context, field string, entries []string, exists func(s *Snapshot, prefix, name string) bool) error {
	for _, entry := range entries {
		if err := access.CheckEntry(entry); err != nil {
			return blame(field, err)
		}
		s, err := a.Snapshot(ctx)
		if err != nil {
			return err
		}
		if prefix, name, _ := strings.Cut(entry, "/"); !exists(s, prefix, name) {
			return Invalid(field, "there is no %s %q", strings.TrimSuffix(field, "s"), entry)
		}
	}
	return nil
}
