package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/imports"
	"magpie/internal/ops/transfer"
)

func importCommand(c *CLI) *cobra.Command {
	var (
		request      imports.Request
		yes, replace bool
	)
	cmd := &cobra.Command{
		Use:   "import [<file>]",
		Short: "Bring in your set-up from other programs, or restore an export",
		Long: `Find providers, keys, models, groups, MCP servers, skills and instructions in your
agents' own files, CC Switch and claude-code-router, and choose which to take. A file
may be a configuration of theirs, of CLIProxyAPI or of LiteLLM, or one of magpie's exports.

The other programs' files are only read, and their sign-ins stay with them.`,
		Example: `  magpie import
  magpie import ~/litellm/config.yaml --yes
  magpie import --only provider:deepseek,mcp:docs
  magpie import magpie.age`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			request.File = strings.Join(args, "")
			if !transfer.IsExport(request.File) {
				return importSetUp(ctx, c, a, request, yes)
			}
			if request.Items != nil || request.Share {
				return usagef("an export is restored whole and as it was, so it takes neither --only nor --share")
			}
			return restoreExport(ctx, c, a, request.File, replace)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "take everything, without asking")
	cmd.Flags().StringSliceVar(&request.Items, "only", nil, "take these, as kind:name, without asking")
	cmd.Flags().BoolVar(&request.Share, "share", false, "also give the MCP servers, skills and instructions to every installed agent")
	cmd.Flags().BoolVar(&replace, "replace", false, "restore an export over the set-up that is here")
	return c.withJSON(cmd)
}

func importSetUp(ctx context.Context, c *CLI, a *app.App, request imports.Request, yes bool) error {
	found, err := a.Imports.Find(ctx, request.File)
	if err != nil {
		return err
	}
	decided := yes || request.Items != nil
	if c.asJSON && !decided {
		return c.show(found, nil)
	}
	if !c.asJSON {
		printFound(c, found)
	}
	if !c.asJSON && len(found.Fresh()) == 0 && request.Items == nil {
		return nil
	}
	if !decided {
		if request.Items, err = askWhichItems(ctx, c, found.Fresh()); err != nil || len(request.Items) == 0 {
			return err
		}
	}
	waiting := c.progress("Asking the vendors for their models")
	result, err := a.Imports.Take(ctx, request)
	waiting.stop()
	if err != nil {
		return err
	}
	return c.show(result, func() { printImported(c, result, request.Share) })
}

func printFound(c *CLI, found *imports.Found) {
	fresh := found.Fresh()
	if len(fresh) > 0 {
		t := c.table("#>", "KIND", "NAME", "DETAILS", "FROM")
		for i, item := range fresh {
			t.add(i+1, item.Kind, item.Name, itemDetails(item), strings.Join(item.From, ", "))
		}
		t.print()
	}
	if len(found.Skipped) > 0 {
		c.printf("%s\n", c.paint(bold, "Left out:"))
	}
	for _, skipped := range found.Skipped {
		c.printf("  %s: %s\n", joinKnown(", ", skipped.Source, skipped.Name), skipped.Reason)
	}
	switch held := len(found.Items) - len(fresh); {
	case len(fresh) == 0 && held > 0:
		c.printf("There is nothing new: magpie has all %d already.\n", held)
	case len(fresh) == 0:
		c.printf("Nothing was found to import. `magpie provider add <preset>` adds a provider.\n")
	case held > 0:
		c.printf("magpie has %s already.\n", format.Plural(held, "other"))
	}
}

func itemDetails(item *imports.Item) string {
	const mostNamed = 3
	counted := func(names []string, noun string) string {
		if len(names) > mostNamed {
			return format.Plural(len(names), noun)
		}
		return strings.Join(names, ", ")
	}
	if item.State == imports.StateMore {
		return "adds " + joinKnown(", ", counted(item.Keys, "key"), counted(item.Models, "model"))
	}
	return joinKnown("  ", item.Detail, counted(item.Keys, "key"), counted(item.Models, "model"))
}

func askWhichItems(ctx context.Context, c *CLI, items []*imports.Item) (ids []string, err error) {
	for {
		answer, err := c.ask(ctx, "Import which? all, none, or numbers such as 1 3-5 [all]")
		if errors.Is(err, errNoAnswer) {
			c.notef("Nothing was imported. `--yes` takes all of it.\n")
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if ids, err = pickItems(items, answer); err == nil || !c.interactive() {
			return ids, err
		}
		c.notef("%s\n", c.paintErr(red, err.Error()))
	}
}

func pickItems(items []*imports.Item, answer string) (ids []string, err error) {
	switch strings.ToLower(answer) {
	case "none", "no", "n":
		return nil, nil
	case "", "all", "yes", "y":
		answer = "1-" + strconv.Itoa(len(items))
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(answer, ",", " ")) {
		from, to, _ := strings.Cut(word, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		if firstErr != nil || lastErr != nil || first < 1 || first > last || last > len(items) {
			return nil, fmt.Errorf("%.20q is not a number or range from 1 to %d", word, len(items))
		}
		for _, item := range items[first-1 : last] {
			ids = append(ids, item.ID)
		}
	}
	return ids, nil
}

func printImported(c *CLI, result *imports.Result, shared bool) {
	c.printf("%s Imported %s.\n", c.paint(green, "✓"), format.Plural(len(result.Taken), "item"))
	for _, warning := range result.Warnings {
		c.warnf("%s: %s", warning.Name, warning.Reason)
	}
	if i := slices.IndexFunc(result.Taken, (*imports.Item).InLibrary); i >= 0 && !shared {
		c.notef("The Library gives its new items to no agent yet. To give one to all: %s\n", shareCommand(result.Taken[i]))
	}
	if result.Model != "" {
		c.notef("Next, put an agent on a model: magpie claude %s\n", result.Model)
	}
}

func shareCommand(item *imports.Item) string {
	if item.Kind == imports.KindInstructions {
		return "magpie library instructions agents all"
	}
	return fmt.Sprintf("magpie library %s agents %s all", item.Kind, item.Name)
}
