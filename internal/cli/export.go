package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/transfer"
)

const passphraseVariable = "MAGPIE_PASSPHRASE" //nolint:gosec // a variable's name

func exportCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "export <file>",
		Short: "Write the whole set-up and its usage to one encrypted file",
		Long: `Write providers with their keys and sign-ins, groups, settings, plugins, the Library,
the agents' choices and the ledger to one file, encrypted with age. The passphrase
is asked for, or taken from ` + passphraseVariable + ".",
		Example: `  magpie export magpie.age
  magpie import magpie.age    on the other machine`,
		Args: cobra.ExactArgs(1),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			passphrase, err := askNewPassphrase(ctx, c)
			if err != nil {
				return err
			}
			waiting := c.progress("Encrypting")
			exported, err := a.Transfer.Export(ctx, args[0], passphrase)
			waiting.stop()
			if err != nil {
				return err
			}
			return c.show(exported, func() {
				c.printf("Wrote %s (%s bytes). `magpie import` restores it.\n", exported.File, format.Number(exported.Bytes))
				for _, warning := range exported.Warnings {
					c.warnIfAny(warning)
				}
			})
		}),
	})
}

// askPassphrase trims the variable as it does what is typed, so that either opens the file.
func askPassphrase(ctx context.Context, c *CLI) (string, error) {
	if given := strings.TrimSpace(os.Getenv(passphraseVariable)); given != "" {
		return given, nil
	}
	passphrase, err := c.askSecret(ctx, "Passphrase")
	if errors.Is(err, errNoAnswer) {
		return "", errors.New("give the passphrase on standard input, or in " + passphraseVariable)
	}
	return passphrase, err
}

// askNewPassphrase has one that was typed unseen repeated, since a slip would lock the file for good.
func askNewPassphrase(ctx context.Context, c *CLI) (string, error) {
	passphrase, err := askPassphrase(ctx, c)
	if err != nil || !c.interactive() || os.Getenv(passphraseVariable) != "" {
		return passphrase, err
	}
	again, err := c.askSecret(ctx, "Once more")
	if err == nil && again != passphrase {
		return "", errors.New("the two passphrases differ")
	}
	return passphrase, err
}

func restoreExport(ctx context.Context, c *CLI, a *app.App, file string, replace bool) error {
	if a.Transfer.HasSetUp() && !replace {
		return transfer.ErrHasSetUp // before the passphrase is typed in vain
	}
	passphrase, err := askPassphrase(ctx, c)
	if err != nil {
		return err
	}
	waiting := c.progress("Restoring")
	restored, err := a.Transfer.Restore(ctx, file, passphrase, replace)
	waiting.stop()
	if err != nil {
		return err
	}
	err = c.show(restored, func() {
		c.printf("%s Restored %s, and the ledger.\n", c.paint(green, "✓"), format.Plural(len(restored.Providers), "provider"))
		if len(restored.Agents) > 0 {
			c.printf("Connected %s.\n", strings.Join(restored.Agents, ", "))
		}
		if replace {
			c.printf("What was here before is in %s.\n", restored.Backup)
		}
		for _, warning := range restored.Warnings {
			c.warnIfAny(warning)
		}
	})
	if status, statusErr := a.Status(ctx); err != nil || statusErr != nil || status.Running || len(restored.Agents) == 0 {
		return errors.Join(err, statusErr)
	}
	return offerGateway(ctx, c, a)
}
