package imports

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"magpie/internal/foreign"
	"magpie/internal/problem"
	"magpie/internal/route"
)

// groupDraft is a new group, and the providers that it needs.
type groupDraft struct {
	route.Group
	item  *Item
	needs []*draft
}

var errNameTaken = problem.New("import.nameTaken", "another of that name is here already, and is kept")

func (p *providerPlan) makeGroups(groups []foreign.Group, stored []route.Group) {
	members := map[string][]string{}
	for _, g := range stored {
		members[g.ID] = g.Members
	}
	for _, g := range groups {
		d := p.draftGroup(g)
		if len(d.Members) == 0 {
			continue // its providers are among the skipped
		}
		// A name for one model that has that name already needs no group.
		if _, model, _ := strings.Cut(d.Members[0], "/"); len(d.Members) == 1 && model == g.Name {
			continue
		}
		held, taken := members[d.ID]
		switch {
		case taken && !slices.Equal(held, d.Members):
			p.found.skip(g.Source, g.Name, errNameTaken)
			continue
		case taken:
			d.item.State = StateHave
		}
		members[d.ID] = d.Members
		p.groups = append(p.groups, d)
		p.found.Items = append(p.found.Items, d.item)
	}
}

func (p *providerPlan) draftGroup(g foreign.Group) groupDraft {
	d := groupDraft{Group: route.Group{ID: groupID(g.Name)}}
	if d.ID != g.Name && len(g.Name) <= maxName {
		d.Name = g.Name
	}
	if g.Ordered {
		d.Routing = route.Order
	}
	for _, member := range g.Members {
		owner := p.byEndpoint[member.Endpoint]
		if owner == nil {
			continue
		}
		name := owner.ID + "/" + member.Model
		d.Members = addNew(d.Members, name)
		d.needs = addNew(d.needs, owner)
		if member.When != nil {
			rule := *member.When
			rule.Use = name
			d.Rules = append(d.Rules, rule)
		}
	}
	d.item = newItem(KindGroup, d.ID, StateNew)
	d.item.From = []string{g.Source}
	d.item.Models = d.Members
	return d
}

// groupID keeps as much of a name as a group's id may have.
func groupID(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '_'
	})
	return cmp.Or(strings.Trim(strings.Join(words, "-"), "."), "imported")
}
