//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"magpie/internal/fakevendor"
	"magpie/internal/fakevendor/fakeagent"
)

const (
	withPassphrase  = "MAGPIE_PASSPHRASE=correct horse"
	withoutDatabase = "MAGPIE_DATABASE_URL="
)

func (h *home) statusFor(key, model string) int {
	if answer := h.askAs(key, fakeagent.Request{Model: model, Prompt: "hello"}); answer != nil {
		return answer.Status
	}
	return 0
}

// wantFailure runs env with those arguments.
func (h *home) wantFailure(saying string, args ...string) {
	h.t.Helper()
	if _, err := h.try("", "env", args...); err == nil || !strings.Contains(err.Error(), saying) {
		h.t.Errorf("%q: got %v, want %q", args, err, saying)
	}
}

func (tm *team) sql(database, statement string) string {
	return tm.run("", filepath.Join(filepath.Dir(postgresProgram), "psql"), "postgres://magpie@"+tm.addr+"/"+database, "-Atc", statement)
}

func TestACommandDoesNotTakeAGatewayOfAnotherDatabaseForItsOwn(t *testing.T) {
	t.Parallel()
	tm, h := newTeam(t), newHome(t)
	h.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	h.magpie("plugin", "add", h.write("helper.js", `export default async () => ({})`))
	alone := h.serve()
	h.answers("magpie", "acme/m")
	h.run("", "env", withPassphrase, "magpie", "export", "set-up.age")
	h.answers("magpie", "acme/m")

	tm.addKey("ann") // which an import must not take away unasked
	tm.join(h)
	h.wantFailure("does not use the database", withPassphrase, "magpie", "import", "set-up.age", "--replace")
	h.magpie("daemon", "stop")
	<-alone.exited
	h.wantFailure("--replace", withPassphrase, "magpie", "import", "set-up.age")
	h.run("", "env", withPassphrase, "magpie", "import", "set-up.age", "--replace")
	ownRows := strings.Count(h.run("", "env", withoutDatabase, "magpie", "usage", "all", "--csv"), ",acme,")
	if teamRows := tm.ledgerRows(); teamRows != 1 || ownRows != 2 {
		t.Errorf("the team has %d rows, and the lone gateway %d", teamRows, ownRows)
	}

	replica := h.serveReplica()
	for _, args := range [][]string{{"import", "set-up.age", "--replace"}, {"settings", "set", "redact", "true"}, {"doctor"}, {"daemon", "restart"}} {
		h.wantFailure("is one of a team's replicas", slices.Concat([]string{withoutDatabase, withPassphrase, "magpie"}, args)...)
	}
	h.magpie("capture", "on")
	h.expect(h.run("", "env", withoutDatabase, "magpie", "daemon", "status", "--check"), h.url)
	h.expect(h.run("", "env", withoutDatabase, "magpie", "logs"), "capture is on")

	// The import has noted that the plugin sees no requests.
	h.run("", "rm", h.path("helper.js"))
	h.magpie("settings", "set", "redact", "true")
	if status := h.statusFor("magpie", "acme/m"); status != http.StatusOK {
		t.Errorf("without the imported plugin's file: %d", status)
	}

	replica.stop(syscall.SIGKILL)
	h.expect(h.run("", "env", withoutDatabase, "magpie", "providers"), "acme")
}

