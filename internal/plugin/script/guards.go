package script

import (
	"fmt"
	"strings"

	"github.com/grafana/sobek"

	"magpie/internal/wire/jsonx"
)

// A built-in runs to its end whatever the watchdog says. So each one that can
// allocate, loop or recurse without limit is told its size first, and refused.

// walksArray lists the Array methods that visit every index up to length.
const walksArray = "copyWithin every fill filter find findIndex findLast findLastIndex flatMap forEach " +
	"includes indexOf lastIndexOf map reduce reduceRight reverse shift slice some sort splice " +
	"toLocaleString toReversed toSorted toSpliced unshift with"

const bufferClasses = "ArrayBuffer Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array " +
	"Uint32Array Float16Array Float32Array Float64Array BigInt64Array BigUint64Array"

func (r *runtime) installGuards() {
	r.define(r.vm.GlobalObject(), boundedName, r.vm.ToValue(r.bounded))
	r.define(r.vm.GlobalObject(), spreadName, r.vm.ToValue(func(call sobek.FunctionCall) sobek.Value {
		if object, ok := call.Argument(0).(*sobek.Object); !ok || object.ClassName() == "Array" {
			r.limitItems(lengthOf(call.Argument(0)))
		}
		return call.Argument(0)
	}))
	r.guardDynamicCode()
	r.guardBigInts()

	array := r.prototypeOf("Array")
	for name := range strings.FieldsSeq(walksArray) {
		r.guard(array, name, func(call sobek.FunctionCall) { r.limitItems(lengthOf(call.This)) })
	}
	r.guardIterator(array, "keys", "values", "entries")
	r.guard(array, "concat", func(call sobek.FunctionCall) { r.limitItems(totalLength[*sobek.Object](call)) })
	r.guard(array, "join", r.checkJoin)
	r.guard(array, "flat", r.checkFlat)
	r.guard(r.global("Array"), "from", func(call sobek.FunctionCall) { r.limitItems(lengthOf(call.Argument(0))) })
	r.guard(r.prototypeOf("Function"), "apply", func(call sobek.FunctionCall) { r.limitItems(lengthOf(call.Argument(1))) })
	r.guard(r.global("Reflect"), "apply", func(call sobek.FunctionCall) { r.limitItems(lengthOf(call.Argument(2))) })
	r.guard(r.global("Reflect"), "construct", func(call sobek.FunctionCall) { r.limitItems(lengthOf(call.Argument(1))) })
	r.guard(r.global("String"), "raw", func(call sobek.FunctionCall) { r.limitItems(lengthOf(call.Argument(0).ToObject(r.vm).Get("raw"))) })

	text := r.prototypeOf("String")
	r.guard(text, "repeat", func(call sobek.FunctionCall) { r.limitString(lengthOf(call.This) * call.Argument(0).ToFloat()) })
	r.guard(text, "concat", func(call sobek.FunctionCall) { r.limitString(totalLength[sobek.String](call)) })
	for _, name := range []string{"padStart", "padEnd"} {
		r.guard(text, name, func(call sobek.FunctionCall) { r.limitString(call.Argument(0).ToFloat()) })
	}
	r.guardIterator(text)
	r.wrap(text, "split", r.checkedSplit)
	r.wrap(text, "replace", r.checkedReplace)
	r.wrap(text, "replaceAll", r.checkedReplace)

	// A string has a key for each item, though it stores none.
	for name := range strings.FieldsSeq("keys values entries getOwnPropertyNames getOwnPropertyDescriptors assign") {
		r.guard(r.global("Object"), name, func(call sobek.FunctionCall) { r.limitItems(totalLength[sobek.String](call)) })
	}

	r.guard(r.global("JSON"), "parse", r.checkParse)
	r.wrap(r.global("JSON"), "stringify", r.interruptibleStringify)
	r.stringify = r.global("JSON").Get("stringify").Export().(native)

	for _, name := range []string{"transfer", "transferToFixedLength"} {
		r.guard(r.prototypeOf("ArrayBuffer"), name, func(call sobek.FunctionCall) { r.spendBuffer(call.Argument(0), 1) })
	}
	for class := range strings.FieldsSeq(bufferClasses) {
		r.guardBuffer(class)
	}
}

// wrap replaces a built-in method.
func (r *runtime) wrap(owner *sobek.Object, name string, wrapper func(native) native) {
	r.define(owner, name, r.vm.ToValue(wrapper(owner.Get(name).Export().(native))))
}

// guard runs check before a built-in method.
func (r *runtime) guard(owner *sobek.Object, name string, check func(sobek.FunctionCall)) {
	r.wrap(owner, name, func(builtin native) native {
		return func(call sobek.FunctionCall) sobek.Value {
			check(call)
			return builtin(call)
		}
	})
}

// guardIterator checks a list as iteration over it begins. That covers new Set,
// Promise.all, a rest pattern and whatever else runs an iterator to its end.
func (r *runtime) guardIterator(prototype *sobek.Object, methods ...string) {
	check := func(call sobek.FunctionCall) { r.limitItems(lengthOf(call.This)) }
	iterate := prototype.GetSymbol(sobek.SymIterator).Export().(native)
	guarded := r.vm.ToValue(func(call sobek.FunctionCall) sobek.Value {
		check(call)
		return iterate(call)
	})
	_ = prototype.DefineDataPropertySymbol(sobek.SymIterator, guarded, sobek.FLAG_TRUE, sobek.FLAG_TRUE, sobek.FLAG_FALSE) // nothing is frozen yet
	for _, name := range methods {
		r.guard(prototype, name, check)
	}
}

