//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"magpie/internal/fakevendor"
	"magpie/internal/fakevendor/fakeagent"
	"magpie/internal/plugin/plugintest"
)

// askAs returns nil if HTTP itself fails.
func (h *home) askAs(key string, request fakeagent.Request) *fakeagent.Answer {
	if request.API == "" {
		request.API = fakevendor.Chat
	}
	answer, _ := request.Ask(h.t.Context(), &http.Client{Timeout: patience}, h.url, key)
	return answer
}

func (h *home) answers(key, model string) bool {
	answer := h.askAs(key, fakeagent.Request{Model: model, Prompt: "hello"})
	return answer != nil && answer.Status == http.StatusOK
}

func (tm *team) twoReplicas() (a, b *home) {
	a, b = tm.newMachine(), tm.newMachine()
	a.serveReplica()
	b.serveReplica()
	return a, b
}

func TestReplicasFollowEditsAndShareOneLedger(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	a, b := tm.twoReplicas()
	vendor := tm.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	tm.magpie("settings", "set", "redactWords", "Kestrel")
	tm.addKey("ann")
	edited := time.Now()
	eventually(t, "both follow", func() bool { return a.answers(keyOf("ann"), "acme/m") && b.answers(keyOf("ann"), "acme/m") })
	t.Logf("both replicas followed within %v", time.Since(edited).Round(time.Millisecond))

	var sent, ids []string
	for _, replica := range []*home{a, b} {
		answer := replica.askAs(keyOf("ann"), fakeagent.Request{Model: "acme/m", Session: "s1", Prompt: "Project Kestrel"})
		ids = append(ids, answer.Header.Get("X-Magpie-Request-Id"))
		sent = append(sent, vendor.Last().Prompt())
	}
	if sent[0] != sent[1] || strings.Contains(sent[0], "Kestrel") {
		t.Errorf("the vendor saw %q", sent)
	}
	for _, args := range [][]string{{"why", ids[0]}, {"why", ids[1]}, {"sessions", "--json"}, {"usage", "all", "--json"}} {
		eventually(t, fmt.Sprint(args, " is the same everywhere"), func() bool {
			fromA, err := a.try("", "magpie", args...)
			fromB, _ := b.try("", "magpie", args...)
			return err == nil && fromA == fromB && fromA == tm.magpie(args...)
		})
	}

	// An agent and its key stay with their machine.
	a.magpie("claude", "acme/m")
	agentKey := regexp.MustCompile(`sk-magpie-\w+`).FindString(a.read(".config/magpie/caller-keys.json"))
	if !a.answers(agentKey, "acme/m") || b.answers(agentKey, "acme/m") {
		t.Error("an agent's key must work on its own machine, and on no other")
	}

	dump := tm.run("", filepath.Join(filepath.Dir(postgresProgram), "pg_dump"), tm.getenv("MAGPIE_DATABASE_URL"))
	for _, secret := range []string{vendorKey, "Kestrel", "the-secret-of-the-team"} {
		if strings.Contains(dump, secret) || strings.Contains(dump, fmt.Sprintf("%x", secret)) {
			t.Errorf("%s can be read in the database", secret)
		}
	}
	if _, err := os.Stat(a.path(".config/magpie/providers.json")); err == nil || !strings.Contains(dump, "providers.json") {
		t.Error("the providers are not in the database alone")
	}

	for variable, want := range map[string]string{
		"MAGPIE_SECRET=":                       "MAGPIE_SECRET is not",
		"MAGPIE_SECRET=short":                  "at least 16 characters",
		"MAGPIE_SECRET=another-secret-than-it": "is not the secret that this database was encrypted with",
		"MAGPIE_DATABASE_URL=postgres://magpie:hunter2@" + freeAddr() + "/x":           "cannot connect",
		"MAGPIE_DATABASE_URL=mysql://magpie:hunter2@db/x":                              "is not an address",
		"MAGPIE_DATABASE_URL=postgresql+psycopg://magpie:hunter2@db/x?sslmode=disable": "is not an address",
		"MAGPIE_DATABASE_URL='postgres://magpie:hunter2@db/x?sslmode=disable'":         "is not an address",
	} {
		_, err := tm.try("", "env", variable, "magpie", "providers")
		if _, said, _ := strings.Cut(fmt.Sprint(err), "\n"); !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("with %s: %v", variable, err)
		}
	}
}

