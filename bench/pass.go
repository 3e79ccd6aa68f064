//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
)

const (
	// usualClients is the load that the limits on CPU are set for.
	usualClients = 16
	// imageLimit is on the CPU of one client's image, as a multiple of the proxy's.
	imageLimit = 1.7
	// peerShare is the part of a peer's CPU that magpie may use, in every case.
	peerShare = 0.5
	// samplePairs have each API on both sides, twice untranslated.
	samplePairs = "anthropic:anthropic,chat:chat,responses:gemini,gemini:responses,anthropic:chat"
)

// A pass measures the programs under one kind of load.
type pass struct {
	clients int
	tls     bool
	brief   bool // only the plain way's CPU, on samplePairs unless -pair names others
}

// passes are 16 clients, with one client and TLS beside it. Giving -clients or
// -tls chooses one pass, in full.
func (o options) passes() []pass {
	switch {
	case o.clients > 0:
		return []pass{{clients: o.clients, tls: o.tls}}
	case o.tls:
		return []pass{{clients: usualClients, tls: true}}
	}
	passes := []pass{{clients: usualClients}, {clients: 1, brief: true}}
	if o.peerAddr == "" { // a peer's configuration holds the vendor's scheme
		passes = append(passes, pass{clients: usualClients, tls: true, brief: true})
	}
	return passes
}

func (p pass) String() string {
	text := fmt.Sprintf("%d clients", p.clients)
	if p.clients == 1 {
		text = "one client"
	}
	if p.tls {
		text += ", TLS"
	}
	return text
}

// cpuLimit is the limit on a case as a multiple of the proxy's CPU, or 0 for none.
func (p pass) cpuLimit(w way, caseName string) float64 {
	switch {
	case p.tls:
		return 0
	case p.clients == usualClients:
		return w.limits[caseName]
	case p.clients == 1 && caseName == "image":
		return imageLimit
	}
	return 0
}

// runPass starts a vendor for the pass, and measures each way in a home of its own.
func (b *bench) runPass(ctx context.Context, p pass) (err error) {
	b.pass = p
	if b.homes, err = os.MkdirTemp(b.scratch, ""); err != nil {
		return err
	}
	if b.vendor, err = b.startUpstream(); err != nil {
		return err
	}
	defer b.vendor.server.Close()
	if b.proxy, err = b.newProxy(); err != nil {
		return err
	}
	b.peer = b.newPeer()
	for _, way := range ways() {
		if matches(b.paths, way.name) && (way.setUp == nil || !p.brief) && (!way.team || b.database != "") {
			if err := b.measureWay(ctx, way); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) measureWay(ctx context.Context, w way) error {
	magpie, err := b.newMagpie(w)
	if err != nil {
		return err
	}
	if w.team {
		if b.alone, err = b.newMagpie(way{name: "beside-" + w.name, setUp: w.setUp}); err != nil {
			return err
		}
		b.alone.name = "alone"
		magpie.name = "team"
	}
	// Memory goes first: a peer given by pid cannot be started afresh.
	steps := []func(context.Context, *target) error{b.idle, b.openStreams, b.loads, b.scaling, b.commands}
	switch {
	case b.pass.brief:
		steps = []func(context.Context, *target) error{b.loads}
	case w.setUp != nil:
		steps = []func(context.Context, *target) error{b.openStreams, b.loads}
	}
	for _, step := range steps {
		if err := step(ctx, magpie); err != nil {
			return err
		}
	}
	return nil
}
