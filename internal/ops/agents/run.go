package agents

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/problem"
)

// Run is an agent ready to be started on a model, with a gateway behind it.
type Run struct {
	Cmd *exec.Cmd

	scratch string
	release func(context.Context) error
}

// Close removes the run's files, and stops a gateway that only runs were using.
func (r *Run) Close(ctx context.Context) error {
	return errors.Join(os.RemoveAll(r.scratch), r.release(ctx))
}

// PrepareRun readies one run of an agent, editing none of its files. With no
// model it takes the one that the agent is connected to.
func (s *Service) PrepareRun(ctx context.Context, id, model string, args []string) (*Run, error) {
	id = s.ID(id)
	roster, _ := s.node.Roster() // runWiring has the same error
	if d := roster.Find(id); d != nil && len(args) > 0 && slices.Contains(d.Plain, args[0]) {
		cmd := exec.CommandContext(context.WithoutCancel(ctx), d.Bin, args...)
		return &Run{Cmd: cmd, release: func(context.Context) error { return nil }}, nil
	}
	w, err := s.runWiring(ctx, id, model)
	if err != nil {
		return nil, err
	}
	program, err := exec.LookPath(w.Agent.Bin)
	if err != nil {
		return nil, problem.New("agent.notInstalled", "%s is not installed: there is no `%s` on the PATH", w.Agent.Name, w.Agent.Bin)
	}
	// A key of its own, so that disconnecting the agent does not cut a run off.
	if w.Key, err = access.IssueAgentKey(s.node.Dir, id+"/run"); err != nil {
		return nil, err
	}
	if err := s.node.Reload(ctx); err != nil {
		return nil, err
	}
	run := &Run{}
	if w.URL, run.release, err = s.node.LeaseGateway(ctx); err != nil {
		return nil, err
	}
	var launch *agent.Launch
	if run.scratch, err = os.MkdirTemp("", "magpie-run-"); err == nil {
		launch, err = w.Launch(run.scratch)
	}
	if err != nil {
		return nil, errors.Join(err, run.Close(ctx))
	}
	// An interrupt is the agent's to handle, so it must not end the command.
	run.Cmd = exec.CommandContext(context.WithoutCancel(ctx), program, slices.Concat(launch.Args, args)...)
	run.Cmd.Env = launch.Environ(os.Environ())
	return run, nil
}

func (s *Service) runWiring(ctx context.Context, id, model string) (*agent.Wiring, error) {
	v, err := s.view()
	if err != nil {
		return nil, err
	}
	d, err := v.find(id)
	if err != nil {
		return nil, err
	}
	if d.Launch == nil {
		return nil, problem.New("agent.cannotRun", "%s takes its model only from its own files; connect it with `magpie %s <model>`", d.Name, d.ID)
	}
	if d.LaunchNeedsFiles && !v.state.Agents[id].Choice.Connected {
		return nil, problem.New("agent.connectFirst", "%s finds magpie's models only in its own files; first connect it with `magpie %s <model>`", d.Name, d.ID)
	}
	offer, err := s.offerTo(ctx, d)
	if err != nil {
		return nil, err
	}
	choice := agent.Choice{Visible: v.state.Agents[id].Choice.Visible}
	if model == "" {
		choice, _, err = v.status(ctx, d)
	} else {
		choice, err = offer.with(choice, agent.FieldModel, model)
	}
	if err = cmp.Or(err, offer.check(choice)); err != nil {
		return nil, err
	}
	return offer.wiring(choice, agent.ProcessEnv(), "")
}
