//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"magpie/internal/fakevendor"
)

// key is what the bench calls every program with.
const key = "magpie"

// target is a program being measured.
type target struct {
	name   string
	addr   string
	argv   []string // nil: it is already running, as pid
	env    []string
	key    string
	way    way
	strict bool // held to every rule of the vendor and of the agent
	quit   os.Signal
	model  func(fakevendor.API) string

	pid    int
	cmd    *exec.Cmd
	exited chan struct{}
	log    string
	client *http.Client
}

func (b *bench) newTarget(name string, argv ...string) *target {
	home := filepath.Join(b.homes, name)
	return &target{
		name: name, argv: argv, key: key, strict: true, quit: syscall.SIGTERM, model: modelName, log: home + ".log",
		env: append([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, b.vendor.env...),
		client: &http.Client{
			Timeout:   2 * time.Minute,
			Transport: &http.Transport{MaxIdleConnsPerHost: 4096, DisableCompression: true, ReadBufferSize: 64 << 10},
		},
	}
}

func (b *bench) newProxy() (*target, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	addr, err := freeAddr()
	t := b.newTarget("proxy", self, "-serve-proxy", b.vendor.url, addr)
	t.addr = addr
	return t, err
}

func (b *bench) newPeer() *target {
	if b.peerAddr == "" {
		return nil
	}
	t := b.newTarget("peer")
	t.addr = b.peerAddr
	t.pid = b.peerPID
	t.strict = false
	if b.peerStart != "" {
		t.argv = strings.Fields(b.peerStart)
	}
	return t
}

// beside lists the programs to compare: the proxy, magpie and any peer.
func (b *bench) beside(magpie *target) []*target {
	if magpie.way.team {
		return []*target{b.alone, magpie}
	}
	if b.peer == nil || magpie.way.setUp != nil {
		return []*target{b.proxy, magpie}
	}
	return []*target{b.proxy, magpie, b.peer}
}

func freeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// start runs the program and returns once it accepts connections.
func (t *target) start() error {
	if t.argv == nil {
		return nil
	}
	log, err := os.Create(t.log)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := exec.Command(t.argv[0], t.argv[1:]...), make(chan struct{})
	cmd.Env = t.env
	cmd.Dir = filepath.Dir(t.log)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	t.cmd = cmd
	t.pid = cmd.Process.Pid
	t.exited = exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", t.addr); err == nil {
			return conn.Close()
		}
		select {
		case <-exited:
			text, _ := os.ReadFile(t.log)
			return fmt.Errorf("%s exited:\n%s", t.name, text)
		case <-time.After(200 * time.Microsecond):
		}
	}
	return fmt.Errorf("%s does not listen on %s", t.name, t.addr)
}

func (t *target) stop() {
	t.client.CloseIdleConnections()
	if t.cmd == nil {
		return
	}
	_ = t.cmd.Process.Signal(t.quit)
	select {
	case <-t.exited:
	case <-time.After(10 * time.Second):
		_ = t.cmd.Process.Kill()
		<-t.exited
	}
	t.cmd = nil
}

// fresh runs do with the programs newly started, so that no case inherits
// another's heap.
func fresh(ctx context.Context, targets []*target, do func() error) error {
	for _, t := range targets {
		defer t.stop()
		if err := errors.Join(ctx.Err(), t.start()); err != nil {
			return err
		}
	}
	return do()
}

// run runs one of magpie's commands in its home.
func (t *target) run(stdin string, args ...string) (*os.ProcessState, error) {
	cmd := exec.Command(t.argv[0], args...)
	cmd.Env = t.env
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("magpie %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return cmd.ProcessState, nil
}

// runAll runs commands given as lines of words.
func (t *target) runAll(lines ...string) error {
	for _, line := range lines {
		if _, err := t.run(key+"\n", strings.Fields(line)...); err != nil {
			return err
		}
	}
	return nil
}
