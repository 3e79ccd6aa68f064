// Package npm talks to the npm registry that this machine is set up for. It
// has no default address of its own.
package npm

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"magpie/internal/download"
	"magpie/internal/problem"
)

// ErrNoRegistry means that nothing on this machine names a registry.
var ErrNoRegistry = problem.New("npm.noRegistry", "no npm registry is set up: set NPM_CONFIG_REGISTRY, or registry= in ~/.npmrc")

// Registry is a client for the user's registry, and those of their scopes.
type Registry struct {
	URL     string // empty when the machine names none
	FromNpm bool   // URL is npm's answer, which Bun would not find by itself
	Client  *http.Client
	npmrc   map[string]string

	indexOnce sync.Once
	index     index
	indexErr  error
}

// Discover finds the registry in the environment, the user's .npmrc, or npm's
// own answer. The working folder's .npmrc is not read: a checkout that the
// user happens to stand in must not choose where plugins come from.
func Discover(ctx context.Context, client *http.Client) *Registry {
	r := &Registry{Client: client, npmrc: readNpmrc()}
	r.URL = cmp.Or(os.Getenv("BUN_CONFIG_REGISTRY"), npmEnv("registry"), r.npmrc["registry"])
	if r.URL == "" {
		r.URL = askNpm(ctx)
		r.FromNpm = r.URL != ""
	}
	return r
}

func npmEnv(key string) string {
	return cmp.Or(os.Getenv("NPM_CONFIG_"+strings.ToUpper(key)), os.Getenv("npm_config_"+key))
}

func readNpmrc() map[string]string {
	home, _ := os.UserHomeDir()
	data, _ := os.ReadFile(cmp.Or(npmEnv("userconfig"), filepath.Join(home, ".npmrc"))) // most machines have none
	settings := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		key, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if !ok || strings.HasPrefix(key, "#") || strings.HasPrefix(key, ";") {
			continue
		}
		for _, comment := range []string{" #", " ;"} {
			value, _, _ = strings.Cut(value, comment)
		}
		settings[strings.TrimSpace(key)] = os.ExpandEnv(strings.Trim(strings.TrimSpace(value), `"'`))
	}
	return settings
}

func askNpm(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "npm", "config", "get", "registry", "--global", "--no-update-notifier", "--logs-max=0").Output()
	if answer := strings.TrimSpace(string(out)); err == nil && strings.HasPrefix(answer, "http") {
		return answer
	}
	return ""
}

// base returns the registry that serves a package, without its last slash.
func (r *Registry) base(name string) (string, error) {
	scope, _, _ := strings.Cut(name, "/")
	address := cmp.Or(r.npmrc[scope+":registry"], r.URL)
	if address == "" {
		return "", ErrNoRegistry
	}
	return strings.TrimSuffix(address, "/"), nil
}

// authorization returns the credential that .npmrc keeps for the longest prefix of u.
func (r *Registry) authorization(u *url.URL) string {
	for prefix := u.Host + u.Path; ; {
		cut := strings.LastIndexByte(prefix, '/')
		if cut < 0 {
			return ""
		}
		prefix = prefix[:cut]
		if token := r.npmrc["//"+prefix+"/:_authToken"]; token != "" {
			return "Bearer " + token
		}
		if basic := r.npmrc["//"+prefix+"/:_auth"]; basic != "" {
			return "Basic " + basic
		}
	}
}

// Get fetches an address with the registry's credential, if it has one there.
// The caller closes the body.
func (r *Registry) Get(ctx context.Context, address string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, problem.New("npm.address", "the npm registry's address is not a URL")
	}
	if credential := r.authorization(req.URL); credential != "" {
		req.Header.Set("Authorization", credential)
	}
	resp, err := download.Open(r.Client, req)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(req.URL.Host)
	}
	return resp, err
}

func notFound(host string) error { return problem.New("npm.notFound", "not found on %s", host) }
