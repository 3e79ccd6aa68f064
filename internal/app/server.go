package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"magpie/internal/control"
	"magpie/internal/gateway"
)

const (
	// gatewayLockWait outlasts a command that only tests the lock.
	gatewayLockWait = 150 * time.Millisecond
	headerLimit     = 10 * time.Second
	idleLimit       = 10 * time.Minute
)

// ErrRunning matches the error of a Start that found a gateway already running
// on the config folder.
var ErrRunning = errors.New("a gateway is already running on this config folder")

// Server is the running gateway: its listeners, its control socket and the
// work that goes on beside requests.
type Server struct {
	// HTTP serves the gateway's port. It may be adjusted while the server starts.
	HTTP *http.Server
	// Gateway is its handler, on which an area mounts its endpoints.
	Gateway *gateway.Gateway

	app     *App
	started time.Time
	url     string
	answers sync.Map // query name → answerFunc

	ctx      context.Context //nolint:containedctx // the server's own lifetime
	cancel   context.CancelFunc
	work     sync.WaitGroup
	ready    chan struct{}
	stopping chan struct{}
	askStop  func()
	release  []func()
	stopOnce sync.Once
	stopErr  error
}

// Start makes this process the folder's gateway, and returns once it answers.
// It runs until Stop.
func (a *App) Start(ctx context.Context) (*Server, error) {
	unlock, err := a.lockGateway(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{app: a, started: time.Now(), ready: make(chan struct{}), stopping: make(chan struct{})}
	s.askStop = sync.OnceFunc(func() { close(s.stopping) })
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.release = []func(){unlock, func() { a.server.Store(nil) }}
	s.HTTP = &http.Server{
		ReadHeaderTimeout: headerLimit,
		IdleTimeout:       idleLimit,
		ErrorLog:          slog.NewLogLogger(a.Log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
		ConnState:         s.countConnection,
	}
	a.server.Store(s)
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Stop(ctx))
	}
	return s, nil
}

func (a *App) lockGateway(ctx context.Context) (unlock func(), err error) {
	wait, cancel := context.WithTimeout(ctx, gatewayLockWait)
	defer cancel()
	unlock, err = a.Dir.Lock(wait, control.GatewayLock)
	if !errors.Is(err, context.DeadlineExceeded) {
		return unlock, err
	}
	if status, err := a.Status(ctx); err == nil && status.Running {
		return nil, fmt.Errorf("%w, at %s (process %d)", ErrRunning, status.URL, status.PID)
	}
	return nil, ErrRunning
}

func (s *Server) start(ctx context.Context) error {
	a := s.app
	// Opened first and served last: an edit made meanwhile waits, and is not lost.
	socket, cleanUp, err := control.Listen(a.Dir)
	if err != nil {
		return err
	}
	s.release = append(s.release, cleanUp)
	s.Go(func(ctx context.Context) { <-ctx.Done(); socket.Close() })

	if err := a.rebuild(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context, *Server) error{
		a.startGateway,
		a.startProviders,
		a.startUsage,
		a.startRouting,
		a.startPlugins,
		a.startPluginHost,
		a.startScripts,
		a.startPluginTools,
		a.startAgents,
		a.startSearch,
		a.startWeb,
		a.startAccess,
	} {
		if err := step(ctx, s); err != nil {
			return err
		}
	}
	reloadQuery.answer(s, func(ctx context.Context, _ none) (none, error) { return none{}, a.rebuild(ctx) })
	statusQuery.answer(s, s.status)
	stopQuery.answer(s, func(context.Context, none) (none, error) { s.askStop(); return none{}, nil })
	close(s.ready)
	s.Go(func(ctx context.Context) { control.Serve(ctx, socket, s.respond) })
	s.Go(a.watchEdits)
	return nil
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

// listenTCP says so when the port is in use, and adds the remedy.
func listenTCP(addr, remedy string) (net.Listener, error) {
	const windowsAddrInUse = syscall.Errno(10048)
	listener, err := net.Listen("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddrInUse) {
		return nil, fmt.Errorf("the port of %s is in use by another program; %s", addr, remedy)
	}
	return listener, err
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
// the rest are cut off.
func (s *Server) Stop(ctx context.Context) error {
	s.stopOnce.Do(func() {
		s.askStop()
		if s.HTTP.Shutdown(ctx) != nil {
			s.stopErr = s.HTTP.Close()
		}
		s.cancel()
		s.work.Wait()
		for _, release := range slices.Backward(s.release) {
			release()
		}
	})
	return s.stopErr
}

func (s *Server) status(context.Context, none) (Status, error) {
	status := Status{Running: true, URL: s.url, PID: os.Getpid(), Version: Version(), Started: s.started}
	s.app.buildMu.Lock()
	defer s.app.buildMu.Unlock()
	if err := s.app.built.err; err != nil {
		status.ConfigError = err.Error()
	}
	return status, nil
}

// pause waits for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
