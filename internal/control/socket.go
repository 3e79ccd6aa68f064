package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"

	"magpie/internal/store"
)

// The socket sits in run/, which only the owner can enter. Where that path is
// too long for a socket, it sits in a private temporary folder, and a file in
// run/ says where.
const (
	maxSocketPath = 103 // the least that any supported system takes
	socketName    = "control.sock"
	socketPointer = "control.path"
)

// databaseNote, also in run/, holds the id of the team's database that the gateway uses.
const databaseNote = "database"

// DatabaseOf returns what the folder's latest gateway gave to Listen. It may have stopped since.
func DatabaseOf(dir *store.Dir) string {
	id, _ := os.ReadFile(dir.StatePath("run", databaseNote)) // a gateway on its own leaves none
	return string(id)
}

func noteDatabase(run, id string) error {
	note := filepath.Join(run, databaseNote)
	if id == "" {
		return os.RemoveAll(note)
	}
	return store.WriteFile(note, []byte(id), 0o600)
}

// Listen opens the folder's socket, for a gateway that uses the database of that id,
// or none. The caller holds GatewayLock, and calls cleanUp once it has closed the listener.
func Listen(dir *store.Dir, database string) (listener net.Listener, cleanUp func(), err error) {
	run := dir.StatePath("run")
	if err := errors.Join(os.MkdirAll(run, 0o700), os.Chmod(run, 0o700)); err != nil { //nolint:gosec // a folder needs its x bit
		return nil, nil, err
	}
	if err := noteDatabase(run, database); err != nil {
		return nil, nil, err
	}
	path, pointer := filepath.Join(run, socketName), filepath.Join(run, socketPointer)
	// A gateway that was killed leaves these behind.
	_ = os.Remove(path)
	_ = os.Remove(pointer)
	cleanUp = func() {}
	if len(path) > maxSocketPath {
		folder, err := os.MkdirTemp(shortTempDir(), "magpie-")
		if err != nil {
			return nil, nil, err
		}
		path = filepath.Join(folder, socketName)
		cleanUp = func() {
			_ = os.Remove(pointer)
			_ = os.RemoveAll(folder)
		}
		if err := store.WriteFile(pointer, []byte(path), 0o600); err != nil {
			cleanUp()
			return nil, nil, err
		}
	}
	if listener, err = net.Listen("unix", path); err != nil {
		cleanUp()
		return nil, nil, fmt.Errorf("open the control socket: %w", err)
	}
	return listener, cleanUp, nil
}

func shortTempDir() string {
	if runtime.GOOS != "windows" && len(os.TempDir()) > maxSocketPath-len("/magpie-4294967295/"+socketName) {
		return "/tmp"
	}
	return os.TempDir()
}

func dial(ctx context.Context, dir *store.Dir) (net.Conn, error) {
	path := dir.StatePath("run", socketName)
	if elsewhere, err := os.ReadFile(dir.StatePath("run", socketPointer)); err == nil {
		// Once its gateway is dead, anyone could make a socket at that path.
		if unlock, err := dir.TryLock(GatewayLock); err == nil {
			unlock()
			return nil, ErrNoGateway
		}
		path = string(elsewhere)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, ErrNoGateway
	}
	return conn, nil
}