func TestAReplicaLeavesADatabaseThatIsMadeAnew(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	vendor := tm.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	tm.addKey("ann")
	tm.run("", "env", withPassphrase, "magpie", "export", "set-up.age")
	replica := tm.newMachine()
	running := replica.serveReplica()

	tm.sql("template1", "DROP DATABASE postgres WITH (FORCE)")
	tm.sql("template1", "CREATE DATABASE postgres")
	replica.magpie("daemon", "status", "--check") // a container's health check
	if made := tm.sql("postgres", "SELECT count(*) FROM pg_namespace WHERE nspname = 'magpie'"); made != "0\n" {
		t.Errorf("the health check made tables: %q", made)
	}
	eventually(t, "the loss is noticed", func() bool { return strings.HasPrefix(string(replica.get("/healthz")), "degraded") })
	tm.magpie("providers")  // which makes the tables
	time.Sleep(time.Second) // a replica looks four times in that
	if !replica.answers(keyOf("ann"), "acme/m") {
		t.Error("the last configuration does not serve while the database is empty")
	}
	vendor.Enqueue(fakevendor.Fail(fakevendor.BadKey)) // which the replica wants to write down
	replica.answers(keyOf("ann"), "acme/m")

	tm.run("", "env", withPassphrase, "magpie", "import", "set-up.age")
	select {
	case <-running.exited:
	case <-time.After(patience):
		t.Fatal("the replica runs on")
	}
	log, _ := os.ReadFile(running.log)
	tm.expect(string(log), "has been made anew since this process started")
	replica.serveReplica()
	if !replica.answers(keyOf("ann"), "acme/m") {
		t.Error("the replica does not serve after its new start")
	}
	eventually(t, "the rows that waited are saved", func() bool { return tm.ledgerRows() == 3 })
}

func TestAReplicaThatLacksAFileLetsNothingPast(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	tm.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	tm.addKey("ann")
	replica := tm.newMachine()
	running := replica.serveReplica()
	gets := func(status int) func() bool {
		return func() bool { return replica.statusFor(keyOf("ann"), "acme/m") == status }
	}

	// A path in the config folder is each machine's own.
	const guardFile, guard = ".config/magpie/guard.middleware.js", `export function onRequest(body, ctx) { ctx.reject(403, "no") }`
	tm.magpie("plugin", "add", tm.write(".config/magpie/helper.js", `export default async () => ({})`))
	tm.magpie("plugin", "add", tm.write(guardFile, guard))
	eventually(t, "it refuses", gets(http.StatusServiceUnavailable))
	if status := statusOf(http.DefaultClient, replica.url+"/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz: %d", status)
	}
	replica.write(guardFile, guard)
	eventually(t, "the middleware runs", gets(http.StatusForbidden))
	tm.magpie("plugin", "off", "guard")
	eventually(t, "it serves without the plugin that sees no requests", gets(http.StatusOK))

	// The certificate is gone by the time that the replica looks for it.
	tm.writeCertificate()
	_ = running.Signal(syscall.SIGSTOP)
	tm.magpie("settings", "set", "tlsCert", "cert.pem", "tlsKey", "key.pem")
	tm.run("", "rm", "cert.pem")
	_ = running.Signal(syscall.SIGCONT)
	eventually(t, "the setting fails", func() bool { return strings.Contains(string(replica.get("/healthz")), "cannot be loaded") })
	tm.magpie("gateway-key", "remove", "ann")
	eventually(t, "the key is refused all the same", gets(http.StatusUnauthorized))
}

func TestOtherMachinesFollowARestAndAnImport(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	vendor := tm.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	tm.addKey("ann")
	tm.magpie("gateway-key", "limit", "ann", "total", "--tokens", "100")
	replica := tm.newMachine()
	replica.serveReplica()
	tm.run("", "env", withPassphrase, "magpie", "export", "set-up.age")

	vendor.Enqueue(fakevendor.Reply{Text: "dear", Usage: &fakevendor.Usage{Input: 200}})
	replica.answers(keyOf("ann"), "acme/m")
	eventually(t, "the row is saved", func() bool { return tm.ledgerRows() == 1 })
	if status := replica.statusFor(keyOf("ann"), "acme/m"); status != http.StatusTooManyRequests {
		t.Errorf("past its limit, the key gets %d", status)
	}
	tm.run("", "env", withPassphrase, "magpie", "import", "set-up.age", "--replace")
	eventually(t, "the key has room again", func() bool { return replica.answers(keyOf("ann"), "acme/m") })

	vendor.Enqueue(fakevendor.Fail(fakevendor.Quota))
	replica.answers("magpie", "acme/m")
	eventually(t, "a machine with no gateway knows of the rest", func() bool { return strings.Contains(tm.magpie("quota"), "acme") })
}
