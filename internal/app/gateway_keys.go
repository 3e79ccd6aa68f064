package app

import (
	"context"
	"strings"
	"time"

	"magpie/internal/access"
	"magpie/internal/store"
)

// GatewayKey describes a named key. It never holds the secret.
type GatewayKey struct {
	ID       string           `json:"id"`
	Name     string           `json:"name"`
	Masked   string           `json:"masked"`
	Created  time.Time        `json:"created"`
	Grants   []access.Grant   `json:"grants"`
	Models   []string         `json:"models"`   // empty: all
	Accounts []string         `json:"accounts"` // empty: all
	Limits   []access.Reading `json:"limits"`
}

// IssuedKey is a key's secret, at the one moment when it can be seen.
type IssuedKey struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Key  string `json:"key"`
}

// Only the running gateway knows what is reserved, or not yet in the ledger.
const gatewayKeysQuery query[none, []GatewayKey] = "gateway-keys"

// GatewayKeys lists the named keys, with where each limit stands.
func (a *App) GatewayKeys(ctx context.Context) ([]GatewayKey, error) {
	return gatewayKeysQuery.askOr(ctx, a, none{}, a.describeKeys)
}

// GatewayKey describes the key of that id or name.
func (a *App) GatewayKey(ctx context.Context, id string) (GatewayKey, error) {
	keys, err := a.GatewayKeys(ctx)
	if err != nil {
		return GatewayKey{}, err
	}
	for _, key := range keys {
		if key.ID == id || strings.EqualFold(key.Name, id) {
			return key, nil
		}
	}
	return GatewayKey{}, noGatewayKey(id)
}

func (a *App) describeKeys(ctx context.Context, _ none) ([]GatewayKey, error) {
	ring, err := a.readKeyring()
	if err != nil {
		return nil, err
	}
	guard := access.NewGuard(a.keyHistory) // a command's counts are only as fresh as its reading
	if a.serving() {
		guard = a.guard()
	}
	keys := make([]GatewayKey, len(ring.Keys))
	for i, key := range ring.Keys {
		limits, err := guard.Readings(ctx, &key)
		if err != nil {
			return nil, err
		}
		keys[i] = GatewayKey{key.ID, key.Name, key.Masked, key.Created, key.Grants, key.Models, key.Accounts, limits}
	}
	return keys, nil
}

// AddGatewayKey makes a named key. Its secret is generated unless one is
// chosen. A result with a Key was saved, even if there is an error too.
func (a *App) AddGatewayKey(ctx context.Context, name, chosen string) (IssuedKey, error) {
	return a.issueKey(ctx, func(ring *access.Keyring) (*access.Key, string, error) {
		return ring.Add(name, chosen, time.Now().Truncate(time.Second))
	})
}

// RotateGatewayKey replaces a key's secret, and keeps its limits and history.
// A result with a Key was saved, even if there is an error too.
func (a *App) RotateGatewayKey(ctx context.Context, id, chosen string) (IssuedKey, error) {
	return a.issueKey(ctx, func(ring *access.Keyring) (*access.Key, string, error) {
		key := ring.Find(id)
		if key == nil {
			return nil, "", noGatewayKey(id)
		}
		secret, err := ring.Rotate(key, chosen)
		return key, secret, err
	})
}

func (a *App) issueKey(ctx context.Context, issue func(*access.Keyring) (*access.Key, string, error)) (IssuedKey, error) {
	var issued IssuedKey
	err := store.Update(a.Dir, access.KeyringFile, func(ring *access.Keyring) error {
		key, secret, err := issue(ring)
		if err == nil {
			issued = IssuedKey{key.ID, key.Name, secret}
		}
		return err
	})
	if err != nil {
		return IssuedKey{}, err
	}
	return issued, a.reload(ctx)
}

// RemoveGatewayKey refuses a key from the next request on. Its usage is kept.
func (a *App) RemoveGatewayKey(ctx context.Context, id string) error {
	return a.editKey(ctx, id, func(ring *access.Keyring, key *access.Key) error {
		ring.Remove(key)
		return nil
	})
}

func (a *App) editKey(ctx context.Context, id string, edit func(*access.Keyring, *access.Key) error) error {
	err := store.Update(a.Dir, access.KeyringFile, func(ring *access.Keyring) error {
		key := ring.Find(id)
		if key == nil {
			return noGatewayKey(id)
		}
		return edit(ring, key)
	})
	if err != nil {
		return err
	}
	return a.reload(ctx)
}

func noGatewayKey(id string) error {
	if strings.HasPrefix(id, "sk-") {
		return NotFound("name a gateway key by its id or name, not its secret; `magpie gateway-key list` shows them")
	}
	return NotFound("there is no gateway key %q; `magpie gateway-key list` shows them", id)
}
