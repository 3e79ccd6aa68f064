package provider

import (
	"github.com/zalando/go-keyring"

	"magpie/internal/store"
)

// teamKeychain is the team's document that holds secrets by entry.
const teamKeychain = "keychain"

func readTeamEntry(dir *store.Dir, entry string) (string, error) {
	entries, err := store.Read[map[string]string](dir, teamKeychain)
	if err == nil && entries[entry] == "" {
		err = keyring.ErrNotFound
	}
	return entries[entry], err
}

// writeTeamEntry removes the entry if the secret is empty.
func writeTeamEntry(dir *store.Dir, entry, secret string) error {
	return store.Update(dir, teamKeychain, func(entries *map[string]string) error {
		if *entries == nil {
			*entries = map[string]string{}
		}
		(*entries)[entry] = secret
		if secret == "" {
			delete(*entries, entry)
		}
		return nil
	})
}
