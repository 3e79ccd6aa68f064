package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"magpie/internal/access"
	"magpie/internal/control"
	"magpie/internal/gateway"
	"magpie/internal/logbook"
	"magpie/internal/problem"
	"magpie/internal/traces"
	"magpie/internal/version"
)

const (
	// gatewayLockWait outlasts a command that only tests the lock.
	gatewayLockWait = 150 * time.Millisecond
	headerLimit     = 10 * time.Second
	idleLimit       = 10 * time.Minute
)

// ErrRunning matches the error of a Start that found a gateway already running
// on the config folder.
var ErrRunning = problem.New("gateway.running", "a gateway is already running on this config folder")

// Server is the running gateway: its listeners, its control socket and the
// work that goes on beside requests.
type Server struct {
	Node *Node
	// Gateway is where an area mounts its endpoints, and Queries its answers.
	Gateway *gateway.Gateway
	Queries *control.Mux
	Logbook *logbook.Book // the latest lines of Node.Log

	http    *http.Server
	started time.Time
	url     string

	// These are guarded by Node.reloading.
	listener     *access.Listener
	certificate  *tls.Certificate
	watched      stamps // what the last build read, whether or not it succeeded
	teamRevision int64  // of the team's documents that it read
	configErr    error  // why it did not succeed

	outdated  atomic.Bool  // configErr is set; for /healthz, which must not wait for a reload
	preparing atomic.Int32 // how much work is to end before /readyz says yes
	leaving   atomic.Bool  // a stop has been asked for

	ctx      context.Context //nolint:containedctx // the server's own lifetime
	cancel   context.CancelFunc
	work     sync.WaitGroup
	stopping chan struct{}
	askStop  func()
	release  []func()
	stopOnce sync.Once
	stopErr  error
}

// Start makes this process the folder's gateway, and returns once it answers.
// It calls mount before the first request, for the areas to add their
// endpoints, queries and work. The gateway runs until Stop.
func Start(ctx context.Context, o Options, mount func(*Server)) (*Server, error) {
	log, book := logbook.Keep(cmp.Or(o.Log, slog.Default()))
	o.Log = log
	n, err := newNode(o)
	if err != nil {
		return nil, err
	}
	if err := n.makeStateWritable(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	n.traces = traces.Start(version.Name(), log)
	s := &Server{
		Node:     n,
		Gateway:  n.gateway,
		Queries:  new(control.Mux),
		Logbook:  book,
		started:  time.Now(),
		stopping: make(chan struct{}),
	}
	n.process = s
	n.Control = s.Queries
	s.askStop = sync.OnceFunc(func() { close(s.stopping) })
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.http = s.newHTTPServer(http.HandlerFunc(s.serveAgents))
	s.http.ConnContext = gateway.ConnContext
	if err := s.start(ctx, mount); err != nil {
		return nil, errors.Join(err, s.Stop(ctx))
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, mount func(*Server)) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	// Opened first and served last: an edit made meanwhile waits, and is not lost.
	socket, cleanUp, err := control.Listen(s.Node.Dir, s.Node.team.id())
	if err != nil {
		return err
	}
	s.release = append(s.release, cleanUp, func() { socket.Close() })
	if err := s.Node.becomeReplica(ctx); err != nil {
		return err
	}
	if err := s.refresh(ctx); err != nil {
		return err
	}
	s.url = localURL(s.listener.Addr().String())

	s.mountEndpoints()
	s.answerQueries()
	mount(s)
	s.Go(s.serve)
	s.Go(s.watchEdits)
	if s.Node.Dir.InTeam() {
		s.Go(s.stopIfDatabaseIsReplaced)
	}
	s.Go(s.Node.keepListingFresh)
	s.Go(s.Node.OnChange) // so that connected agents follow the gateway to its address
	s.serveBeside(s.newHTTPServer(s.Queries), socket)
	return nil
}

func (s *Server) lock(ctx context.Context) error {
	wait, cancel := context.WithTimeout(ctx, gatewayLockWait)
	defer cancel()
	unlock, err := s.Node.Dir.Lock(wait, control.GatewayLock)
	if err == nil {
		s.release = append(s.release, unlock)
		return nil
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	other, err := statusQuery.Ask(ctx, control.Client{Dir: s.Node.Dir}, control.None{})
	if err != nil {
		return ErrRunning
	}
	return fmt.Errorf("%w, at %s (process %d)", ErrRunning, other.URL, other.PID)
}

func (s *Server) newHTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerLimit,
		IdleTimeout:       idleLimit,
		ErrorLog:          slog.NewLogLogger(s.Node.Log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
		ConnState:         s.countConnection,
	}
}

// countConnection makes Stop wait for handlers that were cut off, which still
// have their usage to record.
func (s *Server) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.work.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.work.Done()
	}
}

func (s *Server) serve(context.Context) {
	if err := s.http.Serve(gateway.Listener(s.listener)); !errors.Is(err, http.ErrServerClosed) && !s.leaving.Load() {
		s.Node.Log.Error("the gateway stopped listening", "error", err)
		s.askStop()
	}
}

// serveBeside serves another listener, until the agents' requests have drained.
func (s *Server) serveBeside(server *http.Server, listener net.Listener) {
	s.Go(func(ctx context.Context) {
		context.AfterFunc(ctx, func() { server.Close() })
		_ = server.Serve(listener) // it ends when it is closed
	})
}

// URL is where programs on this machine reach the gateway.
func (s *Server) URL() string { return s.url }

// Go runs f beside the requests. Its context ends once they have drained, and
// Stop waits for it.
func (s *Server) Go(f func(context.Context)) { s.work.Go(func() { f(s.ctx) }) }

// Stopping is closed when a stop is asked for, by Stop or by another process.
// Whoever called Start then calls Stop, and endless responses should end.
func (s *Server) Stopping() <-chan struct{} { return s.stopping }

// Stop takes no more requests and lets those in flight finish. When ctx ends,
// the rest are cut off. Usage is saved before another gateway can start.
func (s *Server) Stop(ctx context.Context) error {
	s.stopOnce.Do(func() {
		s.askStop()
		if s.http.Shutdown(ctx) != nil {
			s.stopErr = s.http.Close()
		}
		s.cancel()
		s.work.Wait()
		s.stopErr = errors.Join(s.stopErr, s.Node.team.replacedErr(), s.Node.Close())
		for _, release := range slices.Backward(s.release) {
			release()
		}
	})
	return s.stopErr
}
