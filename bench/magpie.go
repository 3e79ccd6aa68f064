//go:build linux

package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/google/pprof/profile"

	"magpie/internal/fakevendor"
)

func (b *bench) newMagpie(w way) (*target, error) {
	addr, err := freeAddr()
	if err != nil {
		return nil, err
	}
	t := b.newTarget("magpie-"+w.name, b.binary, "serve")
	t.name = "magpie"
	t.addr = addr
	t.way = w
	t.env = append(t.env, "MAGPIE_ADDR="+addr, "MAGPIE_CATALOG_URL=off", "BENCH_PROFILES="+b.scratch)
	if b.profile != "" {
		t.quit = syscall.SIGUSR1
	}
	if w.team {
		if err := b.joinTeam(t); err != nil {
			return nil, err
		}
	}
	t.model = func(api fakevendor.API) string { return "to-" + string(api) + "/" + modelName(api) }
	for _, api := range fakevendor.APIs() {
		field := string(api)
		if api == fakevendor.Chat {
			field = "url"
		}
		add := fmt.Sprintf("provider add to-%s %s=%s key=k models=%s", api, field, fakevendor.BaseURL(b.vendor.url, api), modelName(api))
		if err := t.runAll(add); err != nil {
			return nil, err
		}
	}
	if w.setUp != nil {
		err = w.setUp(b, t)
	}
	return t, err
}

// profiler is compiled into the gateway for -cpuprofile, so that the product
// itself carries no profiling switch.
//
//go:embed testdata/profiler.go.txt
var profiler []byte

func (b *bench) build() (err error) {
	if b.binary != "" {
		b.binary, err = filepath.Abs(b.binary)
		return err
	}
	b.binary = filepath.Join(b.scratch, "magpie")
	args := []string{"build", "-o", b.binary}
	if b.profile != "" {
		source, overlay := filepath.Join(b.scratch, "profiler.go"), filepath.Join(b.scratch, "overlay.json")
		if err := os.WriteFile(source, profiler, 0o600); err != nil {
			return err
		}
		if err := os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace":{"cmd/magpie/profiler.go":%q}}`, source), 0o600); err != nil {
			return err
		}
		args = append(args, "-trimpath", "-overlay", overlay)
	}
	return goTool(append(args, "./cmd/magpie")...)
}

func (b *bench) mergeProfiles() error {
	if b.profile == "" {
		return nil
	}
	for kind, output := range map[string]string{"cpu": b.profile, "allocs": b.profile + ".allocs"} {
		files, _ := filepath.Glob(filepath.Join(b.scratch, "*."+kind))
		if err := mergeProfile(output, files); err != nil {
			return err
		}
	}
	return nil
}

func mergeProfile(output string, files []string) error {
	parts := make([]*profile.Profile, len(files))
	for i, file := range files {
		data, err := os.ReadFile(file)
		if err == nil {
			parts[i], err = profile.ParseData(data)
		}
		if err != nil {
			return err
		}
	}
	merged, err := profile.Merge(parts)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	if err := merged.Write(&data); err != nil {
		return err
	}
	return os.WriteFile(output, data.Bytes(), 0o600)
}

func goTool(args ...string) error {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go %s: %w\n%s", args[0], err, output)
	}
	return nil
}
