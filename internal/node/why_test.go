package node_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"magpie/internal/app/apptest"
)

func TestARowTellsWhatMiddlewareDid(t *testing.T) {
	r, ctx := apptest.Start(t), t.Context()
	file := filepath.Join(t.TempDir(), "odd.middleware.js")
	r.Must(os.WriteFile(file, []byte(`
		export function onRequest(body) { body.model = "mock/b"; return body }
		export function onProvider() { throw Error("the prompt") }`), 0o600))
	_, err := r.Plugins.Add(ctx, file, nil)
	r.Must(err)
	rows := r.Rows(ctx)
	apptest.WantReply(t, "the request", r.Chat("mock/a"), 200)
	want := []string{`a plugin changed the model to "mock/b"`, "onProvider of odd failed, and the request went on: odd.middleware.js:3:45 threw; `magpie plugin` shows what"}
	if got := (<-rows).Why.Plugins; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
