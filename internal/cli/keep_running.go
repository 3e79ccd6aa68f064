package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"magpie/internal/app"
)

// offerGateway is for when an agent has just come to need a gateway, and none runs.
func offerGateway(ctx context.Context, c *CLI, a *app.App) error {
	if c.asJSON {
		return nil
	}
	if !c.interactive() {
		noteNoGateway(c)
		return nil
	}
	variables, err := a.Autostart.KeyVariables()
	if err != nil {
		return err
	}
	variables = slices.DeleteFunc(variables, func(name string) bool { return os.Getenv(name) == "" })
	if len(variables) > 0 {
		c.notef("A service would keep $%s of this shell, in a file that only you can read.\n", strings.Join(variables, ", $"))
	}
	agreed, err := c.confirm(ctx, "No gateway is running. Start one now, and at each login?", true)
	if err != nil || !agreed {
		noteNoGateway(c)
		return err
	}
	notAtLogin, err := a.Autostart.KeepRunning(ctx, variables)
	switch {
	case err != nil:
		return err
	case notAtLogin.IsZero():
		c.printf("The gateway is running, and starts at each login. `magpie daemon uninstall` undoes that.\n")
	default:
		c.printf("The gateway is running. After a restart, run `magpie daemon start`.\n")
		c.warnf("it cannot start at login: %s", notAtLogin)
	}
	return nil
}

// confirm asks until the answer is yes or no. An empty one is the usual one, and none at all is no.
func (c *CLI) confirm(ctx context.Context, question string, usual bool) (bool, error) {
	choices := " [y/N]"
	if usual {
		choices = " [Y/n]"
	}
	for {
		answer, err := c.ask(ctx, question+choices)
		if errors.Is(err, errNoAnswer) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		switch strings.ToLower(answer) {
		case "":
			return usual, nil
		case "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
}
