package route

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"magpie/internal/provider"
	"magpie/internal/wire"
)

func namesRig(t *testing.T) *rig {
	a := vendor("a", "m solo odd:high llama:7b org/deep", "a1")
	a.Models[1].Levels = []wire.Effort{wire.EffortLow, wire.EffortHigh}
	off, hidden := vendor("off", "m gone", "o1"), vendor("hidden", "secret", "h1")
	off.Off, hidden.Unlisted = true, true
	return newRig(t, []Group{
		{ID: "deep-work", Name: "Deep Work", Members: []string{"b/m:low", "a/m", "off/m", "lost/m"}, Routing: Order},
		{ID: "empty", Members: []string{"off/m"}},
		{ID: "all", Match: []string{"*/m", "re:^sol"}, Off: []string{"a/m"}},
		{ID: "x", Members: []string{"group/y"}},
		{ID: "y", Members: []string{"a/m", "group/x"}},
	}, a, vendor("b", "m", "b1"), vendor("any", "", "n1"), off, hidden, vendor("keyless", "k", ""))
}

func TestNames(t *testing.T) {
	r := namesRig(t)
	for name, want := range map[string]string{
		"a/m":                   "a/m a/m:",
		"a/m[1m]":               "a/m a/m:",
		"a/m:high[1m]":          "a/m a/m:high",
		"a/m[1m]:high":          "a/m a/m:high",
		"a/solo:xhigh":          "a/solo a/solo:high",
		"a/odd:high":            "a/odd:high a/odd:high:",
		"a/odd:high:low":        "a/odd:high a/odd:high:low",
		"llama:7b":              "a/llama:7b a/llama:7b:",
		"org/deep":              "a/org/deep a/org/deep:",
		"solo:low":              "a/solo a/solo:low",
		"secret":                "hidden/secret hidden/secret:",
		"any/new/thing:free":    "any/new/thing:free any/new/thing:free:",
		"any/thing:max[1m]":     "any/thing any/thing:max",
		"auto/m":                "auto/m a/m: b/m:",
		"deep work":             "group/deep-work b/m:low a/m:",
		"group/deep-work:xhigh": "group/deep-work b/m:low a/m:xhigh",
		"group/all":             "group/all b/m: a/solo:",
	} {
		plan := r.plan(Request{Model: name})
		got := []string{plan.Resolved}
		for _, seat := range plan.Seats {
			got = append(got, fmt.Sprintf("%s/%s:%s", seat.Provider.ID, seat.Model.ID, seat.Effort))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestNamesThatLeadNowhere(t *testing.T) {
	r := namesRig(t)
	for name, words := range map[string]string{
		"m":                      "a/m or b/m",
		"m:high":                 "a/m or b/m",
		"gone":                   "no group or listed model",
		"off/m":                  "provider off is off",
		"a/nope":                 `no model "nope"`,
		"nope/m":                 `no provider "nope"`,
		"group/nope":             `no group "nope"`,
		"group/empty":            "off/m (provider off is off",
		"group/y":                "cycle: x → y → x",
		"auto/nope":              "no provider lists",
		"keyless/k":              "no key or account",
		strings.Repeat("x", 600): "longer than 512",
	} {
		r.refuses(Request{Model: name}, 404, words)
	}
	r.refuses(Request{}, 400, "names no model")
	r.refuses(Request{Model: "a/m", Decide: true}, 400, "not a System One model")
}

func TestAConnectedAgentsBareNameGoesToItsModel(t *testing.T) {
	r := namesRig(t)
	for name, want := range map[string]string{"m": "b1", "claude-haiku": "b1", "solo": "a1"} {
		r.expect(Request{Model: name, AgentModel: "b/m"}, want)
	}
	r.refuses(Request{Model: "a/nope", AgentModel: "b/m"}, 404, "no model")
}

func TestABareIDThatIsListedIsNeverAnsweredByAnotherModel(t *testing.T) {
	r := namesRig(t)
	for name, want := range map[string]string{"m": "a/m", "m:high": "a/m", "m[1m]": "a/m"} {
		if plan := r.plan(Request{Model: name, AgentModel: "a/solo:low"}); plan.Resolved != want {
			t.Errorf("%s went to %s, want %s", name, plan.Resolved, want)
		}
	}
	for _, picked := range []string{"hidden/secret", "any/thing", "group/all", "lost/m"} {
		r.refuses(Request{Model: "m", AgentModel: picked}, 404, "a/m or b/m")
	}
	r.refuses(Request{Model: "SOLO", AgentModel: "b/m"}, 404, "ask for a/solo")
}

type permit struct{ models, accounts string }

func (p permit) Model(name string) bool { return slices.Contains(strings.Fields(p.models), name) }
func (p permit) Account(_, id, _ string) bool {
	return p.accounts == "" || slices.Contains(strings.Fields(p.accounts), id)
}

func TestPermits(t *testing.T) {
	r := namesRig(t)
	r.table.Provider("a").Fallback = []string{"b/m"}
	r.expect(Request{Model: "deep work", Permit: permit{models: "group/deep-work"}}, "b1:low a1")
	r.expect(Request{Model: "deep work", Permit: permit{"group/deep-work", "a1"}}, "a1")
	r.expect(Request{Model: "auto/m", Permit: permit{models: "b/m"}}, "b1")
	r.expect(Request{Model: "a/m", Permit: permit{models: "a/m"}}, "a1")
	r.expect(Request{Model: "a/m", Permit: permit{models: "a/m b/m"}}, "a1 b1")
	for _, name := range []string{"a/m", "a/nope", "m", "off/m", "auto/m"} {
		r.refuses(Request{Model: name, Permit: permit{models: "group/deep-work"}}, 403, "may not use")
	}
	r.refuses(Request{Model: "b/m", Permit: permit{"b/m", "a1"}}, 403, "any account")
	if err := r.refuses(Request{Model: "m", Permit: permit{models: "b/m"}}, 404, "b/m"); strings.Contains(err.Message, "a/m") {
		t.Errorf("a hidden model is named: %s", err.Message)
	}
}

func TestPinsAndBarredAccounts(t *testing.T) {
	a := vendor("a", "m", "a1 a2 a3 a4 a5 a6")
	a.Accounts[0].Expired, a.Accounts[2].Off = true, true
	a.Accounts[3].Models, a.Accounts[4].Only = map[string]bool{"other": true}, wire.Anthropic
	a.Fallback = []string{"b/m", "a/m"}
	r := newRig(t, nil, a, vendor("b", "m", "b1"))
	r.fail(r.expect(Request{Model: "a/m"}, "a2 a6 b1"), 0, wire.FaultServer)
	r.expect(Request{Model: "a/m"}, "a6 b1 a2")
	r.expect(Request{Model: "a/m", Account: "a1"}, "a1")
	for _, pin := range []string{"a6", "name A6", "a/a6"} {
		r.expect(Request{Model: "a/m", Account: pin}, "a6")
	}
	r.refuses(Request{Model: "a/m", Account: "a3"}, 404, `no account "a3"`)
}

func TestListings(t *testing.T) {
	a := vendor("a", "big small plain", "a1")
	*a.Models[0] = provider.Model{ID: "big", Context: 1000, Output: 64, Levels: wire.Efforts[2:6], Images: true}
	*a.Models[1] = provider.Model{ID: "small", Context: 200, Output: 8, Levels: wire.Efforts[0:4]}
	table := NewTable([]*provider.Provider{a, vendor("keyless", "k", "")}, []Group{
		{ID: "g", Members: []string{"a/big", "group/inner", "a/plain"}},
		{ID: "inner", Members: []string{"a/small"}, Unlisted: true},
		{ID: "empty"},
	}, nil)
	var ids []string
	for _, listing := range table.Listings() {
		ids = append(ids, listing.ID)
	}
	g := table.Listings()[len(ids)-1].Model
	if got := fmt.Sprint(ids, g.Context, g.Output, g.Levels, g.Images); got != "[a/big a/small a/plain group/g] 1000 8 [low medium] true" {
		t.Error(got)
	}
}

func TestGroupsThatDoubleAtEachLevelAreRefused(t *testing.T) {
	groups := []Group{{ID: "g0", Members: []string{"a/m"}}}
	for i := range 60 {
		inner := fmt.Sprint("group/g", i)
		groups = append(groups, Group{ID: fmt.Sprint("g", i+1), Members: []string{inner, inner + ":low"}})
	}
	r := newRig(t, groups, vendor("a", "m", "a1"))
	r.expect(Request{Model: "g5"}, "a1")
	r.refuses(Request{Model: "g60"}, 404, "more than 10000 members")
}

func TestASeatThatTheCallerCannotUseIsNotCountedOn(t *testing.T) {
	plan, signIn := vendor("c", "m", "c1"), vendor("a", "m", "a1")
	plan.Preset = "chatgpt"
	plan.ForwardsToken, plan.Accounts[0].Learns = true, true
	groups := []Group{{ID: "g", Members: []string{"a/m", "c/m"}}}
	r := newRig(t, groups, signIn, plan)
	r.expect(Request{Model: "g", OwnToken: "codex"}, "c1 a1")
	r.expect(Request{Model: "g", OwnToken: "claude"}, "a1 c1")
	r.expect(Request{Model: "g"}, "a1 c1")

	signIn.Accounts[0].Expired = true
	r = newRig(t, groups, signIn, plan)
	r.expect(Request{Model: "g", OwnToken: "codex"}, "c1")
	r.expect(Request{Model: "g"}, "c1 a1")
}
