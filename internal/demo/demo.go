// Package demo runs a whole magpie with no key and no vendor: a throw-away
// config folder, the stand-in vendor, and the example plugin in front of it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"magpie/examples"
	"magpie/internal/access"
	"magpie/internal/app"
	"magpie/internal/fakevendor"
	"magpie/internal/format"
	"magpie/internal/node"
	"magpie/internal/ops/plugins"
	"magpie/internal/ops/providers"
	"magpie/internal/plugin"
	"magpie/internal/plugin/install"
	"magpie/internal/web"
)

const (
	providerID  = "stand-in"
	pluginID    = "example"
	pluginModel = pluginID + "/example-model"
	madeUpKey   = "demo-key"
)

// Demo is a running gateway on a folder that Close deletes.
type Demo struct {
	App    *app.App
	Server *app.Server

	folder    string
	key       string // the owner's, for systems that cannot tell whose a connection is
	vendor    *fakevendor.Vendor
	vendorURL string
}

// Start serves a gateway, on a free port, with a provider that has one model in
// each API. The cache folder is the user's own, so Bun is downloaded only once.
// It sets MAGPIE_ADDR for the process.
func Start(ctx context.Context, log *slog.Logger) (*Demo, error) { return start(ctx, log, nil) }

func start(ctx context.Context, log *slog.Logger, changed func(plugin, hook string, before, after []byte)) (_ *Demo, err error) {
	d := &Demo{vendor: fakevendor.New(fakevendor.Config{Forget: true})}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.Close(ctx))
		}
	}()
	if d.folder, err = os.MkdirTemp("", "magpie-demo-"); err != nil {
		return nil, err
	}
	if d.vendorURL, err = d.vendor.Listen("127.0.0.1:0"); err != nil {
		return nil, err
	}
	if err := d.startGateway(ctx, log, node.Trying{StandIn: d.vendorURL, Changed: changed}); err != nil {
		return nil, err
	}
	if d.key, err = access.OwnerKey(d.App.Dir); err != nil {
		return nil, err
	}
	if err := d.addProvider(ctx); err != nil { // which also puts the key in force
		return nil, err
	}
	return d, nil
}

func (d *Demo) startGateway(ctx context.Context, log *slog.Logger, trying node.Trying) error {
	if err := os.Setenv("MAGPIE_ADDR", "127.0.0.1:0"); err != nil {
		return err
	}
	command, err := app.Open(node.Options{Home: filepath.Join(d.folder, "config"), Log: log, Trying: trying})
	if err != nil {
		return err
	}
	if d.Server, err = command.Start(ctx, web.NewDemo); err == nil {
		d.App = d.Server.App
	}
	return errors.Join(err, command.Close())
}

func (d *Demo) addProvider(ctx context.Context) error {
	address := func(field string, api fakevendor.API) format.Pair {
		return format.Pair{Key: field, Value: fakevendor.BaseURL(d.vendorURL, api)}
	}
	_, err := d.App.Providers.Add(ctx, providers.NewProvider{
		Name: providerID, Key: providers.NewKey{Secret: madeUpKey},
		Fields: []format.Pair{
			address("url", fakevendor.Chat), address("responses", fakevendor.Responses),
			address("anthropic", fakevendor.Anthropic), address("gemini", fakevendor.Gemini),
			{Key: "name", Value: "Stand-in vendor"}, {Key: "models", Value: "none"},
		},
	})
	for _, c := range callers {
		if err == nil {
			err = d.App.Providers.PickModels(ctx, providerID, []string{"+" + c.model})
		}
		if err == nil {
			err = d.App.Providers.SetModel(ctx, providerID+"/"+c.model, []format.Pair{
				{Key: "api", Value: string(c.vendorAPI)}, {Key: "context", Value: "200k"}, {Key: "price", Value: "1,5,0.1"},
			})
		}
	}
	return err
}

// GetBun downloads Bun, unless it is at hand.
func (*Demo) GetBun(ctx context.Context, progress func(done, total int64)) error {
	_, err := install.Bun(ctx, progress)
	return err
}

// AddPlugin installs the example plugin and signs in to it. It needs Bun.
func (d *Demo) AddPlugin(ctx context.Context) error {
	if err := os.CopyFS(d.folder, examples.All); err != nil {
		return err
	}
	options, err := json.Marshal(map[string]string{"baseURL": fakevendor.BaseURL(d.vendorURL, fakevendor.Chat)})
	if err != nil {
		return err
	}
	err = plugin.Update(d.App.Dir, func(doc *plugin.Document) error {
		doc.Plugins = append(doc.Plugins, plugin.Entry{Spec: filepath.Join(d.folder, "provider"), Options: options})
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := d.App.Plugins.Relist(ctx); err != nil {
		return err
	}
	state, err := d.App.Plugins.StartSignIn(ctx, plugins.SignInRequest{Provider: pluginID})
	for answered := -1; err == nil && !state.Done; {
		if q := state.Question; q != nil && q.Number != answered {
			answered = q.Number
			err = d.App.Plugins.AnswerSignIn(state.ID, q.Number, madeUpKey)
		} else {
			state, err = d.App.Plugins.AwaitSignIn(ctx, state.ID, state.Version)
		}
	}
	if err == nil && !state.Error.IsZero() {
		return fmt.Errorf("sign in to the example plugin: %s", state.Error)
	}
	return err
}

// Close stops everything and deletes the folder.
func (d *Demo) Close(ctx context.Context) (err error) {
	if d.Server != nil {
		err = d.Server.Stop(ctx)
	}
	d.vendor.Close()
	return errors.Join(err, os.RemoveAll(d.folder))
}
