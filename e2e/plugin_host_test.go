//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"magpie/internal/fakevendor"
)

// hostPlugin notes its process's id in $HOME/host.pid, renews by the hook, and
// does what a prompt tells it to.
const hostPlugin = `require("node:fs").writeFileSync(process.env.HOME + "/host.pid", String(process.pid))
export default () => ({
  config(c) { c.provider = { p: { api: "VENDOR/v1", models: { m: {} } } } },
  auth: {
    provider: "p",
    refresh: async (auth) => (await fetch("ISSUER", { method: "POST", body: auth.refresh })).json(),
    usage: () => ({ plan: "Pro" }),
    loader: async (getAuth) => ({ apiKey: (await getAuth()).access, fetch(url, init) {
      if (init.body.includes("crash")) process.kill(process.pid, "SIGKILL")
      if (init.body.includes("spin")) for (require("node:fs").writeFileSync(process.env.HOME + "/spinning", "");;);
      return fetch(url, init)
    } }),
  },
})`

func homeWithHostPlugin(t *testing.T, issuer http.HandlerFunc) (*home, *fakevendor.Vendor) {
	t.Parallel()
	h := newHome(t)
	vendor, root := startVendor(t, fakevendor.Config{})
	server := &http.Server{Addr: freeAddr(), Handler: issuer}
	go func() { _ = server.ListenAndServe() }()
	t.Cleanup(func() { server.Close() })
	h.magpie("plugin", "add", h.write("p.js", strings.NewReplacer("VENDOR", root, "ISSUER", "http://"+server.Addr).Replace(hostPlugin)))
	h.saveToken(vendorKey, time.Hour)
	h.magpie("plugin")
	return h, vendor
}

func (h *home) saveToken(access string, life time.Duration) {
	h.write(".config/magpie/plugin-auth.json", fmt.Sprintf(`{"p": {"type": "oauth", "refresh": "refresh-1", "access": %q, "expires": %d}}`, access, time.Now().Add(life).UnixMilli()))
}

func (h *home) hostPID() int {
	pid, _ := strconv.Atoi(h.read("host.pid"))
	return pid
}

func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func streamOf(prompt string) string {
	return `{"model": "p/m", "max_tokens": 99, "stream": true, "messages": [{"role": "user", "content": "` + prompt + `"}]}`
}

func TestHostStartsOnNeedAndNeverOutlivesMagpie(t *testing.T) {
	h, _ := homeWithHostPlugin(t, http.NotFound)
	listed := h.hostPID()
	gateway := h.serve()
	wantParts(t, string(h.get("/v1/models")), `"p/m"`)
	if h.hostPID() != listed || running(listed) {
		t.Error("Bun runs before anything needs it")
	}

	go func() {
		_, _ = http.Post(h.url+"/v1/messages", "application/json", strings.NewReader(streamOf("spin")))
	}()
	eventually(t, "the host spins", func() bool { _, err := os.Stat(h.path("spinning")); return err == nil })
	gateway.stop(syscall.SIGKILL)
	eventually(t, "the host is gone", func() bool { return !running(h.hostPID()) })
}

func TestAKilledHostFailsOverOrCutsTheStream(t *testing.T) {
	h, vendor := homeWithHostPlugin(t, http.NotFound)
	h.serve()
	vendor.Enqueue(fakevendor.Reply{Text: strings.Repeat("word ", 40), Break: fakevendor.Stall, After: 3})
	resp, err := http.Post(h.url+"/v1/messages", "application/json", strings.NewReader(streamOf("Hi")))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_ = syscall.Kill(h.hostPID(), syscall.SIGKILL)
	if cut, _ := io.ReadAll(resp.Body); !strings.Contains(string(cut), "event: error") || strings.Contains(string(cut), "message_stop") {
		t.Errorf("the cut stream came as:\n%s", cut)
	}
	wantParts(t, h.postMessages(streamOf("Hi")), "message_stop")

	spare := h.addProvider("spare", fakevendor.Chat, "m", fakevendor.Config{})
	h.magpie("provider", "fallback", "p", "spare/m")
	wantParts(t, h.postMessages(streamOf("crash")), "message_stop")
	if len(spare.Requests(fakevendor.Generate)) != 1 {
		t.Error("the request did not fail over")
	}
}

func TestAGatewayAndTwoCommandsRenewOnce(t *testing.T) {
	var renewals atomic.Int32
	h, _ := homeWithHostPlugin(t, func(w http.ResponseWriter, _ *http.Request) {
		renewals.Add(1)
		time.Sleep(time.Second) // for the others to find the token due
		fmt.Fprintf(w, `{"access": %q, "refresh": "refresh-2", "expires": %d}`, vendorKey, time.Now().Add(time.Hour).UnixMilli())
	})
	h.saveToken("lapsed", -time.Minute)
	h.serve()
	var all sync.WaitGroup
	for _, command := range [][]string{{"provider", "test", "p"}, {"quota"}} {
		all.Go(func() {
			if _, err := h.try("", magpieBinary(), command...); err != nil {
				t.Error(err)
			}
		})
	}
	for range 10 {
		all.Go(func() { wantParts(t, h.postMessages(streamOf("Hi")), "message_stop") })
	}
	all.Wait()
	if renewals.Load() != 1 {
		t.Errorf("the refresh token was spent %d times", renewals.Load())
	}
	wantParts(t, h.read(".config/magpie/plugin-auth.json"), "refresh-2")
}
