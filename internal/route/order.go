package route

import "cmp"

// unit is a run of the line that a pool ranks as one: a seat, or a member.
type unit struct {
	start, end int
	member     *node // nil for a single seat
}

// turn is a turnTaker's choice, which counts only if lead ends up first.
type turn struct {
	node  *node
	seats []Standing
	first int
	lead  *candidate
}

// order appends the node's seats to the line, in the node's own order.
func (p *planner) order(n *node) {
	start := len(p.line)
	firstUnit := len(p.units)
	if n.group == nil {
		p.addSeats(n)
	}
	for _, member := range n.members {
		switch from := len(p.line); {
		case p.paused(n.group, member):
		case member.group == nil && !n.mode.ranksMembers:
			p.addSeats(member)
		default:
			p.order(member)
			if len(p.line) > from {
				p.units = append(p.units, unit{from, len(p.line), member})
			}
		}
	}
	if units := p.units[firstUnit:]; len(units) > 1 {
		p.rank(n, units)
	}
	p.units = p.units[:firstUnit]

	if n.group != nil {
		if n.mode.ranksMembers { // a member's full accounts wait behind the other members
			p.toFront(p.line[start:], func(c *candidate) bool { return c.Used < fullAt })
		}
		p.applyRules(n, p.line[start:])
	}
}

// addSeats appends a model's seats as listed, each a unit of its own.
func (p *planner) addSeats(n *node) {
	for _, s := range n.slots {
		g := s.state.gaugeAt(p.now)
		current := p.bound != nil && p.bound.Seat == s.state.key
		if bar := p.target.bars(s, p.req); bar != admitted {
			p.dropped.bar = max(p.dropped.bar, bar)
			p.remarkOnBar(bar)
			continue
		}
		if limit := float64(n.provider.Cap); limit > 0 && g.used >= limit {
			p.holdAtCap(s, g, current)
			continue
		}
		p.candidates = p.candidates[:len(p.candidates)+1]
		c := &p.candidates[len(p.candidates)-1]
		*c = candidate{slot: s, rest: s.state.resting(p.now)}
		c.Key = s.state.key
		c.Weight = max(s.account.Weight, 1)
		c.Subscription = s.account.Subscription
		c.Known = g.known()
		c.Used = g.used
		c.Soon = g.soon
		c.Pace = g.pace(p.now)
		c.Resting = c.rest != nil || s.account.Expired
		c.Current = current
		c.gauge = g
		c.price = s.price
		c.Learns = s.account.Learns
		c.unread = c.Learns && !s.state.account.tried.Load() && p.canServe(c)
		s.state.describeLoad(&c.Standing, p.now)
		p.units = append(p.units, unit{start: len(p.line), end: len(p.line) + 1})
		p.line = append(p.line, c)
	}
}

// rank rearranges units, which make up the end of the line, by n's strategy.
func (p *planner) rank(n *node, units []unit) {
	first := len(p.standings)
	for _, u := range units {
		run := p.line[u.start:u.end]
		p.standings = append(p.standings, best(run).Standing)
		standing := &p.standings[len(p.standings)-1]
		if u.member != nil {
			standing.Key = u.member.Name
			standing.Weight = u.member.Weight
		}
		for _, c := range run {
			standing.Current = standing.Current || c.Current
			c.ranker = n
			c.weight = standing.Weight
		}
	}
	seats := p.standings[first:len(p.standings):len(p.standings)]
	order := n.mode.strategy.Order(p.pool(n), seats)
	if !isPermutation(order, len(units)) {
		if n.mode.ofPlugin {
			var cause string
			if explainer, ok := n.mode.strategy.(Explainer); ok {
				cause = ": " + explainer.LastFailure()
			}
			p.remark("the routing %s of %s failed, so its seats stay as listed%s", n.mode.Name, n.pool, cause)
		}
		return
	}

	p.spare = p.spare[:0]
	takesTurns := n.memory != nil
	for _, i := range order {
		run := p.line[units[i].start:units[i].end]
		if takesTurns && !seats[i].Resting {
			p.turns = append(p.turns, turn{n, seats, i, best(run)})
			takesTurns = false
		}
		p.spare = append(p.spare, run...)
	}
	copy(p.line[units[0].start:], p.spare)
}

func (p *planner) pool(n *node) Pool {
	return Pool{Name: n.pool, NewTurn: p.req.NewTurn, now: p.now, memory: n.memory}
}

// best is the seat of a run that would be tried first.
func best(run []*candidate) *candidate {
	for _, c := range run {
		if !c.Resting {
			return c
		}
	}
	return run[0]
}

// takeTurns tells each pool whose choice stands that it did.
func (p *planner) takeTurns() {
	for _, t := range p.turns {
		if t.lead == p.line[0] {
			t.node.mode.strategy.(turnTaker).took(p.pool(t.node), t.seats, t.first)
		}
	}
}

// toFront moves the seats that are wanted ahead of the others, keeping the order
// within each part.
func (p *planner) toFront(run []*candidate, wanted func(*candidate) bool) {
	p.spare = p.spare[:0]
	kept := run[:0]
	for _, c := range run {
		if wanted(c) {
			kept = append(kept, c)
		} else {
			p.spare = append(p.spare, c)
		}
	}
	copy(run[len(kept):], p.spare)
}

// applyRules gives a group's ordered seats what its rules chose for the turn.
func (p *planner) applyRules(n *node, run []*candidate) {
	if len(run) == 0 || (len(n.group.rules) == 0 && n.group.Effort == "") {
		return
	}
	chosen := p.choose(n, run)
	for _, c := range run {
		c.effort = cmp.Or(c.effort, chosen.Effort)
	}
	if member := n.present(chosen.Member, run); member != nil {
		p.ruled = append(p.ruled, member)
		p.toFront(run, func(c *candidate) bool { return c.slot.node.under(member) })
	}
}
