package route

import (
	"cmp"
	"time"

	"magpie/internal/wire"
)

// moveShown is the least time for which a move is reported.
const moveShown = 15 * time.Minute

// Move says that requests left an account for another seat.
type Move struct {
	At    time.Time  `json:"at"`
	Fault wire.Fault `json:"fault"` // why; FaultQuota also for an account that was left in time

	Provider string `json:"provider"`
	Account  string `json:"account,omitempty"` // its name, if the provider has several
	Model    string `json:"model"`

	until instant
}

// noteMove records that another seat has served in place of the plan's home, if
// that is resting, spent or signed out. Taking turns, or following a rule, is no news.
func (plan *Plan) noteMove(to *Seat, now instant) {
	if plan.home == nil || plan.home == to.state {
		return
	}
	move := Move{At: time.Now(), Fault: wire.FaultQuota, Provider: to.Provider.ID, Model: to.Model.ID}
	if expired := plan.expiredLogin(); expired != nil && expired.state == plan.home {
		move.Fault = wire.FaultAuth
	} else if rested := plan.home.resting(now); rested != nil {
		move.Fault = rested.fault
		move.until = rested.until
	} else if g := plan.home.gaugeAt(now); g.used >= spentAt {
		move.until = g.freeAt(spentAt)
	} else {
		return
	}
	move.until = max(move.until, now.add(moveShown))
	if len(to.Provider.Accounts) > 1 {
		move.Account = cmp.Or(to.Account.Name, to.Account.ID)
	}
	plan.home.account.move.Store(new(move))
}

// home is the seat that a request would stay on if all were well: the
// conversation's, or else the first.
func (p *planner) home() *seatState {
	for _, c := range p.line {
		if c.Current {
			return c.slot.state
		}
	}
	return p.line[0].slot.state
}
