package redact

import (
	"bytes"
	"crypto/rand"

	"magpie/internal/problem"
	"magpie/internal/store"
)

// KeyFile holds the key that placeholders are hashed with. Without it a vendor
// could test guesses at a short value against its placeholder.
const KeyFile = "redact.key"

const leastKeyLength = 16

// LoadKey reads the config folder's key, making it on first use.
func LoadKey(dir *store.Dir) ([]byte, error) {
	key, err := dir.ReadBytes(KeyFile)
	if err == nil && key == nil {
		err = dir.EditBytes(KeyFile, func(stored []byte) ([]byte, error) {
			key = stored // another process may have been quicker
			if key == nil {
				key = []byte(rand.Text() + "\n")
			}
			return key, nil
		})
	}
	key = bytes.TrimSpace(key)
	if err == nil && len(key) < leastKeyLength {
		err = problem.New("redact.damagedKey", "%s is damaged; delete it and a new one is made", dir.Place(KeyFile))
	}
	return key, err
}
