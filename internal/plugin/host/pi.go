package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/store"
)

const piAuthFile = "auth.json"

// piFolder is where pi keeps its files.
func (h *Host) piFolder() string {
	if chosen := os.Getenv("PI_CODING_AGENT_DIR"); chosen != "" {
		if folder, err := filepath.Abs(chosen); err == nil { // the process works in another folder
			return folder
		}
	}
	return h.Dir.Path("pi")
}

// mirrorToPi copies a pi provider's first account to pi's own file, which
// packages read directly. Nothing is ever read back from there.
func (h *Host) mirrorToPi(key string) {
	id := providerOf(key)
	if p := h.cached().Provider(id); p == nil || !p.Pi {
		return
	}
	if err := h.writePiAuth(id); err != nil {
		h.Log.Warn("pi's copy of the sign-in was not written", "provider", id, "error", err)
	}
}

func (h *Host) writePiAuth(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), h.limits.renewalWait)
	defer cancel()
	unlock, err := h.Dir.Lock(ctx, "pi-auth")
	if err != nil {
		return err
	}
	defer unlock()

	path := filepath.Join(h.piFolder(), piAuthFile)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	auths := map[string]any{}
	if err := store.Decode(path, data, &auths); err != nil {
		return err
	}
	delete(auths, id)
	if accounts := h.signIns.of(id); len(accounts) > 0 {
		var auth map[string]any
		if err := json.Unmarshal(accounts[0].auth, &auth, lenient); err != nil {
			return err
		}
		if auth["type"] == "api" {
			auth["type"] = "api_key"
		}
		auths[id] = auth
	}
	if data, err = json.Marshal(auths, json.Deterministic(true), jsontext.WithIndent("  ")); err != nil {
		return err
	}
	return store.WriteFile(path, append(data, '\n'), 0o600)
}
