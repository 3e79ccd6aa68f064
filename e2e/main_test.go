//go:build e2e

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// isolated is set in the second run of this program, inside the namespace.
var isolated = os.Getenv("E2E_MAGPIE") != ""

// magpieBinary is the binary under test. Like repo and cache, it is absolute.
func magpieBinary() string { return os.Getenv("E2E_MAGPIE") }

func repo(elem ...string) string {
	dir, _ := filepath.Abs("..") // go test starts in this package's folder
	return filepath.Join(dir, filepath.Join(elem...))
}

func cache(elem ...string) string {
	return filepath.Join(cmp.Or(os.Getenv("MAGPIE_E2E_CACHE"), repo(".cache", "e2e")), filepath.Join(elem...))
}

func TestMain(m *testing.M) {
	if isolated {
		if err := raiseLoopback(); err != nil {
			fmt.Fprintln(os.Stderr, "e2e: cannot bring loopback up:", err)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	if err := prepareAndIsolate(); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func prepareAndIsolate() error {
	scratch, err := os.MkdirTemp("", "e2e")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	binary := filepath.Join(scratch, "magpie")
	if given := os.Getenv("MAGPIE_E2E_BINARY"); given != "" {
		err = os.Symlink(given, binary)
	} else {
		// With a release's flags, so that TestRelease finds its packages compiled.
		err = runIn(repo(), "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", binary, "./cmd/magpie")
	}
	if err != nil {
		return err
	}
	found, err := installAll()
	if err != nil {
		return err
	}

	self := exec.Command("/proc/self/exe", os.Args[1:]...)
	self.Stdout, self.Stderr = os.Stdout, os.Stderr
	self.Env = append([]string{"E2E_MAGPIE=" + binary, "MAGPIE_E2E_CACHE=" + cache(), "HOME=" + scratch, "TMPDIR=" + scratch, "PATH=" + systemPath}, found...)
	self.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := self.Start(); err != nil {
		return fmt.Errorf("cannot make a network namespace (are unprivileged user namespaces on?): %w", err)
	}
	return self.Wait()
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
