package route

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"magpie/internal/wire"
)

// explainedSeats is how many seats get a note that has to be formatted.
const explainedSeats = 4

// Plan returns the seats to try for a request, the best first.
func (r *Router) Plan(ctx context.Context, t *Table, req *Request) (*Plan, *wire.Error) {
	tg, reason, err := r.resolve(t, req)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Resolved: tg.resolved, Reason: reason}
	if len(tg.slots) == 1 && !tg.rules {
		// With nothing to choose, nothing is measured, locked or remembered.
		if only := tg.slots[0]; only.node.provider.Cap == 0 && tg.bars(only, req) == admitted {
			if len(tg.metered) > 0 {
				r.keepFresh(ctx, tg.metered, clock(), false)
			}
			plan.one[0] = only.seat(cmp.Or(tg.effort, req.AgentEffort))
			plan.one[0].FirstToken = 0
			plan.Seats = plan.one[:]
			plan.Order = strings.Join(tg.leftOut, "; ")
			return plan, nil
		}
	}

	if len(tg.metered) > 0 {
		r.keepFresh(ctx, tg.metered, clock(), true)
	}
	p := planners.Get().(*planner)
	defer p.release()
	p.ctx = ctx
	p.router = r
	p.table = t
	p.target = tg
	p.req = req
	p.now = clock()
	if err := p.fill(plan); err != nil {
		return nil, err
	}
	return plan, nil
}

// seat makes the slot's Seat, with effort unless the member fixes its own.
func (s *slot) seat(effort wire.Effort) Seat {
	n := s.node
	effort = cmp.Or(n.effort, effort)
	if effort != "" {
		effort = effort.Nearest(n.model.Levels)
	}
	return Seat{
		Provider: n.provider, Account: s.account, Model: n.model,
		Effort: effort, FirstToken: n.firstToken, state: s.state,
	}
}

// planner orders the seats of one request. Its slices are reused.
type planner struct {
	ctx    context.Context //nolint:containedctx // lives for one request
	router *Router
	table  *Table
	target *target
	req    *Request
	now    instant

	bound     *binding // where the conversation is, if anywhere
	workingIn []string // the folders; nil until they are asked for
	choices   []choice
	ruled     []*node // the members that rules put first
	remarks   []string
	dropped   dropped

	candidates []candidate
	line       []*candidate // the order so far
	spare      []*candidate
	units      []unit
	standings  []Standing
	turns      []turn
}

// candidate is a seat that may be tried.
type candidate struct {
	Standing
	slot   *slot
	rest   *rest
	effort wire.Effort // that a rule or classifier chose
	ranker *node       // the outermost pool that ranked it among others
	weight int         // in ranker
}

var planners = sync.Pool{New: func() any { return new(planner) }}

func (p *planner) release() {
	*p = planner{
		candidates: p.candidates[:0], line: p.line[:0], spare: p.spare[:0],
		units: p.units[:0], standings: p.standings[:0], turns: p.turns[:0],
	}
	planners.Put(p)
}

func (p *planner) fill(plan *Plan) *wire.Error {
	tg := p.target
	req := p.req
	if req.Conversation != "" && req.Account == "" {
		key := keyOf(tg.resolved, req)
		p.bound = p.router.binding(key, p.now)
		if !req.Compact { // a rule may send a compaction elsewhere without moving the conversation
			plan.conversation = key
		}
	}

	p.candidates = slices.Grow(p.candidates, len(tg.slots)) // so that pointers into it hold
	p.order(tg.root)
	for _, fallback := range tg.fallbacks {
		p.order(fallback)
	}
	if len(p.line) == 0 || (tg.affinity == StayStrict && p.dropped.current) {
		return p.dropped.refusal(tg, req, p.now)
	}
	if tg.repeats {
		p.dropRepeats()
	}
	p.dropRefused()
	p.toFront(p.line, func(c *candidate) bool { return !c.Resting })
	stayed := p.stay()
	if stayed == "" {
		p.takeTurns()
	}

	plan.withheld = p.dropped.withheld
	plan.Seats = make([]Seat, len(p.line))
	for i, c := range p.line {
		plan.Seats[i] = c.slot.seat(cmp.Or(tg.effort, c.effort, req.AgentEffort))
		plan.Seats[i].Note = c.note(i < explainedSeats)
		plan.Seats[i].Resting = c.Resting
	}
	plan.Seats[0].Note = joined(stayed, plan.Seats[0].Note)
	plan.Seats[len(p.line)-1].FirstToken = 0
	plan.choices = p.choices
	p.remarkOnRules()
	plan.home = p.home()
	plan.Order = p.describeOrder()
	return nil
}

