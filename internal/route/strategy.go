package route

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"magpie/internal/catalog"
	"magpie/internal/problem"
)

// Strategy is a routing mode: a built-in one, or a plugin's.
type Strategy interface {
	// Order returns the indexes of seats, the one to try first leading. Anything
	// but a full permutation, nil included, means the listed order. It is called
	// concurrently, with two seats or more, and must not keep or change them.
	Order(pool Pool, seats []Standing) []int
}

// Explainer is a Strategy that can say why it last gave no order, in words that quote no request.
type Explainer interface{ LastFailure() string }

// Pool is the provider or group whose seats are being ordered.
type Pool struct {
	Name    string // a provider's id, or group/<id>
	NewTurn bool

	now    instant
	memory *memory
}

// Standing is what a Strategy knows of a seat. A group's member that counts as
// one, such as a nested group, stands as its best seat does.
type Standing struct {
	Key    string // stable, and no secret
	Weight int

	Used   float64 // percent of the fullest window
	Soon   []int64 // when its windows renew, in epoch milliseconds, the longest first
	Pace   float64 // percent of the week that it can spend each hour
	Tokens float64 // served lately

	Subscription bool
	Known        bool // its allowance has been read
	Learns       bool // its replies tell its allowance
	Resting      bool
	Current      bool // the conversation's last reply came from it

	unread          bool // only a request can tell its allowance, and it has had none
	measured, stale bool
	seconds         float64 // for a typical reply
	gauge           *gauge
	price           *catalog.Price
}

// ready reports whether the seat can be expected to answer.
func (s *Standing) ready() bool { return !s.Resting && s.Used < spentAt }

// turnTaker is a Strategy that remembers whose turn it was. It is told apart
// from Order, since a rule, affinity or an outer group may pass its choice over.
type turnTaker interface {
	took(pool Pool, seats []Standing, first int)
}

// explainer is a Strategy that goes by something a seat's note does not show.
type explainer interface {
	explain(*Standing) string
}

// memory is what the turnTakers remember of one pool.
type memory struct {
	mu       sync.Mutex
	requests int
	credit   map[string]int       // by Standing.Key
	arrivals map[string]*arrivals // likewise
}

func (r *Router) memory(pool string) *memory {
	m, ok := r.memories.Load(pool)
	if !ok {
		m, _ = r.memories.LoadOrStore(pool, &memory{credit: map[string]int{}, arrivals: map[string]*arrivals{}})
	}
	return m.(*memory)
}

// The built-in routings.
const (
	Smart  = "smart"
	Order  = "order"
	Rotate = "rotate"
	Usage  = "usage"
	Pace   = "pace"
	Weight = "weight"
	Fast   = "fast"
	Cheap  = "cheap"
)

// Mode is a routing as a picker offers it.
type Mode struct {
	Name       string `json:"name"`
	Summary    string `json:"summary"`
	GroupsOnly bool   `json:"groupsOnly,omitzero"`

	strategy     Strategy
	ofPlugin     bool
	ranksMembers bool // in a group, it orders whole members and not their seats
}

var builtinModes = []Mode{
	{Name: Smart, Summary: "the allowance that renews soonest first", strategy: smart{}},
	{Name: Order, Summary: "as listed, until spent or failing", strategy: inOrder{}, ranksMembers: true},
	{Name: Rotate, Summary: "each turn moves on one seat", strategy: rotate{}},
	{Name: Usage, Summary: "the least used first", strategy: leastUsed{}},
	{Name: Pace, Summary: "the most allowance left per hour first", strategy: pace{}},
	{Name: Weight, Summary: "in proportion to the weights", strategy: weighted{}, ranksMembers: true},
	{Name: Fast, Summary: "the quickest lately first", strategy: fastest{}},
	{Name: Cheap, Summary: "the lowest price first", strategy: cheapest{}, GroupsOnly: true},
}

// Modes lists the routings: the built-in ones, then the plugins'.
func (t *Table) Modes() []Mode {
	modes := slices.Clone(builtinModes)
	for name := range t.extra {
		modes = append(modes, t.mode(name))
	}
	slices.SortFunc(modes[len(builtinModes):], func(a, b Mode) int { return cmp.Compare(a.Name, b.Name) })
	return modes
}

// mode finds a routing. One that is gone keeps the listed order.
func (t *Table) mode(name string) Mode {
	name = cmp.Or(name, Smart)
	for _, mode := range builtinModes {
		if mode.Name == name {
			return mode
		}
	}
	if strategy := t.extra[name]; strategy != nil {
		return Mode{Name: name, Summary: "a plugin's order", strategy: strategy, ofPlugin: true}
	}
	return Mode{Name: name, Summary: "not available, so as listed", strategy: asListed{}}
}

// CheckRouting refuses a routing that a group, or else a provider, cannot have.
func (t *Table) CheckRouting(name string, group bool) error {
	var names []string
	for _, mode := range t.Modes() {
		if group || !mode.GroupsOnly {
			names = append(names, mode.Name)
		}
	}
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	return problem.New("route.routing", "unknown routing %q: choose one of %s", name, strings.Join(names, ", "))
}

func isPermutation(order []int, n int) bool {
	if len(order) != n {
		return false
	}
	seen := make([]bool, n)
	for _, i := range order {
		if i < 0 || i >= n || seen[i] {
			return false
		}
		seen[i] = true
	}
	return true
}
