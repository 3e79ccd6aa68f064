package app

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"magpie/internal/store"
)

const settingsFile = "settings.json"

// SettingInfo describes one setting and its value.
type SettingInfo struct {
	Key     string   `json:"key"`
	Kind    string   `json:"kind"` // string, bool, int, list or json
	Value   any      `json:"value"`
	Default any      `json:"default"`
	Set     bool     `json:"set"` // by the user, even if to the default
	Choices []string `json:"choices,omitempty"`
	Help    string   `json:"help"`
}

// SettingKeys lists the keys that exist, in order.
func SettingKeys() []string { return slices.Sorted(maps.Keys(settingTable)) }

// Settings lists every setting.
func (a *App) Settings() ([]SettingInfo, error) {
	settings, err := a.loadSettings()
	if err != nil {
		return nil, err
	}
	var list []SettingInfo
	for _, key := range SettingKeys() {
		list = append(list, settingTable[key].describe(settings))
	}
	return list, nil
}

// Setting returns one setting.
func (a *App) Setting(key string) (SettingInfo, error) {
	s, err := findSetting(key)
	if err != nil {
		return SettingInfo{}, err
	}
	settings, err := a.loadSettings()
	if err != nil {
		return SettingInfo{}, err
	}
	return s.describe(settings), nil
}

// SetSettings sets keys to values as a user types them, all or none.
func (a *App) SetSettings(ctx context.Context, values map[string]string) error {
	return a.updateSettings(ctx, func(settings Settings) error {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			s, err := findSetting(key)
			if err != nil {
				return err
			}
			if settings[key], err = s.parse(values[key]); err != nil {
				return blame(key, err)
			}
		}
		return nil
	})
}

// ResetSettings returns keys to their defaults.
func (a *App) ResetSettings(ctx context.Context, keys ...string) error {
	return a.updateSettings(ctx, func(settings Settings) error {
		for _, key := range keys {
			if _, err := findSetting(key); err != nil {
				return err
			}
			delete(settings, key)
		}
		return nil
	})
}

// updateSettings edits settings.json, checks the keys that changed, and calls
// changed. Other keys are not checked, so that bad ones can be mended in turn.
func (a *App) updateSettings(ctx context.Context, edit func(Settings) error) error {
	err := store.Update(a.Dir, settingsFile, func(doc *Settings) error {
		next := Settings{}
		maps.Copy(next, *doc)
		if err := edit(next); err != nil {
			return err
		}
		for _, key := range SettingKeys() {
			if bytes.Equal((*doc)[key], next[key]) {
				continue
			}
			if err := settingTable[key].check(next); err != nil {
				return blame(key, err)
			}
			if err := settingTable[key].checkWith(next); err != nil {
				return blame(key, err)
			}
		}
		*doc = next
		return nil
	})
	if err != nil {
		return err
	}
	return a.changed(ctx)
}

// loadSettings reads and checks settings.json, without building a snapshot.
func (a *App) loadSettings() (Settings, error) {
	settings, err := store.Read[Settings](a.Dir, settingsFile)
	if err != nil {
		return nil, err
	}
	for _, key := range SettingKeys() {
		if err := settingTable[key].check(settings); err != nil {
			return nil, a.Dir.Faulty(settingsFile, blame(key, err))
		}
	}
	return settings, nil
}

func (a *App) buildSettings(_ context.Context, s *Snapshot) (err error) {
	s.Settings, err = a.loadSettings()
	return err
}

func findSetting(key string) (anySetting, error) {
	if s := settingTable[key]; s != nil {
		return s, nil
	}
	return nil, NotFound("there is no setting %q; `magpie settings` lists them", key)
}
