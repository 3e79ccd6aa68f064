package plugins

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"magpie/internal/chatgpt"
	"magpie/internal/plugin/host"
	"magpie/internal/problem"
)

// signInLife bounds a sign-in that nobody finishes.
const signInLife = 30 * time.Minute

// SignIn is the state of a sign-in to a plugin's provider. The terminal and
// the window drive it alike: show the notices, ask the question, and wait for
// the next version until it is done.
type SignIn struct {
	ID       string      `json:"id"`
	Version  int         `json:"version"` // rises with every change
	Provider string      `json:"provider"`
	Name     string      `json:"name"`              // the provider's
	Renews   string      `json:"renews,omitempty"`  // the id of the account that it is meant to replace
	Notices  []host.Step `json:"notices"`           // all so far; a URL is http or https
	Question *host.Step  `json:"question,omitzero"` // nil while the plugin works or waits

	Done    bool            `json:"done"`
	Error   problem.Message `json:"error,omitzero"`
	Warning problem.Message `json:"warning,omitzero"` // of a sign-in that succeeded
	Account *host.Account   `json:"account,omitzero"`
}

type signInFlow struct {
	cancel context.CancelFunc

	mu      sync.Mutex
	state   SignIn
	changed chan struct{} // closed at the next change
	deliver func(step int, answer string)
}

type signInFlows struct {
	byID    sync.Map // → *signInFlow
	running sync.WaitGroup
}

func (flows *signInFlows) get(id string) (*signInFlow, error) {
	if f, ok := flows.byID.Load(id); ok {
		return f.(*signInFlow), nil
	}
	return nil, problem.NotFound("signIn.over", "that sign-in is over; start again")
}

func (flows *signInFlows) close() {
	for _, f := range flows.byID.Range {
		f.(*signInFlow).cancel()
	}
	flows.running.Wait()
}

// SignInRequest asks for a sign-in.
type SignInRequest struct {
	Provider string
	// Method is a number from 1, a label or a type. With none, and several to
	// choose from, the choice is the first question.
	Method string
	// Account is the one to sign in to again. With none, that is the first that
	// has expired, unless New is set.
	Account string
	New     bool
}

func (s *Service) accountToRenew(ctx context.Context, p *Provider, request SignInRequest) (id string, err error) {
	if request.Account != "" {
		named, err := pickPluginAccount(p.Accounts, s.accountID(ctx, p.ID, request.Account))
		if err != nil {
			return "", err
		}
		return named[0].ID, nil
	}
	if i := slices.IndexFunc(p.Accounts, func(a host.Account) bool { return a.Expired }); i >= 0 && !request.New {
		return p.Accounts[i].ID, nil
	}
	return "", nil
}

// StartSignIn begins a sign-in, which goes on until it is done or cancelled.
func (s *Service) StartSignIn(ctx context.Context, request SignInRequest) (SignIn, error) {
	p, err := s.Provider(ctx, request.Provider)
	if err != nil {
		return SignIn{}, err
	}
	renews, err := s.accountToRenew(ctx, p, request)
	if err != nil {
		return SignIn{}, err
	}
	method := request.Method
	choice := methodQuestion(p)
	switch {
	case len(p.Methods) == 0:
		return SignIn{}, problem.Invalid("provider", "signIn.noMethod", "the plugin gives no way to sign in to %s", p.ID)
	case method != "":
		if method, err = pickMethod(p, choice, method); err != nil {
			return SignIn{}, err
		}
	case len(p.Methods) == 1:
		method = "1"
	}

	life, cancel := context.WithTimeout(context.WithoutCancel(ctx), signInLife)
	picked := make(chan string, 1)
	f := &signInFlow{cancel: cancel, changed: make(chan struct{}), deliver: func(_ int, answer string) { picked <- answer }}
	f.state = SignIn{ID: rand.Text(), Version: 1, Provider: p.ID, Name: p.Name, Renews: renews}
	if method == "" {
		f.state.Question = choice
	} else {
		picked <- method
	}
	first, flows := f.state, &s.signIns
	flows.byID.Store(first.ID, f)
	context.AfterFunc(life, func() { time.AfterFunc(time.Minute, func() { flows.byID.Delete(first.ID) }) })
	flows.running.Go(func() { f.finish(s.runSignIn(life, f, p, picked)) })
	return first, nil
}

func methodQuestion(p *Provider) *host.Step {
	question := &host.Step{Kind: host.StepSelect, Message: "Sign in to " + p.Name + " with"}
	for i, method := range p.Methods {
		question.Options = append(question.Options, host.Option{Label: method.Label, Value: strconv.Itoa(i + 1)})
	}
	return question
}

func pickMethod(p *Provider, choice *host.Step, name string) (string, error) {
	if i := slices.IndexFunc(p.Methods, func(m host.Method) bool { return m.Type == name }); i >= 0 {
		return choice.Options[i].Value, nil
	}
	return pickOption("method", choice.Options, name)
}

// pickOption takes an option's value, its label, its number from 1, or a part
// of its label that no other has.
func pickOption(field string, options []host.Option, answer string) (string, error) {
	var listed, partly []string
	for _, option := range options {
		if option.Value == answer || strings.EqualFold(option.Label, answer) {
			return option.Value, nil
		}
		if strings.Contains(strings.ToLower(option.Label), strings.ToLower(answer)) {
			partly = append(partly, option.Value)
		}
		listed = append(listed, strconv.Itoa(len(listed)+1)+". "+option.Label)
	}
	n, err := strconv.Atoi(cmp.Or(answer, "1"))
	switch {
	case err == nil && n >= 1 && n <= len(options):
		return options[n-1].Value, nil
	case err != nil && len(partly) == 1:
		return partly[0], nil
	}
	return "", problem.Invalid(field, "signIn.choose", "choose one of: %s", strings.Join(listed, "; "))
}