// yield unwinds Go code that JavaScript called, once the call has been halted.
func (r *runtime) yield() {
	if reason := r.halted.Load(); reason != nil {
		panic(r.vm.NewGoError(*reason))
	}
}

func (r *runtime) limit(size float64, most int, format string) {
	if size > float64(most) {
		r.broken = true
		r.halt(fmt.Errorf(format, most))
	}
	r.yield()
}

func (r *runtime) limitString(length float64) {
	r.limit(length, maxString, "made a string of more than %d characters")
}

func (r *runtime) limitItems(count float64) {
	r.limit(count, maxItems, "used a list of more than %d items")
}

func (r *runtime) limitNesting(depth int) {
	r.limit(float64(depth), maxNesting, "used a value that contains itself or is nested more than %d deep")
}

func lengthOf(value sobek.Value) float64 {
	switch value := value.(type) {
	case sobek.String:
		return float64(value.Length())
	case *sobek.Object:
		if length := value.Get("length"); sobek.IsNumber(length) {
			return length.ToFloat()
		}
	}
	return 0
}

// totalLength adds the lengths of this and of the arguments that are a T.
func totalLength[T sobek.Value](call sobek.FunctionCall) float64 {
	total := lengthOf(call.This)
	for _, argument := range call.Arguments {
		if _, ok := argument.(T); ok {
			total += lengthOf(argument)
		}
	}
	return total
}

// bounded is the check that boundGrowth puts into the source.
func (r *runtime) bounded(call sobek.FunctionCall) sobek.Value {
	if value := call.Argument(0); sobek.IsString(value) {
		r.limitString(lengthOf(value))
	} else {
		r.limitBits(bitsOf(value))
	}
	return call.Argument(0)
}

func (r *runtime) checkJoin(call sobek.FunctionCall) {
	count := lengthOf(call.This)
	r.limitItems(count)
	length := count * lengthOf(call.Argument(0))
	list := call.This.ToObject(r.vm)
	for i := range int64(count) {
		if item, ok := list.GetIdx(i).(sobek.String); ok {
			length += float64(item.Length())
		}
	}
	r.limitString(length)
}

func (r *runtime) checkFlat(call sobek.FunctionCall) {
	levels := 1.0
	if !sobek.IsUndefined(call.Argument(0)) {
		levels = call.Argument(0).ToFloat()
	}
	var items float64
	var count func(list *sobek.Object, depth int)
	count = func(list *sobek.Object, depth int) {
		length := lengthOf(list)
		items += length
		r.limitItems(items)
		r.limitNesting(depth)
		for i := int64(0); float64(depth) < levels && i < int64(length); i++ {
			if item, ok := list.GetIdx(i).(*sobek.Object); ok && r.isList(item) {
				count(item, depth+1)
			}
		}
	}
	count(call.This.ToObject(r.vm), 0)
}

func (r *runtime) isList(object *sobek.Object) bool {
	if object.ExportType() == proxyType {
		return r.isArray(sobek.FunctionCall{Arguments: []sobek.Value{object}}).ToBoolean()
	}
	return object.ClassName() == "Array"
}

// checkedReplace counts the matches first when the result could be too long.
func (r *runtime) checkedReplace(replace native) native {
	return func(call sobek.FunctionCall) sobek.Value {
		if filler, ok := call.Argument(1).(sobek.String); ok && lengthOf(call.This)*lengthOf(filler) > maxString {
			lengthWith := func(filler string) float64 {
				return lengthOf(replace(sobek.FunctionCall{This: call.This, Arguments: []sobek.Value{call.Argument(0), r.vm.ToValue(filler)}}))
			}
			rest := lengthWith("")
			r.limitString(rest + (lengthWith(".")-rest)*lengthOf(filler))
		}
		return replace(call)
	}
}

// checkedSplit stops a long text at one piece too many.
func (r *runtime) checkedSplit(split native) native {
	return func(call sobek.FunctionCall) sobek.Value {
		if lengthOf(call.This) > maxItems && sobek.IsUndefined(call.Argument(1)) {
			call.Arguments = []sobek.Value{call.Argument(0), r.vm.ToValue(maxItems + 1)}
		}
		pieces := split(call)
		r.limitItems(lengthOf(pieces))
		return pieces
	}
}

// checkParse refuses text deep enough to overflow the stack of the engine's parser.
func (r *runtime) checkParse(call sobek.FunctionCall) {
	const harmless = 100_000
	if lengthOf(call.Argument(0)) < harmless {
		return
	}
	if text := call.Argument(0).String(); strings.Count(text, "[")+strings.Count(text, "{") > harmless {
		if _, err := jsonx.Parse([]byte(text)); err != nil {
			panic(r.construct("SyntaxError", r.vm.ToValue(err.Error())))
		}
	}
}

// interruptibleStringify supplies a replacer, whose calls let the watchdog in.
func (r *runtime) interruptibleStringify(stringify native) native {
	replacer := r.vm.ToValue(func(call sobek.FunctionCall) sobek.Value {
		r.yield()
		return call.Argument(1)
	})
	return func(call sobek.FunctionCall) sobek.Value {
		if isNothing(call.Argument(1)) {
			call.Arguments = []sobek.Value{call.Argument(0), replacer, call.Argument(2)}
		}
		return stringify(call)
	}
}
