// Package store keeps the documents of the config folder. A write is atomic,
// private to the owner and locked across processes; a document that cannot be
// read is an error and is never written over. A folder that has joined a Team
// keeps most of its documents there.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"magpie/internal/pause"
)

// Version is the format of the config folder that this build reads and writes.
const Version = 1

const (
	markerName = "format.json"
	lockPoll   = 2 * time.Millisecond
)

// claimedNames are the files that, without our marker, show that another
// program keeps its settings in a folder of the same name. plugins.json and
// plugin-auth.json are absent because their format is shared.
var claimedNames = []string{
	"settings.json", "providers.json", "caller-keys.json", "profiles.json",
	"library.json", "library", "stash.json", "usage.db", "redact.key",
}

// Home is the config folder: $MAGPIE_HOME, else magpie under $XDG_CONFIG_HOME
// or ~/.config.
func Home() (string, error) {
	if home := os.Getenv("MAGPIE_HOME"); home != "" {
		return filepath.Abs(home)
	}
	return xdgFolder("XDG_CONFIG_HOME", ".config")
}

// CacheHome is the folder for what can be downloaded again: magpie under
// $XDG_CACHE_HOME or ~/.cache.
func CacheHome() (string, error) { return xdgFolder("XDG_CACHE_HOME", ".cache") }

func xdgFolder(variable, fallback string) (string, error) {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "magpie"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the home folder: %w", err)
	}
	return filepath.Join(home, fallback, "magpie"), nil
}

// Dir is a config folder known to be ours.
type Dir struct {
	path, state string
	team        Team // nil unless the folder has joined one
}

type marker struct {
	Program string `json:"program"`
	Version int    `json:"version"`
}

// Open creates the config folder at path, or checks that the one there is
// ours and in a format that this build knows.
func Open(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	d.findState()
	// The marker is written before any claimed file, so reading it second
	// cannot mistake a folder that another magpie is setting up.
	claimed := d.firstClaimed()
	mark, err := Read[*marker](d, markerName)
	switch {
	case err != nil:
		return nil, err
	case mark == nil && claimed == "":
		return d, d.mark()
	case mark == nil:
		return nil, fmt.Errorf("%s holds %s but no %s, so it may belong to another program and is left alone; set MAGPIE_HOME to use another folder", path, claimed, markerName)
	case mark.Program != "magpie":
		return nil, fmt.Errorf("%s was written by another program, so its folder is left alone; set MAGPIE_HOME to use another folder", d.Path(markerName))
	case mark.Version > Version:
		return nil, fmt.Errorf("%s is in format %d and this magpie knows format %d; upgrade magpie, or set MAGPIE_HOME to use another folder", path, mark.Version, Version)
	}
	return d, nil
}

func (d *Dir) mark() error {
	data, err := encode(marker{"magpie", Version})
	if err != nil {
		return err
	}
	return WriteFile(d.Path(markerName), data, 0o600)
}

func (d *Dir) firstClaimed() string {
	for _, name := range claimedNames {
		if _, err := os.Lstat(d.Path(name)); err == nil {
			return name
		}
	}
	return ""
}

// Path names a file in the folder, or the folder itself.
func (d *Dir) Path(elem ...string) string {
	return filepath.Join(d.path, filepath.Join(elem...))
}

// ErrLocked is TryLock's answer when the lock is held.
var ErrLocked = errors.New("locked by another process")

// Lock waits for the lock of that name, which excludes other processes and
// other goroutines. The system releases it if the process dies.
func (d *Dir) Lock(ctx context.Context, name string) (unlock func(), err error) {
	return awaitLock(ctx, name, d.TryLock, lockPoll)
}

func awaitLock(ctx context.Context, name string, try func(name string) (func(), error), poll time.Duration) (unlock func(), err error) {
	for {
		if unlock, err = try(name); !errors.Is(err, ErrLocked) {
			return unlock, err
		}
		if !pause.For(ctx, poll) {
			return nil, fmt.Errorf("wait for the lock on %s: %w", name, ctx.Err())
		}
	}
}

// TryLock is Lock without the wait.
func (d *Dir) TryLock(name string) (unlock func(), err error) {
	if err := os.MkdirAll(d.StatePath("locks"), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(d.StatePath("locks", url.QueryEscape(name)+".lock"))
	held, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	if !held {
		return nil, ErrLocked
	}
	return func() { _ = lock.Unlock() }, nil
}

func readIfPresent(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
