//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"magpie/internal/fakevendor"
)

// patience bounds every wait. It is only reached when a test is failing.
const patience = 3 * time.Minute

// home is one user's machine: a throw-away HOME with a project folder in it,
// and a gateway address of its own.
type home struct {
	t       *testing.T
	dir     string
	project string   // where commands run
	url     string   // the gateway's, whether it runs or not
	env     []string // the whole environment; later entries win
}

// ports hands out ports below the kernel's ephemeral range. Nothing else
// listens in the namespace, so they are free.
var ports atomic.Int32

func freeAddr() string { return fmt.Sprintf("127.0.0.1:%d", 20000+ports.Add(1)) }

func newHome(t *testing.T) *home {
	t.Helper()
	// Not t.TempDir: its long name would not leave room for a Unix socket.
	dir, err := os.MkdirTemp("", "home")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	addr := freeAddr()
	h := &home{t: t, dir: dir, project: filepath.Join(dir, "project"), url: "http://" + addr}
	h.write("project/.keep", "")
	h.write("tmp/.keep", "")
	h.env = []string{
		"HOME=" + dir, "TMPDIR=" + h.path("tmp"), "PATH=" + nodeBin + ":" + systemPath, "LANG=C.UTF-8", "SHELL=/bin/bash",
		"MAGPIE_ADDR=" + addr, "MAGPIE_BUN=" + bun, "MAGPIE_CATALOG_URL=off",
		"GORACE=atexit_sleep_ms=0", // a race build would otherwise idle a second after each command
	}
	h.addPath(filepath.Dir(magpieBinary()))
	return h
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) getenv(name string) (value string) {
	for _, entry := range h.env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

func (h *home) addPath(dir string) { h.env = append(h.env, "PATH="+dir+":"+h.getenv("PATH")) }

// write makes a file under HOME, with its folders, and returns its path.
func (h *home) write(name, content string) string {
	h.t.Helper()
	if err := os.MkdirAll(filepath.Dir(h.path(name)), 0o700); err != nil {
		h.t.Fatal(err)
	}
	if err := os.WriteFile(h.path(name), []byte(content), 0o600); err != nil {
		h.t.Fatal(err)
	}
	return h.path(name)
}

func (h *home) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(h.path(name))
	if err != nil {
		h.t.Fatal(err)
	}
	return string(data)
}

// command prepares a program from the home's PATH. Its process group is
// killed when the test ends or patience runs out.
func (h *home) command(name string, args ...string) *exec.Cmd {
	return h.commandFor(patience, name, args...)
}

func (h *home) commandFor(limit time.Duration, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	cmd := exec.CommandContext(ctx, "env", append([]string{name}, args...)...)
	cmd.Dir, cmd.Env = h.project, h.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 2 * time.Second
	h.t.Cleanup(func() {
		if cmd.Process != nil {
			_ = cmd.Cancel() // also ends children that outlived it
		}
		cancel()
	})
	return cmd
}

// try runs a program to its end. The error holds its standard error.
func (h *home) try(stdin, name string, args ...string) (stdout string, err error) {
	var out, log strings.Builder
	cmd := h.command(name, args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	if err := cmd.Run(); err != nil {
		return out.String(), fmt.Errorf("%s %q: %w\n%s%s", name, args, err, &out, &log)
	}
	return out.String(), nil
}

// run is try for a program that must succeed.
func (h *home) run(stdin, name string, args ...string) string {
	h.t.Helper()
	stdout, err := h.try(stdin, name, args...)
	if err != nil {
		h.t.Fatal(err)
	}
	return stdout
}

func (h *home) magpie(args ...string) string {
	h.t.Helper()
	return h.run("", magpieBinary(), args...)
}

// server is a running `magpie serve`.
type server struct {
	*os.Process
	exited chan struct{}
	log    string // its path
}

var crashed = regexp.MustCompile(`WARNING: DATA RACE|panic serving|panic:|fatal error:`)

// serve starts the gateway at h.url and waits until it answers. A panic or a
// data race fails the test, and a failed test shows the log.
func (h *home) serve(args ...string) *server {
	h.t.Helper()
	log, err := os.CreateTemp(h.path("tmp"), "serve")
	if err != nil {
		h.t.Fatal(err)
	}
	defer log.Close()
	cmd := h.commandFor(time.Hour, magpieBinary(), append([]string{"serve"}, args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	s := &server{cmd.Process, make(chan struct{}), log.Name()}
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	h.t.Cleanup(func() {
		s.stop(syscall.SIGTERM)
		text, _ := os.ReadFile(s.log)
		if at := crashed.FindIndex(text); at != nil {
			h.t.Errorf("magpie serve:\n%.8000s", text[at[0]:])
		} else if h.t.Failed() {
			h.t.Logf("magpie serve:\n%s", text[max(len(text)-2000, 0):])
		}
	})
	eventually(h.t, "the gateway answers", func() bool {
		select {
		case <-s.exited:
			h.t.Fatal("the gateway exited")
		default:
		}
		conn, err := net.Dial("tcp", strings.TrimPrefix(h.url, "http://"))
		return err == nil && conn.Close() == nil
	})
	return s
}

// stop signals the gateway and waits for it to exit.
func (s *server) stop(signal os.Signal) {
	_ = s.Signal(signal)
	select {
	case <-s.exited:
	case <-time.After(patience):
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

// vendorKey is the only key that startVendor's vendors take by default.
const vendorKey = "vendor-key"

// startVendor returns a strict vendor and its root URL. The test fails if the
// vendor refuses anything.
func startVendor(t *testing.T, config fakevendor.Config) (*fakevendor.Vendor, string) {
	t.Helper()
	if config.Keys == nil {
		config.Keys = []string{vendorKey}
	}
	vendor := fakevendor.New(config)
	root, err := vendor.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		vendor.Close()
		for _, r := range vendor.Requests() {
			// Agents probe their base URL with bodiless requests of their own.
			if r.Refusal != "" && (r.Endpoint != "" || len(r.Body) > 0) {
				t.Errorf("the vendor refused %s: %s", r.URL, r.Refusal)
			}
		}
	})
	return vendor, root
}

// addProvider starts a vendor and adds it as a provider that speaks only api
// and serves one model.
func (h *home) addProvider(id string, api fakevendor.API, model string, config fakevendor.Config) *fakevendor.Vendor {
	h.t.Helper()
	config.Models = []string{model}
	vendor, root := startVendor(h.t, config)
	h.magpie("provider", "add", id, baseField(root, api), "key="+vendorKey, "models="+model)
	return vendor
}

// baseField is the argument that gives a provider its address for api.
func baseField(root string, api fakevendor.API) string {
	if api == fakevendor.Chat {
		return "url=" + fakevendor.BaseURL(root, api)
	}
	return string(api) + "=" + fakevendor.BaseURL(root, api)
}

// get returns the body of a gateway path that must answer 200.
func (h *home) get(path string) []byte {
	h.t.Helper()
	resp, err := http.Get(h.url + path)
	if err != nil {
		h.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		h.t.Fatalf("GET %s: %s %v\n%s", path, resp.Status, err, body)
	}
	return body
}
