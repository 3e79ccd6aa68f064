package host

import (
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"magpie/internal/provider"
	"magpie/internal/recent"
)

// addWorkHeaders tells a plugin's fetch of the agent's work. The runtime keeps them from vendors.
func addWorkHeaders(headers map[string]string, call *provider.Call) {
	if call.Session != "" {
		headers["x-magpie-session"] = url.PathEscape(call.Session)
	}
	if call.Subagent != "" {
		headers["x-magpie-subagent"] = url.PathEscape(call.Subagent)
	}
	if call.Fallback {
		headers["x-magpie-fallback"] = "1"
	}
	if !filepath.IsAbs(call.Folder) {
		return
	}
	headers["x-magpie-work-dir"] = url.PathEscape(call.Folder)
	headers["x-magpie-work-git"] = "no"
	if isInRepository(call.Folder) {
		headers["x-magpie-work-git"] = "yes"
	}
}

// repositories spares most requests a look at the disk.
var repositories = sync.OnceValue(func() *recent.Map[string, bool] { return recent.NewExpiring[string, bool](256, time.Minute) })

func isInRepository(folder string) bool {
	if found, known := repositories().Get(folder); known {
		return found
	}
	_, err := os.Stat(filepath.Join(folder, ".git"))
	parent := filepath.Dir(folder)
	found := err == nil || (parent != folder && isInRepository(parent))
	repositories().Put(folder, found)
	return found
}
