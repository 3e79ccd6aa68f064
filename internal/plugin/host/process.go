package host

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/contain"
)

// exitWait is how long a process has to end by itself once its link closes.
const exitWait = 2 * time.Second

var errRetired = errors.New("the plugin host takes no more calls")

// endedError fails the calls of a process that has ended.
type endedError struct{ how string }

const endedByStall = "stopped answering"

func (e *endedError) Error() string { return "the plugin host " + e.how }

// process is one Bun process and the calls in flight to it.
type process struct {
	host    *Host
	cmd     *exec.Cmd
	in, out *os.File
	outbox  outbox
	lastID  atomic.Uint64
	done    chan struct{}
	stop    func() // closes the link, and kills the process if it stays

	mu      sync.Mutex
	calls   map[uint64]*call
	retired bool
	end     *endedError

	pingMu   sync.Mutex
	lastPing *call
	pingSent time.Time
}

func newProcess(h *Host, cmd *exec.Cmd, in, out *os.File) *process {
	p := &process{host: h, cmd: cmd, in: in, out: out, done: make(chan struct{}), calls: map[uint64]*call{}}
	p.outbox.filled = newSignal()
	p.stop = sync.OnceFunc(func() {
		_ = p.in.Close()
		time.AfterFunc(exitWait, func() { p.kill("was stopped") })
	})
	return p
}

// run serves the process until it has ended and its last words are acted on.
func (p *process) run() {
	var reading sync.WaitGroup
	reading.Go(func() {
		if contain.Panic("the link to the plugin host", func() { p.read(&reading) }) {
			p.stop()
		}
	})
	go p.outbox.drain(p.in, p.done)
	go p.watch()

	_ = p.cmd.Wait() // ProcessState tells more
	_ = p.in.Close()
	p.setEnd(fmt.Sprintf("ended (%v)", p.cmd.ProcessState))
	// A program that a plugin started may hold the link open.
	giveUp := time.AfterFunc(exitWait, func() { _ = p.out.Close() })
	reading.Wait()
	giveUp.Stop()
	_ = p.out.Close()

	p.mu.Lock()
	calls := p.calls
	p.calls = nil
	end := p.end
	p.mu.Unlock()
	for _, c := range calls {
		c.settle(nil, end)
	}
	close(p.done)
}

func (p *process) setEnd(how string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end = cmp.Or(p.end, &endedError{how})
}

// ending is nil while the process lives.
func (p *process) ending() *endedError {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.end
}

func (p *process) kill(how string) {
	p.setEnd(how)
	_ = p.cmd.Process.Kill() // it may be gone already
}

// retire stops the process once its calls have ended.
func (p *process) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retired = true
	if len(p.calls) == 0 {
		p.stop()
	}
}

func (p *process) isRetired() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.retired
}

// watch kills a process that has stopped answering. It counts ticks, not time,
// so that a machine that slept is not mistaken for one.
func (p *process) watch() {
	const ticksToStall = 5
	tick := time.NewTicker(p.host.limits.stall / ticksToStall)
	defer tick.Stop()
	missed := 0
	ping, _ := p.sharedPing()
	for {
		select {
		case <-p.done:
			return
		case <-tick.C:
		}
		select {
		case <-ping.done:
			missed = 0
			ping, _ = p.sharedPing()
		default:
			if p.onlyWaitsForUser(ping) {
				continue
			}
			missed++
			if missed >= ticksToStall {
				p.host.log("", "the plugin host stopped answering, and is replaced")
				p.host.noteStall(p)
				p.kill(endedByStall)
				return
			}
		}
	}
}

// sharedPing returns a ping that is under way, and when it was sent.
func (p *process) sharedPing() (*call, time.Time) {
	p.pingMu.Lock()
	defer p.pingMu.Unlock()
	if p.lastPing != nil && !isClosed(p.lastPing.done) {
		return p.lastPing, p.pingSent
	}
	ping := &call{method: "ping"}
	if err := p.add(context.Background(), ping, true); err != nil {
		ping.err = err
		close(ping.done)
	}
	p.lastPing = ping
	p.pingSent = time.Now()
	return ping, p.pingSent
}

func (p *process) onlyWaitsForUser(ping *call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.calls {
		if c != ping && !c.patient {
			return false
		}
	}
	return len(p.calls) > 1
}

func (p *process) read(answering *sync.WaitGroup) {
	frames := frameReader{in: bufio.NewReaderSize(p.out, 64<<10), stray: func(line string) { p.host.log("", line) }}
	for {
		f, body, err := frames.next()
		switch {
		case err != nil:
			p.stop()
			return
		case f.Method != "":
			answering.Go(func() { p.answer(f) })
		case f.Event == "log":
			var entry struct{ Level, Message string }
			_ = json.Unmarshal(f.Params, &entry, lenient, json.MatchCaseInsensitiveNames(true)) // the runtime's own shape
			p.host.log(entry.Level, entry.Message)
		case f.Event == "threw":
			p.host.noteThrow(f.Params)
		case f.Event == "secret":
			var secret string
			_ = json.Unmarshal(f.Params, &secret, lenient) // anything but text is no secret
			p.host.signIns.unsaved.Put(secret, struct{}{})
		case f.Event != "":
			p.mu.Lock()
			c := p.calls[f.ID]
			p.mu.Unlock()
			if c != nil && c.onEvent != nil {
				c.onEvent(f.Params, f.Event, body)
			}
		case f.Error != nil:
			p.finish(f.ID, nil, f.Error)
		default:
			p.finish(f.ID, f.Result, nil)
		}
	}
}

func (p *process) answer(f *inFrame) {
	result, err := contain.Result("a plugin's call", func() (any, error) { return p.host.answer(f.Method, f.Params) })
	if err != nil {
		p.send(outFrame{ID: f.ID, Error: &CallError{Message: err.Error()}})
		return
	}
	p.send(outFrame{ID: f.ID, Result: result})
}

// send is for frames of our own types, which always encode.
func (p *process) send(f outFrame) {
	if frame, err := newParcel(f, nil); err == nil {
		p.outbox.put(frame)
	}
}

func (p *process) call(ctx context.Context, method string, params, result any) error {
	c := &call{method: method, params: params}
	if err := p.add(ctx, c, true); err != nil {
		return err
	}
	return c.wait(result)
}

// begin sends the call. It returns errRetired if another process should take it.
func (p *process) begin(ctx context.Context, c *call) error {
	err := p.add(ctx, c, false)
	if _, ended := errors.AsType[*endedError](err); ended {
		return errRetired
	}
	return err
}

func (p *process) add(ctx context.Context, c *call, evenIfRetired bool) error {
	id := p.lastID.Add(1)
	c.id = id
	c.process = p
	c.done = make(chan struct{})
	frame, err := newParcel(outFrame{ID: id, Method: c.method, Params: c.params, Bytes: c.size}, c.body)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.end != nil:
		return p.end
	case p.retired && !evenIfRetired:
		return errRetired
	}
	c.params = nil
	c.body = nil
	c.unwatch = context.AfterFunc(ctx, func() { c.abort(ctx.Err()) })
	p.calls[id] = c
	p.outbox.put(frame)
	return nil
}

func (p *process) finish(id uint64, result jsontext.Value, err error) {
	p.mu.Lock()
	c := p.calls[id]
	delete(p.calls, id)
	if p.retired && len(p.calls) == 0 {
		p.stop()
	}
	p.mu.Unlock()
	if c != nil {
		c.settle(result, err)
	}
}
