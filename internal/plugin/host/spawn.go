package host

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"magpie/internal/store"
)

//go:embed runtime/*.ts runtime/pi/*.ts
var runtimeFiles embed.FS

const (
	workFolder = "plugin-work"
	// outputWait bounds the wait for a program, started by a plugin, that has
	// inherited the process's output and outlives it.
	outputWait  = 100 * time.Millisecond
	longestLine = 16 << 10
)

// spawn starts a process with no plugin loaded yet.
func (h *Host) spawn(ctx context.Context, sources []source, gateway string) (*process, error) {
	cmd, err := h.command(ctx, sources)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, "MAGPIE_ADDR="+gateway)
	output := &lineWriter{line: func(line string) { h.log("", line) }}
	cmd.Stderr = output
	cmd.WaitDelay = outputWait

	childIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	out, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer childOut.Close()
	link(cmd, childIn, childOut)

	p := newProcess(h, cmd, in, out)
	started := make(chan error)
	h.processes.Go(func() {
		// Linux ties the process's life to the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := startTied(cmd)
		if err == nil {
			h.track(p, true)
			defer h.track(p, false)
		}
		started <- err
		if err == nil {
			p.run()
			output.flush()
		}
	})
	if err := <-started; err != nil {
		return nil, errors.Join(fmt.Errorf("start Bun: %w", err), in.Close(), out.Close())
	}
	return p, nil
}

func (h *Host) track(p *process, alive bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if alive {
		h.live[p] = true
	} else {
		delete(h.live, p)
	}
}

func (h *Host) command(ctx context.Context, sources []source) (*exec.Cmd, error) {
	bun, err := h.Bun(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := unpackRuntime(h.CacheHome)
	if err != nil {
		return nil, fmt.Errorf("unpack the plugin host: %w", err)
	}
	// Without these flags Bun would install what a plugin imports, and read a .env.
	flags := []string{"--no-install", "--no-env-file"}
	// See clients.ts.
	flags = append(flags, "--define=Bun.fetch=globalThis.magpieFetch", "--define=globalThis.Bun.fetch=globalThis.magpieFetch")
	cmd := exec.Command(bun, append(flags, entry)...)
	cmd.Dir = h.Dir.Path(workFolder)
	if err := os.MkdirAll(cmd.Dir, 0o700); err != nil {
		return nil, err
	}
	var libraries []string
	for _, plugin := range sources {
		libraries = append(libraries, filepath.Join(plugin.Project, "node_modules"))
	}
	cmd.Env = append(cmd.Environ(),
		"NODE_PATH="+strings.Join(libraries, string(os.PathListSeparator)),
		"PI_CODING_AGENT_DIR="+h.piFolder(),
		"BUN_RUNTIME_TRANSPILER_CACHE_PATH="+filepath.Join(h.CacheHome, "host", "transpiled"),
		"BUN_CONFIG_MAX_HTTP_REQUESTS=65535", // else the 257th stream would wait for another to end
		"MIMALLOC_PURGE_DELAY=5000",          // ms; memory handed back between two prompts must be faulted in again
		"DO_NOT_TRACK=1",                     // no crash reports to Bun's makers
	)
	return cmd, nil
}

// unpackRuntime writes the runtime to a folder named for its content, so that
// two versions of magpie can run side by side. It returns the entry file.
func unpackRuntime(cache string) (string, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(runtimeFiles, "runtime", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(name, "runtime/")], err = runtimeFiles.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "host", digest(files))
	for name, content := range files {
		path := filepath.Join(folder, filepath.FromSlash(name))
		if found, _ := os.ReadFile(path); !bytes.Equal(found, content) {
			if err := store.WriteFile(path, content, 0o600); err != nil {
				return "", err
			}
		}
	}
	return filepath.Join(folder, "main.ts"), nil
}

// lineWriter hands over what is written to it a line at a time.
type lineWriter struct {
	line    func(string)
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		w.pending = append(w.pending, part...)
		if part[len(part)-1] == '\n' || len(w.pending) > longestLine {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if line := bytes.TrimRight(w.pending, "\r\n"); len(line) > 0 {
		w.line(string(line))
	}
	w.pending = w.pending[:0]
}
