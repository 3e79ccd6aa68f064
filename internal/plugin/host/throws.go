package host

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Throw is what one of a plugin's hooks last threw.
type Throw struct {
	Hook    string   `json:"hook"`
	Class   string   `json:"class"`
	Message string   `json:"message"` // may quote a prompt, so it is never logged
	Stack   []string `json:"stack"`   // the frames in plugins' files, the innermost first
	Count   int      `json:"count"`   // of all that the hook threw
}

// throwLog keeps the last throw of each hook, until the plugins are loaded afresh.
type throwLog struct {
	mu     sync.Mutex
	bySpec map[string][]Throw
}

func (l *throwLog) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.bySpec)
}

// add reports whether the hook threw at another place than the last time.
func (l *throwLog) add(spec string, throw Throw) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bySpec == nil {
		l.bySpec = map[string][]Throw{}
	}
	throws := slices.Clone(l.bySpec[spec]) // Throws has handed out the old list
	at := slices.IndexFunc(throws, func(last Throw) bool { return last.Hook == throw.Hook })
	if at < 0 {
		at = len(throws)
		throws = append(throws, Throw{})
	}
	last := throws[at]
	throw.Count = last.Count + 1
	throws[at] = throw
	l.bySpec[spec] = throws
	return last.Class != throw.Class || !slices.Equal(last.Stack, throw.Stack)
}

func (h *Host) noteThrow(params jsontext.Value) {
	var event struct {
		Throw
		Spec   string `json:"spec"`
		Plugin string `json:"plugin"`
	}
	_ = json.Unmarshal(params, &event, lenient) // the runtime's own shape
	event.Message = h.signIns.withoutSecrets(event.Message)
	if h.throws.add(event.Spec, event.Throw) {
		h.Log.Warn("a plugin threw", "plugin", event.Plugin, "hook", event.Hook, "class", event.Class, "at", strings.Join(event.Stack, " < "))
	}
}

// Throws returns what the plugins' hooks last threw, by spec.
func (h *Host) Throws() map[string][]Throw {
	h.throws.mu.Lock()
	defer h.throws.mu.Unlock()
	return maps.Clone(h.throws.bySpec)
}
