package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/health"
	"magpie/internal/ops/providers"
	"magpie/internal/problem"
	"magpie/internal/provider"
)

// providerFieldsHelp lists the fields. Neighbours with the same help share a line.
func providerFieldsHelp() string {
	var help strings.Builder
	line := func(usage, text string) {
		gap := " "
		if utf8.RuneCountInString(usage) > 15 {
			gap = "   "
		}
		help.WriteString(strings.TrimRight(fmt.Sprintf("\n  %-15s%s%s", usage, gap, text), " "))
	}
	help.WriteString("Fields (an empty value clears one):")
	line("key=", "the key, env:NAME, or - to be asked for it")
	var usages []string
	for i, field := range provider.Fields {
		usages = append(usages, field.Name+"="+field.Syntax)
		if i+1 == len(provider.Fields) || provider.Fields[i+1].Help != field.Help {
			line(strings.Join(usages, " "), field.Help)
			usages = nil
		}
	}
	line(provider.HeaderPrefix+"<Name>=", "a header for every request")
	return help.String()
}

func providerAddCommand(c *CLI) *cobra.Command {
	var key providers.NewKey
	cmd := &cobra.Command{
		Use:   "add <preset|name> [<key>] [field=value…]",
		Short: "Add a provider, from a preset or by its address",
		Long: `Add a provider, from a preset or by its address. A key that is not given is
asked for unseen, or read from standard input.

` + providerFieldsHelp(),
		Example: `  magpie provider add deepseek
  magpie provider add openai env:OPENAI_API_KEY
  magpie provider add azure resource=my-resource --keychain
  magpie provider add bedrock credentials=my-aws-profile region=eu-west-1
  magpie provider add lab url=http://10.0.0.5:8000/v1 key=secret models=qwen3,glm-5`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.complete(presetIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			in := providers.NewProvider{Name: args[0], Key: key}
			rest := args[1:]
			if len(rest) > 0 && !looksLikeField(rest[0]) {
				rest[0] = "key=" + rest[0]
			}
			var err error
			if in.Fields, err = parsePairs(rest); err != nil {
				return err
			}
			in.Fields, _ = takeKeyField(in.Fields, &in.Key)
			if !slices.Contains(rest, "key=") {
				in.AskKey = func(required bool) (string, error) { return askKey(ctx, c, in.Name, required) }
			}
			added, err := a.Providers.Add(ctx, in)
			if err != nil {
				return err
			}
			warnOfUnsetKey(c, in.Key.Secret)
			return c.show(added, func() { printAddedProvider(c, added) })
		}),
	}
	keyFlags(cmd, &key)
	return c.withJSON(cmd)
}

func printAddedProvider(c *CLI, p *providers.Added) {
	c.printf("Added %s with %s.\n", c.paint(bold, p.ID), format.Plural(len(p.Models), "model"))
	if p.Health.Level == health.Problem {
		if !p.ListError.IsZero() && p.Health.Fix.Action != health.SignIn { // with nobody signed in, it says the same
			p.Health.Reason = problem.Join([]problem.Message{p.Health.Reason, p.ListError}, ": ")
		}
		c.warnOfHealth(p.Health)
		return
	}
	if !p.ListError.IsZero() {
		c.warnf("its own model list could not be read: %s", p.ListError)
	}
	if len(p.Models) == 0 {
		c.notef("Any id works as %s/<model>. To list some: magpie provider models %s <id>…\n", p.ID, p.ID)
	} else if isTerminal(c.Err) {
		c.notef("Try it: magpie provider test %s\n", p.ID)
	}
}

// looksLikeField tells field=value from a key, which may end in = signs.
func looksLikeField(arg string) bool {
	name, value, ok := strings.Cut(arg, "=")
	return ok && (len(name) < 16 || strings.HasPrefix(name, provider.HeaderPrefix) || strings.Trim(value, "=") != "")
}

func keyFlags(cmd *cobra.Command, key *providers.NewKey) {
	cmd.Flags().StringVar(&key.Name, "key-name", "", "a name for the key, shown in usage")
	cmd.Flags().BoolVar(&key.Keychain, "keychain", false, "keep the key in the OS keychain, not in the config folder")
}

