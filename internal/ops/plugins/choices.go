package plugins

import (
	"context"
	"slices"

	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/upkeep"
	"magpie/internal/problem"
)

// Switch is a choice that a provider's plugin leaves to the user.
type Switch struct {
	host.Switch
	On bool `json:"on"`
}

// CheckIn is a provider's daily check-in.
type CheckIn struct {
	On   bool             `json:"on"`
	Last []AccountCheckIn `json:"last"` // of the accounts that have made one
}

// AccountCheckIn is one account's last check-in.
type AccountCheckIn struct {
	Account string `json:"account"` // its name
	upkeep.CheckIn
}

func (p *Provider) addChoices(listed *host.Provider, doc *plugin.Document, checkIns map[string]upkeep.CheckIn) {
	for _, declared := range listed.Switches {
		on, chosen := doc.Switches[p.OwnID][declared.Key]
		if !chosen {
			on = declared.Default
		}
		p.Switches = append(p.Switches, Switch{declared, on})
	}
	if !listed.ChecksIn {
		return
	}
	p.CheckIn = &CheckIn{On: slices.Contains(doc.CheckIn, p.OwnID)}
	for _, account := range p.Accounts {
		if last, found := checkIns[account.ID]; found {
			p.CheckIn.Last = append(p.CheckIn.Last, AccountCheckIn{account.Name, last})
		}
	}
}

// SetSwitch sets one of a provider's switches, and lists its models again. Before
// a switch with a question is turned on, confirm is called, and its error stops the change.
func (s *Service) SetSwitch(ctx context.Context, providerName, key string, on bool, confirm func(question plugin.Label) error) (*Provider, error) {
	p, err := s.Provider(ctx, providerName)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(p.Switches, func(known Switch) bool { return known.Key == key })
	if at < 0 {
		return nil, problem.NotFound("plugin.noSwitch", "%s has no switch %q; `magpie plugin switch %[1]s` lists them", p.ID, key)
	}
	if chosen := p.Switches[at]; on && !chosen.On && chosen.Confirm.Title != "" {
		if err := confirm(chosen.Confirm); err != nil {
			return nil, err
		}
	}
	err = plugin.Update(s.node.Dir, func(doc *plugin.Document) error {
		if doc.Switches == nil {
			doc.Switches = map[string]map[string]bool{}
		}
		if doc.Switches[p.OwnID] == nil {
			doc.Switches[p.OwnID] = map[string]bool{}
		}
		doc.Switches[p.OwnID][key] = on
		return nil
	})
	if err != nil {
		return nil, err
	}
	if _, err := s.pluginChanged(ctx, p.Plugin); err != nil {
		return nil, err
	}
	return s.Provider(ctx, p.ID)
}

// ProviderThatChecksIn is Provider, for one that must have a check-in.
func (s *Service) ProviderThatChecksIn(ctx context.Context, name string) (*Provider, error) {
	p, err := s.Provider(ctx, name)
	if err == nil && p.CheckIn == nil {
		return nil, problem.New("plugin.noCheckIn", "the plugin of %s has no check-in", p.ID)
	}
	return p, err
}

// SwitchCheckIn turns a provider's daily check-in on or off.
func (s *Service) SwitchCheckIn(ctx context.Context, providerName string, on bool) (*Provider, error) {
	p, err := s.ProviderThatChecksIn(ctx, providerName)
	if err != nil {
		return nil, err
	}
	err = plugin.Update(s.node.Dir, func(doc *plugin.Document) error {
		doc.CheckIn = slices.DeleteFunc(doc.CheckIn, func(id string) bool { return id == p.OwnID })
		if on {
			doc.CheckIn = append(doc.CheckIn, p.OwnID)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.CheckIn.On = on
	return p, s.node.Reload(ctx)
}

// CheckInNow checks in each of a provider's accounts, whether or not it is due.
func (s *Service) CheckInNow(ctx context.Context, providerName string) (*Provider, error) {
	p, err := s.ProviderThatChecksIn(ctx, providerName)
	if err != nil {
		return nil, err
	}
	if len(p.Accounts) == 0 {
		return nil, problem.New("signIn.signedOut", "%s is signed out", p.ID)
	}
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	listed := slices.DeleteFunc(slices.Clone(snapshot.Listing.Providers), func(other *host.Provider) bool { return other.ID != p.OwnID })
	if err := upkeep.CheckInAll(ctx, s.node.Host, listed, true); err != nil {
		return nil, err
	}
	return s.Provider(ctx, p.ID)
}
