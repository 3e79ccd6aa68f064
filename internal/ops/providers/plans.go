package providers

import (
	"context"
	"slices"

	"magpie/internal/catalog"
	"magpie/internal/chatgpt"
	"magpie/internal/problem"
	"magpie/internal/provider"
)

// AdoptPlan adds the provider of a plan's preset if there is none, and asks it
// for its models. It returns its id, and why its list could not be had.
func (s *Service) AdoptPlan(ctx context.Context, preset string) (id string, listError problem.Message, err error) {
	doc, err := provider.Load(s.node.Dir)
	if err != nil {
		return "", listError, err
	}
	i := slices.IndexFunc(doc.Providers, func(c *provider.Config) bool { return c.Preset == preset })
	if i >= 0 {
		listError = s.fetchFirstList(ctx, doc.Providers[i])
		return doc.Providers[i].ID, listError, s.node.Changed(ctx)
	}
	added, err := s.Add(ctx, NewProvider{Name: preset})
	if err != nil {
		return "", listError, err
	}
	return added.ID, added.ListError, nil
}

// pointToLogin refuses a new provider with no address whose name is that of a plan.
func pointToLogin(name string) error {
	if plan := catalog.FindPlan(name); plan != nil {
		return problem.Invalid("url", "provider.isPlan", "%s is a plan that you sign in to: `magpie login %s`", plan.Name, plan.ID)
	}
	return nil
}

// signOutUnused forgets the sign-ins to ChatGPT once no provider has them.
func (s *Service) signOutUnused() error {
	doc, err := provider.Load(s.node.Dir)
	if err != nil || slices.ContainsFunc(doc.Providers, (*provider.Config).SignsIn) {
		return err
	}
	accounts, err := s.node.Host.Accounts(chatgpt.SignInID)
	for _, account := range accounts {
		if err := s.node.Host.SignOut(account.ID); err != nil {
			return err
		}
	}
	return err
}
