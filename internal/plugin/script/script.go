// Package script runs plugin modules inside magpie's own process: middleware,
// routings, usage hooks and agent modules.
//
// A call that throws or passes one of the limits below fails alone, and all of
// a plugin's runtimes together hold a bounded amount of memory.
package script

import (
	"io/fs"
	"runtime"
	"time"
)

// Source says where a module is. Its imports cannot leave Files.
type Source struct {
	Name  string // the plugin's short name
	Files fs.FS
	Entry string // a slash-separated path in Files

	// Watch, if set, is told of each file before it is read.
	Watch func(name string)
	// Changed, if set, is shown what each hook changes. after is nil for an event that is dropped.
	Changed func(plugin, hook string, before, after []byte)
}

// How much processor time a call may take.
const (
	loadBudget     = time.Second
	bodyBudget     = 250 * time.Millisecond
	eventBudget    = 50 * time.Millisecond
	strategyBudget = 20 * time.Millisecond
	usageBudget    = 250 * time.Millisecond

	// budgetPerMiB is added for each whole MiB of input, so that a long conversation is no way around a hook.
	budgetPerMiB = 250 * time.Millisecond
)

const mib = 1 << 20

// How much memory a plugin may take.
const (
	// A runtime may grow by maxGrowth, and by growthPerByte for each byte of its requests' largest input.
	maxGrowth     = 64 * mib
	growthPerByte = 10

	// maxHeld bounds what a plugin holds between calls, over all of its runtimes and requests.
	maxHeld = 192 * mib
	// While all plugins together hold maxHeldByAll, each is held to modestlyHeld,
	// so that several faulty ones fill nothing and a healthy one goes on.
	maxHeldByAll = 256 * mib
	modestlyHeld = 32 * mib
	// ordinaryGrowth is what a runtime may grow by before it counts as held. Up to
	// there it is a cost of each open request, and comes from the gateway's budget.
	ordinaryGrowth = 128 << 10

	// A runtime serves no new request once it has grown by maxKeptGrowth, or the
	// plugin holds maxKept. So a module that leaks starts afresh long before a call of it fails.
	maxKeptGrowth = 32 * mib
	maxKept       = 64 * mib
)

// maxLongCalls is how many of a plugin's calls can be growing towards maxGrowth
// at once. It is also the most cores that the plugin can keep busy for long.
var maxLongCalls = min(max(2, runtime.NumCPU()), 4)
