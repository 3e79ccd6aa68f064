package agents

import (
	"context"
	"errors"

	"magpie/internal/agent"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// CheckDocuments says what would keep FollowRename from finishing.
func (s *Service) CheckDocuments() error {
	_, profilesErr := store.Read[profilesDocument](s.node.Dir, profilesFile)
	_, agentsErr := s.view()
	return errors.Join(profilesErr, agentsErr)
}

// FollowRename changes the models that agents and profiles name.
func (s *Service) FollowRename(ctx context.Context, rename func(string) string) error {
	renamed := func(choice agent.Choice) agent.Choice { return choice.Renamed(rename) }
	return errors.Join(s.editProfiles(renamed), s.renameInAgents(ctx, rename), s.renameInProjects(ctx, rename))
}

func (s *Service) editProfiles(edit func(agent.Choice) agent.Choice) error {
	return store.Update(s.node.Dir, profilesFile, func(doc *profilesDocument) error {
		for _, profile := range doc.Profiles {
			for id, choice := range profile.Agents {
				profile.Agents[id] = edit(choice)
			}
		}
		return nil
	})
}

// renameInAgents changes the agents' choices. The refresh that ends every edit
// then writes their files.
func (s *Service) renameInAgents(ctx context.Context, rename func(string) string) error {
	_, err := s.edit(ctx, func(e *agentEdit) error {
		for id, entry := range e.state.Agents {
			if d, err := e.find(id); err == nil && entry.Choice.Connected {
				// Its own picker may have moved it to a name that is about to go.
				status, _ := d.Status(e.tx, agent.SavedEnv(entry.Env), func(name string) bool { return rename(name) != name })
				if status.Switched != "" {
					entry.Choice = entry.Choice.With(agent.FieldModel, status.Switched)
				}
			}
			entry.Choice = entry.Choice.Renamed(rename)
			e.record(id, entry)
		}
		return nil
	})
	return err
}

// Replace puts agents and profiles on other models: replace gives each name's
// successor, or the name itself. Their lists of visible models stay as they are.
// Every agent is changed or, if one cannot take its new model, none.
func (s *Service) Replace(ctx context.Context, replace func(string) string) error {
	replaced := func(choice agent.Choice) agent.Choice {
		choice.Fields = choice.Renamed(replace).Fields
		return choice
	}
	_, err := s.edit(ctx, func(e *agentEdit) error {
		for _, d := range e.roster.Agents {
			if err := e.replace(ctx, d, replaced); err != nil {
				return problem.New("profile.notUsed", "no agent was changed, because of %s: %w", d.ID, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(s.editProfiles(replaced), s.renameInProjects(ctx, replace))
}

func (e *agentEdit) replace(ctx context.Context, d *agent.Descriptor, replaced func(agent.Choice) agent.Choice) error {
	entry, known := e.state.Agents[d.ID]
	if !known {
		return nil
	}
	was, _, _ := e.status(ctx, d) // if its file cannot be read, the saved choice stands
	entry.Choice = replaced(was)
	offer, err := e.service.offerTo(ctx, d)
	if err != nil {
		return err
	}
	for field, name := range entry.Choice.Models(d) {
		if _, err := offer.model(name); err != nil && name != was.Fields[field] {
			return err
		}
	}
	if entry.Choice.Equal(was) {
		return nil
	}
	e.record(d.ID, entry)
	if !entry.Choice.Connected {
		return nil
	}
	return e.renew(ctx, d, entry)
}
