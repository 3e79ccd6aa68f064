package confedit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	stashName    = "stash.json"
	backupFolder = "backups"
)

// stash is the way back for every file that holds an edit of ours.
type stash struct {
	Files map[string]*record `json:"files,omitempty"`
	// Folders are those that we made. Each goes once it is empty.
	Folders []string       `json:"folders,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

// record is the way back for one file.
type record struct {
	Format Format `json:"format"`
	// Created is set if the file is ours.
	Created bool `json:"created,omitzero"`
	// Mode is what the file's was before a secret made it private.
	Mode fs.FileMode `json:"mode,omitzero"`
	// Backup names the copy taken before our first change. While the file's
	// digest is among Untouched, nobody else has changed it since.
	Backup    string   `json:"backup,omitempty"`
	Untouched []string `json:"untouched,omitempty"`
	Parents   []parent `json:"parents,omitempty"`
	Claims    []*claim `json:"claims,omitempty"`

	Unknown jsontext.Value `json:",embed"`
}

// parent is an object or list that we made to hold a key.
type parent struct {
	Path Path `json:"path"`
	// Before is set where the file had a null, or a string that we spelled out.
	Before *Original `json:"before,omitzero"`
}

// claim is one key that we set.
type claim struct {
	Key Key `json:"key"`
	// Owners has several entries when links make two agents share a file.
	Owners []string  `json:"owners"`
	Before *Original `json:"before,omitzero"`
	// Ours holds the digests of our value, newest last. The one before stays
	// because a crash can come between recording a value and writing it.
	Ours   []string `json:"ours"`
	Secret bool     `json:"secret,omitzero"`
	Anchor bool     `json:"anchor,omitzero"`
	Seed   bool     `json:"seed,omitzero"`

	Required jsontext.Value `json:"required,omitzero"`
}

func (c *claim) ownedBy(owner string) bool { return slices.Contains(c.Owners, owner) }

// holds reports whether the value with that digest is one that we wrote. A list's
// items are ours by the member that they are matched on.
func (c *claim) holds(sum string) bool {
	return (c.Key.isList() || c.Seed) && sum != absent || slices.Contains(c.Ours, sum)
}

// current reports whether that is the very last value that we wrote.
func (c *claim) current(sum string) bool {
	return c.Seed || len(c.Ours) > 0 && c.Ours[len(c.Ours)-1] == sum
}

// absent stands for the digest of a key that is not there.
const absent = "absent"

// sum is the digest of a value, however it is spelled. It is remembered because
// a long list of models is slow to put in canonical form.
func (f *file) sum(held *Original) string {
	if held == nil {
		return absent
	}
	for _, known := range f.sums {
		if bytes.Equal(known.value, held.Value) {
			return known.sum
		}
	}
	sum := digest(canonical(held.Value))
	if len(held.Value) > worthRemembering {
		f.sums = append(f.sums, summed{held.Value, sum})
	}
	return sum
}

const worthRemembering = 4 << 10

type summed struct {
	value jsontext.Value
	sum   string
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
