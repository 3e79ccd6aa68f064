package provider

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zalando/go-keyring"

	"magpie/internal/problem"
	"magpie/internal/secret"
	"magpie/internal/store"
	"magpie/internal/wire"
)

// Key is one of a provider's keys.
type Key struct {
	// Key is the secret itself, env:NAME, or keychain:ENTRY. Keychain alone
	// means the entry that is named as the provider is.
	Key      string         `json:"key"`
	Name     string         `json:"name,omitempty"`
	Off      bool           `json:"off,omitzero"`
	Weight   int            `json:"weight,omitzero"`
	Protocol wire.API       `json:"protocol,omitempty"` // the one API that it is good for
	Unknown  jsontext.Value `json:",embed"`
}

// Keychain is the key that stands for one kept in the OS keychain.
const Keychain = "keychain"

const (
	envPrefix       = "env:"
	keychainPrefix  = Keychain + ":"
	keychainService = "magpie"
	ownKeyVariable  = "MAGPIE_API_KEY"
	maxKeyLength    = 16 << 10
)

// ID is the key's fingerprint. For a reference it is the reference's, so it
// outlives a change of the secret.
func (k Key) ID() string {
	sum := sha256.Sum256([]byte(k.Key))
	return hex.EncodeToString(sum[:6])
}

// Masked is enough of the key to recognise it, or where it is kept.
func (k Key) Masked() string {
	switch {
	case strings.HasPrefix(k.Key, envPrefix):
		return k.Key
	case k.inKeychain():
		return Keychain
	}
	return secret.Mask(k.Key)
}

func (k Key) inKeychain() bool { return k.Key == Keychain || strings.HasPrefix(k.Key, keychainPrefix) }

func (k Key) check() error {
	if k.Key == envPrefix || k.Key == keychainPrefix {
		return problem.New("apiKey.noName", "a name must follow %s", k.Key)
	}
	return checkSecret(k.Key)
}

func checkSecret(secret string) error {
	switch {
	case secret == "":
		return problem.New("apiKey.empty", "is empty")
	case len(secret) > maxKeyLength:
		return problem.New("apiKey.tooLong", "is longer than 16 KiB")
	case strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }):
		return problem.New("apiKey.characters", "holds a space, a line break or a character outside ASCII; copy it again")
	}
	return nil
}

// Vault reads the keys that are kept outside the config folder. It remembers
// what the keychain said, since asking is slow and may prompt the user. The
// zero Vault is ready.
type Vault struct {
	// Team, if set, is a folder in a team. Its database then stands in for the OS
	// keychain, which other machines could not read.
	Team *store.Dir

	mu      sync.Mutex
	entries map[string]string
}

// Reveal returns the secret that one of a provider's keys stands for.
func (v *Vault) Reveal(providerID string, k Key) (secret string, err error) {
	source := "the keychain's entry"
	if name, ok := strings.CutPrefix(k.Key, envPrefix); ok {
		secret = os.Getenv(name)
		source = "$" + name
		if secret == "" {
			return "", problem.New("apiKey.unsetVariable", "the key of %s is env:%s, which is not set in magpie's environment", providerID, name)
		}
		if name != ownKeyVariable && secret == os.Getenv(ownKeyVariable) {
			return "", problem.New("apiKey.ownKey", "the key of %s is env:%s, which `magpie env` has set to the gateway's own key; start magpie from another shell", providerID, name)
		}
	} else if !k.inKeychain() {
		return k.Key, nil
	} else if secret, err = v.fromKeychain(keychainEntry(providerID, k)); err != nil {
		return "", problem.New("apiKey.keychainRead", "read the key of %s from the OS keychain: %w", providerID, err)
	}
	secret = strings.TrimSpace(secret)
	if err := checkSecret(secret); err != nil {
		return "", problem.New("apiKey.in", "the key of %s, in %s, %w", providerID, source, err)
	}
	return secret, nil
}

func keychainEntry(providerID string, k Key) string {
	if entry, ok := strings.CutPrefix(k.Key, keychainPrefix); ok {
		return entry
	}
	return providerID
}

func (v *Vault) fromKeychain(entry string) (string, error) {
	if v.Team != nil {
		return readTeamEntry(v.Team, entry)
	}
	v.mu.Lock() // one prompt, however many requests wait
	defer v.mu.Unlock()
	if secret, ok := v.entries[entry]; ok {
		return secret, nil
	}
	secret, err := keyring.Get(keychainService, entry)
	if err == nil {
		if v.entries == nil {
			v.entries = map[string]string{}
		}
		v.entries[entry] = secret
	}
	return secret, err
}

// madeMark is in the names of the entries that magpie made, and may delete.
const madeMark = "@"

// Keep puts a secret in the OS keychain and returns the key that stands for
// it. Every secret gets a new entry, so no process holds a stale one.
func (v *Vault) Keep(providerID, secret string) (string, error) {
	if err := checkSecret(secret); err != nil {
		return "", err
	}
	entry := providerID + madeMark + strings.ToLower(rand.Text()[:10])
	if err := v.KeepAt(entry, secret); err != nil {
		return "", err
	}
	return keychainPrefix + entry, nil
}

// KeepAt puts a secret in a given entry of the OS keychain.
func (v *Vault) KeepAt(entry, secret string) error {
	if v.Team != nil {
		return writeTeamEntry(v.Team, entry, secret)
	}
	if err := keyring.Set(keychainService, entry, secret); err != nil {
		return problem.New("apiKey.keychainWrite", "the OS keychain did not take it (env:NAME also keeps a key out of the config folder): %w", err)
	}
	return nil
}

// KeychainEntry names the entry that holds the key's secret, or is empty if none does.
func (k Key) KeychainEntry(providerID string) string {
	if !k.inKeychain() {
		return ""
	}
	return keychainEntry(providerID, k)
}

// Discard deletes the keychain entry that Keep made for k, if there is one.
func (v *Vault) Discard(k Key) error {
	entry, ok := strings.CutPrefix(k.Key, keychainPrefix)
	if !ok || !strings.Contains(entry, madeMark) {
		return nil
	}
	if v.Team != nil {
		return writeTeamEntry(v.Team, entry, "")
	}
	if err := keyring.Delete(keychainService, entry); !errors.Is(err, keyring.ErrNotFound) {
		return err
	}
	return nil
}

// Pinned returns a key that finds the same secret once its provider has been
// renamed.
func (k Key) Pinned(providerID string) Key {
	if k.Key == Keychain {
		k.Key = keychainPrefix + providerID
	}
	return k
}

// IsReference reports whether the key only says where its secret is kept.
func (k Key) IsReference() bool { return k.inKeychain() || strings.HasPrefix(k.Key, envPrefix) }
