package author

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"magpie/internal/plugin"
	"magpie/internal/plugin/host"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// Finding is one mistake. Where Fix is empty, Problem says what to do.
type Finding struct {
	Fatal   bool            `json:"fatal"` // some of the plugin does not work
	Problem problem.Message `json:"problem"`
	Fix     problem.Message `json:"fix,omitzero"`
}

// LoadFix suggests what to do about the commonest reasons not to load.
func LoadFix(reason string) problem.Message {
	if strings.Contains(reason, "Cannot find package") || strings.Contains(reason, "Cannot find module") {
		return problem.Say("review.fixImport", "correct the path; for a package, list it in dependencies and run `bun install` in the folder")
	}
	return problem.Message{}
}

// ReviewExports judges what came of calling each function of a plugin's entry file.
func ReviewExports(exports []host.Export) (found []Finding) {
	for _, export := range exports {
		switch {
		case export.Error != "":
			found = append(found, Finding{
				Fatal:   true,
				Problem: problem.Say("review.threw", "the export %s was called as a plugin, and threw: %s", export.Name, export.Error),
				Fix:     helperFix(export),
			})
		case !export.IsHooks:
			found = append(found, Finding{
				Fatal:   true,
				Problem: problem.Say("review.noHooks", "the export %s was called as a plugin, and returned no hooks", export.Name),
				Fix:     helperFix(export),
			})
		}
	}
	return found
}

// Unserved names the hooks of those functions that magpie does not call.
func Unserved(exports []host.Export) (names []string) {
	called := []string{"config", "auth", "provider", "chat.headers", "tool", "search"}
	for _, export := range exports {
		for _, hook := range export.Hooks {
			if !slices.Contains(called, hook) && !slices.Contains(names, hook) {
				names = append(names, hook)
			}
		}
	}
	return names
}

func helperFix(export host.Export) problem.Message {
	return problem.Say("review.hideHelper", "if it is a helper, do not export it, or write `export const _internal = { %s }`", export.Name)
}

// Review finds the mistakes that a plugin's files show without running.
func Review(p *plugin.Installed) (found []Finding) {
	var documents []string
	if p.Page != nil {
		documents = append(documents, p.Page.File)
	}
	for _, panel := range p.Panels {
		if !slices.Contains(documents, panel.File) {
			documents = append(documents, panel.File)
		}
	}
	for _, name := range documents {
		found = append(found, reviewPage(p.Files(), name)...)
	}
	if p.Root == p.Source.Name {
		found = append(found, reviewPacking(p, documents)...)
	}
	return found
}

func reviewPage(files fs.FS, name string) (found []Finding) {
	html, err := fs.ReadFile(files, name)
	if err != nil {
		return []Finding{{Fatal: true, Problem: problem.Describe(err)}}
	}
	text := regexp.MustCompile(`(?s)<!--.*?-->`).ReplaceAllString(string(html), "")
	if !strings.Contains(text, "_magpie/bridge.js") {
		found = append(found, Finding{
			Fatal:   true,
			Problem: problem.Say("review.noBridge", "%s does not load the bridge, so the window takes it for broken", name),
			Fix:     problem.Say("review.addBridge", "add %s", `<script src="_magpie/bridge.js"></script>`),
		})
	}
	for _, script := range regexp.MustCompile(`(?i)<script\b[^>]*>`).FindAllString(text, -1) {
		script = strings.ToLower(script)
		if !strings.Contains(script, "src") && !strings.Contains(script, "json") {
			found = append(found, Finding{
				Fatal:   true,
				Problem: problem.Say("review.inlineScript", "%s has an inline script, which the sandbox does not run", name),
				Fix:     problem.Say("review.moveScript", "move it to a file, and load that with <script src>"),
			})
		}
	}
	for _, match := range regexp.MustCompile(`(?i)<(?:script|link|img)\b[^>]*\s(?:src|href)=["']?([^"'\s>?#]+)`).FindAllStringSubmatch(text, -1) {
		address := strings.TrimPrefix(match[1], "./")
		if strings.HasPrefix(address, "_magpie/") || strings.HasPrefix(address, "data:") {
			continue
		}
		if _, err := fs.Stat(files, path.Join(path.Dir(name), address)); err != nil || !fs.ValidPath(address) {
			found = append(found, Finding{
				Fatal:   true,
				Problem: problem.Say("review.outsideFile", "%s loads %s, which is not a file in its folder", name, address),
				Fix:     problem.Say("review.keepFiles", "a page may load only the files beside it and below it"),
			})
		}
	}
	return found
}

// reviewPacking finds files that work here but that npm would not publish.
func reviewPacking(p *plugin.Installed, documents []string) (found []Finding) {
	var pkg struct {
		Files []string `json:"files"`
	}
	data, _ := fs.ReadFile(p.Files(), "package.json")
	if store.Decode("package.json", data, &pkg) != nil || pkg.Files == nil {
		return nil
	}
	for _, name := range append(documents, p.Middleware, p.Hooks, p.Agent) {
		if name != "" && !slices.ContainsFunc(pkg.Files, func(pattern string) bool { return packs(pattern, name) }) {
			found = append(found, Finding{
				Problem: problem.Say("review.unpacked", "%s would be left out of the published package", name),
				Fix:     problem.Say("review.pack", `add it to "files" in package.json`),
			})
		}
	}
	return found
}

// packs errs towards yes: any pattern with ** is taken to match.
func packs(pattern, name string) bool {
	pattern = cmp.Or(strings.Trim(path.Clean(pattern), "/"), ".")
	for ; name != "."; name = path.Dir(name) {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return pattern == "." || strings.Contains(pattern, "**")
}
