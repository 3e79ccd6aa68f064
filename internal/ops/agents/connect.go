package agents

import (
	"context"
	"errors"
	"fmt"

	"magpie/internal/agent"
	"magpie/internal/format"
)

// Default clears the field that is set to it; for the model, it disconnects.
const Default = "default"

// Change is the outcome of changing an agent.
type Change struct {
	Agent Agent `json:"agent"`
	// Files are those of the agent's that were written.
	Files []string `json:"files"`
	// GatewayDown is set if the agent now needs a gateway, and none runs.
	GatewayDown bool `json:"gatewayDown,omitzero"`
}

// Set sets fields of an agent. Setting the model connects it, or with
// Default or the agent's own earlier model takes it back.
func (s *Service) Set(ctx context.Context, id string, fields []format.Pair) (Change, error) {
	return s.change(ctx, id, func(d *agent.Descriptor, choice agent.Choice, status agent.Status) (agent.Choice, error) {
		offer, err := s.offerTo(ctx, d)
		for _, field := range fields {
			isOwn := field.Value == status.Own && !offer.has(field.Value)
			if field.Key == agent.FieldModel && (field.Value == Default || isOwn) {
				return agent.Choice{Visible: choice.Visible}, nil
			}
			if err != nil {
				break
			}
			choice, err = offer.with(choice, field.Key, field.Value)
			choice.Connected = choice.Connected || field.Key == agent.FieldModel
		}
		return choice, err
	})
}

// Connect connects an agent with the fields that it has. That switches on
// one that has no model, and mends one that has drifted.
func (s *Service) Connect(ctx context.Context, id string) (Change, error) {
	return s.change(ctx, id, func(_ *agent.Descriptor, choice agent.Choice, _ agent.Status) (agent.Choice, error) {
		choice.Connected = true
		return choice, nil
	})
}

// Disconnect puts back what an agent had, and withdraws its key.
func (s *Service) Disconnect(ctx context.Context, id string) (Change, error) {
	return s.change(ctx, id, func(_ *agent.Descriptor, choice agent.Choice, _ agent.Status) (agent.Choice, error) {
		return agent.Choice{Visible: choice.Visible}, nil
	})
}

// DisconnectAll takes every connected agent back, in every project too. One that fails does not
// hold up the others.
func (s *Service) DisconnectAll(ctx context.Context) (changes []Change, err error) {
	v, err := s.view()
	if err != nil {
		return nil, err
	}
	if len(v.state.Projects) > 0 {
		err = s.clearProjects(ctx)
	}
	for _, id := range v.wired() {
		if change, failed := s.Disconnect(ctx, id); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", id, failed))
		} else {
			changes = append(changes, change)
		}
	}
	return changes, err
}

type decision func(*agent.Descriptor, agent.Choice, agent.Status) (agent.Choice, error)

func (s *Service) change(ctx context.Context, id string, decide decision) (change Change, err error) {
	var d *agent.Descriptor
	e, err := s.edit(ctx, func(e *agentEdit) (err error) {
		if d, err = e.find(id); err != nil {
			return err
		}
		choice, status, _ := e.status(ctx, d) // apply meets the same error, if the file matters
		if choice, err = decide(d, choice, status); err != nil {
			return err
		}
		return e.apply(ctx, d, choice)
	})
	if err != nil {
		return change, err
	}
	change = e.outcome(ctx, d)
	change.Files = e.files
	return change, nil
}

// outcome finishes one agent's change, once it is committed.
func (e *agentEdit) outcome(ctx context.Context, d *agent.Descriptor) Change {
	change := Change{Agent: e.describe(ctx, d)}
	if change.Agent.Connected {
		change.GatewayDown = !e.gateway.Running
		e.service.welcome(ctx, d.ID)
	}
	return change
}
