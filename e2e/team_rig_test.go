//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	postgresProgram = needServer("postgres", "postgresql")
	nginxProgram    = needServer("nginx", "nginx")
)

// needServer finds a program on the PATH, or else installs its package from conda-forge.
func needServer(program, pkg string) string {
	return need(func() (string, error) {
		if path, err := exec.LookPath(program); err == nil {
			return path, nil
		}
		dir, err := cached(pkg, func(dir string) error {
			return runIn("", "micromamba", "create", "-q", "-y", "-p", dir, "-c", "conda-forge", pkg)
		})
		if err != nil {
			return "", fmt.Errorf("the tests of a team need %s on the PATH, or micromamba to install it: %w", program, err)
		}
		return filepath.Join(dir, "bin", program), nil
	})
}

// asOrdinaryUser prepares a server that would refuse to run as the namespace's root.
func (h *home) asOrdinaryUser(name string, args ...string) *exec.Cmd {
	const id = 1000
	cmd := h.commandFor(time.Hour, name, args...)
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: id, Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: id, Size: 1}}
	return cmd
}

// team is a real PostgreSQL, and the machines that use it.
type team struct {
	*home    // the administrator's machine, which runs no gateway
	addr     string
	postgres *exec.Cmd
}

func newTeam(t *testing.T) *team {
	t.Helper()
	tm := &team{home: newHome(t), addr: freeAddr()}
	initdb := filepath.Join(filepath.Dir(postgresProgram), "initdb")
	if output, err := tm.asOrdinaryUser(initdb, "-D", tm.path("data"), "-U", "magpie", "-A", "trust", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	tm.startDatabase()
	t.Cleanup(tm.stopDatabase)
	tm.join(tm.home)
	return tm
}

func (tm *team) join(h *home) {
	h.env = append(h.env, "MAGPIE_DATABASE_URL=postgres://magpie@"+tm.addr+"/postgres", "MAGPIE_SECRET=the-secret-of-the-team")
}

func (tm *team) newMachine() *home {
	h := newHome(tm.t)
	tm.join(h)
	return h
}

func (tm *team) startDatabase() {
	host, port, _ := net.SplitHostPort(tm.addr)
	tm.postgres = tm.asOrdinaryUser(postgresProgram, "-D", tm.path("data"), "-h", host, "-p", port, "-k", "")
	if err := tm.postgres.Start(); err != nil {
		tm.t.Fatal(err)
	}
	eventually(tm.t, "the database answers", func() bool {
		_, err := tm.try("", filepath.Join(filepath.Dir(postgresProgram), "pg_isready"), "-h", host, "-p", port, "-U", "magpie")
		return err == nil
	})
}

// stopDatabase is as abrupt as a crash: the next start has to recover.
func (tm *team) stopDatabase() {
	_ = tm.postgres.Process.Signal(syscall.SIGQUIT)
	_ = tm.postgres.Wait()
}

// startProxy runs nginx with the configuration of deploy/, on other addresses. Each
// reply says in X-Replica where its request went.
func (tm *team) startProxy(replicas []*home) (url string, client *http.Client) {
	deployed, err := os.ReadFile(repo("deploy", "nginx.conf"))
	if err != nil {
		tm.t.Fatal(err)
	}
	var servers []string
	for _, replica := range replicas {
		servers = append(servers, "server "+strings.TrimPrefix(replica.url, "http://")+"${1};")
	}
	config := regexp.MustCompile(`server magpie-1:3425 resolve(.*);\s*server magpie-2.*`).ReplaceAllString(string(deployed), strings.Join(servers, "\n"))
	addr := freeAddr()
	temporary := "client_body_temp_path tmp/1; proxy_temp_path tmp/2; fastcgi_temp_path tmp/3; uwsgi_temp_path tmp/4; scgi_temp_path tmp/5;"
	config = strings.NewReplacer(
		"resolver 127.0.0.11 valid=2s;", temporary+" add_header X-Replica $upstream_addr always;",
		"hash $http_authorization$http_x_api_key$http_x_goog_api_key consistent", "least_conn", // so that each key meets every replica
		"listen 8443", "listen "+addr,
		"tls/fullchain.pem", "project/cert.pem", "tls/privkey.pem", "project/key.pem",
	).Replace(config)
	roots := tm.writeCertificate()
	nginx := tm.asOrdinaryUser(nginxProgram, "-p", tm.dir, "-e", "stderr", "-c", tm.write("nginx.conf", config), "-g", "daemon off; pid nginx.pid;")
	nginx.Stderr = os.Stderr
	if err := nginx.Start(); err != nil {
		tm.t.Fatal(err)
	}
	url = "https://" + addr
	client = clientTrusting(roots)
	eventually(tm.t, "nginx answers", func() bool { return statusOf(client, url+"/readyz") == http.StatusOK })
	return url, client
}

func clientTrusting(roots *x509.CertPool) *http.Client {
	config := &tls.Config{RootCAs: roots, ServerName: lanAddress} // the name in writeCertificate's
	return &http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: 64}}
}

// statusOf is 0 if nothing answers.
func statusOf(client *http.Client, url string) int {
	resp, err := client.Get(url)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

// serveReplica is serve, until the replica is ready. It stops at once unless args say otherwise.
func (h *home) serveReplica(args ...string) *server {
	h.t.Helper()
	s := h.serve(append([]string{"--linger", "0"}, args...)...)
	eventually(h.t, "the replica is ready", func() bool { return statusOf(http.DefaultClient, h.url+"/readyz") == http.StatusOK })
	return s
}

// addKey makes a gateway key whose secret is keyOf its name.
func (h *home) addKey(name string) {
	h.run(keyOf(name)+"\n", "magpie", "gateway-key", "add", name, "--key", "-")
}

func keyOf(name string) string { return "the-key-of-" + name }
