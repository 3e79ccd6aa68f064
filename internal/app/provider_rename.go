package app

import (
	"context"
	"errors"
	"strings"
	"time"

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
	rewriteFallbacks(doc, was, c.ID)
	if err := renameProviderInGroups(&doc.Unknown, was, c.ID); err != nil {
		return err
	}
	return claimProviderID(doc, c)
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
func (a *App) followRename(ctx context.Context, was, now string) error {
	rename := func(name string) string {
		if rest, found := strings.CutPrefix(name, was+"/"); found {
			return now + "/" + rest
		}
		return name
	}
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
