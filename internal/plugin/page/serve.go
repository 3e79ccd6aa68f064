package page

import (
	"cmp"
	"crypto/hmac"
	"embed"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"magpie/internal/plugin"
)

//go:embed bridge/bridge.js bridge/base.css
var bridge embed.FS

// bridgeFolder holds the bridge's files, beside every document.
const bridgeFolder = "_magpie"

// Serve answers a request for an address under Prefix.
func (s *Site) Serve(w http.ResponseWriter, r *http.Request, plugins []*plugin.Installed, services Services) {
	token, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Prefix), "/")
	h := w.Header()
	h.Set("Content-Security-Policy", policy(r.Host, token))
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	p, folder := s.Find(plugins, token)
	if root := Prefix + token + "/" + servicePath; p != nil && s.ServiceURL(p) == root && strings.HasPrefix(r.URL.Path, root) {
		services.serve(w, r, p.Spec, root)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.Error(w, "A plugin's files can only be read.", http.StatusForbidden)
		return
	}
	if p == nil {
		p, folder, name = s.findIcon(plugins, token)
	}
	if p == nil || !fs.ValidPath(name) {
		h.Set("Content-Security-Policy", "default-src 'none'; sandbox") // the token is the caller's text
		http.NotFound(w, r)
		return
	}
	// A frame's origin is not the server's, and modules and fonts load only with this.
	h.Set("Access-Control-Allow-Origin", "*")
	h.Set("Content-Type", contentType(name))
	if path.Base(path.Dir(name)) == bridgeFolder {
		http.ServeFileFS(w, r, bridge, "bridge/"+path.Base(name))
		return
	}
	file, err := openFile(p.Root, folder, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	http.ServeContent(w, r, name, time.Time{}, file)
}

func (s *Site) findIcon(plugins []*plugin.Installed, token string) (_ *plugin.Installed, folder, name string) {
	for _, tab := range Tabs(plugins) {
		if icon := tab.Page.Icon; icon != "" && hmac.Equal([]byte(token), []byte(s.sign("icon", tab.Spec))) {
			return tab.Installed, ".", icon
		}
	}
	return nil, "", ""
}

// openFile follows no link out of the folder, nor the folder out of the plugin.
func openFile(pluginRoot, folder, name string) (*os.File, error) {
	outer, err := os.OpenRoot(pluginRoot)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	root, err := outer.OpenRoot(filepath.FromSlash(folder))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name = filepath.FromSlash(name)
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return root.Open(name)
}

// policy allows a folder's own files and nothing else. It repeats the frame's
// sandbox, which then also holds for a file opened in a tab of its own.
func policy(host, token string) string {
	own := "http://" + host + Prefix + token + "/"
	if strings.HasPrefix(host, "[") { // a policy cannot name an IPv6 address
		own = "'self'"
	}
	return "sandbox allow-scripts; default-src 'none'; script-src " + own + "; style-src " + own + " 'unsafe-inline'; " +
		"img-src " + own + " data:; font-src " + own + " data:; media-src " + own + "; " +
		"connect-src 'none'; form-action 'none'; frame-src 'none'; worker-src 'none'; base-uri 'none'; frame-ancestors 'self'"
}

// contentType does not ask the system, whose table can be wrong.
func contentType(name string) string {
	switch ext := strings.ToLower(strings.TrimPrefix(path.Ext(name), ".")); ext {
	case "html", "htm":
		return "text/html; charset=utf-8"
	case "js", "mjs":
		return "text/javascript; charset=utf-8"
	case "css":
		return "text/css; charset=utf-8"
	case "svg":
		return "image/svg+xml"
	case "jpg", "jpeg":
		return "image/jpeg"
	case "png", "gif", "webp", "avif":
		return "image/" + ext
	case "ico":
		return "image/x-icon"
	case "woff", "woff2", "ttf", "otf":
		return "font/" + ext
	case "mp4", "webm":
		return "video/" + ext
	}
	return "application/octet-stream"
}
