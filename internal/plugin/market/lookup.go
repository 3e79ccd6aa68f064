package market

import (
	"context"
	"os"
	"slices"
	"strings"

	"magpie/internal/plugin"
	"magpie/internal/problem"
)

// Lookup returns the spec that a bare name stands for in the list: a plugin's
// short name, its shown name or one of its providers. Any other is left as typed.
func (m *Market) Lookup(ctx context.Context, typed string) (spec string, err error) {
	name, version, hasVersion := strings.Cut(strings.TrimSpace(typed), "@")
	_, statErr := os.Stat(typed)
	isBare := name != "" && !strings.ContainsAny(typed, `/\:`) && statErr != nil && !plugin.NamesModule(typed)
	if !isBare || slices.Contains(plugin.ReadyMade(), name) {
		return typed, nil
	}
	listings, listErr := m.Suggested(ctx)
	var found []string
	for _, listing := range listings {
		if listing.Spec == name {
			return typed, nil
		}
		if listing.Source == FromList && listing.goesBy(name) && !slices.Contains(found, listing.Spec) {
			found = append(found, listing.Spec)
		}
	}
	switch {
	case len(found) > 1:
		return "", problem.New("plugin.ambiguous", "%q could be %s: give the one you mean in full", name, strings.Join(found, " or "))
	case len(found) == 1 && hasVersion:
		return found[0] + "@" + version, nil
	case len(found) == 1:
		return found[0], nil
	case listErr != nil && plugin.ShortName(name) == name:
		// The list may well have it, and on npm a short name is likely a stranger's.
		return "", problem.New("market.unsure", "%w; give the package's full name, or npm:%s to take that package from npm", listErr, name)
	}
	return typed, nil
}

func (l *Listing) goesBy(name string) bool {
	is := func(other string) bool { return strings.EqualFold(other, name) }
	return is(plugin.ShortName(l.Spec)) || is(l.Name) || slices.ContainsFunc(l.Providers, is)
}
