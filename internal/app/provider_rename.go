package app

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/provider"
	"magpie/internal/store"
)

// renameProvider changes what names a provider within its own document.
func (a *App) renameProvider(ctx context.Context, doc *provider.Document, c *provider.Config, was string) error {
	if s, err := a.Snapshot(ctx); err == nil && s.Provider(c.ID) != nil {
		return providerIDTaken(c.ID)
	}
	if err := a.checkFollowers(); err != nil {
		return err
	}
	keys := c.AllKeys()
	for i, key := range keys {
		keys[i] = key.Pinned(was)
	}
	c.SetKeys(keys)
	rename := provider.Renamer(was, c.ID)
	for _, other := range doc.Providers {
		for i := 0; other != nil && i < len(other.Fallback); i++ {
			other.Fallback[i] = rename(other.Fallback[i])
		}
	}
	if err := renameInGroups(&doc.Unknown, rename); err != nil {
		return err
	}
	return claimProviderID(doc, c)
}

// renameInGroups makes the groups follow a provider to its new id, in
// the same write. rest is the members of providers.json that are not providers.
func renameInGroups(rest *jsontext.Value, rename func(string) string) (err error) {
	if len(*rest) == 0 {
		return nil
	}
	var doc groupsDocument
	if err := json.Unmarshal(*rest, &doc); err != nil {
		return err
	}
	for i := range doc.Groups {
		doc.Groups[i].Rename(rename)
	}
	*rest, err = json.Marshal(doc, json.Deterministic(true))
	return err
}

// checkFollowers refuses a rename that followRename could not finish.
func (a *App) checkFollowers() error {
	_, keys := a.readKeyring()
	_, settings := a.loadSettings()
	_, profiles := store.Read[profilesDocument](a.Dir, profilesFile)
	_, agents := a.viewAgents()
	return errors.Join(keys, settings, profiles, agents)
}

// followRename changes what names a provider in the other documents. The keys
// come first, since a limit on the old name holds nobody.
func (a *App) followRename(ctx context.Context, rename func(string) string) error {
	return errors.Join(
		store.Update(a.Dir, access.KeyringFile, func(ring *access.Keyring) error {
			ring.Rename(rename, time.Now().Truncate(time.Millisecond))
			return nil
		}),
		store.Update(a.Dir, settingsFile, func(settings *Settings) error {
			if name := searcherSetting.of(*settings); rename(name) != name {
				return searcherSetting.put(*settings, rename(name))
			}
			return nil
		}),
		store.Update(a.Dir, profilesFile, func(doc *profilesDocument) error {
			for _, profile := range doc.Profiles {
				for id, choice := range profile.Agents {
					profile.Agents[id] = choice.Renamed(rename)
				}
			}
			return nil
		}),
		a.renameInAgents(ctx, rename),
	)
}

// renameInAgents changes the agents' choices. The refresh that ends every edit
// then writes their files.
func (a *App) renameInAgents(ctx context.Context, rename func(string) string) error {
	_, err := a.editAgents(ctx, func(e *agentEdit) error {
		for id, entry := range e.state.Agents {
			if d, err := e.find(id); err == nil && entry.Choice.Connected {
				// Its own picker may have moved it to a name that is about to go.
				status, _ := d.Status(e.tx, agent.SavedEnv(entry.Env), func(name string) bool { return rename(name) != name })
				if status.Switched != "" {
					entry.Choice = entry.Choice.With(agent.FieldModel, status.Switched)
				}
			}
			entry.Choice = entry.Choice.Renamed(rename)
			e.record(id, entry)
		}
		return nil
	})
	return err
}
