package plugin

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"magpie/internal/problem"
)

// Label is a title and its translations, by language code.
type Label struct {
	Title  string            `json:"title"`
	Titles map[string]string `json:"titles,omitempty"`
}

// In returns the title for a language: zh-TW falls back to zh, then to Title.
func (l Label) In(language string) string {
	base, _, _ := strings.Cut(language, "-")
	return cmp.Or(l.Titles[language], l.Titles[base], l.Title)
}

// Page is a plugin's own tab in the window.
type Page struct {
	Label
	File     string `json:"file"`
	Icon     string `json:"icon,omitempty"`     // a path inside the plugin
	Replaces string `json:"replaces,omitempty"` // the built-in page whose place it takes

	Service *Service `json:"service,omitzero"`
	// KeepAlive keeps its frame for as long as the window is hidden.
	KeepAlive bool `json:"keepAlive,omitzero"`
}

type pageFields struct {
	Page
	Service *serviceFields `json:"service"`
	Unknown unknownFields  `json:",embed"`
}

type serviceFields struct {
	Service
	Unknown unknownFields `json:",embed"`
}

type panelFields struct {
	Panel
	Unknown unknownFields `json:",embed"`
}

type actionFields struct {
	Action
	Unknown unknownFields `json:",embed"`
}

// Service is a server that the plugin's own code runs for its page.
type Service struct {
	Port   int    `json:"port"`
	Option string `json:"option,omitempty"` // the option that may name another port
}

const highestPort = 65535

// Service returns the page's service at the port that the options choose, or nil.
func (p *Installed) Service() *Service {
	if p.Page == nil || p.Page.Service == nil {
		return nil
	}
	service := *p.Page.Service
	var options map[string]any
	_ = json.Unmarshal(p.Options, &options) // with none, the declared port stands
	chosen, err := strconv.Atoi(fmt.Sprint(options[service.Option]))
	if err == nil && chosen > 0 && chosen <= highestPort {
		service.Port = chosen
	}
	return &service
}

// Panel is a card inside one of magpie's pages.
type Panel struct {
	Label
	Slot string `json:"slot"`
	File string `json:"file"`
}

// Action is an item in a row's menu that opens the plugin's page.
type Action struct {
	Label
	ID   string `json:"id"`
	Menu string `json:"menu"`
}

// BrowserFolders lists the folders of its page and panels that hold none of its declared modules.
func (m *Manifest) BrowserFolders() (folders []string) {
	if m.Page != nil {
		folders = append(folders, path.Dir(m.Page.File))
	}
	for _, panel := range m.Panels {
		folders = append(folders, path.Dir(panel.File))
	}
	modules := append(slices.Clone(m.Server), m.Hooks, m.Middleware, m.Agent)
	return slices.DeleteFunc(folders, func(folder string) bool {
		isInside := func(module string) bool { return strings.HasPrefix(module, folder+"/") }
		return folder == "." || slices.ContainsFunc(modules, isInside)
	})
}

// The reads that a page may ask for.
const (
	ReadUsageSummary  = "usage:summary"
	ReadUsageDay      = "usage:day"
	ReadProvidersList = "providers:list"
	ReadGroupsList    = "groups:list"
)

const maxPanels, maxActions = 8, 8

var (
	permissions = []string{ReadUsageSummary, ReadUsageDay, ReadProvidersList, ReadGroupsList}
	replaceable = []string{"sessions", "library", "routing", "usage"}
	slots       = []string{"agents", "usage", "settings", "provider"}
	menus       = []string{"provider", "agent"}
	actionID    = lazyRegexp(`^[a-z0-9][a-z0-9-]{0,39}$`)
)

func (m *Manifest) readWindow(files fs.FS, fields *magpieFields) error {
	if err := cmp.Or(m.readPage(files, fields.Page), m.readPanels(files, fields.Panels)); err != nil {
		return err
	}
	m.readActions(fields.Actions)
	for _, name := range fields.Permissions {
		if m.oneOf("magpie.permissions", name, permissions) && !slices.Contains(m.Permissions, name) {
			m.Permissions = append(m.Permissions, name)
		}
	}
	return nil
}

