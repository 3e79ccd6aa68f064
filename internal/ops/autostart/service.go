// Package autostart has the system's service manager start the gateway at each login.
package autostart

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"magpie/internal/daemon"
	"magpie/internal/node"
	"magpie/internal/pause"
	"magpie/internal/problem"
)

// Service is the operations on the login service.
type Service struct {
	node *node.Node
}

// New returns the service that works on n.
func New(n *node.Node) *Service {
	return &Service{node: n}
}

const daemonStartWait = 20 * time.Second

// Status describes the service, and the gateway however it was started.
type Status struct {
	node.Status
	Installed bool   `json:"installed"`
	Manager   string `json:"manager"`
	File      string `json:"file"`
	Logs      string `json:"logs"` // a file, or the command that shows them
}

// Status says whether the service is installed and the gateway running.
func (s *Service) Status(ctx context.Context) (Status, error) {
	m, err := s.daemonManager()
	if err != nil {
		return Status{}, err
	}
	status, err := s.node.Status(ctx)
	return Status{status, m.Installed(), m.Name, m.File(), m.Logs}, err
}

// Install makes the gateway start at each login, and starts it. The
// service gets this process's magpie, path and proxy variables, and those
// named in env. Installing again brings them up to date.
func (s *Service) Install(ctx context.Context, env []string) error {
	m, err := s.daemonManager()
	if err != nil {
		return err
	}
	program, err := s.daemonProgram(env)
	if err != nil {
		return err
	}
	status, err := s.node.Status(ctx)
	if err != nil {
		return err
	}
	again := m.Installed()
	if status.Running && !again {
		return problem.New("daemon.stopFirst", "%w (process %d); stop it first", node.ErrRunning, status.PID)
	}
	if err := m.Install(ctx, program); err != nil {
		return err
	}
	if again {
		return s.Restart(ctx)
	}
	return s.Start(ctx)
}

// KeepRunning starts the gateway now and at each login. Where the second cannot
// be had, it starts one all the same, and says why.
func (s *Service) KeepRunning(ctx context.Context, env []string) (notAtLogin problem.Message, err error) {
	if m := s.installed(); m != nil { // it keeps the variables that it was given
		return notAtLogin, s.Start(ctx)
	}
	failure := s.Install(ctx, env)
	if failure == nil || s.installed() != nil {
		return notAtLogin, failure
	}
	return problem.Describe(failure), s.Start(ctx)
}

// Start starts the service or, if none is installed, a gateway in the
// background. It waits until the gateway answers.
func (s *Service) Start(ctx context.Context) error {
	if status, err := s.node.Status(ctx); err != nil || status.Running {
		return err
	}
	m := s.installed()
	if m == nil {
		return s.node.StartInBackground(ctx)
	}
	if err := m.Start(ctx); err != nil {
		return err
	}
	for deadline := time.Now().Add(daemonStartWait); time.Now().Before(deadline) && pause.For(ctx, 20*time.Millisecond); {
		if status, err := s.node.Status(ctx); err != nil || status.Running {
			return err
		}
	}
	return cmp.Or(ctx.Err(), problem.New("daemon.silent", "%s started the service, but the gateway does not answer; see %s", m.Name, m.Logs))
}

// Stop stops the gateway, however it was started, and waits for the replies in flight.
func (s *Service) Stop(ctx context.Context) error {
	if m := s.installed(); m != nil {
		if err := m.Stop(ctx); err != nil {
			return err
		}
	}
	return s.node.StopGateway(ctx)
}

// Restart stops the service and starts it.
func (s *Service) Restart(ctx context.Context) error {
	if s.installed() == nil && !s.node.Dir.InTeam() { // a replica would come back without its team
		if err := s.node.RefuseOtherGateway(ctx); err != nil {
			return err
		}
	}
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.Start(ctx)
}

// Uninstall stops the service and removes it. The configuration stays.
func (s *Service) Uninstall(ctx context.Context) error {
	m := s.installed()
	if m == nil {
		return problem.NotFound("daemon.notInstalled", "the service is not installed; `magpie daemon install` installs it")
	}
	return errors.Join(s.Stop(ctx), m.Uninstall(ctx))
}

// Switch installs or removes the service without starting or stopping
// a gateway, so the running one can do it for its own window. A service that
// is already installed keeps the variables it was given.
func (s *Service) Switch(ctx context.Context, on bool) error {
	m, err := s.daemonManager()
	if err != nil || m.Installed() == on {
		return err
	}
	if !on {
		return m.Uninstall(ctx)
	}
	program, err := s.daemonProgram(nil)
	if err != nil {
		return err
	}
	return m.Install(ctx, program)
}

// installed returns the service's manager, or nil if there is no service.
func (s *Service) installed() *daemon.Manager {
	if m, err := s.daemonManager(); err == nil && m.Installed() {
		return m
	}
	return nil
}

func (s *Service) daemonManager() (*daemon.Manager, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	place := daemon.Place{
		Name: "magpie", User: strconv.Itoa(os.Getuid()), Home: home, Folder: s.node.Dir.Path("daemon"),
		XDGConfig: cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")),
	}
	if folder := s.node.Dir.Path(); folder != filepath.Join(place.XDGConfig, "magpie") {
		sum := sha256.Sum256([]byte(folder)) // each config folder has a service of its own
		place.Name += fmt.Sprintf("-%x", sum[:4])
	}
	if runtime.GOOS == "windows" {
		u, err := user.Current()
		if err != nil {
			return nil, err
		}
		place.User = u.Uid
	}
	return daemon.For(runtime.GOOS, place)
}
