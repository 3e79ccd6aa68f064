package access

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/store"
)

// KeyringFile is the config folder's document of callers' keys.
const KeyringFile = "caller-keys.json"

const (
	secretPrefix = "sk-magpie-"
	minSecret    = 8
	maxSecret    = 256
)

// Keyring is every key that the gateway knows. The owner's and the agents' are
// kept as they are: magpie must hand them out again, and they work on loopback
// only.
type Keyring struct {
	Keys   []Key             `json:"keys,omitempty"`
	Owner  string            `json:"owner,omitempty"`
	Agents map[string]string `json:"agents,omitempty"`
	// Removed holds the hashes of user-chosen secrets that were withdrawn,
	// which would otherwise pass for placeholders.
	Removed []string       `json:"removed,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

// Key is a named gateway key. Its secret is not kept.
type Key struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	Hash     string         `json:"sha256"`
	Masked   string         `json:"masked"`
	Created  time.Time      `json:"created"`
	Grants   []Grant        `json:"grants,omitempty"`
	Models   []string       `json:"models,omitempty"`   // empty: all
	Accounts []string       `json:"accounts,omitempty"` // empty: all
	Limits   []Limit        `json:"limits,omitempty"`
	Unknown  jsontext.Value `json:",embed"`
}

// ReadKeyring reads the folder's keys.
func ReadKeyring(dir *store.Dir) (Keyring, error) {
	ring, err := store.Read[Keyring](dir, KeyringFile)
	if err != nil || !dir.InTeam() {
		return ring, err
	}
	// A team shares the named keys. The owner's and the agents' stay with their machine.
	own, err := store.Read[Keyring](dir.Local(), KeyringFile)
	ring.Owner = own.Owner
	ring.Agents = own.Agents
	return ring, err
}

// OwnerKey returns the owner's key, making it on first use. A running gateway
// must be told of the edit.
func OwnerKey(dir *store.Dir) (string, error) {
	return issueOnce(dir, func(ring *Keyring, fresh string) string {
		ring.Owner = cmp.Or(ring.Owner, fresh)
		return ring.Owner
	})
}

// IssueAgentKey returns an agent's key, making it on first use. An id such as
// "codex/run" names a further key of the same agent. A running gateway must be
// told of the edit.
func IssueAgentKey(dir *store.Dir, agentID string) (string, error) {
	return issueOnce(dir, func(ring *Keyring, fresh string) string {
		if ring.Agents == nil {
			ring.Agents = map[string]string{}
		}
		ring.Agents[agentID] = cmp.Or(ring.Agents[agentID], fresh)
		return ring.Agents[agentID]
	})
}

// issueOnce saves a fresh secret if keep takes it. A key that exists is read
// without the lock, so that it can be had from a folder that cannot be written.
func issueOnce(dir *store.Dir, keep func(ring *Keyring, fresh string) string) (secret string, err error) {
	ring, err := ReadKeyring(dir)
	secret = keep(&ring, "")
	if err != nil || secret != "" {
		return secret, err
	}
	err = store.Update(dir.Local(), KeyringFile, func(ring *Keyring) error {
		secret = keep(ring, newSecret())
		return nil
	})
	return secret, err
}

// RevokeAgentKey withdraws an agent's key, if it has one.
func RevokeAgentKey(dir *store.Dir, agentID string) error {
	return store.Update(dir.Local(), KeyringFile, func(ring *Keyring) error {
		delete(ring.Agents, agentID)
		return nil
	})
}

func newSecret() string { return secretPrefix + rand.Text() }

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
