package script

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// A hook is one of the functions that the gateway calls.
type hook int

const (
	onRequest hook = iota
	onAccount
	onProvider
	onEvent
	onResponse
	onUsage
	hookCount
)

var hookNames = [hookCount]string{"onRequest", "onAccount", "onProvider", "onEvent", "onResponse", "onUsage"}

// A plugin is one version of a gateway module with one set of options. Its
// runtimes are freed once no Set and no request refers to it.
type plugin struct {
	*program
	pool *pool

	hooks       [hookCount]*statistics // nil for one that is not exported
	strategies  []*strategy
	events      []string // nil for all
	failsClosed bool     // a request is refused if onRequest fails on it

	unserved []string // exports that are named like hooks

	usage *usageQueue
}

func newPlugin(program *program, options []byte) (*plugin, error) {
	if len(options) == 0 || string(options) == "null" {
		options = []byte("{}")
	}
	workers := &pool{program: program, options: options, turns: make(chan struct{}, maxLongCalls)}
	w, err := workers.newWorker()
	if err != nil {
		return nil, err
	}
	workers.ordinarySize = w.base + ordinaryGrowth
	p := &plugin{program: program, pool: workers, usage: &usageQueue{pool: workers}}
	if err := p.describe(w); err != nil {
		w.close()
		return nil, err
	}
	w.tidy(func() {})
	w.users = 1
	workers.release(w)
	runtime.AddCleanup(p, (*usageQueue).close, p.usage)
	runtime.AddCleanup(p, (*pool).close, workers)
	return p, nil
}

// describe learns from the first worker what the module offers.
func (p *plugin) describe(w *worker) error {
	err := w.run(loadBudget, 0, func() error {
		p.unserved = w.strayHooks()
		if err := readSetting(w, "events", &p.events); err != nil {
			return errors.New("events must be a list of event names")
		}
		if err := readSetting(w, "sharesRuntime", &p.pool.shared); err != nil {
			return errors.New("sharesRuntime must be true or false")
		}
		if err := readSetting(w, "failsClosed", &p.failsClosed); err != nil {
			return errors.New("failsClosed must be true or false")
		}
		return nil
	})
	if err != nil {
		return err
	}
	for h, f := range w.hooks {
		if f != nil {
			p.hooks[h] = p.newStatistics(hookNames[h])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.strategies)) {
		p.strategies = append(p.strategies, &strategy{p, name, p.newStatistics("strategies." + name)})
	}
	if p.hooks == [hookCount]*statistics{} && len(p.strategies) == 0 {
		return fmt.Errorf("%s exports none of %s or strategies", p.Entry, strings.Join(hookNames[:], ", "))
	}
	return nil
}

// readSetting decodes an export, if there is one.
func readSetting(w *worker, name string, into any) error {
	value, _ := w.export(name)
	if value.IsNothing() {
		return nil
	}
	text, err := w.JSON(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// strayHooks lists the functions that are exported under a name like a hook's, and that nothing calls.
func (w *worker) strayHooks() []string {
	return slices.DeleteFunc(w.functions(), func(name string) bool {
		return !NamedLikeHook(name) || name == "onOptions" || slices.Contains(hookNames[:], name)
	})
}

// NamedLikeHook reports whether a name is "on" and then a capital letter, as onRequest is.
func NamedLikeHook(name string) bool {
	event, found := strings.CutPrefix(name, "on")
	return found && event != "" && event[0] >= 'A' && event[0] <= 'Z'
}
