package route

import (
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/recent"
	"magpie/internal/wire"
)

// How long a conversation stays on its seat.
const (
	StayAuto    = "auto" // for a turn, and beyond while the vendor's cache is warm
	StayTurn    = "turn"
	StaySession = "session"
	StayStrict  = "strict" // even through errors
	StayOff     = "off"
)

// Affinities lists the ways to stay, the default first.
var Affinities = []string{StayAuto, StayTurn, StaySession, StayStrict, StayOff}

// CheckAffinity refuses a word that is not one of Affinities.
func CheckAffinity(name string) error {
	if name == "" || slices.Contains(Affinities, name) {
		return nil
	}
	return problem.New("route.affinity", "unknown affinity %q: choose one of %s", name, strings.Join(Affinities, ", "))
}

const (
	bindingLife = 24 * time.Hour // of an idle conversation

	cacheWorthKeeping = 1024 // tokens
	shortCache        = 5 * time.Minute
	longCache         = time.Hour

	maxBindings = 8192
)

// longCacheVendors keep a prompt cached for long without being asked to. Each
// is a preset's id, and a word in its host.
var longCacheVendors = []string{"deepseek"}

// conversationKey names a conversation under one model name. It is a hash, so
// that its size is fixed whatever a caller puts in a header.
type conversationKey [16]byte

func keyOf(resolved string, req *Request) conversationKey {
	text := make([]byte, 0, 192)
	for _, part := range [...]string{resolved, req.Conversation, req.Subagent} {
		text = append(text, part...)
		text = append(text, 0)
	}
	sum := sha256.Sum256(text)
	return conversationKey(sum[:16])
}

// binding is where a conversation's last reply came from. It is never changed.
type binding struct {
	Seat      string   `json:"seat"`
	Context   int      `json:"context,omitzero"`
	WarmUntil instant  `json:"warmUntil,omitzero"`
	LongCache bool     `json:"longCache,omitzero"`
	Choices   []choice `json:"choices,omitempty"`
	At        instant  `json:"-"`
}

// stays reports whether the affinity keeps the conversation where it is.
func (b *binding) stays(affinity string, newTurn bool, now instant) bool {
	switch affinity {
	case StayOff:
		return false
	case StaySession, StayStrict:
		return true
	case StayTurn:
		return !newTurn
	}
	return !newTurn || now < b.WarmUntil
}

// conversations remembers where recent conversations were served.
type conversations struct {
	restore  sync.Once
	bindings *recent.Map[conversationKey, *binding]
	unsaved  *recent.Map[conversationKey, *binding]
}

func (r *Router) binding(key conversationKey, now instant) *binding {
	c := &r.conversations
	c.restore.Do(func() {
		if r.options.Bindings != nil {
			c.load(r.options.Bindings())
		}
	})
	if b, found := c.bindings.Get(key); found && now.sub(b.At) < bindingLife {
		return b
	}
	return nil
}

func (r *Router) bind(plan *Plan, seat *Seat, usage wire.Usage, now instant) {
	c := &r.conversations
	b := &binding{Seat: seat.state.key, Context: seat.Model.PromptLimit(), Choices: plan.choices, At: now}

	// A reply that only reads an hour-long cache does not say that it is one.
	last, _ := c.bindings.Get(plan.conversation)
	b.LongCache = usage.CacheWrite1h > 0 || cachesLong(seat.Provider) ||
		(usage.CacheWrite == 0 && last != nil && last.Seat == b.Seat && last.LongCache)
	cached := usage.CacheRead + usage.CacheWrite
	if cached == 0 {
		cached = usage.Input
	}
	if cached >= cacheWorthKeeping {
		b.WarmUntil = now.add(shortCache)
		if b.LongCache {
			b.WarmUntil = now.add(longCache)
		}
	}
	c.bindings.Put(plan.conversation, b)
	if r.options.Team != nil {
		tellOfBinding(r.options.Team, plan.conversation, b, last)
	} else {
		c.unsaved.Put(plan.conversation, b)
	}
}

func cachesLong(p *provider.Provider) bool {
	return slices.ContainsFunc(longCacheVendors, func(vendor string) bool {
		return p.Preset == vendor || strings.Contains(p.Host, vendor)
	})
}

// Binding is a conversation's place, in a form to store.
type Binding struct {
	Key  []byte
	At   time.Time
	Data []byte
}

// ChangedBindings returns the bindings made since the last call, the oldest first.
func (r *Router) ChangedBindings() []Binding {
	var changed []Binding
	for key, b := range r.conversations.unsaved.TakeAll() {
		if data, err := json.Marshal(b); err == nil {
			changed = append(changed, Binding{Key: key[:], At: b.At.time(), Data: data})
		}
	}
	slices.SortFunc(changed, func(a, b Binding) int { return a.At.Compare(b.At) })
	return changed
}

func (c *conversations) load(stored []Binding) {
	for _, saved := range stored {
		b := &binding{At: min(instantOf(saved.At), clock())}
		if len(saved.Key) != len(conversationKey{}) || json.Unmarshal(saved.Data, b) != nil {
			continue // costs one cold cache at worst
		}
		c.bindings.Put(conversationKey(saved.Key), b)
	}
}
