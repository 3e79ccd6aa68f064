package route

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"magpie/internal/provider"
)

const (
	tokensHalfLife = time.Hour
	speedHalfLife  = 20 * time.Minute
	speedStale     = time.Hour // after this long unmeasured, a seat is worth another look
	typicalReply   = 200       // tokens

	// A provider with no known list serves any id that a caller makes up.
	maxModelsRemembered = 2048
)

type accountKey struct{ provider, account string }

// accountState is what is known of a key or sign-in, whatever the model.
type accountState struct {
	key        accountKey
	team       Team
	rest       restHolder
	reading    atomic.Pointer[Reading]
	lastServed atomic.Int64
	tried      atomic.Bool // kept only if its replies tell its allowance
	limits     atomic.Pointer[heardLimits]
	move       atomic.Pointer[Move] // the latest away from it
	limiter    limiter

	loginExpiredAt atomic.Int64 // when a caller's own sign-in was refused; 0 once one is accepted

	mu            sync.Mutex
	seats         map[string]*seatState // by model
	refreshing    *refresh
	heard         []provider.Window // what replies last said of its plan
	endpointTells bool              // its Quota function gave windows
}

// seatState is what is known of one model on one account.
type seatState struct {
	account *accountState
	key     string // provider/account/model
	model   string
	rest    restHolder
	gauge   atomic.Pointer[gauge]
	limiter limiter

	remembered bool // it is among its account's seats

	mu         sync.Mutex
	tokens     float64 // as of tokensAt
	tokensAt   instant
	seconds    float64 // mean time for a typical reply
	samples    float64 // the weight behind seconds, as of measuredAt
	measuredAt instant
}

func (r *Router) accountState(p *provider.Provider, a *provider.Account) *accountState {
	return r.accountStateOf(accountKey{p.ID, a.ID})
}

func (r *Router) accountStateOf(key accountKey) *accountState {
	state, ok := r.accounts.Load(key)
	if !ok {
		fresh := &accountState{key: key, team: r.options.Team, seats: map[string]*seatState{}}
		fresh.rest.account = fresh
		state, _ = r.accounts.LoadOrStore(key, fresh)
	}
	return state.(*accountState)
}

func (r *Router) seatState(p *provider.Provider, a *provider.Account, model string) *seatState {
	return r.accountState(p, a).seatState(model)
}

func (a *accountState) seatState(model string) *seatState {
	a.mu.Lock()
	defer a.mu.Unlock()
	seat := a.seats[model]
	if seat == nil {
		seat = &seatState{account: a, key: a.key.provider + "/" + a.key.account + "/" + model, model: model}
		seat.rest.account = a
		seat.rest.model = model
		if len(a.seats) < maxModelsRemembered {
			a.seats[model] = seat
			seat.remembered = true
		}
	}
	return seat
}

// decay is the share of a quantity that is left after elapsed.
func decay(elapsed, halfLife time.Duration) float64 {
	return math.Exp(-math.Ln2 * float64(max(elapsed, 0)) / float64(halfLife))
}

// measure learns the seat's load and speed from a reply.
func (s *seatState) measure(o *Outcome, now instant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens = s.tokens*decay(now.sub(s.tokensAt), tokensHalfLife) + float64(o.Usage.Prompt()+o.Usage.Output)
	s.tokensAt = now
	if !o.Stream {
		return
	}
	seconds := o.FirstToken.Seconds()
	if o.FirstToken == 0 { // the vendor sent it whole
		seconds = o.Total.Seconds()
	} else if o.Usage.Output > 0 {
		seconds += max(o.Total-o.FirstToken, 0).Seconds() / float64(o.Usage.Output) * typicalReply
	}
	s.samples = s.samples*decay(now.sub(s.measuredAt), speedHalfLife) + 1
	s.seconds += (seconds - s.seconds) / s.samples
	s.measuredAt = now
}

// describeLoad fills in the seat's recent tokens and speed.
func (s *seatState) describeLoad(into *Standing, now instant) {
	s.mu.Lock()
	tokens := s.tokens
	tokensAt := s.tokensAt
	measuredAt := s.measuredAt
	into.seconds = s.seconds
	s.mu.Unlock()
	if tokens > 0 {
		into.Tokens = tokens * decay(now.sub(tokensAt), tokensHalfLife)
	}
	into.measured = measuredAt != 0
	into.stale = now.sub(measuredAt) > speedStale
}
