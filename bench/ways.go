//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"

	"magpie/examples"
	"magpie/internal/fakevendor"
	"magpie/internal/plugin/plugintest"
)

// way is a configuration of magpie that sends requests down one path.
type way struct {
	name, about  string
	cases, pairs string
	setUp        func(b *bench, magpie *target) error // nil for the plain way
	team         bool                                 // it runs on PostgreSQL, and is compared with a magpie that does not

	limits      map[string]float64 // on CPU in the main pass, by case, as a multiple of the proxy's
	streams     int                // held open in the open case
	streamsMiB  float64            // the limit on their memory
	addedPrompt string             // what the vendor must find in the system prompt
}

// addedPrompt is the text that system-prompt is told to add.
const addedPrompt = "Answer in British English."

func ways() []way {
	const cases, pairs = "small,turn,events", "chat:chat,anthropic:chat"
	return []way{
		{
			name: "plain", cases: "*", pairs: "*", streams: 1000, streamsMiB: 100,
			limits: map[string]float64{"small": 1.3, "turn": 1.7, "paced": 1.2},
		},
		{
			name: "middleware", about: "through system-prompt and think-tags", cases: cases, pairs: pairs,
			setUp: setUpMiddleware, addedPrompt: addedPrompt, limits: map[string]float64{"turn": 2.5, "events": 2.5},
		},
		{
			name: "ready-made", about: "through all five ready-made plugins", cases: "open", pairs: pairs,
			setUp: setUpReadyMade, addedPrompt: addedPrompt, streams: 500, streamsMiB: 200,
		},
		{
			name: "redact", about: "with secrets and personal data redacted", cases: cases, pairs: pairs,
			setUp: setUpRedaction, limits: map[string]float64{"turn": 2.7},
		},
		{
			name: "plugin", about: "through a provider plugin, Bun included", cases: cases, pairs: pairs,
			setUp: setUpPlugin, limits: map[string]float64{"turn": 4},
		},
		{
			name: "team", about: "on PostgreSQL, with no limit", cases: cases, pairs: pairs,
			setUp: setUpKey, team: true, limits: map[string]float64{"small": 1.1, "turn": 1.1, "events": 1.1},
		},
		{
			name: "team-limits", about: "on PostgreSQL, with a key's budget and a seat's concurrency and rpm", cases: cases, pairs: pairs,
			setUp: setUpLimits, team: true,
		},
	}
}

// addReadyMade adds a ready-made plugin with options that give it work to do.
func addReadyMade(magpie *target, name string) error {
	options := map[string]string{
		"system-prompt":  fmt.Sprintf(`{"system_prompt":%q,"override":true}`, addedPrompt),
		"think-tags":     `{"mode":"strip"}`,
		"model-map":      `{"mapping":{"/^via-/":"to-"}}`,
		"param-override": `{"temperature":1}`,
		"word-guard":     `{"words":["Project Kestrel"],"action":"mask","check":"all","replies":true}`,
	}
	if _, err := magpie.run("", "plugin", "add", name); err != nil {
		return err
	}
	_, err := magpie.run("", "plugin", "options", name, options[name])
	return err
}

func setUpMiddleware(_ *bench, magpie *target) error {
	if err := addReadyMade(magpie, "system-prompt"); err != nil {
		return err
	}
	return addReadyMade(magpie, "think-tags")
}

func setUpReadyMade(_ *bench, magpie *target) error {
	// No provider has this name, so a request is answered only if model-map ran.
	magpie.model = func(api fakevendor.API) string { return "via-" + string(api) + "/" + modelName(api) }
	for _, name := range []string{"model-map", "param-override", "system-prompt", "think-tags", "word-guard"} {
		if err := addReadyMade(magpie, name); err != nil {
			return err
		}
	}
	return nil
}

func setUpRedaction(_ *bench, magpie *target) error {
	// The inputs hold this word, so values are masked and replies are searched for them.
	return magpie.runAll("settings set redact true", "settings set redactPersonal true", "settings set redactWords implementation")
}

func setUpPlugin(b *bench, magpie *target) error {
	bun, err := plugintest.FindBun()
	if err != nil {
		return err
	}
	folder := filepath.Join(b.scratch, "examples")
	if err := os.CopyFS(folder, examples.All); err != nil {
		return err
	}
	magpie.env = append(magpie.env, "MAGPIE_BUN="+bun)
	magpie.model = func(fakevendor.API) string { return "example/example-model" }
	return magpie.runAll(
		"plugin add "+filepath.Join(folder, "provider"),
		fmt.Sprintf(`plugin options magpie-example-provider {"baseURL":"%s/v1"}`, b.vendor.url),
		"plugin login example")
}
