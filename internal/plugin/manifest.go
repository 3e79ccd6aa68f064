package plugin

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
	"magpie/internal/store"
)

// Manifest is what a plugin declares. Its paths are slash-separated, lie
// inside the plugin and name files that exist.
type Manifest struct {
	Package     string // the name in package.json, if any
	Short       string // what users call it, and the prefix of its routings and tools
	Version     string
	Description string
	Title       string            // for people, if it gives one
	Summaries   map[string]string // by language

	Icon           string         // an https: or data: URL
	MaxConcurrency int            // per account; 0 for no limit
	Suggested      jsontext.Value // options for an editor to start from; never defaults

	Server     []string // candidates for the OpenCode entry; the first that exports a plugin loads
	Pi         bool     // pi's loader takes the plugin's path instead
	Middleware string   // in-process hooks, routings and onUsage
	Hooks      string   // async hooks, on Bun
	Agent      string

	Page        *Page
	Panels      []Panel
	Actions     []Action
	Permissions []string

	// Warnings are mistakes that cost the plugin one feature, not its life.
	Warnings []problem.Message
	// Unserved names the fields that mean nothing to this magpie.
	Unserved []string
}

// Kind is one way in which a plugin extends magpie.
type Kind string

// The kinds. Only running a server plugin tells whether it gives providers or tools.
const (
	KindServer     Kind = "server"
	KindPi         Kind = "pi"
	KindMiddleware Kind = "middleware"
	KindHooks      Kind = "hooks"
	KindAgent      Kind = "agent"
	KindPage       Kind = "page"
	KindPanel      Kind = "panel"

	KindProvider Kind = "provider"
	KindTools    Kind = "tools"
)

// Kinds lists what the manifest declares.
func (m *Manifest) Kinds() []Kind {
	var kinds []Kind
	add := func(kind Kind, declared bool) {
		if declared {
			kinds = append(kinds, kind)
		}
	}
	add(KindServer, len(m.Server) > 0)
	add(KindPi, m.Pi)
	add(KindMiddleware, m.Middleware != "")
	add(KindHooks, m.Hooks != "")
	add(KindAgent, m.Agent != "")
	add(KindPage, m.Page != nil)
	add(KindPanel, len(m.Panels) > 0)
	return kinds
}

// NeedsBun reports whether any of the plugin runs in the host.
func (m *Manifest) NeedsBun() bool { return len(m.Server) > 0 || m.Pi || m.Hooks != "" }

func (m *Manifest) warn(warning problem.Message) { m.Warnings = append(m.Warnings, warning) }

// packageJSON is the part of package.json that magpie reads. Members that
// other tools own stay raw, since published packages hold anything in them.
type packageJSON struct {
	Name             string         `json:"name"`
	Version          string         `json:"version"`
	Description      any            `json:"description"`
	Main             any            `json:"main"`
	Exports          jsontext.Value `json:"exports"`
	Keywords         any            `json:"keywords"`
	Pi               any            `json:"pi"`
	Dependencies     any            `json:"dependencies"`
	PeerDependencies any            `json:"peerDependencies"`
	Magpie           magpieFields   `json:"magpie"`
}

type magpieFields struct {
	Name           any            `json:"name"`
	Summary        any            `json:"summary"`
	Icon           any            `json:"icon"`
	MaxConcurrency any            `json:"maxConcurrency"`
	Options        jsontext.Value `json:"options"`
	Middleware     string         `json:"middleware"`
	Gateway        string         `json:"gateway"`
	Hooks          string         `json:"hooks"`
	Agent          string         `json:"agent"`
	Page           *pageFields    `json:"page"`
	Panels         []panelFields  `json:"panels"`
	Actions        []actionFields `json:"actions"`
	Permissions    []string       `json:"permissions"`

	Unknown unknownFields `json:",embed"`
}

type unknownFields = map[string]jsontext.Value

// ReadManifest reads a package from any files, such as a remote repository's.
func ReadManifest(files fs.FS) (Manifest, error) {
	var m Manifest
	err := m.readPackage(files)
	return m, err
}

