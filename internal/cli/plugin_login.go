package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/ops/plugins"
	"magpie/internal/plugin/host"
	"magpie/internal/problem"
)

func pluginLoginCommand(c *CLI) *cobra.Command {
	var noOpen bool
	var request plugins.SignInRequest
	cmd := &cobra.Command{
		Use:   "login <provider> [<method>]",
		Short: "Sign in to a plugin's provider",
		Long: `Sign in to a plugin's provider. Signing in as someone else adds an account.
If a sign-in has expired, the new one takes its place, unless it is someone else's.

Name the method by its number or label; without one, you are asked if there are
several. When standard input is not a terminal, each line answers one question.`,
		Example: `  magpie plugin login acme
  magpie plugin login acme 2
  echo "$ACME_KEY" | magpie plugin login acme "API key"`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: c.complete(pluginProviderIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			request.Provider = args[0]
			request.Method = strings.Join(args[1:], "")
			return signIn(ctx, c, a, request, !noOpen)
		}),
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the sign-in page's address without opening it")
	accountFlags(cmd, &request)
	return c.withJSON(cmd)
}

// accountFlags adds the flags that say which account a sign-in is for.
func accountFlags(cmd *cobra.Command, request *plugins.SignInRequest) {
	cmd.Flags().StringVar(&request.Account, "account", "", "the account to sign in to again, by id or name")
	cmd.Flags().BoolVar(&request.New, "new", false, "add an account, even if one has expired")
}

func signIn(ctx context.Context, c *CLI, a *app.App, request plugins.SignInRequest, open bool) error {
	state, err := a.Plugins.StartSignIn(ctx, request)
	if err != nil {
		return err
	}
	terminal := &signInTerminal{c: c, app: a, open: open}
	if state, err = terminal.follow(ctx, state); err != nil {
		return err
	}
	return c.show(state, func() {
		c.printf("%s Signed in to %s%s. Its models are %s/<model>.\n", c.paint(green, "✓"), state.Name, asAccount(*state.Account, state.Provider), state.Provider)
		c.warnIfAny(state.Warning)
	})
}

func signOut(ctx context.Context, c *CLI, a *app.App, provider, account string) error {
	accounts, err := a.Plugins.SignOut(ctx, provider, account)
	for _, account := range accounts {
		c.printf("Signed out of %s%s.\n", provider, asAccount(account, provider))
	}
	if err == nil && len(accounts) == 0 {
		c.printf("Nobody is signed in to %s.\n", provider)
	}
	return err
}

func asAccount(account host.Account, provider string) string {
	if strings.TrimSuffix(provider, "-plugin") == account.Name {
		return ""
	}
	return " as " + account.Name
}

func pluginProviderIDs(ctx context.Context, a *app.App) (ids []string, err error) {
	listing, err := a.Plugins.Listing(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range listing.Providers {
		ids = append(ids, p.ID)
	}
	return ids, nil
}

// signInTerminal shows a sign-in's steps and reads the answers.
type signInTerminal struct {
	c    *CLI
	app  *app.App
	open bool

	noticesShown int
	asked        *host.Step
	// typed is not nil while a line is being read. A read cannot be taken back,
	// so one that outlives its question answers the next.
	typed chan typedLine
}

type typedLine struct {
	text string
	err  error
}

func (t *signInTerminal) follow(ctx context.Context, state plugins.SignIn) (plugins.SignIn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		if t.typed != nil {
			<-t.typed // lets it put the terminal back
		}
	}()
	states := t.watch(ctx, state)
	for !state.Done {
		t.present(ctx, state)
		select {
		case state = <-states:
		case line := <-t.typed:
			if err := t.answer(state.ID, line); err != nil {
				return state, err
			}
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
	t.present(ctx, state)
	if !state.Error.IsZero() {
		return state, state.Error.Err()
	}
	return state, nil
}

func (t *signInTerminal) watch(ctx context.Context, state plugins.SignIn) <-chan plugins.SignIn {
	states := make(chan plugins.SignIn)
	go func() {
		for !state.Done {
			var err error
			if state, err = t.app.Plugins.AwaitSignIn(ctx, state.ID, state.Version); err != nil {
				state = plugins.SignIn{Done: true, Error: problem.Describe(err)}
			}
			select {
			case states <- state:
			case <-ctx.Done():
				return
			}
		}
	}()
	return states
}

func (t *signInTerminal) present(ctx context.Context, state plugins.SignIn) {
	c := t.c
	for ; t.noticesShown < len(state.Notices); t.noticesShown++ {
		notice := state.Notices[t.noticesShown]
		if notice.URL != "" {
			c.notef("Open %s\n", c.paintErr(bold, notice.URL))
			if t.open {
				openBrowser(notice.URL)
			}
		}
		if notice.Message != "" {
			c.notef("%s\n", notice.Message)
		}
	}

	question := state.Question
	if question == nil || t.asked != nil && t.asked.Number == question.Number {
		return
	}
	t.asked = question
	if question.Problem != "" {
		c.notef("%s\n", c.paintErr(red, question.Problem))
	}
	label, read := strings.TrimRight(question.Message, ": "), c.ask
	for i, option := range question.Options {
		c.notef("  %d. %s\n", i+1, strings.TrimSpace(option.Label+"  "+c.paintErr(faint, option.Hint)))
	}
	switch {
	case question.Kind == host.StepSelect:
		label += " [1]"
	case question.Placeholder != "":
		label += " (" + question.Placeholder + ")"
	}
	if question.Kind == host.StepPassword {
		read = c.askSecret
	}
	if t.typed != nil {
		c.notef("\n%s: ", label)
		return
	}
	typed := make(chan typedLine, 1)
	t.typed = typed
	go func() {
		text, err := read(ctx, label)
		typed <- typedLine{text, err}
	}()
}

func (t *signInTerminal) answer(id string, line typedLine) error {
	t.typed = nil
	switch question := t.asked; {
	case line.err == nil, question.Optional && question.Kind == host.StepPassword && question.Problem == "":
	case question.Spare:
		return nil
	default:
		return line.err
	}
	err := t.app.Plugins.AnswerSignIn(id, t.asked.Number, line.text)
	if problem.FieldOf(err) != "" && t.c.interactive() {
		t.c.notef("%s\n", t.c.paintErr(red, err.Error()))
		t.asked = nil
		return nil
	}
	return err
}

func pluginLogoutCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:   "logout <provider> [<account>]",
		Short: "Sign out of a plugin's provider",
		Long:  "Forget one account of a plugin's provider or, with none named, all of them.",
		Example: `  magpie plugin logout acme
  magpie plugin logout acme ada@example.com`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: c.complete(pluginProviderIDs),
		RunE: c.runNamingUses(func(ctx context.Context, a *app.App, args []string) error {
			return signOut(ctx, c, a, args[0], strings.Join(args[1:], ""))
		}),
	}
}

func pluginUseCommand(c *CLI) *cobra.Command {
	return &cobra.Command{
		Use:               "use <plugin> <provider>",
		Short:             "Pick the plugin that serves a provider",
		Long:              "Pick which plugin serves a provider that several sign in to. Without a pick, the one added last does.",
		Example:           "  magpie plugin use my-acme acme",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: c.complete(nil, pluginProviderIDs),
		RunE: c.run(func(ctx context.Context, a *app.App, args []string) error {
			p, err := a.Plugins.Use(ctx, args[0], args[1])
			if err == nil {
				c.printf("%s now serves %s.\n", args[0], p.ID)
			}
			return err
		}),
	}
}
