package imports

import (
	"context"
	"slices"

	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/store"
)

// takeProviders saves the chosen providers and groups in one step. A group
// brings the providers that it needs.
func (s *Service) takeProviders(ctx context.Context, p *plan, chosen map[*Item]bool, result *Result) error {
	var groups []route.Group
	for _, g := range p.providers.groups {
		if !chosen[g.item] {
			continue
		}
		groups = append(groups, g.Group)
		for _, d := range g.needs {
			chosen[d.item] = d.item.State != StateHave
		}
	}
	drafts := slices.DeleteFunc(slices.Clone(p.providers.drafts), func(d *draft) bool { return !chosen[d.item] })
	if len(drafts)+len(groups) == 0 {
		return nil
	}
	err := store.Update(s.node.Dir, provider.File, func(doc *document) error { return doc.add(drafts, groups) })
	if err != nil {
		return err
	}
	var added []*provider.Config
	for _, d := range drafts {
		if !d.stored && !d.Off && s.keysAreHere(d, result) {
			added = append(added, d.Config)
		}
	}
	failures := s.areas.FetchLists(ctx, added)
	for _, c := range added {
		if reason := failures[c.ID]; !reason.IsZero() {
			result.Warnings = append(result.Warnings, Warning{c.ID, problem.Say("import.noList", "its model list could not be read: %s", reason)})
		}
	}
	if err := s.node.Changed(ctx); err != nil {
		return err
	}
	return s.review(ctx, drafts, groups, result)
}

var errChanged = problem.New("import.changed", "the providers were edited meanwhile; import again")

func (doc *document) add(drafts []*draft, groups []route.Group) error {
	providers := provider.Document{Providers: doc.Providers}
	for _, d := range drafts {
		c := providers.Find(d.ID)
		switch {
		case d.stored != (c != nil):
			return errChanged
		case d.stored:
			c.SetKeys(append(c.AllKeys(), d.newKeys...))
			c.Models = addNew(c.Models, d.newModels...)
		default:
			c = d.Config
			doc.Providers = append(doc.Providers, c)
		}
		if err := c.Check(); err != nil {
			return problem.New("provider.in", "provider %s: %w", c.ID, err)
		}
	}
	taken := map[string]bool{}
	for _, g := range doc.Groups {
		taken[g.ID] = true
	}
	if slices.ContainsFunc(groups, func(g route.Group) bool { return taken[g.ID] }) {
		return errChanged
	}
	doc.Groups = append(doc.Groups, groups...)
	return nil
}

// keysAreHere warns of each key that is kept in a variable which is not set.
func (s *Service) keysAreHere(d *draft, result *Result) bool {
	here := true
	for _, key := range d.newKeys {
		if _, err := s.node.Vault.Reveal(d.ID, key); err != nil {
			result.Warnings = append(result.Warnings, Warning{d.ID, problem.Describe(err)})
			here = false
		}
	}
	return here
}

// review warns of group members that cannot be used, and finds a model to suggest.
func (s *Service) review(ctx context.Context, drafts []*draft, groups []route.Group, result *Result) error {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, g := range groups {
		for _, name := range g.Members {
			if _, err := snapshot.Table.Describe(name); err != nil {
				result.Warnings = append(result.Warnings, Warning{route.GroupPrefix + g.ID, problem.Describe(err)})
			}
		}
	}
	for _, d := range drafts {
		p := snapshot.Provider(d.ID)
		warned := slices.ContainsFunc(result.Warnings, func(w Warning) bool { return w.Name == d.ID })
		if p != nil && !p.Off && !warned && len(p.Models) > 0 {
			result.Model = p.ID + "/" + p.Models[0].ID
			break
		}
	}
	return nil
}
