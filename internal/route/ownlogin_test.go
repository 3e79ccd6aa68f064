package route

import (
	"net/http"
	"testing"
	"time"

	"magpie/internal/wire"
)

func TestAnExpiredLoginKeepsNoOtherFromThePlan(t *testing.T) {
	for _, preset := range []string{"claude-plan", "chatgpt"} {
		onFakeClock(t, preset, func(t *testing.T) {
			own := vendor("own", "m", "login")
			own.Preset = preset
			own.ForwardsToken = true
			groups := []Group{{ID: "work", Members: []string{"own/m", "paid/m"}, Routing: Order}}
			r := newRig(t, groups, own, vendor("paid", "m", "key"))
			request := roundOf("group/work")
			request.OwnToken = own.TokenAgent()

			plan := r.expect(request, "login key")
			next, rest := r.Failed(&plan.Seats[0], &wire.Error{Status: http.StatusUnauthorized, Fault: wire.FaultAuth})
			if !next || rest != 0 {
				t.Errorf("next is %t, and the rest %v", next, rest)
			}
			r.serve(plan, 1, warm)
			if h := r.Health(own, own.Accounts[0]); !h.LoginExpired || h.Move == nil {
				t.Errorf("after the refusal: %+v", h)
			}

			time.Sleep(time.Second)
			r.serve(r.expect(request, "login key"), 0, warm)
			if h := r.Health(own, own.Accounts[0]); h.LoginExpired || h.Move != nil {
				t.Errorf("after a new token: %+v", h)
			}
		})
	}
}
