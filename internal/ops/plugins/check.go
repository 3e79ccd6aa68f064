package plugins

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/node"
	"magpie/internal/plugin"
	"magpie/internal/plugin/author"
	"magpie/internal/plugin/install"
	"magpie/internal/problem"
	"magpie/internal/settings"
	"magpie/internal/store"
)

// trial lists one plugin in a throw-away config folder, where it finds no
// sign-in and can spoil none. place puts the plugin there.
func (s *Service) trial(ctx context.Context, place func(scratch *Service) error) (list *List, err error) {
	home, err := os.MkdirTemp("", "magpie-trial-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	n, err := node.Open(node.Options{Home: home, CacheHome: s.node.CacheHome, Log: s.node.Log})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	scratch := New(n, s.rehearse, s.providers)
	values, err := settings.Load(s.node.Dir)
	if err != nil {
		return nil, err
	}
	err = store.Update(scratch.node.Dir, settings.File, func(theirs *settings.Values) error {
		*theirs = maps.Clone(values)
		maps.DeleteFunc(*theirs, func(key string, _ jsontext.Value) bool { return key != settings.Proxy.Key })
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := place(scratch); err != nil {
		return nil, err
	}
	return scratch.List(ctx)
}

// tryPlugin loads a staged package from where it lies, with its options.
func (s *Service) tryPlugin(ctx context.Context, p *plugin.Installed) ([]plugin.Kind, error) {
	list, err := s.trial(ctx, func(scratch *Service) error {
		return plugin.Update(scratch.node.Dir, func(doc *plugin.Document) error {
			doc.Plugins = []plugin.Entry{{Spec: p.Root, Options: p.Options}}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	if info := list.Plugins[0]; !info.Error.IsZero() {
		return nil, errors.New(strings.ReplaceAll(info.Error.Text, p.Root+string(os.PathSeparator), ""))
	}
	return list.Plugins[0].Kinds, nil
}

// Report is what checking a plugin found.
type Report struct {
	*List    `json:",embed"`  // with only that plugin in it, or none if its manifest is unsound
	Findings []author.Finding `json:"findings"`
}

// Failed reports whether any finding is an error.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f author.Finding) bool { return f.Fatal })
}

// Check loads a folder or file as magpie would, in a throw-away config
// folder, and reports its author's mistakes. options is JSON, or empty for none.
func (s *Service) Check(ctx context.Context, path, options string, progress install.Progress) (*Report, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, problem.Invalid("path", "plugin.noPath", "there is no folder or file %s", path)
	}
	source, err := plugin.PathSource(path)
	if err != nil {
		return nil, err
	}
	p := plugin.LoadFrom("", source, plugin.Entry{Spec: source.String()})
	if p.Err != nil {
		return &Report{&List{}, []author.Finding{{Fatal: true, Problem: problem.Describe(p.Err)}}}, nil
	}
	if options != "" {
		if err := s.readPluginOptions(p, options); err != nil {
			return nil, err
		}
	}
	list, err := s.trial(ctx, func(scratch *Service) error {
		installer, err := scratch.installer(progress)
		if err != nil {
			return err
		}
		if _, err := installer.Add(ctx, p.Spec); err != nil {
			return err
		}
		return scratch.editPluginEntry(p, func(e *plugin.Entry) { e.Options = p.Options })
	})
	if err != nil {
		return nil, err
	}
	return &Report{list, slices.Concat(findingsOfRun(list), author.Review(p))}, nil
}

// findingsOfRun lists the mistakes that only running the plugin shows.
func findingsOfRun(list *List) (found []author.Finding) {
	info := list.Plugins[0]
	if !info.Error.IsZero() {
		found = append(found, author.Finding{Fatal: true, Problem: problem.Say("review.broken", "it does not load: %s", info.Error), Fix: author.LoadFix(info.Error.Text)})
	}
	for _, warning := range info.Warnings {
		found = append(found, author.Finding{Fatal: true, Problem: warning})
	}
	if info.Error.IsZero() {
		found = append(found, author.ReviewExports(info.exports)...)
	}
	for _, name := range info.Unserved {
		found = append(found, author.Finding{
			Problem: problem.Say("review.unserved", "magpie does not serve %s", name),
			Fix:     problem.Say("review.doWithout", "check its spelling, and see that the plugin works without it"),
		})
	}
	for _, p := range list.Providers {
		if p.ID != p.OwnID {
			found = append(found, author.Finding{
				Problem: problem.Say("review.idTaken", "the provider id %q is taken, so agents will know it as %s", p.OwnID, p.ID),
				Fix:     problem.Say("review.chooseID", "choose an id that is only yours"),
			})
		}
		if len(p.Methods) == 0 {
			found = append(found, author.Finding{
				Fatal:   true,
				Problem: problem.Say("review.noMethod", "%s has no way to sign in", p.OwnID),
				Fix:     problem.Say("review.addMethod", `add { type: "api", label: "API key" } to auth.methods`),
			})
		}
		if len(p.Models) == 0 {
			found = append(found, author.Finding{
				Problem: problem.Say("review.noModels", "%s has no models before anyone signs in", p.OwnID),
				Fix:     problem.Say("review.declareModels", "declare them in a config hook, unless provider.models lists them for each account"),
			})
		}
	}
	return found
}

// Create writes a working plugin of that kind into a new or empty folder.
func Create(kind, folder string) (*author.Created, error) {
	if !slices.Contains(author.Kinds(), author.Canonical(kind)) {
		return nil, problem.Invalid("kind", "input.choice", "%q is not one of %s", kind, strings.Join(author.Kinds(), ", "))
	}
	created, err := author.New(author.Canonical(kind), folder)
	return created, problem.At("folder", err)
}
