package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/control"
	"magpie/internal/node"
	"magpie/internal/pause"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/tools"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/store"
)

// running is how the plugins on Bun fare in the gateway, by spec.
type running struct {
	Throws   map[string][]host.Throw `json:"throws"`
	Outdated []string                `json:"outdated"`
}

const (
	runningQuery control.Query[control.None, running]      = "running-plugins"
	restartQuery control.Query[control.None, control.None] = "restart-plugins"
)

func (s *Service) answerAuthors(server *node.Server) {
	runningQuery.Answer(server.Queries, func(context.Context, control.None) (running, error) {
		return running{s.node.Host.Throws(), s.node.Host.Outdated()}, nil
	})
	restartQuery.Answer(server.Queries, func(ctx context.Context, none control.None) (control.None, error) {
		s.node.Host.Restart()
		return none, s.node.Refresh(ctx)
	})
	server.Go(s.warnOfOutdatedCode)
}

// warnOfOutdatedCode says once of each plugin that its files are newer than what runs.
func (s *Service) warnOfOutdatedCode(ctx context.Context) {
	const lookEvery = 5 * time.Second
	var told []string
	for pause.For(ctx, lookEvery) {
		outdated := s.node.Host.Outdated()
		for _, spec := range outdated {
			if !slices.Contains(told, spec) {
				s.node.Log.Warn("a plugin's files are newer than the code that runs; `magpie plugin reload` loads them", "plugin", spec)
			}
		}
		told = outdated
	}
}

// Reload has the running gateway load every plugin afresh, and lists them.
// Replies under way finish on the old code.
func (s *Service) Reload(ctx context.Context) (list *List, hasGateway bool, err error) {
	_, err = restartQuery.Ask(ctx, s.node.Control, control.None{})
	hasGateway = !errors.Is(err, control.ErrNoGateway)
	if err != nil && hasGateway {
		return nil, true, err
	}
	if list, err = s.List(ctx); err != nil {
		return nil, hasGateway, err
	}
	return list, hasGateway, s.node.Changed(ctx) // so that it has the new listing
}

// CallTool runs a tool as an agent would. name is the one that agents see, or the
// plugin's own if no other tool has it. The error of a throw ends with its stack.
func (s *Service) CallTool(ctx context.Context, name, arguments string) (string, error) {
	tool, err := s.findTool(ctx, name)
	if err != nil {
		return "", err
	}
	var args jsontext.Value
	if err := store.Decode("arguments", []byte(cmp.Or(strings.TrimSpace(arguments), "{}")), &args); err != nil {
		return "", err
	}
	text, err := tool.Run(ctx, s.node.Host, args)
	if thrown, ok := errors.AsType[*provider.ThrownError](err); ok {
		return "", fmt.Errorf("%w\n%s", err, strings.ReplaceAll(thrown.Trace, " at ", "\n  at "))
	}
	return text, err
}

func (s *Service) findTool(ctx context.Context, name string) (*tools.Tool, error) {
	listing, err := s.Listing(ctx)
	if err != nil {
		return nil, err
	}
	var all []tools.Tool
	if slices.ContainsFunc(listing.Plugins, givesTools) {
		if all, err = tools.List(ctx, s.node.Host); err != nil {
			return nil, err
		}
	}
	found := slices.DeleteFunc(slices.Clone(all), func(t tools.Tool) bool { return t.Name != name })
	if len(found) == 0 {
		found = slices.DeleteFunc(all, func(t tools.Tool) bool { return t.OwnName != name })
	}
	switch {
	case len(found) == 0:
		return nil, s.missingTool(ctx, name)
	case len(found) > 1:
		return nil, problem.New("plugin.ambiguous", "%q could be %s: give the one you mean in full", name, found[0].Name+" or "+found[1].Name)
	case found[0].Error != "":
		return nil, problem.New("plugin.toolLeftOut", "the tool %s is left out: %s", name, found[0].Error)
	}
	return &found[0], nil
}

// missingTool adds why any plugin that could have the tool does not load.
func (s *Service) missingTool(ctx context.Context, name string) error {
	missing := problem.NotFound("plugin.noTool", "no plugin that is on has the tool %q; `magpie plugin` lists them", name)
	list, err := s.Known(ctx)
	if err != nil {
		return errors.Join(missing, err)
	}
	return errors.Join(missing, list.LoadError())
}

// LoadError names each plugin that is on and does not load, with the reason.
func (list *List) LoadError() error {
	var reasons []error
	for _, p := range list.Plugins {
		if !p.Off && !p.Error.IsZero() {
			reasons = append(reasons, problem.New("plugin.namedDoesNotLoad", "%s does not load: %s", p.Name, p.Error))
		}
	}
	return errors.Join(reasons...)
}
