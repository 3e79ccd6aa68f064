package host

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
)

// StepKind says what a Step needs of the user.
type StepKind string

// The kinds of step.
const (
	StepSelect   StepKind = "select"
	StepText     StepKind = "text"
	StepPassword StepKind = "password"
	StepNotice   StepKind = "notice" // needs no answer; an empty one takes the last question back
)

// Step is one thing that a sign-in asks or tells the user.
type Step struct {
	Number      int      `json:"number"`
	Kind        StepKind `json:"kind"`
	Message     string   `json:"message,omitempty"`
	URL         string   `json:"url,omitempty"` // a page to open
	Placeholder string   `json:"placeholder,omitempty"`
	Options     []Option `json:"options,omitempty"`
	Optional    bool     `json:"optional,omitzero"` // an empty answer may do
	Spare       bool     `json:"spare,omitzero"`    // the sign-in can end without an answer, as by a browser's redirect
	Problem     string   `json:"problem,omitempty"` // why the last answer was refused
}

// Option is one answer to a select step.
type Option struct {
	Label string `json:"label"`
	Value string `json:"value"`
	Hint  string `json:"hint,omitempty"`
}

// Dialogue is a sign-in under way.
type Dialogue struct {
	host *Host
	call *call

	mu         sync.Mutex
	steps      []Step
	filled     signal
	openedPage atomic.Bool
	unseen     sync.Map // the numbers of the password steps
}

// SignIn starts a provider's method, by its index. Ending ctx abandons it.
func (h *Host) SignIn(ctx context.Context, provider string, method int) (*Dialogue, error) {
	h.awaitAbandoned(ctx)
	s := h.config()
	proxy, err := h.bridges.reachable(s.Proxy(s.Name(provider), "", ""))
	if err != nil {
		return nil, err
	}
	d := &Dialogue{host: h, filled: newSignal()}
	d.call = &call{
		method:  "signIn",
		params:  map[string]any{"provider": provider, "proxy": proxy, "method": method},
		onEvent: d.receive,
		patient: true,
	}
	if listed := h.cached().Provider(provider); listed != nil {
		d.call.spec = listed.Plugin
	}
	return d, h.begin(ctx, d.call)
}

func (d *Dialogue) receive(params jsontext.Value, _ string, _ []byte) {
	var step Step
	_ = json.Unmarshal(params, &step, lenient) // the runtime's own shape
	if step.URL != "" {
		d.openedPage.Store(true)
	}
	if step.Kind == StepPassword {
		d.unseen.Store(step.Number, true)
	}
	d.mu.Lock()
	d.steps = append(d.steps, step)
	d.mu.Unlock()
	d.filled.raise()
}

// Steps yields each step as it comes, until the plugin has finished.
func (d *Dialogue) Steps(yield func(Step) bool) {
	for ended := false; !ended; {
		select {
		case <-d.filled:
		case <-d.call.done:
			ended = true
		}
		d.mu.Lock()
		steps := d.steps
		d.steps = nil
		d.mu.Unlock()
		for _, step := range steps {
			if !yield(step) {
				return
			}
		}
	}
}

// Answer answers the step of that number.
func (d *Dialogue) Answer(step int, value string) {
	if _, secret := d.unseen.Load(step); secret {
		d.host.signIns.unsaved.Put(value, struct{}{})
	}
	d.call.tell("answer", map[string]any{"step": step, "value": value})
}

// Finish waits for the plugin, saves the sign-in and returns its key and the
// plugin's id for its provider, which may not be the one first named.
// renews, if set, is the key of an account whose place the sign-in takes, unless
// they are known to be two people's.
func (d *Dialogue) Finish(renews string) (provider, key string, err error) {
	c := change{SigningIn: true, renews: renews}
	if err := d.call.wait(&c); err != nil {
		if gaveUp := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded); gaveUp && d.openedPage.Load() {
			d.host.abandon(d.call.process)
		}
		if _, thrown := errors.AsType[*CallError](err); thrown {
			return "", "", problem.New("signIn.failed", "the sign-in failed: %w", err)
		}
		return "", "", err
	}
	if key, err = d.host.save(c); err != nil {
		return "", "", err
	}
	return c.Provider, key, d.host.signIns.editMark(key, credential{}, func(*mark) {})
}

// abandon replaces a process in which a plugin still waits for its page. Plugins
// offer no way to stop waiting, and keep the port that the next try needs.
func (h *Host) abandon(p *process) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.abandoned = p
	h.retireAll()
}

// awaitAbandoned gives that process time to end. It first finishes the requests that it is serving.
func (h *Host) awaitAbandoned(ctx context.Context) {
	h.mu.Lock()
	p := h.abandoned
	h.abandoned = nil
	h.mu.Unlock()
	if p != nil {
		closesBy(ctx, p.done, time.Now().Add(h.limits.stall))
	}
}
