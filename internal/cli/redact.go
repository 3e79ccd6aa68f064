package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/ops/redaction"
	"magpie/internal/redact"
)

func redactCommand(*CLI) *cobra.Command {
	return &cobra.Command{
		Use:   "redact",
		Short: "Keep secrets from vendors",
		Long:  "Redaction replaces secrets with placeholders before a request leaves, and puts them back in the reply.",
		Example: `  magpie settings set redact true
  magpie settings set redactPersonal true
  magpie settings set redactWords "Project Kestrel,acme.internal"
  magpie redact test < .env`,
	}
}

func redactTestCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "test [<text>…|-]",
		Short: "Show what a text would become",
		Long:  "Show what a vendor would get in place of a text, which is read from standard input if none is given. Nothing is sent.",
		Example: `  magpie redact test 'DB_PASSWORD=hunter2'
  magpie redact test < .env`,
		Args: cobra.ArbitraryArgs,
		RunE: c.run(func(_ context.Context, a *app.App, args []string) error {
			text, err := redactInput(c, args)
			if err != nil {
				return err
			}
			preview, err := a.Redaction.Preview(text)
			if err != nil {
				return err
			}
			return c.show(preview, func() { printRedaction(c, preview) })
		}),
	})
}

func redactInput(c *CLI, args []string) (string, error) {
	if text := strings.Join(args, " "); len(args) > 0 && text != "-" {
		return text, nil
	}
	if c.interactive() {
		c.notef("Paste the text, then press Ctrl-D.\n")
	}
	text, err := io.ReadAll(c.In)
	return string(text), err
}

func printRedaction(c *CLI, preview redaction.Preview) {
	c.printf("%s\n", strings.TrimSuffix(preview.Text, "\n"))
	outcomes := map[redact.Action]string{redact.Mask: "masked", redact.Warn: "sent as it is, with a warning", redact.Block: "blocked"}
	var order []redact.Finding
	counts := map[redact.Finding]int{}
	for _, finding := range preview.Findings {
		group := redact.Finding{Kind: finding.Kind, Action: finding.Action}
		counts[group]++
		if counts[group] == 1 {
			order = append(order, group)
		}
	}
	for _, group := range order {
		c.notef("%s: %d %s\n", group.Kind, counts[group], outcomes[group.Action])
	}
	switch {
	case len(order) == 0:
		c.notef("Nothing to mask.\n")
	case preview.Blocked:
		c.notef("A request with this text would be refused.\n")
	}
	if !preview.On {
		c.notef("Redaction is off, so this is only a preview: `magpie settings set redact true` turns it on.\n")
	}
}
