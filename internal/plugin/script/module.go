package script

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"magpie/internal/plugin/js"
)

// Module is a loaded module whose exports are read and called as JSON. Each
// use has a second. It is safe for concurrent use.
type Module struct {
	program *program

	mu      sync.Mutex
	current **instance // apart from the Module, so that its clean-up can reach it
}

// Load compiles a module and runs its top level.
func Load(source Source) (*Module, error) {
	program := newProgram(source)
	in, err := program.start(nil)
	if err != nil {
		return nil, err
	}
	m := &Module{program: program, current: &in}
	runtime.AddCleanup(m, func(current **instance) { (*current).Close() }, m.current)
	return m, nil
}

// Stale reports whether one of the module's files has changed since Load.
func (m *Module) Stale() bool { return m.program.stale(m.program.Source) }

// Has reports whether the module exports a function of that name.
func (m *Module) Has(name string) (found bool) {
	_ = m.use(func(in *instance) error { // one that cannot be read is not there
		value, _ := in.export(name)
		found = in.IsFunction(value)
		return nil
	})
	return found
}

// Functions names the functions that the module exports.
func (m *Module) Functions() (names []string) {
	_ = m.use(func(in *instance) error { // those that cannot be read are not there
		names = in.functions()
		return nil
	})
	return names
}

// Value returns an export as JSON, or nil if there is none.
func (m *Module) Value(name string) (output []byte, err error) {
	err = m.use(func(in *instance) (err error) {
		if value, _ := in.export(name); !value.IsNothing() {
			output, err = in.JSON(value)
		}
		return err
	})
	return output, err
}

// Call passes input to an exported function and returns its result, once
// awaited, as JSON: nil for undefined or null.
func (m *Module) Call(name string, input []byte) (output []byte, err error) {
	err = m.use(func(in *instance) error {
		exported, owner := in.export(name)
		if !in.IsFunction(exported) {
			return fmt.Errorf("%s exports no function %s", m.program.Entry, name)
		}
		source, err := in.Index(input)
		if err != nil {
			return err
		}
		result, err := in.Call(exported, owner, in.Decode(source).Value)
		if err == nil && !result.IsNothing() {
			output, err = in.JSON(result)
		}
		return err
	})
	return output, err
}

func (m *Module) use(work func(*instance) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if (*m.current).Closed() {
		fresh, err := m.program.start(nil)
		if err != nil {
			return err
		}
		*m.current = fresh
	}
	in := *m.current
	err := in.Run(js.Limits{Time: loadBudget, Memory: in.base + maxGrowth}, func() error { return work(in) })
	if passedALimit(err) {
		in.Close()
	}
	return err
}

// passedALimit reports a call that was cut short, and so may have left module variables half updated.
func passedALimit(err error) bool {
	return errors.Is(err, js.ErrTime) || errors.Is(err, js.ErrMemory)
}
