package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/agent"
	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/agents"
)

func lsCommand(c *CLI) *cobra.Command {
	var all bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "ls",
		Short: "List the installed agents and their models",
		Example: `  magpie ls
  magpie claude deepseek/deepseek-v4-pro  put one on a model
  magpie claude default                   put it back`,
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			list, err := checkAgents(ctx, a)
			if err != nil {
				return err
			}
			list = slices.DeleteFunc(list, func(a agents.Checkup) bool { return !all && !a.Installed && a.Plugin == "" && len(a.Projects) == 0 })
			return c.show(list, func() {
				printAgents(c, list)
				printNotices(ctx, c, a)
				connected := slices.ContainsFunc(list, func(a agents.Checkup) bool { return a.Connected })
				if status, err := a.Status(ctx); connected && err == nil && !status.Running {
					noteNoGateway(c)
				}
			})
		}),
	})
	cmd.Flags().BoolVarP(&all, "all", "a", false, "also those that are not installed")
	return cmd
}

// checkAgents looks at the agents as if they were started here, as the doctor does.
func checkAgents(ctx context.Context, a *app.App) ([]agents.Checkup, error) {
	folder, _ := os.Getwd() // a folder that is gone is no project's
	return a.Agents.Check(ctx, folder)
}

func noteNoGateway(c *CLI) {
	c.notef("No gateway is running. Start one with `magpie daemon start`, or for good with `magpie daemon install`.\n")
}

func printAgents(c *CLI, list []agents.Checkup) {
	if len(list) == 0 {
		c.notef("No agent is installed. `magpie ls --all` lists those that magpie knows.\n")
		return
	}
	t := c.table("AGENT", "NAME", "MODEL", "STATE")
	for _, a := range list {
		model := a.Model
		if model == "" {
			model = c.paint(faint, agents.Default)
		}
		t.add(a.ID, a.Name, model, agentState(c, a.Agent))
	}
	t.print()
	for _, a := range list {
		printAgentProblems(c, a)
	}
}

func agentState(c *CLI, a agents.Agent) string {
	if !a.Installed {
		return c.paint(faint, "not installed")
	}
	return c.paintHealth(a.Health, string(a.State))
}

func printAgentProblems(c *CLI, a agents.Checkup) {
	printProjects(c, a.Agent)
	for _, reason := range a.Problems {
		c.printf("%s %s\n", c.paint(yellow, a.ID+":"), reason)
	}
	if advice := a.Health.Fix.Advice(); !advice.IsZero() {
		c.printf("  → %s\n", advice)
	}
	for _, override := range a.Overrides {
		c.printf("%s %s\n  → %s\n", c.paint(yellow, a.ID+":"), override.Problem, override.Remedy)
	}
}

func agentCommand(c *CLI) *cobra.Command {
	var here bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "<agent> [[<field>] <value>]",
		Short: "Put an agent on a model, or back on its own",
		Example: `  magpie claude                           show its fields
  magpie claude deepseek/deepseek-v4-pro  connect it
  magpie claude groq/qwen3 --here         in this project only
  magpie claude effort high               set another field
  magpie claude effort default            clear that field
  magpie claude on                        connect it again, as it was
  magpie claude default                   put back what it had`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.completeAgent,
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			id, words := a.Agents.ID(args[0]), args[1:]
			if !slices.Contains(a.Agents.IDs(), id) {
				return c.unknownCommand(id)
			}
			if here {
				return setProjectModel(ctx, c, a, id, words)
			}
			if len(words) == 0 {
				list, err := checkAgents(ctx, a)
				i := slices.IndexFunc(list, func(a agents.Checkup) bool { return a.ID == id })
				if i < 0 {
					return cmp.Or(err, c.unknownCommand(id))
				}
				found := list[i]
				return c.show(found, func() { printAgent(c, found) })
			}
			change, err := changeAgent(ctx, a, id, words)
			if err != nil {
				return err
			}
			down := change.GatewayDown
			err = c.show(change, func() {
				change.GatewayDown = false // the offer below says so
				printAgentChanges(c, change)
			})
			if err != nil || !down {
				return err
			}
			return offerGateway(ctx, c, a)
		}),
	})
	cmd.Flags().BoolVar(&here, "here", false, "set the model for the project in this folder only")
	return cmd
}

func changeAgent(ctx context.Context, a *app.App, id string, words []string) (agents.Change, error) {
	switch strings.Join(words, " ") {
	case "on":
		return a.Agents.Connect(ctx, id)
	case "off", agents.Default:
		return a.Agents.Disconnect(ctx, id)
	}
	if len(words)%2 == 1 {
		if last := words[len(words)-1]; !strings.Contains(last, "/") && isAgentField(ctx, a, id, last) {
			return agents.Change{}, usagef("%s needs a value; `magpie %s` shows the one it has", last, id)
		}
		words = append([]string{agent.FieldModel}, words...)
	}
	var fields []format.Pair
	for pair := range slices.Chunk(words, 2) {
		fields = append(fields, format.Pair{Key: pair[0], Value: pair[1]})
	}
	return a.Agents.Set(ctx, id, fields)
}

