package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/format"
	"magpie/internal/ops/plugins"
	"magpie/internal/pause"
	"magpie/internal/plugin"
	"magpie/internal/plugin/author"
	"magpie/internal/plugin/host"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
)

// Dev is a Demo in which an author tries one plugin.
type Dev struct {
	*Demo
	spec string
}

// StartDev starts a Demo with the plugin at path. options is JSON, or empty for
// none. report is told of each change that one of its hooks makes.
func StartDev(ctx context.Context, log *slog.Logger, path, options string, report func(hook string, changes []string)) (*Dev, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, problem.Invalid("path", "plugin.noPath", "there is no folder or file %s", path)
	}
	source, err := plugin.PathSource(path)
	if err != nil {
		return nil, err
	}
	d, err := start(ctx, log, func(_, hook string, before, after []byte) { report(hook, author.Changes(before, after)) })
	if err != nil {
		return nil, err
	}
	dev := &Dev{d, source.String()}
	if _, err = d.App.Plugins.Add(ctx, dev.spec, nil); err == nil && options != "" {
		_, err = d.App.Plugins.SetOptions(ctx, dev.spec, options)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close(ctx))
	}
	return dev, nil
}

// Load has the gateway run the plugin as its files are now, with a made-up account at each of its providers.
func (d *Dev) Load(ctx context.Context) (*plugins.List, error) {
	if _, err := d.App.Plugins.Switch(ctx, d.spec, true, nil); err != nil { // which installs a library that it now imports
		return nil, err
	}
	list, _, err := d.App.Plugins.Reload(ctx)
	if err != nil {
		return nil, err
	}
	signedIn := false
	for _, p := range list.Providers {
		if len(p.Accounts) > 0 {
			continue
		}
		signedIn = true
		if err := d.App.Host.Pretend(p.OwnID, madeUpSignIn(p.Methods)); err != nil {
			return nil, err
		}
	}
	if !signedIn {
		return list, nil
	}
	return d.App.Plugins.List(ctx)
}

func madeUpSignIn(methods []host.Method) jsontext.Value {
	if slices.ContainsFunc(methods, func(m host.Method) bool { return m.Type == "api" }) {
		return fmt.Appendf(nil, `{"type": "api", "key": %q}`, madeUpKey)
	}
	expires := time.Now().AddDate(1, 0, 0).UnixMilli()
	return fmt.Appendf(nil, `{"type": "oauth", "access": %q, "refresh": %[1]q, "expires": %d}`, madeUpKey, expires)
}

// Trial is a request that went through the plugin, or the reason that it failed.
type Trial struct {
	Exchange
	Err error
}

// Try sends the requests that the plugin has a part in, and yields each as it ends.
func (d *Dev) Try(ctx context.Context, list *plugins.List, yield func(Trial)) error {
	send := func(c caller, model string) {
		trial := Trial{Exchange: Exchange{API: c.api, Model: model}}
		started := time.Now()
		trial.Reply, trial.Err = d.ask(ctx, c, model)
		trial.Took = time.Since(started)
		yield(trial)
	}
	info := list.Plugins[0]
	if info.Middleware != nil || info.Hooks != nil {
		for _, c := range callers {
			c.body = turns[c.api]
			send(c, providerID+"/"+c.model)
		}
		send(streamingCaller, providerID+"/"+streamingCaller.model)
	}
	for _, p := range list.Providers {
		converses := func(m *provider.Model) bool { return !m.NoText && !m.Decides }
		if at := slices.IndexFunc(p.Models, converses); at >= 0 {
			send(streamingCaller, p.ID+"/"+p.Models[at].ID)
		}
	}
	if info.Middleware == nil {
		return nil
	}
	for _, routing := range info.Middleware.Strategies {
		fields := []format.Pair{{Key: "models", Value: providerID + "/wren," + providerID + "/finch"}, {Key: "routing", Value: routing}}
		group, err := d.App.Groups.Add(ctx, routing, fields)
		if err != nil {
			return err
		}
		send(streamingCaller, route.GroupPrefix+group.ID)
		if err := d.App.Groups.Remove(ctx, group.ID); err != nil {
			return err
		}
	}
	return nil
}

// AwaitSave returns once the plugin's files differ from that edition, or reports that ctx has ended.
func (d *Dev) AwaitSave(ctx context.Context, edition string) (saved bool) {
	const lookEvery = 200 * time.Millisecond
	for pause.For(ctx, lookEvery) {
		if d.Edition() != edition {
			return pause.For(ctx, lookEvery) // an editor may save several files, or one in two steps
		}
	}
	return false
}

// Edition differs whenever the plugin's code or manifest does.
func (d *Dev) Edition() string {
	manifest, _ := os.ReadFile(filepath.Join(d.spec, "package.json")) // a single file has none
	return host.Edition(d.spec) + string(manifest)
}