// A dialogue is a plugin's sign-in under way, or one to ChatGPT.
type dialogue interface {
	Steps(yield func(host.Step) bool)
	Answer(step int, value string)
	Finish(renews string) (provider, key string, err error)
}

func (s *Service) startDialogue(ctx context.Context, p *Provider, method int) (dialogue, error) {
	if p.OwnID == chatgpt.SignInID {
		return s.signInToChatGPT(ctx, p, method)
	}
	return s.node.Host.SignIn(ctx, p.OwnID, method)
}

func (s *Service) runSignIn(ctx context.Context, f *signInFlow, p *Provider, picked <-chan string) (*Provider, string, error) {
	var method int
	select {
	case number := <-picked:
		method, _ = strconv.Atoi(number)
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	dialogue, err := s.startDialogue(ctx, p, method-1)
	if err != nil {
		return nil, "", err
	}
	var renews string
	f.edit(func(state *SignIn) {
		f.deliver = dialogue.Answer
		renews = state.Renews
	})
	for step := range dialogue.Steps {
		f.edit(func(state *SignIn) { state.take(step) })
	}
	ownID, key, err := dialogue.Finish(renews)
	if err != nil {
		return nil, "", err
	}

	f.edit(func(state *SignIn) { state.Question = nil })
	if ownID == chatgpt.SignInID {
		p, err = s.useChatGPT(ctx, f)
		return p, key, err
	}
	listing, err := s.Relist(ctx)
	if err == nil {
		err = s.node.Changed(ctx)
	}
	if err != nil {
		return nil, "", errors.Join(problem.New("signIn.notInUse", "signed in, but the account is not in use yet"), err)
	}
	if i := slices.IndexFunc(listing.Providers, func(p Provider) bool { return p.OwnID == ownID }); i >= 0 {
		p = &listing.Providers[i]
	}
	return p, key, nil
}

func (state *SignIn) take(step host.Step) {
	switch {
	case step.Kind != host.StepNotice:
		state.Question = &step
	case step.Message == "" && step.URL == "":
		state.Question = nil
	default:
		// Any other scheme would let a plugin's vendor start programs, or run script in the window.
		if page, err := url.Parse(step.URL); err != nil || page.Scheme != "https" && page.Scheme != "http" {
			step.Message = strings.TrimSpace(step.URL + "\n" + step.Message)
			step.URL = ""
		}
		state.Notices = append(slices.Clip(state.Notices), step)
	}
}

func (f *signInFlow) finish(p *Provider, key string, err error) {
	defer f.cancel()
	f.edit(func(state *SignIn) {
		state.Done = true
		state.Question = nil
		switch {
		case errors.Is(err, context.Canceled):
			state.Error = problem.Say("signIn.cancelled", "the sign-in was cancelled")
		case errors.Is(err, context.DeadlineExceeded):
			state.Error = problem.Say("signIn.timeout", "the sign-in was not finished in time")
		case err != nil:
			state.Error = problem.Describe(err)
		default:
			state.Provider = p.ID
			state.Name = p.Name
			state.Account = &host.Account{ID: key, Name: key}
			if i := slices.IndexFunc(p.Accounts, func(account host.Account) bool { return account.ID == key }); i >= 0 {
				state.Account = &p.Accounts[i]
			}
			// Listing its models was the first use of the account.
			if state.Account.Expired {
				state.Error = problem.Say("signIn.refusedAtOnce", "%s refused this sign-in at its first use; sign in again", p.Name)
				state.Renews = key
			}
		}
	})
}

func (f *signInFlow) edit(change func(*SignIn)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.state)
	f.announce()
}

func (f *signInFlow) announce() {
	f.state.Version++
	close(f.changed)
	f.changed = make(chan struct{})
}

// AwaitSignIn returns the sign-in once its version is past after, or it is done.
func (s *Service) AwaitSignIn(ctx context.Context, id string, after int) (SignIn, error) {
	f, err := s.signIns.get(id)
	for err == nil {
		f.mu.Lock()
		state, changed := f.state, f.changed
		f.mu.Unlock()
		if state.Version > after || state.Done {
			return state, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return SignIn{}, err
}

// AnswerSignIn answers the question of that number. An answer to one that is
// no longer asked is ignored. One that the plugin refuses comes back as a new
// question with a Problem.
func (s *Service) AnswerSignIn(id string, question int, answer string) error {
	f, err := s.signIns.get(id)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	asked := f.state.Question
	switch answer = strings.TrimSpace(answer); {
	case asked == nil || asked.Number != question:
		return nil
	case asked.Kind == host.StepSelect:
		if answer, err = pickOption("answer", asked.Options, answer); err != nil {
			return err
		}
	case answer == "" && !asked.Optional:
		return problem.Invalid("answer", "signIn.emptyAnswer", "cannot be empty")
	}
	f.state.Question = nil
	f.deliver(question, answer)
	f.announce()
	return nil
}

// CancelSignIn abandons a sign-in, if it is still going on.
func (s *Service) CancelSignIn(id string) {
	if f, err := s.signIns.get(id); err == nil {
		f.cancel()
	}
}
