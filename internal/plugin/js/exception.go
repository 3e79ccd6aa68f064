package js

import (
	"regexp"
	"sync"

	qjs "modernc.org/libquickjs"
)

// An exception is the panic by which a JavaScript throw, or a halt, leaves Go
// code. The thrown value waits in the engine. It must be stopped by try before
// it reaches a frame of the engine, which would be left half done.
type exception struct{}

func must(result qjs.TJSValue) Value {
	if result.Ftag == qjs.EJS_TAG_EXCEPTION {
		panic(exception{})
	}
	return Value(result)
}

// succeed takes the engine's answer to a question, which is negative for a throw.
func succeed(answer int32) bool {
	if answer < 0 {
		panic(exception{})
	}
	return answer > 0
}

func (r *Runtime) try(work func()) (threw bool) {
	defer func() {
		fault := recover()
		_, threw = fault.(exception)
		if fault != nil && !threw {
			panic(fault)
		}
	}()
	work()
	return false
}

// tryForEngine is try for Go code that the engine has called, and that must leave it an exception to go with a failure.
func (r *Runtime) tryForEngine(work func()) {
	if r.try(work) && r.halted != nil {
		qjs.XJS_Throw(r.tls, r.context, Null.raw())
		qjs.XJS_SetUncatchableException(r.tls, r.context, 1)
	}
}

// Catch runs work, and returns what it threw.
func (r *Runtime) Catch(work func()) *ThrownError {
	if r.try(work) {
		return r.takeException()
	}
	return nil
}

func (r *Runtime) throw(v Value) {
	qjs.XJS_Throw(r.tls, r.context, r.Keep(v).raw())
	panic(exception{})
}

func (r *Runtime) throwError(err error) {
	thrown := r.own(qjs.XJS_NewError(r.tls, r.context))
	r.Set(thrown, "message", err.Error())
	r.throw(thrown)
}

// A ThrownError is a JavaScript exception.
type ThrownError struct {
	Position string   // file:line:column in a loaded module, if known
	Message  string   // may quote whatever the code was given
	Stack    []string // Position, and then those of its callers
}

func (e *ThrownError) Error() string {
	if e.Position == "" {
		return e.Message
	}
	return e.Position + ": " + e.Message
}

// takeException describes the value that was last thrown. That runs JavaScript, which may throw again.
func (r *Runtime) takeException() *ThrownError {
	const maxMessage, maxStack = 500, 4000
	value := r.own(qjs.XJS_GetException(r.tls, r.context))
	thrown := &ThrownError{Message: "threw a value that cannot be printed"}
	if r.halted != nil {
		return thrown
	}
	r.try(func() { thrown.Message = r.Excerpt(value, maxMessage) })
	if value.IsObject() {
		r.try(func() { thrown.Stack = r.positionsIn(r.Excerpt(r.Get(value, "stack"), maxStack)) })
	}
	if len(thrown.Stack) > 0 {
		thrown.Position = thrown.Stack[0]
	}
	r.own(qjs.XJS_GetException(r.tls, r.context))
	return thrown
}

// stackFrame matches "at f (file:1:2)" and "at file:1:2".
var stackFrame = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*at (?:.*? \()?((.+):\d+:\d+)\)?$`)
})

// positionsIn finds the first frames that are in a module. Code can write any stack, so the file must be one that was loaded.
func (r *Runtime) positionsIn(stack string) (positions []string) {
	const mostFrames = 8
	for _, frame := range stackFrame().FindAllStringSubmatch(stack, -1) {
		if r.loaded[frame[2]] && len(positions) < mostFrames {
			positions = append(positions, frame[1])
		}
	}
	return positions
}
