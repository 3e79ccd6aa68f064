//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"magpie/internal/fakevendor"
	"magpie/internal/fakevendor/fakeagent"
)

func TestALaptopUsesATeamsMagpie(t *testing.T) {
	t.Parallel()
	hub, laptop := newHome(t), newHome(t)
	reply := fakevendor.Reply{Reasoning: "Hm.", Text: "Hello.", Usage: &fakevendor.Usage{Input: 1_000_000, Output: 10}}
	vendors := map[fakevendor.API]*fakevendor.Vendor{}
	for _, api := range fakevendor.APIs() {
		vendors[api] = hub.addProvider("to-"+string(api), api, strictModel[api], fakevendor.Config{Respond: func(*fakevendor.Request) fakevendor.Reply { return reply }})
	}
	hub.magpie("model", "price", modelOf(fakevendor.Chat), "7,0")
	hub.magpie("model", "context", modelOf(fakevendor.Chat), "1234567")
	hub.addKey("ann")
	hub.serve()

	if _, err := laptop.try("", "magpie", "provider", "add", "magpie", "key="+keyOf("ann")); !strings.Contains(fmt.Sprint(err), "url=") {
		t.Errorf("with no address: %v", err)
	}
	laptop.magpie("provider", "add", "magpie", "url="+hub.url, "key="+keyOf("ann"))
	laptop.serve()
	if list := string(laptop.get("/v1/models/team/" + modelOf(fakevendor.Chat))); !strings.Contains(list, `"context_window":1234567`) || !strings.Contains(list, `"prompt":"0.000007"`) {
		t.Errorf("the laptop lists %s", list)
	}

	// The vendor gets the same bytes, whether or not the laptop is on the way.
	for _, agentAPI := range fakevendor.APIs() {
		for vendorAPI, vendor := range vendors {
			request := fakeagent.Request{
				API: agentAPI, Model: modelOf(vendorAPI), Stream: true, Thinking: true, Session: "s1", Prompt: "hello",
				Tools: []fakeagent.Tool{{Name: "note", Schema: `{"type":"object","additionalProperties":false}`}},
			}
			hub.askAs(keyOf("ann"), request)
			direct := vendor.Last().Body
			request.Model = "team/" + request.Model
			answer := laptop.askAs("magpie-qwen", request)
			if err := answer.Matches(reply); err != nil || answer.Sound() != nil || !bytes.Equal(vendor.Last().Body, direct) {
				t.Errorf("%s to %s: %v, %v; the vendor got\n%s\nwant\n%s", agentAPI, vendorAPI, err, answer.Sound(), vendor.Last().Body, direct)
			}
			for name := range vendor.Last().Header {
				if strings.HasPrefix(name, "X-Magpie") {
					t.Errorf("the vendor got %s", name)
				}
			}
		}
	}
	laptop.askAs("magpie-qwen", fakeagent.Request{Model: "team/" + modelOf(fakevendor.Chat), Session: "s2", Prompt: "hello"})
	for _, h := range []*home{hub, laptop} {
		rows := strings.Split(strings.TrimSpace(h.magpie("usage", "all", "--csv")), "\n")
		if last := rows[len(rows)-1]; !strings.Contains(last, ",qwen,") || !strings.Contains(last, ",s2,,7.0") {
			t.Errorf("the agent, the session or the cost is missing from %s", last)
		}
	}
}

func TestALoopOfGatewaysIsRefused(t *testing.T) {
	t.Parallel()
	a, b := newHome(t), newHome(t)
	a.magpie("provider", "add", "magpie", "url="+b.url, "key=magpie", "models=group/round")
	b.magpie("provider", "add", "team", "url="+a.url+"/v1", "key=magpie", "models=group/round") // not from the preset
	for _, h := range []*home{a, b} {
		h.magpie("group", "add", "round", "models=team/group/round")
		h.serve()
	}
	answer := a.askAs("magpie", fakeagent.Request{Model: "group/round", Prompt: "hello"})
	if answer.Status != http.StatusBadRequest || !strings.Contains(answer.Failure.Message, "loop of gateways") {
		t.Errorf("%d %+v", answer.Status, answer.Failure)
	}
	if rows := a.ledgerRows() + b.ledgerRows(); rows != 3 {
		t.Errorf("the request arrived %d times", rows)
	}
}
