package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"magpie/internal/daemon"
	"magpie/internal/provider"
)

const daemonStartWait = 20 * time.Second

// DaemonStatus describes the service, and the gateway however it was started.
type DaemonStatus struct {
	Status
	Installed bool   `json:"installed"`
	Manager   string `json:"manager"`
	File      string `json:"file"`
	Logs      string `json:"logs"` // a file, or the command that shows them
}

// Daemon says whether the service is installed and the gateway running.
func (a *App) Daemon(ctx context.Context) (DaemonStatus, error) {
	m, err := a.daemonManager()
	if err != nil {
		return DaemonStatus{}, err
	}
	status, err := a.Status(ctx)
	return DaemonStatus{status, m.Installed(), m.Name, m.File(), m.Logs}, err
}

// InstallDaemon makes the gateway start at each login, and starts it. The
// service gets this process's magpie, path and proxy variables, and those
// named in env. Installing again brings them up to date.
func (a *App) InstallDaemon(ctx context.Context, env []string) error {
	m, err := a.daemonManager()
	if err != nil {
		return err
	}
	program, err := a.daemonProgram(env)
	if err != nil {
		return err
	}
	status, err := a.Status(ctx)
	if err != nil {
		return err
	}
	again := m.Installed()
	if status.Running && !again {
		return fmt.Errorf("%w (process %d); stop it first", ErrRunning, status.PID)
	}
	if err := m.Install(ctx, program); err != nil {
		return err
	}
	if again {
		return a.RestartDaemon(ctx)
	}
	return a.StartDaemon(ctx)
}

// StartDaemon starts the service, and waits until the gateway answers.
func (a *App) StartDaemon(ctx context.Context) error {
	m, err := a.installedDaemon()
	if err != nil {
		return err
	}
	if status, err := a.Status(ctx); err != nil || status.Running {
		return err
	}
	if err := m.Start(ctx); err != nil {
		return err
	}
	for deadline := time.Now().Add(daemonStartWait); time.Now().Before(deadline) && pause(ctx, 20*time.Millisecond); {
		if status, err := a.Status(ctx); err != nil || status.Running {
			return err
		}
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%s started the service, but the gateway does not answer; see %s", m.Name, m.Logs))
}

// StopDaemon stops the service, and waits for the replies in flight.
func (a *App) StopDaemon(ctx context.Context) error {
	m, err := a.installedDaemon()
	if err != nil {
		return err
	}
	if err := m.Stop(ctx); err != nil {
		return err
	}
	return a.StopGateway(ctx)
}

// RestartDaemon stops the service and starts it.
func (a *App) RestartDaemon(ctx context.Context) error {
	if err := a.StopDaemon(ctx); err != nil {
		return err
	}
	return a.StartDaemon(ctx)
}

// UninstallDaemon stops the service and removes it. The configuration stays.
func (a *App) UninstallDaemon(ctx context.Context) error {
	m, err := a.installedDaemon()
	if err != nil {
		return err
	}
	return errors.Join(a.StopDaemon(ctx), m.Uninstall(ctx))
}

// SetStartAtLogin installs or removes the service without starting or stopping
// a gateway, so the running one can do it for its own window. A service that
// is already installed keeps the variables it was given.
func (a *App) SetStartAtLogin(ctx context.Context, on bool) error {
	m, err := a.daemonManager()
	if err != nil || m.Installed() == on {
		return err
	}
	if !on {
		return m.Uninstall(ctx)
	}
	program, err := a.daemonProgram(nil)
	if err != nil {
		return err
	}
	return m.Install(ctx, program)
}

func (a *App) installedDaemon() (*daemon.Manager, error) {
	m, err := a.daemonManager()
	if err == nil && !m.Installed() {
		return nil, NotFound("the service is not installed; `magpie daemon install` installs it")
	}
	return m, err
}

func (a *App) daemonManager() (*daemon.Manager, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	place := daemon.Place{
		Name: "magpie", User: strconv.Itoa(os.Getuid()), Home: home, Folder: a.Dir.Path("daemon"),
		XDGConfig: cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")),
	}
	if folder := a.Dir.Path(); folder != filepath.Join(place.XDGConfig, "magpie") {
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

// daemonEnv is what a service needs to behave as `magpie serve` does here.
var daemonEnv = []string{
	"PATH", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
}

func (a *App) daemonProgram(named []string) (daemon.Program, error) {
	path, err := lastingExecutable()
	if err != nil {
		return daemon.Program{}, err
	}
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		ours := strings.HasPrefix(name, "MAGPIE_") && !strings.HasSuffix(name, "_KEY")
		if ours || slices.Contains(daemonEnv, strings.ToUpper(name)) {
			env[name] = value
		}
	}
	env["MAGPIE_HOME"] = a.Dir.Path()
	for _, name := range named {
		if env[name] = os.Getenv(name); env[name] == "" {
			name, _, _ = strings.Cut(name, "=")
			return daemon.Program{}, Invalid("env", "name a variable that is set in this shell; $%s is not, or was given with a value", name)
		}
	}
	return daemon.Program{Path: path, Env: env}, nil
}

// lastingExecutable prefers this binary's name on PATH, which a package manager
// keeps across upgrades.
func lastingExecutable() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("magpie"); err == nil {
		this, _ := os.Stat(path)
		if that, _ := os.Stat(onPath); os.SameFile(this, that) {
			return onPath, nil
		}
	}
	if strings.Contains(path, string(filepath.Separator)+"go-build") {
		return "", errors.New("`go run` makes a binary that does not last; install magpie first, with `go install ./cmd/magpie`")
	}
	return path, nil
}

// KeyVariables lists the variables that the keys of providers and search APIs
// are read from. A service has them only if it was given them.
func (a *App) KeyVariables() (names []string, err error) {
	doc, err := provider.Load(a.Dir)
	if err != nil {
		return nil, err
	}
	services, err := a.readSearches()
	var keys []string
	for _, p := range doc.Providers {
		for _, key := range p.AllKeys() {
			keys = append(keys, key.Key)
		}
	}
	for _, service := range services {
		keys = append(keys, service.Keys()...)
	}
	for _, key := range keys {
		if name, ok := strings.CutPrefix(key, "env:"); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}