// dropRefused leaves out the sign-ins that their vendor refused, unless the
// request can go nowhere else: a success is one way for them to recover.
func (p *planner) dropRefused() {
	refused := func(c *candidate) bool {
		return c.slot.account.Expired && (!c.Current || p.target.affinity != StayStrict)
	}
	if slices.ContainsFunc(p.line, func(c *candidate) bool { return !refused(c) && p.canServe(c) }) {
		before := len(p.line)
		p.line = slices.DeleteFunc(p.line, refused)
		if len(p.line) < before {
			p.remarkOnce("accounts that need a new sign-in are left out")
		}
	}
}

// canServe is false for a seat that the gateway will pass over for this caller.
func (p *planner) canServe(c *candidate) bool {
	served := c.slot.node.provider
	return !served.ForwardsToken || p.req.OwnToken == served.TokenAgent()
}

// dropRepeats keeps the first place of a seat that several members lead to.
func (p *planner) dropRepeats() {
	seen := make(map[*seatState]bool, len(p.line))
	p.line = slices.DeleteFunc(p.line, func(c *candidate) bool {
		repeat := seen[c.slot.state]
		seen[c.slot.state] = true
		return repeat
	})
}

// stay lifts the conversation's seat to the front if it should keep it, and
// says why.
func (p *planner) stay() string {
	affinity := p.target.affinity
	at := slices.IndexFunc(p.line, func(c *candidate) bool { return c.Current })
	if at < 0 || !p.bound.stays(affinity, p.req.NewTurn, p.now) {
		return ""
	}
	current := p.line[at]
	head := p.line[0]
	if affinity == StayStrict {
		p.line = append(p.line[:0], current)
		return "the conversation never leaves it"
	}
	if !p.usable(current) {
		return ""
	}
	for _, member := range p.ruled {
		if head.slot.node.under(member) && !current.slot.node.under(member) {
			return ""
		}
	}
	if p.req.NewTurn && p.usable(head) && preferred(head.slot.node, current.slot.node) {
		p.remarks = append(p.remarks, "the conversation returns to the preferred seat")
		return ""
	}
	copy(p.line[1:at+1], p.line[:at])
	p.line[0] = current
	switch {
	case affinity == StaySession:
		return "keeps the session"
	case p.req.NewTurn:
		return "holds the conversation's cache"
	}
	return "keeps the turn"
}

// usable reports whether the seat is neither resting nor spent.
func (p *planner) usable(c *candidate) bool {
	if cmp.Or(c.ranker, p.target.root).mode.Name == Order {
		return !c.Resting && c.Used < fullAt
	}
	return c.ready()
}

// preferred reports whether the user ranked head's member above current's: as
// a provider over its fallback, or earlier in a group that goes in order.
func preferred(head, current *node) bool {
	if head == current || current.fallback {
		return head != current
	}
	for branch := current; branch.parent != nil; branch = branch.parent {
		if pool := branch.parent; head.under(pool) {
			return pool.mode.Name == Order && slices.IndexFunc(pool.members, head.under) < slices.Index(pool.members, branch)
		}
	}
	return false
}

func (c *candidate) note(explain bool) string {
	note := c.gauge.note
	switch {
	case c.rest != nil:
		return c.rest.note
	case c.Resting:
		return "needs a new sign-in"
	case c.slot.node.fallback:
		return joined("fallback", note)
	case explain && c.ranker != nil:
		if strategy, ok := c.ranker.mode.strategy.(explainer); ok {
			c.Weight = c.weight
			return joined(strategy.explain(&c.Standing), note)
		}
	}
	return note
}

func joined(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// askedEffort is the effort that the request would have if no rule applied.
func (p *planner) askedEffort() wire.Effort {
	return cmp.Or(p.target.effort, p.req.AgentEffort, p.req.Effort)
}
