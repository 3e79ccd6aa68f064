package hooks

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magpie/internal/gateway/intercept"
	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/plugintest"
	"magpie/internal/store"
)

func TestChainBudgetIsTheClampedSum(t *testing.T) {
	for options, want := range map[string]time.Duration{
		"100": 2 * time.Second, "null 2500 99": 3600 * time.Millisecond, "9000 9000": 10 * time.Second, "9000 99000": 30 * time.Second,
	} {
		var plugins []*plugin.Installed
		for ms := range strings.FieldsSeq(options) {
			entry := plugin.Entry{Options: []byte(`{"gatewayTimeoutMs": ` + ms + `}`)}
			plugins = append(plugins, &plugin.Installed{Entry: entry, Manifest: plugin.Manifest{Hooks: "hooks.js"}})
		}
		if got := New(host.New(host.Options{}).Applied(), nil, plugins, nil).budget; got != want {
			t.Errorf("%s: got %s, want %s", options, got, want)
		}
	}
}

// chainOf runs hooks files on a host of their own.
func chainOf(t testing.TB, files ...string) *Chain {
	bun := plugintest.Bun(t)
	dir, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var plugins []*plugin.Installed
	for _, file := range files {
		plugins = append(plugins, plugin.Load(dir, plugin.Entry{Spec: file}))
	}
	h := host.New(host.Options{Dir: dir, CacheHome: t.TempDir(), Bun: func(context.Context) (string, error) { return bun, nil }})
	t.Cleanup(func() { _ = h.Close() })
	plan, err := h.Plan(host.Config{Plugins: plugins})
	if err != nil {
		t.Fatal(err)
	}
	plan.Apply()
	return New(plan, slog.New(slog.DiscardHandler), plugins, nil)
}

func TestAHookThatBlocksTheHostDoesNotHoldRequests(t *testing.T) {
	// It blocks until the file exists, then ends the process as the host's own watch would.
	const code = `import { existsSync, rmSync } from "node:fs"
		export function onRequest() { const file = import.meta.dir + "/end"; while (!existsSync(file)) Bun.sleepSync(5); rmSync(file); process.kill(process.pid, "SIGKILL") }`
	folder := plugintest.Files{"b.hooks.js": code}.Write(t, "hooks")
	file := filepath.Join(folder, "b.hooks.js")
	chain := chainOf(t, file)
	ask := func(want string) {
		t.Helper()
		chain.Before(t.Context(), &intercept.Call{Folder: func() string { return "" }, Query: func() string { return "" }}, []byte(`{}`))
		if status, err := chain.Status(t.Context()); err != nil || status[file].Hooks[0].LastError != want {
			t.Fatalf("got %+v, %v; want %q", status, err, want)
		}
	}
	for range maxStalls {
		ask("ran out of time")
		ask(errStalled.Error())
		probe := chain.hooks[0].stall.probe.Load()
		if err := os.WriteFile(filepath.Join(folder, "end"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		<-probe.ended
	}
	ask(errLeftOut.Error())
}

func TestAHookThatBlocksTheHostCostsNoOtherHookItsTurn(t *testing.T) {
	folder := plugintest.Files{
		"blocks.hooks.js": `export function onRequest() { Bun.sleepSync(1e9) }`,
		"works.hooks.js":  `export const onRequest = () => ({ worked: true })`,
	}.Write(t, "hooks")
	chain := chainOf(t, filepath.Join(folder, "blocks.hooks.js"), filepath.Join(folder, "works.hooks.js"))
	chain.budget = mostBudget // a busy machine is slow to start a standby
	chain.hooks[1].budget = mostBudget
	call := &intercept.Call{Folder: func() string { return "" }, Query: func() string { return "" }}
	for range 3 {
		if changed, _ := chain.Before(t.Context(), call, []byte(`{}`)); string(changed) != `{"worked":true}` {
			t.Fatalf("the request became %q", changed)
		}
	}
}

// BenchmarkBefore times what one hook adds to a request, Bun's part included.
func BenchmarkBefore(b *testing.B) {
	call := &intercept.Call{Folder: func() string { return "" }, Query: func() string { return "" }}
	message := `{"role":"user","content":"` + strings.Repeat(`a line\n`, 125) + `"}`
	for _, hook := range [][2]string{{"reads", "void body.model"}, {"changes", `({ ...body, user: "u" })`}} {
		file := filepath.Join(plugintest.Files{"b.hooks.js": "export const onRequest = (body) => " + hook[1]}.Write(b, "hooks"), "b.hooks.js")
		chain := chainOf(b, file)
		if _, err := chain.Status(b.Context()); err != nil {
			b.Fatal(err)
		}
		for _, kilobytes := range []int{1, 400} {
			body := []byte(`{"model":"a","messages":[` + message + strings.Repeat(","+message, kilobytes-1) + `]}`)
			b.Run(fmt.Sprintf("%s/%dKB", hook[0], kilobytes), func(b *testing.B) {
				for b.Loop() {
					if changed, _ := chain.Before(b.Context(), call, body); (changed != nil) != (hook[0] == "changes") {
						b.Fatal("the hook did not do its part")
					}
				}
			})
		}
	}
}

func TestAFailedHookIsNotedForWhy(t *testing.T) {
	folder := plugintest.Files{"b.hooks.js": `export function onRequest() { throw Error("the prompt") }`}.Write(t, "hooks")
	call := &intercept.Call{Folder: func() string { return "" }, Query: func() string { return "" }}
	chainOf(t, filepath.Join(folder, "b.hooks.js")).Before(t.Context(), call, []byte(`{}`))
	if notes := call.Notes(); len(notes) != 1 || !strings.HasPrefix(notes[0], "onRequest of ") || strings.Contains(notes[0], "the prompt") {
		t.Errorf("noted %q", notes)
	}
}
