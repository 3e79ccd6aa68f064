//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"magpie/internal/fakevendor"
)

// goSettings are the user's toolchain, caches and flags, one a line.
var goSettings = need(func() (string, error) {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	return string(out), err
})

// TestRelease starts from a clone, as users and the release workflow do.
func TestRelease(t *testing.T) {
	t.Parallel()
	const version = "v1.2.3"
	builder := newBuilder(t)
	commit := builder.cloneCheckout(version)

	t.Run("install", func(t *testing.T) {
		builder.build(t, "go", "install", "./cmd/magpie")
		expectToWork(t, builder.path("go/bin"), "magpie dev ("+commit[:12]+", go")
	})

	t.Run("archive", func(t *testing.T) {
		builder.build(t, "make", "dist", "ARGS=-targets "+runtime.GOOS+"/"+runtime.GOARCH)
		name := strings.Join([]string{"magpie", version, runtime.GOOS, runtime.GOARCH}, "_")
		h := newHome(t)
		if err := os.CopyFS(h.project, os.DirFS(builder.path("project/dist"))); err != nil {
			t.Fatal(err)
		}
		if checked := h.run("", "sha256sum", "--strict", "-c", "checksums.txt"); checked != name+".tar.gz: OK\n" {
			t.Errorf("sha256sum: %s", checked)
		}
		h.run("", "tar", "-xzf", name+".tar.gz")
		for file, holds := range map[string]string{"LICENSE": "MIT", "CHANGELOG.md": "Changelog", "NOTICES.txt": "github.com/spf13/cobra"} {
			if !strings.Contains(h.read(filepath.Join("project", name, file)), holds) {
				t.Errorf("%s lacks %q", file, holds)
			}
		}
		links := regexp.MustCompile(`\]\(([^):#]+)\)`).FindAllStringSubmatch(h.read(filepath.Join("project", name, "README.md")), -1)
		if len(links) == 0 {
			t.Error("the README has no links")
		}
		for _, link := range links {
			h.read(filepath.Join("project", name, link[1]))
		}
		expectToWork(t, filepath.Join(h.project, name), "magpie "+version+" ("+commit[:12]+", go")
	})
}

// newBuilder is a home that has Go. Its flags are those that the binary under
// test was compiled with, so that little but linking is left.
func newBuilder(t *testing.T) *home {
	h, settings := newHome(t), strings.Split(goSettings, "\n")
	h.addPath(filepath.Join(settings[0], "bin"))
	h.env = append(h.env, "GOCACHE="+settings[1], "GOMODCACHE="+settings[2], "GOFLAGS="+settings[3]+" -trimpath -buildvcs=true", "CGO_ENABLED=0", "GOPROXY=off")
	return h
}

// cloneCheckout commits the checkout as it stands to a repository of its own,
// tags it, and clones that as the project.
func (h *home) cloneCheckout(tag string) (commit string) {
	origin := h.path("origin.git")
	git := func(args ...string) string {
		return h.run("", "git", append([]string{"--git-dir", origin, "--work-tree", repo(), "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	}
	h.run("", "git", "init", "--bare", origin)
	git("add", "--all")
	git("commit", "-m", "A release")
	git("tag", tag)
	_ = os.Remove(h.path("project/.keep")) // git clones only into an empty folder
	h.run("", "git", "clone", "file://"+origin, ".")
	return git("rev-parse", "HEAD")
}

// build allows for a cold cache.
func (h *home) build(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := h.commandFor(10*time.Minute, name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
}

// expectToWork runs the magpie in that folder as a new user.
func expectToWork(t *testing.T, folder, version string) {
	t.Helper()
	h, magpie := newHome(t), filepath.Join(folder, "magpie")
	if said := h.run("", magpie, "version"); !strings.HasPrefix(said, version) {
		t.Errorf("the version is %q, want %q…", said, version)
	}
	// Each API is answered through a key, and then through a plugin.
	if said := h.run("", magpie, "demo"); strings.Count(said, fakevendor.Greeting) != 2*len(fakevendor.APIs()) {
		t.Errorf("the demo said:\n%s", said)
	}
}
