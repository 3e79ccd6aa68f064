package route

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"magpie/internal/provider"
	"magpie/internal/wire"
)

// bar is a reason to leave a seat out. When none is left, the caller is told
// the greatest, which is that of the seat that came nearest to serving.
type bar int

const (
	admitted bar = iota
	barNotPinned
	barDenied
	barNoText
	barKind
	barPaused
	barCapped
)

// bars says why the request can never have the seat, whatever its state.
func (tg *target) bars(s *slot, req *Request) bar {
	n := s.node
	a := s.account
	if req.Account != "" && !IsAccount(n.provider, a, req.Account) {
		return barNotPinned
	}
	if permit := req.Permit; permit != nil {
		// A group's grant covers its members. It does not go for a fallback.
		ownGrant := n.fallback || strings.HasPrefix(tg.resolved, AutoPrefix)
		if (ownGrant && !permit.Model(n.resolved)) || !permit.Account(n.provider.ID, a.ID, a.Name) {
			return barDenied
		}
	}
	if (req.Decide && !n.model.Decides) || (!req.Decide && !converses(n.model)) {
		return barKind
	}
	if n.model.NoText && !req.Relayed {
		return barNoText
	}
	return admitted
}

// IsAccount reports whether name is the account's id or name, with or without its
// provider in front.
func IsAccount(p *provider.Provider, a *provider.Account, name string) bool {
	for _, name := range [...]string{name, strings.TrimPrefix(name, p.ID+"/")} {
		if name != "" && (name == a.ID || strings.EqualFold(name, a.Name)) {
			return true
		}
	}
	return false
}

// dropped sums up the seats that were left out of a plan.
type dropped struct {
	bar     bar
	current bool    // the conversation's seat is held at its cap
	freeAt  instant // when the first seat held at its cap comes back; 0 if not known
	capped  int

	folderUnknown bool    // a pause held because of that
	withheld      []*node // the models that a pause by folder left out
}

func (p *planner) holdAtCap(s *slot, g *gauge, current bool) {
	d := &p.dropped
	owner := s.node.provider
	d.bar = barCapped
	d.current = d.current || current
	if at := g.freeAt(float64(owner.Cap)); at != 0 {
		d.freeAt = min(cmp.Or(d.freeAt, at), at)
	}
	d.capped++
	if d.capped <= explainedSeats {
		p.remarks = append(p.remarks, fmt.Sprintf("%s on %s is held at the cap of %d%%",
			s.node.resolved, cmp.Or(s.account.Name, s.account.ID), owner.Cap))
	}
}

func (d *dropped) refusal(tg *target, req *Request, now instant) *wire.Error {
	switch name := tg.resolved; d.bar {
	case barNotPinned:
		return wire.Errorf(http.StatusNotFound, wire.FaultModel, "%s has no account %.100q that is on", name, req.Account)
	case barDenied:
		return wire.Errorf(http.StatusForbidden, wire.FaultAuth, "this key may not use any account of %s", name)
	case barNoText:
		return wire.Errorf(http.StatusBadRequest, wire.FaultRequest, "%s writes no text: ask it at the endpoint for what it makes, such as /v1/images/generations", name)
	case barKind:
		if req.Decide {
			return wire.Errorf(http.StatusBadRequest, wire.FaultRequest, "%s is not a System One model", name)
		}
		return wire.Errorf(http.StatusBadRequest, wire.FaultRequest, "%s takes only System One requests, at /v1/systemone", name)
	case barPaused:
		if d.folderUnknown {
			return wire.Errorf(http.StatusServiceUnavailable, wire.FaultModel,
				"every member of %s is paused by its rules: this request names no working folder, so a pause by folder holds", name)
		}
		return wire.Errorf(http.StatusServiceUnavailable, wire.FaultModel, "every member of %s is paused by its rules", name)
	case barCapped:
		err := wire.Errorf(http.StatusTooManyRequests, wire.FaultQuota, "every account that could serve %s is held at its cap", name)
		err.RetryAfter = readingFresh
		if d.freeAt > now {
			err.ResetAt = d.freeAt.time()
			err.RetryAfter = d.freeAt.sub(now)
			err.Message += ", the first until " + briefly(d.freeAt, now)
		}
		return err
	}
	return wire.Errorf(http.StatusNotFound, wire.FaultModel, "%s has no key or account that is on and may serve it", tg.resolved)
}
