package app

import (
	"context"
	"maps"
	"slices"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/health"
	"magpie/internal/node"
	"magpie/internal/ops/agents"
	"magpie/internal/problem"
	"magpie/internal/route"
	"magpie/internal/settings"
)

// UserKind is a sort of thing that names models or accounts.
type UserKind string

// The kinds.
const (
	UserAgent      UserKind = "agent"
	UserProject    UserKind = "project"
	UserProfile    UserKind = "profile"
	UserGroup      UserKind = "group"
	UserPatterns   UserKind = "patterns" // a group's, taken together
	UserClassifier UserKind = "classifier"
	UserFallback   UserKind = "fallback"
	UserSearcher   UserKind = "searcher"
	UserKey        UserKind = "key"
	UserKeyAccount UserKind = "keyAccount"
)

// Use is one place where the configuration names a model, a group or an account.
type Use struct {
	Kind UserKind
	// Owner is the agent's, profile's or key's name, or the group's or provider's id.
	Owner string
	// Field is the agent's field, a project's folder, or in a profile the agent and its field.
	Field string
	Name  string
}

// Describe says who uses what.
func (u Use) Describe() problem.Message {
	switch u.Kind {
	case UserAgent:
		return problem.Say("use.agent", "%s has %s as its %s", u.Owner, u.Name, u.Field)
	case UserProject:
		return problem.Say("use.project", "%s has %s in %s", u.Owner, u.Name, u.Field)
	case UserProfile:
		return problem.Say("use.profile", "the profile %s has %s for %s", u.Owner, u.Name, u.Field)
	case UserGroup:
		return problem.Say("use.group", "the group %s has the member %s", u.Owner, u.Name)
	case UserPatterns:
		return problem.Say("use.patterns", "the group %s has no other members", u.Owner)
	case UserClassifier:
		return problem.Say("use.classifier", "the group %s has the classifier %s", u.Owner, u.Name)
	case UserFallback:
		return problem.Say("use.fallback", "the provider %s falls back on %s", u.Owner, u.Name)
	case UserSearcher:
		return problem.Say("use.searcher", "web search is done by %s", u.Name)
	}
	return problem.Say("use.key", "the gateway key %s lists %s", u.Owner, u.Name)
}

// uses lists every Use there is. A document that cannot be read adds none,
// so that it holds up no edit of another.
func (a *App) uses(ctx context.Context, s *node.Snapshot) []Use {
	uses := a.agentUses(ctx)
	for _, g := range s.Groups {
		for _, name := range g.Members {
			uses = append(uses, Use{Kind: UserGroup, Owner: g.ID, Name: name})
		}
		if len(g.Match) > 0 {
			uses = append(uses, Use{Kind: UserPatterns, Owner: g.ID, Name: route.GroupPrefix + g.ID})
		}
		if g.Classifier != "" {
			uses = append(uses, Use{Kind: UserClassifier, Owner: g.ID, Name: g.Classifier})
		}
	}
	for _, p := range s.Providers {
		for _, name := range p.Fallback {
			uses = append(uses, Use{Kind: UserFallback, Owner: p.ID, Name: name})
		}
	}
	if name := settings.Searcher.Of(s.Settings); strings.Contains(name, "/") {
		uses = append(uses, Use{Kind: UserSearcher, Name: name})
	}
	return append(uses, a.keyUses()...)
}

func (a *App) agentUses(ctx context.Context) (uses []Use) {
	list, _ := a.Agents.List(ctx)
	for _, found := range list {
		for _, field := range found.Fields {
			if found.State != agents.Off && field.Name != agent.FieldEffort && field.Value != "" {
				uses = append(uses, Use{UserAgent, found.Name, field.Name, field.Value})
			}
		}
		for _, p := range found.Projects {
			uses = append(uses, Use{UserProject, found.Name, p.Folder, p.Model})
		}
	}
	profiles, _ := a.Agents.ProfilesOf(ctx, list)
	for _, profile := range profiles {
		for _, id := range slices.Sorted(maps.Keys(profile.Agents)) {
			choice := profile.Agents[id]
			for _, field := range slices.Sorted(maps.Keys(choice.Fields)) {
				if choice.Connected && field != agent.FieldEffort {
					uses = append(uses, Use{UserProfile, profile.Name, id + " " + field, choice.Fields[field]})
				}
			}
		}
	}
	return uses
}

func (a *App) keyUses() (uses []Use) {
	ring, _ := a.Keyring()
	for _, key := range ring.Keys {
		names := slices.Clone(key.Models)
		for _, limit := range key.Limits {
			if limit.Model != "" && !slices.Contains(names, limit.Model) {
				names = append(names, limit.Model)
			}
		}
		for _, name := range names {
			uses = append(uses, Use{Kind: UserKey, Owner: key.Name, Name: name})
		}
		for _, name := range key.Accounts {
			if !slices.Contains(names, name) {
				uses = append(uses, Use{Kind: UserKeyAccount, Owner: key.Name, Name: name})
			}
		}
	}
	return uses
}

// standing ranks how well what is used works, from 0 for a name that nothing has.
// So removing a provider hurts its users even if it had no key.
func (u Use) standing(judge health.Judge) int {
	report := judge.ModelEntry(u.Name)
	prefix, _, _ := strings.Cut(u.Name, "/")
	p := judge.Table.Provider(prefix)
	_, unknown := judge.Table.Canonical(u.Name)
	exists := unknown == nil || (p != nil && route.IsPattern(u.Name))
	if u.Kind == UserKeyAccount {
		report = judge.AccountEntry(u.Name)
		exists = p != nil
	}
	switch {
	case report.Level == health.OK:
		return 4
	case report.Level == health.Warning:
		return 3
	case !exists:
		return 0
	case p != nil && p.Off:
		return 1
	}
	return 2
}

func hurt(uses []Use, before, after health.Judge) []Use {
	return slices.DeleteFunc(uses, func(u Use) bool { return u.standing(after) >= u.standing(before) })
}

// WatchUses returns a function that lists what has been left worse off by the
// edits made since. With a configuration that does not load, it lists nothing.
func (a *App) WatchUses(ctx context.Context) (hurtSince func() []Use) {
	_, before, errBefore := a.Health(ctx)
	return func() []Use {
		s, after, err := a.Health(ctx)
		if err != nil || errBefore != nil {
			return nil
		}
		return hurt(a.uses(ctx, s), before, after)
	}
}

// UsesOfProvider lists what names a provider's models or accounts.
func (a *App) UsesOfProvider(ctx context.Context, id string) ([]Use, error) {
	s, err := a.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(a.uses(ctx, s), func(u Use) bool { return !strings.HasPrefix(u.Name, id+"/") }), nil
}