// takeKeyField moves key= out of fields, and reports whether it says to ask.
func takeKeyField(fields []format.Pair, key *providers.NewKey) (rest []format.Pair, ask bool) {
	for _, field := range fields {
		if field.Key == "key" {
			ask = readKeyArgument(field.Value, key)
		} else {
			rest = append(rest, field)
		}
	}
	return rest, ask
}

func readKeyArgument(arg string, key *providers.NewKey) (ask bool) {
	key.Keychain = key.Keychain || arg == provider.Keychain
	ask = arg == "-" || arg == provider.Keychain
	if !ask {
		key.Secret = arg
	}
	return ask
}

func askKey(ctx context.Context, c *CLI, id string, required bool) (string, error) {
	label := "Key for " + id
	if !required {
		label += ", if it needs one"
	}
	secret, err := c.askSecret(ctx, label)
	if errors.Is(err, errNoAnswer) {
		err = nil
	}
	if err == nil && secret == "" && required {
		return "", fmt.Errorf("key: %s needs one: give it as an argument or on standard input", id)
	}
	return secret, err
}

func warnOfUnsetKey(c *CLI, secret string) {
	if name, ok := strings.CutPrefix(secret, "env:"); ok && os.Getenv(name) == "" {
		c.warnf("%s is not set here; the gateway reads it from its own environment", name)
	}
}

func providerSetCommand(c *CLI) *cobra.Command {
	var key providers.NewKey
	cmd := &cobra.Command{
		Use:   "set <id> <field=value>…",
		Short: "Change a provider's fields",
		Long:  "Change a provider's fields, all or none.\n\n" + providerFieldsHelp(),
		Example: `  magpie provider set openrouter header.X-Title=magpie
  magpie provider set openai proxy=socks5://127.0.0.1:1080 routing=rotate`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: c.complete(providerIDs),
		RunE: c.runNamingUses(func(ctx context.Context, a *app.App, args []string) error {
			fields, err := parsePairs(args[1:])
			if err != nil {
				return err
			}
			if slices.Contains(args, "key=") {
				return fmt.Errorf("key: to remove a key, use `magpie provider key %s rm`", args[0])
			}
			fields, ask := takeKeyField(fields, &key)
			if ask {
				if key.Secret, err = askKey(ctx, c, args[0], true); err != nil {
					return err
				}
			}
			changed, err := a.Providers.Set(ctx, args[0], providers.Change{Fields: fields, Key: key})
			if err != nil {
				return err
			}
			id := changed.ID
			c.printf("Changed %s.\n", id)
			if !changed.ListError.IsZero() {
				c.warnf("its models are as they were, since the vendor did not list them: %s", changed.ListError)
			}
			warnOfUnsetKey(c, key.Secret)
			if id != args[0] {
				noteRename(ctx, c, a, args[0], id)
			}
			warnOfFailingProvider(ctx, c, a, id)
			return nil
		}),
	}
	keyFlags(cmd, &key)
	return cmd
}

func noteRename(ctx context.Context, c *CLI, a *app.App, was, now string) {
	if uses, _ := a.UsesOfProvider(ctx, now); len(uses) > 0 { // the rename is done, and this is only news
		c.notef("These have followed:\n")
		c.noteUses(uses)
	}
	c.notef("A running gateway answers to %s/… until it stops. Your own programs must then ask for %s/….\n", was, now)
}

// warnOfFailingProvider follows a change of a provider or its keys.
func warnOfFailingProvider(ctx context.Context, c *CLI, a *app.App, id string) {
	p, err := a.Providers.Get(ctx, id)
	if err != nil {
		return // the change is made, and this is only advice
	}
	failing := func(account providers.Account) bool { return account.Health.Level == health.Problem }
	if p.Health.Level == health.Problem || slices.ContainsFunc(p.Accounts, failing) {
		c.warnOfHealth(p.Health)
	}
}
