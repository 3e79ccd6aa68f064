package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/confedit"
)

const ownerPrefix = "agent:"

// Owner is the name that an agent's wiring has in a confedit.Tx.
func Owner(id string) string { return ownerPrefix + id }

// Wired lists the agents whose files hold any of our wiring.
func Wired(tx *confedit.Tx) (ids []string) {
	for _, owner := range tx.Owners() {
		if id, found := strings.CutPrefix(owner, ownerPrefix); found {
			ids = append(ids, id)
		}
	}
	return ids
}

// Digest sums up a set of edits.
func Digest(edits []confedit.Edit) string {
	sum := sha256.New()
	for _, e := range edits {
		fmt.Fprintf(sum, "%q %q ", e.File, e.Path)
		sum.Write(e.Value)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// Status is what an agent's files hold now.
type Status struct {
	// Model is the value of its model key, and Own what that was before us.
	Model, Own string
	// Switched is set, to the name, if its own picker moved it to another of
	// the gateway's models and nothing else has changed.
	Switched string
	Drift    []confedit.Drift
}

// Cut reports whether the key that we gave the agent is gone.
func (s Status) Cut() bool {
	return slices.ContainsFunc(s.Drift, func(d confedit.Drift) bool { return d.Secret && !d.Exposed })
}

// Status reads the agent's files; offered says which names the gateway has. If
// the agent has switched, tx takes its new model for one of ours.
func (d *Descriptor) Status(tx *confedit.Tx, env *Env, offered func(string) bool) (Status, error) {
	drift, err := tx.Drifted(Owner(d.ID))
	if err != nil || d.Model == nil {
		return Status{Drift: drift}, err
	}
	file, format, err := d.ConfigFile(env)
	if err != nil {
		return Status{}, err
	}
	value, err := tx.Get(file, format, d.Model)
	if err != nil {
		return Status{Drift: drift}, err
	}
	read := func(path ...string) jsontext.Value {
		value, _ := tx.Get(file, format, path) // the file has just been read
		return value
	}
	if value == nil && d.Shorthand {
		value = read(d.Model[:len(d.Model)-1]...)
	}
	status := Status{Model: confedit.Text(value), Own: confedit.Text(tx.Before(file, d.Model))}
	if !slices.Contains(tx.Owners(), Owner(d.ID)) {
		if d.OwnModel != nil {
			status.Model = d.OwnModel(read)
		}
		return status, nil
	}
	if drift, err = d.adoptTidying(tx, drift); err != nil {
		return status, err
	}
	status.Drift = d.ownDrift(drift, file, read)
	if d.Displaced != nil && len(status.Drift) == 0 {
		if list := d.Displaced(read); list != nil {
			status.Drift = []confedit.Drift{{File: file, Format: format, Path: list}}
		}
	}

	name, prefixed := strings.CutPrefix(status.Model, d.Prefix)
	// An agent that saves its pick may well reset the file's mode, which says nothing of the model.
	changed := slices.DeleteFunc(slices.Clone(status.Drift), func(d confedit.Drift) bool { return d.Exposed })
	if len(changed) != 1 || !slices.Equal(changed[0].Path, d.Model) || !prefixed || !offered(name) {
		return status, nil
	}
	status.Switched = name
	status.Drift = slices.DeleteFunc(status.Drift, func(d confedit.Drift) bool { return !d.Exposed })
	return status, tx.Adopt(file, format, d.Model)
}