func (m *Manifest) readPackage(files fs.FS) error {
	var pkg packageJSON
	data, err := fs.ReadFile(files, "package.json")
	if err == nil {
		err = store.Decode("package.json", data, &pkg)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	m.Package = pkg.Name
	m.Version = pkg.Version
	m.Suggested = pkg.Magpie.Options
	m.Description, _ = pkg.Description.(string)
	m.readLabels(&pkg.Magpie)
	m.noteUnserved("magpie.", pkg.Magpie.Unknown)
	m.readIcon(pkg.Magpie.Icon)
	m.readConcurrency(pkg.Magpie.MaxConcurrency)

	var middlewareErr, hooksErr, agentErr error
	m.Middleware, middlewareErr = declaredFile(files, "magpie.middleware", cmp.Or(pkg.Magpie.Middleware, pkg.Magpie.Gateway))
	m.Hooks, hooksErr = declaredFile(files, "magpie.hooks", pkg.Magpie.Hooks)
	m.Agent, agentErr = declaredFile(files, "magpie.agent", pkg.Magpie.Agent)
	if err := cmp.Or(middlewareErr, hooksErr, agentErr, m.readWindow(files, &pkg.Magpie)); err != nil {
		return err
	}
	// Both fields name the one module that runs in the gateway.
	if second := pkg.Magpie.Gateway; second != "" && cleanPath(second) != m.Middleware {
		m.Unserved = append(m.Unserved, "magpie.gateway")
	}
	m.Pi = pkg.isPi()
	if m.Pi {
		return nil
	}
	return m.findServer(files, &pkg)
}

// readFile makes the manifest of a plugin that is a single file.
func (m *Manifest) readFile(files fs.FS, name string) error {
	if !IsScript(name) {
		return problem.New("plugin.notModule", "%s is not a JavaScript or TypeScript file; give a plugin's folder or its module", name)
	}
	switch _, role := splitFileName(name); role {
	case "middleware", "gateway":
		m.Middleware = name
	case "agent":
		m.Agent = name
	case "hooks":
		m.Hooks = name
	default:
		source, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		m.Pi = importsPi().Match(source)
		if !m.Pi {
			m.Server = []string{name}
		}
	}
	return nil
}

// declaredFile checks the path in a manifest field, and cleans it.
func declaredFile(files fs.FS, field, declared string) (string, error) {
	if declared == "" {
		return "", nil
	}
	name := cleanPath(declared)
	if !fs.ValidPath(name) {
		return "", problem.New("plugin.fileOutside", "package.json: %s is %q, which is outside the plugin; give a relative path inside it", field, declared)
	}
	if !isFile(files, name) {
		return "", problem.New("plugin.fileMissing", "package.json: %s is %q, but the plugin has no such file", field, declared)
	}
	return name, nil
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

func isFile(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}

func (m *Manifest) noteUnserved(prefix string, fields unknownFields) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		m.Unserved = append(m.Unserved, prefix+name)
	}
}

const maxTitleBytes, maxSummaryBytes = 80, 300

func (m *Manifest) readLabels(fields *magpieFields) {
	if fields.Name != nil {
		m.Title = m.readLine("magpie.name", fields.Name, maxTitleBytes)
	}
	if fields.Summary == nil {
		return
	}
	byLanguage, ok := fields.Summary.(map[string]any)
	if !ok {
		byLanguage = map[string]any{"en": fields.Summary}
	}
	m.Summaries = map[string]string{}
	for _, language := range slices.Sorted(maps.Keys(byLanguage)) {
		if line := m.readLine("magpie.summary."+language, byLanguage[language], maxSummaryBytes); line != "" {
			m.Summaries[language] = line
		}
	}
}

func (m *Manifest) readLine(field string, value any, mostBytes int) string {
	line, isText := value.(string)
	if !isText || len(line) > mostBytes || strings.ContainsAny(line, "\r\n") {
		m.warn(problem.Say("manifest.line", "%s is ignored: give one line of at most %d bytes", field, mostBytes))
		return ""
	}
	return strings.TrimSpace(line)
}

const maxIconBytes = 1 << 20

var dataIcon = lazyRegexp(`^data:image/(?:png|jpeg|gif|webp|x-icon|vnd\.microsoft\.icon|svg\+xml)[;,]`)

// validIcon reports whether icon is an https: URL, or a data: picture of at most 1 MB.
func validIcon(icon string) bool {
	return len(icon) <= maxIconBytes*4/3+64 && (strings.HasPrefix(icon, "https://") || dataIcon().MatchString(icon))
}

func (m *Manifest) readIcon(value any) {
	if icon, _ := value.(string); validIcon(icon) {
		m.Icon = icon
	} else if value != nil {
		m.warn(problem.Say("manifest.icon", "magpie.icon is ignored: give an https:// URL, or a data:image/ URL of at most 1 MB"))
	}
}

func (m *Manifest) readConcurrency(value any) {
	if n, _ := value.(float64); n >= 1 && n <= 1000 && n == float64(int(n)) {
		m.MaxConcurrency = int(n)
	} else if value != nil {
		m.warn(problem.Say("manifest.concurrency", "%s is ignored: give a whole number from 1 to 1000", "magpie.maxConcurrency"))
	}
}

// PiPackage is pi's own npm package.
const PiPackage = "@earendil-works/pi-coding-agent"

var importsPi = lazyRegexp(`\b(?:from|import|require)\s*\(?\s*["']@(?:earendil-works|mariozechner)/pi-`)

func (pkg *packageJSON) isPi() bool {
	keywords, _ := pkg.Keywords.([]any)
	_, hasManifest := pkg.Pi.(map[string]any)
	return hasManifest || slices.Contains(keywords, any("pi-package")) ||
		namesPi(pkg.Dependencies) || namesPi(pkg.PeerDependencies)
}

func namesPi(dependencies any) bool {
	named, _ := dependencies.(map[string]any)
	return named[PiPackage] != nil || named["@mariozechner/pi-coding-agent"] != nil
}