// oneOf reports whether value is allowed, and warns when it is not.
func (m *Manifest) oneOf(field, value string, allowed []string) bool {
	if !slices.Contains(allowed, value) {
		m.warn(problem.Say("manifest.choice", "%s: %q is ignored; use one of %s", field, value, strings.Join(allowed, ", ")))
		return false
	}
	return true
}

func (m *Manifest) readPage(files fs.FS, fields *pageFields) (err error) {
	if fields == nil {
		return nil
	}
	m.noteUnserved("magpie.page.", fields.Unknown)
	page := &fields.Page
	if service := fields.Service; service != nil {
		m.noteUnserved("magpie.page.service.", service.Unknown)
		page.Service = &service.Service
	}
	if page.File == "" {
		return problem.New("plugin.needsFile", "package.json: %s needs a file", "magpie.page")
	}
	if page.File, err = declaredFile(files, "magpie.page.file", page.File); err != nil {
		return err
	}
	if page.Icon, err = declaredFile(files, "magpie.page.icon", page.Icon); err != nil {
		m.warn(problem.Describe(err))
	}
	if page.Replaces != "" && !m.oneOf("magpie.page.replaces", page.Replaces, replaceable) {
		page.Replaces = ""
	}
	if service := page.Service; service != nil && (service.Port < 1 || service.Port > highestPort) {
		m.warn(problem.Say("manifest.service", "%s is ignored: give a port from 1 to 65535", "magpie.page.service"))
		page.Service = nil
	}
	page.Title = cmp.Or(page.Title, m.Title, m.Package, "Plugin")
	m.Page = page
	return nil
}

func (m *Manifest) readPanels(files fs.FS, panels []panelFields) (err error) {
	for i, panel := range panels {
		field := fmt.Sprintf("magpie.panels[%d]", i)
		if len(m.Panels) == maxPanels {
			m.warn(problem.Say("manifest.panels", "%s and those after it are ignored: a plugin has at most %d panels", field, maxPanels))
			break
		}
		if !m.oneOf(field+".slot", panel.Slot, slots) {
			continue
		}
		if panel.File == "" {
			return problem.New("plugin.needsFile", "package.json: %s needs a file", field)
		}
		if panel.File, err = declaredFile(files, field+".file", panel.File); err != nil {
			return err
		}
		panel.Title = cmp.Or(panel.Title, m.Package, "Plugin")
		m.noteUnserved(field+".", panel.Unknown)
		m.Panels = append(m.Panels, panel.Panel)
	}
	return nil
}

func (m *Manifest) readActions(actions []actionFields) {
	if len(actions) > 0 && m.Page == nil {
		m.warn(problem.Say("manifest.actionsWithoutPage", "magpie.actions is ignored: menu items open the plugin's page, so declare magpie.page"))
		return
	}
	for i, action := range actions {
		field := fmt.Sprintf("magpie.actions[%d]", i)
		switch {
		case len(m.Actions) == maxActions:
			m.warn(problem.Say("manifest.actions", "%s and those after it are ignored: a plugin has at most %d menu items", field, maxActions))
			return
		case !actionID().MatchString(action.ID):
			m.warn(problem.Say("manifest.actionID", "%s is ignored: an id is up to 40 lower-case letters, digits and dashes", field))
		case slices.ContainsFunc(m.Actions, func(a Action) bool { return a.ID == action.ID }):
			m.warn(problem.Say("manifest.actionTwice", "%s is ignored: the id %q is used twice", field, action.ID))
		case m.oneOf(field+".menu", action.Menu, menus):
			if action.Title == "" && len(action.Titles) == 0 {
				action.Titles = m.Page.Titles
			}
			action.Title = cmp.Or(action.Title, m.Page.Title)
			m.noteUnserved(field+".", action.Unknown)
			m.Actions = append(m.Actions, action.Action)
		}
	}
}
