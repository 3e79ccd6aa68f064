package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"magpie/internal/health"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
)

// Loss is what an edit is about to take away: a provider, some of its models or
// one of its accounts; a group or one of its members; or a plugin's providers.
type Loss struct {
	Provider string
	Models   []string
	Account  string

	Group  string
	Member string

	Plugin string // its spec

	// ForNow says that it is switched off and not removed.
	ForNow bool
}

// Impact is what a Loss would do.
type Impact struct {
	Uses []Use
	// Replaceable is set if Replace would mend any of them.
	Replaceable bool

	after health.Judge
}

// ImpactOf finds what depends on something that is about to go, directly or
// through a group, and changes nothing.
func (a *App) ImpactOf(ctx context.Context, loss Loss) (Impact, error) {
	s, before, err := a.Health(ctx)
	if err != nil {
		return Impact{}, err
	}
	impact := Impact{after: before}
	impact.after.Table = s.Table.With(loss.providersLeft(s), loss.groupsLeft(s))
	impact.Uses = hurt(slices.DeleteFunc(a.uses(ctx, s), loss.takesAlong), before, impact.after)
	impact.Replaceable = slices.ContainsFunc(impact.Uses, impact.replaces)
	return impact, nil
}

// takesAlong reports whether the user goes with the loss.
func (l Loss) takesAlong(u Use) bool {
	switch u.Kind {
	case UserFallback:
		return u.Owner == l.Provider && l.Models == nil && l.Account == ""
	case UserGroup, UserPatterns, UserClassifier:
		return u.Owner == l.Group && l.Member == ""
	}
	return false
}

func (l Loss) providersLeft(s *node.Snapshot) (left []*provider.Provider) {
	for _, p := range s.Providers {
		if p.ID != l.Provider && (l.Plugin == "" || p.Plugin != l.Plugin) {
			left = append(left, p)
			continue
		}
		edit := provider.Config{Fallback: p.Fallback}
		switch {
		case l.Account != "":
			edit.AccountsOff = []string{l.Account}
		case l.Models != nil:
			edit.HiddenModels = l.Models
		case l.ForNow:
			edit.Off = true
		default:
			continue
		}
		left = append(left, edit.Apply(p))
	}
	return left
}

func (l Loss) groupsLeft(s *node.Snapshot) (left []route.Group) {
	for _, g := range s.Groups {
		if g.ID == l.Group && l.Member == "" {
			continue
		}
		if g.ID == l.Group {
			g.Off = append(slices.Clone(g.Off), l.Member)
		}
		left = append(left, g)
	}
	return left
}

// replaces reports whether Replace gives a use another model. A gateway key
// keeps its lists, since another model there would widen what it may use, and
// few models can search. A group that remains is mended through its members.
func (i Impact) replaces(u Use) bool {
	if u.Kind == UserKey || u.Kind == UserKeyAccount || u.Kind == UserSearcher || u.Kind == UserPatterns {
		return false
	}
	name, err := i.after.Table.Canonical(u.Name)
	return err != nil || !strings.HasPrefix(name, route.GroupPrefix)
}

// Replace puts the agents, profiles, groups and fallbacks of an impact on
// another model. Call it before the edit that has the impact.
func (a *App) Replace(ctx context.Context, impact Impact, model string) error {
	model, err := impact.after.Table.Canonical(model)
	if err != nil {
		return problem.At("replacement", err)
	}
	if report := impact.after.Model(model, health.Caller{Agent: health.AnyAgent}); !report.Serves() {
		return problem.Invalid("replacement", "use.badReplacement", "%s could not serve either: %s", model, report.Reason)
	}
	replace := func(name string) string {
		if slices.ContainsFunc(impact.Uses, func(u Use) bool { return u.Name == name && impact.replaces(u) }) {
			return model
		}
		return name
	}
	// Agents come first, as only they can refuse a model.
	if err := a.Agents.Replace(ctx, replace); err != nil {
		return problem.Rename("replacement", err)
	}
	return errors.Join(a.Groups.Replace(ctx, replace), a.Providers.ReplaceFallbacks(replace), a.Changed(ctx))
}
