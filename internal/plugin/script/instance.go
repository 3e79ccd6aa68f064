package script

import (
	"errors"
	"path"
	"slices"

	"magpie/internal/plugin/js"
)

// An instance is a runtime in which a program has run. It must be closed.
type instance struct {
	*js.Runtime
	exports js.Value
	base    int // its size once loaded
}

// start runs the program's top level in a new runtime.
func (p *program) start(turns chan struct{}) (*instance, error) {
	limits := js.Limits{Time: loadBudget, Memory: maxGrowth, Turns: turns}
	r, err := js.New(limits, p.console)
	if err != nil {
		return nil, err
	}
	in := &instance{Runtime: r}
	err = r.Run(limits, func() error {
		exports, err := r.Import(p, path.Clean(p.Entry))
		in.exports = r.Keep(exports)
		return err
	})
	if err != nil {
		r.Close()
		return nil, err
	}
	in.base = r.Size()
	return in, nil
}

// export finds a named export or, failing that, a member of the default
// export, which is then its owner. It must be called within Run.
func (in *instance) export(name string) (value, owner js.Value) {
	value = in.Get(in.exports, name)
	if !value.IsNothing() {
		return value, js.Undefined
	}
	owner = in.Get(in.exports, "default")
	if owner.IsObject() {
		return in.Get(owner, name), owner
	}
	return js.Undefined, js.Undefined
}

// A function is a JavaScript function with its this.
type function struct{ value, owner js.Value }

// keepFunction returns nil for a value that is no function.
func (in *instance) keepFunction(value, owner js.Value) *function {
	if !in.IsFunction(value) {
		return nil
	}
	return &function{in.Keep(value), in.Keep(owner)}
}

// call calls f, and awaits it if it is async. It must be called within Run.
func (in *instance) call(f *function, args ...js.Value) (js.Value, error) {
	if f == nil {
		return js.Undefined, errors.New("the module does not export it in every runtime")
	}
	return in.Call(f.value, f.owner, args...)
}

// kindOf names a value's type. Its content may be a prompt.
func (in *instance) kindOf(value js.Value) string {
	switch {
	case value.IsNothing():
		return "nothing"
	case value.IsString():
		return "a string"
	case value.IsNumber():
		return "a number"
	case value.IsBool():
		return "a boolean"
	case in.IsList(value):
		return "a list"
	case in.IsFunction(value):
		return "a function"
	}
	return "another kind of value"
}

// functions names those that are exported, or are members of the default export.
func (in *instance) functions() (names []string) {
	for _, holder := range []js.Value{in.exports, in.Get(in.exports, "default")} {
		if !holder.IsObject() {
			continue
		}
		for name, value := range in.Members(holder) {
			if in.IsFunction(value) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
