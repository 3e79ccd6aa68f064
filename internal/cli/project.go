package cli

import (
	"context"

	"magpie/internal/app"
	"magpie/internal/ops/agents"
)

// setProjectModel is `magpie <agent> <model> --here`.
func setProjectModel(ctx context.Context, c *CLI, a *app.App, id string, words []string) error {
	if len(words) != 1 {
		return usagef("--here takes one model, or default")
	}
	model := words[0]
	if model == "off" {
		model = agents.Default
	}
	change, err := a.Agents.SetProject(ctx, id, ".", model)
	if err != nil {
		return err
	}
	err = c.show(change, func() {
		switch {
		case change.OwnModel != "":
			c.printf("In %s, %s is on %s, which the project's own file names.\n", change.Folder, id, change.OwnModel)
		case change.Model == "":
			c.printf("In %s, %s has no model of its own.\n", change.Folder, id)
		default:
			c.printf("In %s, %s uses %s. No key was written there.\n", change.Folder, id, c.paint(bold, change.Model))
		}
		for _, file := range change.Files {
			c.printf("  %s\n", c.paint(faint, file))
		}
	})
	if err != nil || !change.GatewayDown {
		return err
	}
	return offerGateway(ctx, c, a)
}

func printProjects(c *CLI, a agents.Agent) {
	for _, p := range a.Projects {
		if !p.Health.Troubled() {
			c.printf("%s uses %s in %s\n", a.ID, p.Model, p.Folder)
			continue
		}
		c.printf("%s was given %s in %s, but %s\n", c.paintHealth(p.Health, a.ID), p.Model, p.Folder, p.Health.Reason)
		if !p.Remedy.IsZero() {
			c.printf("  → %s\n", p.Remedy)
		}
	}
}

// warnOfGoneProjects names the projects that `disconnect --all` can only forget.
func warnOfGoneProjects(ctx context.Context, c *CLI, a *app.App) {
	list, _ := a.Agents.List(ctx) // the disconnection meets the same error
	for _, found := range list {
		for _, p := range found.Projects {
			if p.Gone() {
				c.warnf("%s is gone; if it has moved, its file still gives %s the model %s, which you must take out by hand", p.Folder, p.Agent, p.Model)
			}
		}
	}
}
