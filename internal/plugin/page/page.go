// Package page serves plugins' pages and panels to sandboxed frames. A frame is
// given the files in its own folder, the bridge and its page's service, and can reach nothing else.
package page

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"magpie/internal/plugin"
)

// Prefix begins the address of every file that a Site serves.
const Prefix = "/_magpie/plugin/"

// Site gives each folder of pages an address that cannot be guessed. Frames
// send no cookie, so the token in that address is their only key. The zero
// value is ready, and its tokens are unlike any other's.
type Site struct {
	once   sync.Once
	secret []byte

	mu    sync.Mutex
	saved map[string]time.Time // by spec
}

// Token opens the folder that holds one of a plugin's declared files.
func (s *Site) Token(p *plugin.Installed, file string) string {
	return s.sign("folder", p.Spec, path.Dir(file))
}

func (s *Site) sign(parts ...string) string {
	s.once.Do(func() { s.secret = []byte(rand.Text()) })
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// URL is the address of a plugin's page or panel.
func (s *Site) URL(p *plugin.Installed, file string) string {
	return Prefix + s.Token(p, file) + "/" + url.PathEscape(path.Base(file))
}

// IconURL is the address of the icon of a plugin's page, or "". The icon has a
// token of its own, as it may lie outside the page's folder.
func (s *Site) IconURL(p *plugin.Installed) string {
	if p.Page == nil || p.Page.Icon == "" {
		return ""
	}
	return Prefix + s.sign("icon", p.Spec) + "/" + url.PathEscape(path.Base(p.Page.Icon))
}

// Find returns the plugin that is on and has the folder that token opens.
func (s *Site) Find(plugins []*plugin.Installed, token string) (_ *plugin.Installed, folder string) {
	for _, p := range plugins {
		for _, file := range documents(p) {
			if hmac.Equal([]byte(token), []byte(s.Token(p, file))) {
				return p, path.Dir(file)
			}
		}
	}
	return nil, ""
}

func documents(p *plugin.Installed) (files []string) {
	if !p.Active() {
		return nil
	}
	if p.Page != nil {
		files = append(files, p.Page.File)
	}
	for _, panel := range p.Panels {
		files = append(files, panel.File)
	}
	return files
}

// Limits on what a page saves as its plugin's options.
const (
	MaxOptions = 64 << 10
	SavePause  = time.Second
)

// MaySave reports whether SavePause has passed since it last said yes to p.
func (s *Site) MaySave(p *plugin.Installed) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.saved[p.Spec]) < SavePause {
		return false
	}
	if s.saved == nil {
		s.saved = map[string]time.Time{}
	}
	s.saved[p.Spec] = time.Now()
	return true
}

// Tab is a plugin's page and its place in the window.
type Tab struct {
	*plugin.Installed
	Name  string // unlike any other tab's
	Takes string // the built-in page whose place it has, if any
}

// Tabs lists the pages of the plugins that are on. Of two that ask for the same
// built-in page, the first has it.
func Tabs(plugins []*plugin.Installed) (tabs []Tab) {
	for _, p := range plugins {
		if !p.Active() || p.Page == nil {
			continue
		}
		tab := Tab{Installed: p, Name: p.Short}
		for n := 2; slices.ContainsFunc(tabs, func(other Tab) bool { return other.Name == tab.Name }); n++ {
			tab.Name = p.Short + "-" + strconv.Itoa(n)
		}
		if !slices.ContainsFunc(tabs, func(other Tab) bool { return other.Takes == p.Page.Replaces }) {
			tab.Takes = p.Page.Replaces
		}
		tabs = append(tabs, tab)
	}
	return tabs
}

// Panel is a panel and the plugin that it belongs to.
type Panel struct {
	plugin.Panel
	Plugin *plugin.Installed
}

// Panels lists a slot's panels, in the order of the plugins that are on.
func Panels(plugins []*plugin.Installed, slot string) (panels []Panel) {
	for _, p := range plugins {
		for _, panel := range p.Panels {
			if p.Active() && panel.Slot == slot {
				panels = append(panels, Panel{panel, p})
			}
		}
	}
	return panels
}
