package plugins

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"magpie/internal/catalog"
	"magpie/internal/chatgpt"
	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/install"
	"magpie/internal/problem"

	"magpie/internal/settings"
	"magpie/internal/store"
)

// Login is the way to sign in under a name. Exactly one of Provider, Install and OwnLogin is set.
type Login struct {
	Plan *catalog.Plan // nil for the provider of any other plugin
	// Provider is the name to give StartSignIn.
	Provider string
	// Install says that InstallPlan must come first, if the user agrees.
	Install bool
	// OwnLogin says that the plan's own agent signs in, and UseOwnLogin is all there is to do.
	OwnLogin bool
}

// FindLogin takes a plan's name, or that of a plugin's provider.
func (s *Service) FindLogin(ctx context.Context, name string) (Login, error) {
	plan := catalog.FindPlan(name)
	switch {
	case plan != nil && plan.Preset == catalog.ClaudePlan:
		return Login{Plan: plan, OwnLogin: true}, nil
	case plan != nil && plan.Preset != "":
		return Login{Plan: plan, Provider: plan.Preset}, nil
	}
	wanted := []string{name}
	if plan != nil {
		wanted = append(wanted, plan.Pi)
	}
	for _, id := range wanted {
		if p, err := s.Provider(ctx, id); err == nil {
			return Login{Plan: plan, Provider: p.ID}, nil
		} else if !problem.IsNotFound(err) {
			return Login{}, err
		}
	}
	switch {
	case plan != nil:
		return Login{Plan: plan, Install: true}, nil
	case slices.Contains([]string{"gemini", "google", "antigravity"}, name):
		return Login{}, problem.NotFound("plan.google", "Google suspends accounts whose sign-in other programs use; `magpie provider add google` takes a key")
	case catalog.FindPreset(name) != nil:
		return Login{}, problem.NotFound("plan.takesKey", "%s takes a key, and has no sign-in; `magpie provider add %[1]s` adds it", name)
	}
	var ids []string
	for _, plan := range catalog.Plans() {
		ids = append(ids, plan.ID)
	}
	return Login{}, problem.NotFound("plan.unknown", "%.40q is neither a plugin's provider nor one of the plans: %s", name, strings.Join(ids, ", "))
}

// UseOwnLogin adds the provider that forwards an agent's own login, and returns its id.
func (s *Service) UseOwnLogin(ctx context.Context, plan *catalog.Plan) (string, error) {
	id, _, err := s.providers.AdoptPlan(ctx, plan.Preset)
	return id, err
}

// planPlugin hands magpie one of pi's built-in providers.
const planPlugin = `// Written by magpie login. The sign-in and the requests are pi's own.
import { builtinProviders } from "@earendil-works/pi-ai/providers/all"

export default (pi) => pi.registerProvider(builtinProviders().find(({ id }) => id === %q))
`

func (s *Service) planPluginPath(plan *catalog.Plan) string {
	return s.node.Dir.Path(plugin.PlansFolder, plan.ID+"-plan.js")
}

func (s *Service) writePlanPlugin(plan *catalog.Plan) error {
	return store.WriteFile(s.planPluginPath(plan), fmt.Appendf(nil, planPlugin, plan.Pi), 0o600)
}

// InstallPlan adds a plugin that serves a plan through pi, and returns its provider's id.
func (s *Service) InstallPlan(ctx context.Context, plan *catalog.Plan, progress install.Progress) (string, error) {
	if err := s.writePlanPlugin(plan); err != nil {
		return "", err
	}
	if _, err := s.Add(ctx, s.planPluginPath(plan), progress); err != nil {
		return "", err
	}
	p, err := s.Provider(ctx, plan.ID+"-plan")
	if err != nil {
		return "", err
	}
	return p.ID, nil
}

// chatGPTProvider describes the sign-in to ChatGPT as if a plugin gave it. It is
// nil unless name is that of the preset, or of a provider made from it.
func (s *Service) chatGPTProvider(ctx context.Context, name string) (*Provider, error) {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	served := snapshot.Provider(name)
	if served != nil && !served.SignsIn || served == nil && name != catalog.ChatGPTPlan {
		return nil, nil
	}
	p := &Provider{ID: name, OwnID: chatgpt.SignInID, Name: "ChatGPT", Methods: []host.Method{{Type: "oauth", Label: "Continue with ChatGPT"}}}
	p.Accounts, err = s.node.Host.Accounts(p.OwnID)
	for _, account := range p.Accounts {
		p.Methods = append(p.Methods, host.Method{Type: "oauth", Label: account.Name})
	}
	return p, err
}

// signInToChatGPT takes the index of a method: the first is for anyone, and the others for an account again.
func (s *Service) signInToChatGPT(ctx context.Context, p *Provider, method int) (dialogue, error) {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var again host.Account
	if method > 0 {
		again = p.Accounts[method-1]
	}
	record := snapshot.Records.Find(p.ID)
	proxy := cmp.Or(record.ProxyFor(again.ID, again.Name), settings.Proxy.Of(snapshot.Settings))
	return s.node.Host.SignInToChatGPT(ctx, again.ID, s.node.Connections.Via(proxy))
}

// useChatGPT puts a new sign-in to use.
func (s *Service) useChatGPT(ctx context.Context, f *signInFlow) (*Provider, error) {
	id, listError, err := s.providers.AdoptPlan(ctx, catalog.ChatGPTPlan)
	if err != nil {
		return nil, err
	}
	if !listError.IsZero() {
		warning := problem.Say("plan.noList", "its models could not be listed, so some that are shown may not be on the plan: %s", listError)
		f.edit(func(state *SignIn) { state.Warning = warning })
	}
	return s.chatGPTProvider(ctx, id)
}
