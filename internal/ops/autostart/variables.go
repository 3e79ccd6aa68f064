package autostart

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/daemon"
	"magpie/internal/problem"
	"magpie/internal/provider"
)

// daemonEnv is what a service needs to behave as `magpie serve` does here.
var daemonEnv = []string{
	"PATH", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
}

func (s *Service) daemonProgram(named []string) (daemon.Program, error) {
	path, err := lastingExecutable()
	if err != nil {
		return daemon.Program{}, err
	}
	env := keptVariables(os.Environ(), s.node.Dir.InTeam())
	env["MAGPIE_HOME"] = s.node.Dir.Path()
	for _, name := range named {
		env[name] = os.Getenv(name)
		if env[name] == "" {
			name, _, _ = strings.Cut(name, "=")
			return daemon.Program{}, problem.Invalid("env", "daemon.unsetVariable", "name a variable that is set in this shell; $%s is not, or was given with a value", name)
		}
	}
	return daemon.Program{Path: path, Env: env}, nil
}

// keptVariables picks those that a service gets without being named.
func keptVariables(environ []string, inTeam bool) map[string]string {
	kept := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		ours := strings.HasPrefix(name, "MAGPIE_") && !strings.HasSuffix(name, "_KEY") && name != "MAGPIE_PASSPHRASE"
		ofDatabase := inTeam && strings.HasPrefix(name, "PG") // such as PGPASSWORD and PGSSLMODE
		if ours || ofDatabase || slices.Contains(daemonEnv, strings.ToUpper(name)) {
			kept[name] = value
		}
	}
	return kept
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
		return "", problem.New("daemon.temporaryBinary", "`go run` makes a binary that does not last; install magpie first, with `go install ./cmd/magpie`")
	}
	return path, nil
}

// KeyVariables lists the variables that the keys of providers and search APIs
// are read from. A service has them only if it was given them.
func (s *Service) KeyVariables() (names []string, err error) {
	doc, err := provider.Load(s.node.Dir)
	if err != nil {
		return nil, err
	}
	services, err := s.node.SearchServices()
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