func isAgentField(ctx context.Context, a *app.App, id, word string) bool {
	found, _ := a.Agents.Get(ctx, id) // the change that follows has the same errors
	return word != found.OwnModel && slices.ContainsFunc(found.Fields, func(f agents.Field) bool { return f.Name == word })
}

func printAgent(c *CLI, a agents.Checkup) {
	c.printf("%s: %s\n%s\n\n", c.paint(bold, a.Name), agentState(c, a.Agent), c.paint(faint, a.Config))
	t := c.table("FIELD", "VALUE", "MEANING")
	for _, field := range a.Fields {
		value := field.Value
		if field.Name == agent.FieldModel {
			value = a.Model
		}
		if value == "" {
			value = c.paint(faint, agents.Default)
		}
		t.add(field.Name, value, c.paint(faint, field.Help))
	}
	t.print()
	for _, own := range a.OwnModels {
		c.printf("Without magpie it has %s (%s, from %s).\n", own.Value, own.Model, own.Direct)
	}
	printAgentProblems(c, a)
}

func printAgentChanges(c *CLI, changes ...agents.Change) {
	for _, change := range changes {
		a := change.Agent
		line := a.Name + " is on its own settings"
		switch {
		case a.State == agents.Failing:
			line = a.Name + " is set to " + c.paint(bold, a.Model)
		case a.Connected && a.Model != "":
			line = a.Name + " is connected to " + c.paint(bold, a.Model)
		case a.Connected:
			line = a.Name + " is connected"
		}
		for _, field := range a.Fields {
			if field.Name != agent.FieldModel && field.Value != "" {
				line += ", " + field.Name + " " + field.Value
			}
		}
		c.printf("%s.\n", line)
		for _, file := range change.Files {
			c.printf("  %s\n", c.paint(faint, file))
		}
		c.warnOfHealth(a.Health)
		if a.Connected && !a.Notice.IsZero() {
			c.notef("%s\n", a.Notice)
		}
	}
	if slices.ContainsFunc(changes, func(change agents.Change) bool { return change.GatewayDown }) {
		noteNoGateway(c)
	}
}

func disconnectCommand(c *CLI) *cobra.Command {
	var all bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "disconnect <agent>|--all",
		Short: "Put agents back on their own settings",
		Example: `  magpie disconnect codex
  magpie disconnect --all`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.complete(agentIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			if all == (len(args) == 1) {
				return usagef("name an agent, or give --all")
			}
			if !all {
				change, err := a.Agents.Disconnect(ctx, a.Agents.ID(args[0]))
				if err != nil {
					return err
				}
				return c.show(change, func() { printAgentChanges(c, change) })
			}
			warnOfGoneProjects(ctx, c, a)
			changes, failed := a.Agents.DisconnectAll(ctx)
			if len(changes) == 0 && failed == nil {
				c.notef("No agent is connected.\n")
			}
			if err := c.show(changes, func() { printAgentChanges(c, changes...) }); err != nil {
				return err
			}
			return failed
		}),
	})
	cmd.Flags().BoolVar(&all, "all", false, "every connected agent")
	return cmd
}

func agentIDs(_ context.Context, a *app.App) ([]string, error) { return a.Agents.IDs(), nil }

// agentModels completes the models of the agent that args start with.
func agentModels(args []string) completer {
	return func(ctx context.Context, a *app.App) (ids []string, err error) {
		list, err := a.Agents.Models(ctx, args[0])
		for _, m := range list.Models {
			ids = append(ids, m.ID)
		}
		return ids, err
	}
}

// completeAgentThenModels completes an agent, and after it any number of models.
func (c *CLI) completeAgentThenModels(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return c.complete(agentIDs, agentModels(args))(cmd, args[:min(len(args), 1)], typed)
}

func (c *CLI) completeAgent(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	values := func(ctx context.Context, a *app.App) ([]string, error) {
		found, err := a.Agents.Get(ctx, args[0])
		candidates := []string{agents.Default}
		for _, field := range found.Fields {
			if len(args) == 1 {
				candidates = append(candidates, field.Name)
			} else if args[1] == field.Name && field.Choices != nil {
				for _, choice := range field.Choices {
					candidates = append(candidates, string(choice))
				}
				return candidates, nil
			}
		}
		models, _ := agentModels(args)(ctx, a)
		return append(candidates, models...), err
	}
	return c.complete(agentIDs, values, values)(cmd, args, typed)
}
