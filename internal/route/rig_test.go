package route

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/provider"
	"magpie/internal/wire"
)

// vendor makes a provider from its models and accounts, each list split at spaces.
func vendor(id, models, accounts string) *provider.Provider {
	p := &provider.Provider{ID: id}
	for name := range strings.FieldsSeq(models) {
		p.Models = append(p.Models, &provider.Model{ID: name, WireID: name, APIs: []wire.API{wire.Chat}})
	}
	for name := range strings.FieldsSeq(accounts) {
		p.Accounts = append(p.Accounts, &provider.Account{ID: name, Name: "Name " + name})
	}
	return p
}

// meter gives an account the allowance that windows returns at each reading.
func meter(a *provider.Account, windows func() []provider.Window) {
	a.Subscription = true
	a.Quota = func(context.Context) (*provider.Quota, error) { return &provider.Quota{Windows: windows()}, nil }
}

func fixed(windows ...provider.Window) func() []provider.Window {
	return func() []provider.Window { return windows }
}

func used(percent float64, span, renewsIn time.Duration) provider.Window {
	return provider.Window{Used: percent, SpanSeconds: int64(span.Seconds()), ResetsAt: time.Now().Add(renewsIn)}
}

type rig struct {
	*Router
	t     *testing.T
	table *Table
}

func newRig(t *testing.T, groups []Group, providers ...*provider.Provider) *rig {
	return &rig{New(Options{}), t, NewTable(providers, groups, nil)}
}

func onFakeClock(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func (r *rig) plan(req Request) *Plan {
	r.t.Helper()
	plan, err := r.Plan(r.t.Context(), r.table, &req)
	if err != nil {
		r.t.Fatalf("%s: %d %v", req.Model, err.Status, err)
	}
	return plan
}

// expect checks the accounts that a request is planned on, each with any effort.
func (r *rig) expect(req Request, want string) *Plan {
	r.t.Helper()
	plan := r.plan(req)
	var got []string
	for _, seat := range plan.Seats {
		got = append(got, strings.TrimSuffix(seat.Account.ID+":"+string(seat.Effort), ":"))
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("%s is planned on %v, want %s (%s)", req.Model, got, want, plan.Order)
	}
	return plan
}

func (r *rig) refuses(req Request, status int, words string) wire.Error {
	r.t.Helper()
	_, err := r.Plan(r.t.Context(), r.table, &req)
	if err == nil || err.Status != status || !strings.Contains(err.Message, words) {
		r.t.Fatalf("%s: got %+v, want %d with %q", req.Model, err, status, words)
	}
	return *err
}

func (r *rig) serve(plan *Plan, seat int, usage wire.Usage) {
	release, _ := r.Acquire(r.t.Context(), &plan.Seats[seat])
	release()
	r.Served(plan, &plan.Seats[seat], Outcome{Usage: usage})
}

func (r *rig) fail(plan *Plan, seat int, fault wire.Fault) time.Duration {
	_, rest := r.Failed(&plan.Seats[seat], &wire.Error{Fault: fault})
	return rest
}

var warm = wire.Usage{CacheRead: 5000}

func turnOf(model string) Request  { return Request{Model: model, Conversation: "c", NewTurn: true} }
func roundOf(model string) Request { return Request{Model: model, Conversation: "c"} }
