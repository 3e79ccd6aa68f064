//go:build linux

// Command bench measures the built gateway beside a plain reverse proxy and,
// if one is given, another gateway. Every figure comes from separate processes
// in the same run, and every reply is checked. It reads /proc, so it needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path"
	"strings"
	"syscall"
	"time"

	"magpie/internal/fakevendor"
)

type options struct {
	cases, pairs, paths string
	seed                uint64
	time                time.Duration
	clients, streams    int
	binary, profile     string
	upstream            string
	peerAddr, peerStart string
	peerPID             int
	database            string
	tls, check          bool
}

func main() {
	var o options
	flag.StringVar(&o.cases, "case", "*", "comma-separated globs of: "+caseNames()+", idle, open, scale, cli")
	flag.StringVar(&o.pairs, "pair", "*", "comma-separated globs of AGENT:VENDOR, such as anthropic:chat or '*:gemini'")
	flag.StringVar(&o.paths, "path", "*", "comma-separated globs of: plain, middleware, ready-made, redact, plugin, team, team-limits")
	flag.StringVar(&o.database, "database", "", "the URL of a PostgreSQL server on which the team paths may create databases; without it they are left out")
	flag.Uint64Var(&o.seed, "seed", 1, "varies every input")
	flag.DurationVar(&o.time, "time", 500*time.Millisecond, "load on each program for each case and pair")
	flag.IntVar(&o.clients, "clients", 0, "requests at once; by default 16, with briefer passes of one client and of TLS")
	flag.IntVar(&o.streams, "streams", 0, "streams held open in the open case; by default 1,000, or 500 with plugins")
	flag.StringVar(&o.binary, "magpie", "", "the binary to measure; empty builds ./cmd/magpie")
	flag.StringVar(&o.profile, "cpuprofile", "", "write the gateway's CPU profile here")
	flag.StringVar(&o.upstream, "upstream", "127.0.0.1:0", "the stand-in vendor's address; a peer needs a fixed one")
	flag.BoolVar(&o.tls, "tls", false, "have the vendor speak HTTP/2 over TLS, as hosted ones do")
	flag.StringVar(&o.peerAddr, "peer", "", "host:port of another gateway that takes the key "+key+" and serves\n"+
		"bench-anthropic, bench-chat, bench-responses and bench-gemini from -upstream, each in that API")
	flag.IntVar(&o.peerPID, "peer-pid", 0, "the process of a peer that is already running")
	flag.StringVar(&o.peerStart, "peer-start", "", "or the command that starts it, which also gives its start time and fresh memory")
	flag.BoolVar(&o.check, "check", false, "exit 1 if a figure is over its limit")
	proxyTo := flag.String("serve-proxy", "", "be the plain proxy, for this URL (the bench passes it to itself)")
	flag.Parse()

	var err error
	if *proxyTo != "" {
		err = serveProxy(flag.Arg(0), *proxyTo)
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, o)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is one run.
type bench struct {
	options
	scratch    string
	rows, over int
	databases  []string // that it has created

	// These belong to the pass that is running.
	pass        pass
	homes       string
	vendor      *upstream
	proxy, peer *target // peer may be nil
	alone       *target // a magpie with no database, to compare a team's with
}

func run(ctx context.Context, o options) error {
	if (o.peerAddr != "") != (o.peerPID != 0 || o.peerStart != "") {
		return errors.New("-peer goes with -peer-pid or -peer-start")
	}
	if o.profile != "" && o.binary != "" {
		return errors.New("-cpuprofile builds its own binary, so it cannot go with -magpie")
	}
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b := &bench{options: o, scratch: scratch}
	defer b.dropDatabases()
	if err := b.build(); err != nil {
		return err
	}
	for _, p := range o.passes() {
		if err := b.runPass(ctx, p); err != nil {
			return err
		}
	}
	if b.rows == 0 {
		return errors.New("-case, -pair and -path leave nothing to measure")
	}
	fmt.Printf("\n%d of %d rows are over their limit (marked !).\n", b.over, b.rows)
	if err := b.mergeProfiles(); err != nil {
		return err
	}
	if b.check && b.over > 0 {
		return errors.New("a figure is over its limit")
	}
	return nil
}

// pair is the API that the agent speaks and the one its vendor does.
type pair struct{ agent, vendor fakevendor.API }

func (p pair) String() string { return string(p.agent) + ":" + string(p.vendor) }

// chosenPairs lists the pairs that both the flag and the globs allow.
func (b *bench) chosenPairs(globs string) []pair {
	if b.pass.brief && b.pairs == "*" {
		globs = samplePairs
	}
	var pairs []pair
	for _, agent := range fakevendor.APIs() {
		for _, vendor := range fakevendor.APIs() {
			if p := (pair{agent, vendor}); matches(b.pairs, p.String()) && matches(globs, p.String()) {
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

func matches(globs, name string) bool {
	for glob := range strings.SplitSeq(globs, ",") {
		if ok, _ := path.Match(glob, name); ok {
			return true
		}
	}
	return false
}
