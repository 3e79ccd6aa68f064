package host

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"magpie/internal/chatgpt"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/store"
)

// ChatGPT's sign-in needs no plugin and no process. It is here because its
// accounts are stored, renewed and marked exactly as the plugins' are.
var chatGPT = &Provider{ID: chatgpt.SignInID, Renews: true, RefreshLeadMs: (5 * time.Minute).Milliseconds()}

// ChatGPTSignIns reads the accounts that are signed in to ChatGPT.
func (h *Host) ChatGPTSignIns() (signIns []provider.SignIn, err error) {
	if err := h.signIns.reload(); err != nil {
		return nil, err
	}
	for _, in := range h.signIns.of(chatGPT.ID) {
		signIns = append(signIns, provider.SignIn{
			ID: in.key, Name: in.name(), Expired: in.mark.Expired, Signer: &chatGPTSigner{h, in.key},
		})
	}
	return signIns, nil
}

type chatGPTSigner struct {
	host *Host
	key  string
}

func (s *chatGPTSigner) Secrets() (secrets []string) {
	in := s.host.signIns.get(s.key)
	for _, c := range append([]credential{in.credential}, in.former...) {
		secrets = append(secrets, c.access, c.refresh)
	}
	return secrets
}

func (s *chatGPTSigner) Send(req *http.Request, next http.RoundTripper) (*http.Response, error) {
	in, err := s.fresh(req.Context(), next)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+in.access)
	resp, err := next.RoundTrip(req)
	// Only a model's request tells of the sign-in: the token need not open other endpoints.
	if err == nil && strings.HasSuffix(req.URL.Path, "/responses") {
		s.host.judge(s.key, verdict{signInOf(resp, ""), in.revision})
	}
	return resp, err
}

// fresh returns the sign-in, renewed if it is due. If that fails, the vendor's answer to the old token will tell.
func (s *chatGPTSigner) fresh(ctx context.Context, via http.RoundTripper) (*signIn, error) {
	a := &account{host: s.host, provider: chatGPT, key: s.key}
	if s.host.signIns.get(s.key).due(a.lead()) {
		a.refresh = func(ctx context.Context, auth jsontext.Value) (map[string]jsontext.Value, error) {
			return renewChatGPT(ctx, via, auth)
		}
		if _, err := a.awaitRenewal(ctx); err != nil && !errors.Is(err, errStillRenewing) {
			return nil, err
		}
	}
	in := s.host.signIns.get(s.key)
	if in.auth == nil {
		return nil, problem.New("signIn.signedOut", "%s is signed out", s.key)
	}
	return in, nil
}

func renewChatGPT(ctx context.Context, via http.RoundTripper, auth jsontext.Value) (renewed map[string]jsontext.Value, err error) {
	var account chatgpt.Account
	_ = json.Unmarshal(auth, &account, lenient) // OpenAI refuses whatever is missing
	tokens, err := chatgpt.Renew(ctx, via, account)
	switch {
	case errors.Is(err, chatgpt.ErrSignedOut):
		return nil, &CallError{Message: err.Error(), SignIn: signInExpired}
	case err != nil:
		return nil, &CallError{Message: err.Error()}
	}
	encoded, err := json.Marshal(tokens)
	if err != nil {
		return nil, err
	}
	return renewed, json.Unmarshal(encoded, &renewed)
}

// ChatGPTDialogue is a sign-in to ChatGPT under way. It is driven as a Dialogue is.
type ChatGPTDialogue struct {
	host    *Host
	attempt *chatgpt.Attempt
	refused chan error // of what was pasted

	done chan struct{}
	// Set before done is closed.
	account *chatgpt.Account
	err     error
}

// SignInToChatGPT starts a sign-in, as the account of that key or else as
// anyone. Ending ctx abandons it.
func (h *Host) SignInToChatGPT(ctx context.Context, key string, via http.RoundTripper) (*ChatGPTDialogue, error) {
	hostID, err := h.deviceID()
	if err != nil {
		return nil, err
	}
	var earlier *chatgpt.Account // with none, OpenAI registers a new client
	if auth := h.signIns.get(key).auth; auth != nil {
		if err := json.Unmarshal(auth, &earlier, lenient); err != nil {
			return nil, err
		}
	}
	attempt, err := chatgpt.Begin(ctx, hostID, earlier)
	if err != nil {
		return nil, err
	}
	d := &ChatGPTDialogue{host: h, attempt: attempt, refused: make(chan error, 1), done: make(chan struct{})}
	go func() {
		defer close(d.done)
		defer attempt.Close()
		d.account, d.err = attempt.Finish(ctx, via)
	}()
	return d, nil
}

// deviceID is how vendors tell this installation from the user's others. It is
// no document, so an export leaves it behind.
func (h *Host) deviceID() (string, error) {
	path := h.Dir.Path("device-id")
	saved, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.TrimSpace(string(saved)), err
	}
	id := uuid.NewString()
	return id, store.WriteFile(path, []byte(id), 0o600)
}

// Steps yields the link, and asks for the browser's address until the sign-in has ended.
func (d *ChatGPTDialogue) Steps(yield func(Step) bool) {
	question := Step{Number: 1, Kind: StepText, Spare: true, Message: "If the browser is on another machine, paste the address that it ends at"}
	for wanted := yield(Step{Kind: StepNotice, URL: d.attempt.URL}); wanted && yield(question); question.Number++ {
		select {
		case err := <-d.refused:
			question.Problem = err.Error()
		case <-d.done:
			return
		}
	}
}

// Answer takes what the user has pasted.
func (d *ChatGPTDialogue) Answer(_ int, address string) {
	if err := d.attempt.Paste(address); err != nil {
		select {
		case d.refused <- err:
		default: // one is on its way to the user already
		}
	}
}

// Finish waits for OpenAI, saves the sign-in and returns its provider and its key.
func (d *ChatGPTDialogue) Finish(renews string) (provider, key string, err error) {
	<-d.done
	if d.err != nil {
		return "", "", d.err
	}
	auth, err := json.Marshal(d.account)
	if err != nil {
		return "", "", err
	}
	if key, err = d.host.save(change{Provider: chatGPT.ID, Auth: auth, SigningIn: true, renews: renews}); err != nil {
		return "", "", err
	}
	return chatGPT.ID, key, d.host.signIns.editMark(key, credential{}, func(*mark) {})
}
