package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"magpie/internal/pause"
	"magpie/internal/store"
)

// Every `magpie run` holds a shared lock. If it finds no gateway it starts one
// as a process apart, which lasts until no run holds that lock: a second
// terminal keeps its gateway when the first is closed.
const (
	// RunGatewayCommand is the command line that runs such a gateway.
	RunGatewayCommand = "serve-runs"

	runGatewayLock = "run-gateway"
	runGatewayLog  = "run-gateway.log"
	runGatewayWait = time.Minute
	leasePoll      = 5 * time.Millisecond
)

func (n *Node) runsLock() *flock.Flock { return flock.New(n.Dir.StatePath("runs.lock")) }

// LeaseGateway returns the URL of a gateway that runs at least until release.
func (n *Node) LeaseGateway(ctx context.Context) (url string, release func(context.Context) error, err error) {
	if err := n.makeStateWritable(); err != nil {
		return "", nil, err
	}
	lease := n.runsLock()
	if _, err := lease.TryRLockContext(ctx, leasePoll); err != nil {
		return "", nil, err
	}
	release = func(ctx context.Context) error { return errors.Join(lease.Unlock(), n.stopUnusedGateway(ctx)) }
	status, err := n.Status(ctx)
	if err == nil && !status.Running {
		status, err = n.spawnGateway(ctx, RunGatewayCommand, runGatewayLog)
	}
	if err != nil {
		return "", nil, errors.Join(err, lease.Unlock())
	}
	return status.URL, release, nil
}

// BackgroundLog is the log of a gateway that StartInBackground started.
const BackgroundLog = "gateway.log"

// StartInBackground starts a gateway that outlasts this process and its terminal, and waits until it answers.
func (n *Node) StartInBackground(ctx context.Context) error {
	if err := n.makeStateWritable(); err != nil {
		return err
	}
	_, err := n.spawnGateway(ctx, "serve", BackgroundLog)
	return err
}

func (n *Node) spawnGateway(ctx context.Context, command, logName string) (Status, error) {
	self, err := os.Executable()
	if err != nil {
		return Status{}, err
	}
	log, err := os.OpenFile(n.Dir.StatePath(logName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return Status{}, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), self, command)
	cmd.Dir = n.Dir.Path()
	cmd.Env = append(os.Environ(), "MAGPIE_HOME="+n.Dir.Path())
	cmd.Stderr = log
	cmd.SysProcAttr = apartFromTerminal()
	if err := cmd.Start(); err != nil {
		return Status{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, runGatewayWait, errors.New("the gateway did not start in time"))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if cmd.Wait() != nil {
			said, _ := os.ReadFile(log.Name())
			fail(fmt.Errorf("the gateway did not start: %s", strings.TrimPrefix(strings.TrimSpace(string(said)), "magpie: ")))
		}
	}()
	for pause.For(ctx, leasePoll) {
		if status, err := n.Status(ctx); err == nil && status.Running {
			return status, nil
		}
	}
	return Status{}, context.Cause(ctx)
}

// stopUnusedGateway frees the port before the last run returns.
func (n *Node) stopUnusedGateway(ctx context.Context) error {
	runs := n.runsLock()
	if last, err := runs.TryLock(); !last {
		return err
	}
	defer runs.Close()
	unlock, err := n.Dir.TryLock(runGatewayLock)
	if errors.Is(err, store.ErrLocked) {
		return n.StopGateway(ctx)
	}
	if err == nil {
		unlock() // the gateway is the user's own
	}
	return err
}

// StopAfterRuns keeps the gateway for as long as any `magpie run` lasts.
func (s *Server) StopAfterRuns(ctx context.Context) error {
	n := s.Node
	unlock, err := n.Dir.Lock(ctx, runGatewayLock)
	if err == nil {
		defer unlock()
	}
	wait, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-s.Stopping()
		cancel()
	}()
	// Held to the end, so that a new run waits and then starts another gateway.
	runs := n.runsLock()
	defer runs.Close()
	_, _ = runs.TryLockContext(wait, time.Second) // it is time to stop either way
	drain, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	return s.Stop(drain)
}