func TestWhatAKilledReplicaHeldIsFreed(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	vendor := tm.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	tm.magpie("provider", "set", "acme", "concurrency=1", "queue.wait=1")
	tm.addKey("free")
	tm.addKey("ann")
	tm.magpie("gateway-key", "limit", "ann", "day", "--tokens", "100")
	a, b := tm.newMachine(), tm.newMachine()
	doomed := a.serveReplica()
	b.serveReplica()

	vendor.Enqueue(fakevendor.Reply{Text: "never", Delay: patience})
	go a.answers(keyOf("ann"), "acme/m")
	eventually(t, "the vendor has the request", func() bool { return len(vendor.Requests(fakevendor.Generate)) == 1 })
	for key, want := range map[string]string{"ann": "requests in flight have reserved", "free": "no place came free"} {
		answer := b.askAs(keyOf(key), fakeagent.Request{Model: "acme/m", Prompt: "hello"})
		if answer.Failure == nil || !strings.Contains(answer.Failure.Message, want) {
			t.Errorf("%s, on the other replica: %+v", key, answer.Failure)
		}
	}
	doomed.stop(syscall.SIGKILL)
	killed := time.Now()
	eventually(t, "the budget and the seat are free", func() bool { return b.answers(keyOf("ann"), "acme/m") })
	t.Logf("freed after %v", time.Since(killed).Round(100*time.Millisecond))
}

func TestARestartCutsNoStream(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	reply := fakevendor.Reply{Text: strings.Repeat("word ", 100), Chunk: 5, Pace: 30 * time.Millisecond}
	vendor := tm.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	vendor.Enqueue(reply)
	a := tm.newMachine()
	running := a.serveReplica("--linger", "2s")
	answered := make(chan *fakeagent.Answer)
	go func() {
		answered <- a.askAs("magpie", fakeagent.Request{Model: "acme/m", Stream: true, Prompt: "hello"})
	}()
	eventually(t, "the stream begins", func() bool { return len(vendor.Requests(fakevendor.Generate)) == 1 })
	_ = running.Signal(syscall.SIGTERM)
	eventually(t, "/readyz says no", func() bool { return statusOf(http.DefaultClient, a.url+"/readyz") == http.StatusServiceUnavailable })
	if answer := <-answered; answer == nil || answer.Matches(reply) != nil {
		t.Errorf("the stream was cut: %+v", answer)
	}
	<-running.exited
	if rows := tm.ledgerRows(); rows != 1 {
		t.Errorf("%d rows", rows)
	}
}

