package route

import (
	"net/http"

	"magpie/internal/wire"
)

// noteLogin learns from a failed try whether the vendor takes the caller's own
// sign-in, and reports whether it refused that. Such a seat must not rest: the
// next request may bring a new token.
func (s *Seat) noteLogin(err *wire.Error) (refused bool) {
	if !s.Provider.ForwardsToken {
		return false
	}
	switch err.Fault {
	case wire.FaultAuth:
		if err.Status != http.StatusForbidden { // which can be about one model
			s.loginExpired = true
			s.state.account.loginExpiredAt.Store(int64(clock()))
		}
		return true
	case wire.FaultQuota, wire.FaultRateLimit:
		s.noteLoginAccepted()
	}
	return false
}

// noteLoginAccepted ends the news of an expired sign-in, unless that is newer than the seat's try.
func (s *Seat) noteLoginAccepted() {
	account := s.state.account
	expiredAt := account.loginExpiredAt.Load()
	if expiredAt == 0 || instant(expiredAt) > s.started {
		return
	}
	account.loginExpiredAt.CompareAndSwap(expiredAt, 0)
	if move := account.move.Load(); move != nil && move.Fault == wire.FaultAuth {
		account.move.CompareAndSwap(move, nil)
	}
}

// expiredLogin is the seat on which the request's own sign-in was refused, or nil.
func (plan *Plan) expiredLogin() *Seat {
	for i := range plan.Seats {
		if plan.Seats[i].loginExpired {
			return &plan.Seats[i]
		}
	}
	return nil
}
