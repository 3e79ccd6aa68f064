package control

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magpie/internal/store"
)

const shout = Query[string, string]("shout")

// listen opens the socket of a new config folder of that name, as its gateway would.
func listen(t *testing.T, folder string) (Client, net.Listener) {
	t.Helper()
	dir, err := store.Open(filepath.Join(t.TempDir(), folder))
	if err != nil {
		t.Fatal(err)
	}
	unlock, err := dir.TryLock(GatewayLock)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(unlock)
	listener, cleanUp, err := Listen(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cleanUp)
	t.Cleanup(func() { listener.Close() })
	return Client{Dir: dir}, listener
}

func TestAnswersAndProblemsCrossTheSocket(t *testing.T) {
	for _, folder := range []string{"short", strings.Repeat("long", 30)} {
		client, listener := listen(t, folder)
		var mux Mux
		shout.Answer(&mux, func(_ context.Context, text string) (string, error) {
			if text == "" {
				return "", errNoAnswer
			}
			return strings.ToUpper(text), nil
		})
		go func() { _ = http.Serve(listener, &mux) }()

		if got, err := shout.Ask(t.Context(), client, "hi"); got != "HI" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		if _, err := shout.Ask(t.Context(), client, ""); !errors.Is(err, errNoAnswer) {
			t.Errorf("the problem became %v", err)
		}
		if _, err := Query[None, None]("newer").Ask(t.Context(), client, None{}); err == nil || !strings.Contains(err.Error(), "restart it") {
			t.Errorf("an unknown query got %v", err)
		}
	}
}

func TestOnlyAMissingGatewayIsAnsweredLocally(t *testing.T) {
	local := func(context.Context, string) (string, error) { return "local", nil }
	client, listener := listen(t, "short")
	go func() { // a gateway of a release that does not speak HTTP here
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	if got, err := shout.AskOr(t.Context(), client, "hi", local); !errors.Is(err, errNoAnswer) {
		t.Errorf("with a silent gateway, got %q, %v", got, err)
	}
	time.AfterFunc(50*time.Millisecond, func() { listener.Close() })
	for _, when := range []string{"dying", "gone"} {
		if got, err := shout.AskOr(t.Context(), client, "hi", local); got != "local" || err != nil {
			t.Errorf("with a gateway that is %s, got %q, %v", when, got, err)
		}
	}
}