func TestReplicasInstallPluginsAtTheSameVersion(t *testing.T) {
	t.Parallel()
	tm, registry := newTeam(t), plugintest.StartRegistry(t)
	publish := func(version string) {
		registry.Publish(plugintest.Files{
			"package.json": fmt.Sprintf(`{"name": "wren", "version": %q, "main": "index.js"}`, version),
			"index.js": fmt.Sprintf(`export default async () => ({
				config(c) { c.provider = { wren: { name: "Wren", api: "http://127.0.0.1:9", models: { "v%s": {} } } } },
				auth: { provider: "wren", methods: [{ type: "api" }], loader: () => ({}) } })`, version),
		}, 0)
	}
	machine := func(h *home) *home {
		h.env = append(h.env, "NPM_CONFIG_REGISTRY="+registry.URL, "BUN_CONFIG_REGISTRY="+registry.URL, "MAGPIE_PLUGIN_MARKET=off")
		return h
	}
	serves := func(h *home, version string) bool {
		return strings.Contains(string(h.get("/v1/models")), "wren/v"+version)
	}
	early, late := machine(tm.newMachine()), machine(tm.newMachine())
	machine(tm.home)
	early.serveReplica()

	publish("1.0.0")
	tm.magpie("plugin", "add", "npm:wren")
	tm.run("a-key\n", "magpie", "plugin", "login", "wren")
	publish("1.1.0")
	late.serveReplica()
	if !serves(late, "1.0.0") {
		t.Errorf("a replica that is ready serves %s", late.get("/v1/models"))
	}
	eventually(t, "the running replica has it", func() bool { return serves(early, "1.0.0") })
	tm.magpie("plugin", "update", "wren")
	eventually(t, "both have the update", func() bool { return serves(early, "1.1.0") && serves(late, "1.1.0") })

	// Another machine is told how to get the team's version, and then has that one.
	other := machine(tm.newMachine())
	publish("1.2.0")
	other.expect(other.magpie("plugin"), "`magpie plugin on wren`")
	advice, _ := other.try("", "magpie", "doctor", "--offline") // it fails, having found a problem
	other.expect(advice, "installs what this machine lacks")
	other.expect(other.magpie("plugin", "on", "wren"), "1.1.0")

	// A replica that cannot install it does not say that it is ready.
	cut := tm.newMachine()
	cut.env = append(cut.env, "NPM_CONFIG_REGISTRY=http://"+freeAddr())
	log := cut.serve("--linger", "0").log
	eventually(t, "the failure is logged", func() bool {
		text, _ := os.ReadFile(log)
		return strings.Contains(string(text), "is not installed on this replica")
	})
	if status := statusOf(http.DefaultClient, cut.url+"/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz: %d", status)
	}

	// Removing it from the team leaves the code to a folder's own set-up that lists it too.
	other.run("", "env", withoutDatabase, "magpie", "plugin", "add", "npm:wren")
	other.magpie("plugin", "rm", "wren")
	other.expect(other.run("", "env", withoutDatabase, "magpie", "plugin"), "1.2.0")
}

func TestASetUpMovesIntoATeamAndOutAgain(t *testing.T) {
	t.Parallel()
	alone, later := newHome(t), newHome(t)
	tm := newTeam(t)
	alone.addProvider("acme", fakevendor.Chat, "m", fakevendor.Config{})
	alone.magpie("group", "add", "all", "models=acme/m")
	alone.magpie("plugin", "add", "think-tags")
	alone.magpie("settings", "set", "redactWords", "Kestrel")
	alone.addKey("ann")
	alone.magpie("gateway-key", "limit", "ann", "total", "--tokens", "1m")
	gateway := alone.serve()
	alone.askAs(keyOf("ann"), fakeagent.Request{Model: "group/all", Session: "s1", Prompt: "hello"})
	gateway.stop(syscall.SIGTERM)

	replica := tm.newMachine()
	replica.serveReplica()
	for _, move := range [][2]*home{{alone, tm.home}, {replica, later}} {
		from, to := move[0], move[1]
		from.run("", "env", withPassphrase, "magpie", "export", from.path("set-up.age"))
		to.run("", "env", withPassphrase, "magpie", "import", from.path("set-up.age"))
		for _, args := range [][]string{{"providers"}, {"groups"}, {"plugin"}, {"gateway-key", "list"}, {"usage", "all", "--csv"}, {"why"}, {"redact", "test", "Kestrel"}} {
			if got, want := to.magpie(args...), alone.magpie(args...); got != want {
				t.Errorf("%v:\n%s\nwant\n%s", args, got, want)
			}
		}
	}
	eventually(t, "the replica follows", func() bool { return replica.answers(keyOf("ann"), "group/all") })
	if _, err := tm.newMachine().try("", "env", withPassphrase, "magpie", "import", alone.path("set-up.age")); !strings.Contains(fmt.Sprint(err), "--replace") {
		t.Errorf("over the team's set-up: %v", err)
	}
}
