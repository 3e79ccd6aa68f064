package plugin

import (
	"cmp"
	"path"
	"strings"
)

// ShortName drops a package name's scope and the words that only say its kind:
// "@acme/middleware-model-map" is "model-map", "opencode-acme-auth" is "acme".
func ShortName(name string) string {
	name = path.Base(name)
	for _, prefix := range []string{"middleware-", "opencode-", "tools-", "page-", "agent-"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && rest != "" {
			name = rest
			break
		}
	}
	return cmp.Or(strings.TrimSuffix(name, "-auth"), name)
}

func (p *Installed) shortName() string {
	name := p.Source.baseName()
	switch {
	case p.Source.Origin == FromGit:
		return ShortName(cmp.Or(p.Package, name))
	case p.Source.Origin == FromPath && p.Root != p.Source.Name:
		stem, _ := splitFileName(name)
		return stem
	default:
		return ShortName(name)
	}
}

// splitFileName splits "spread.gateway.js" into "spread" and "gateway". The
// role is empty for a file whose name declares none.
func splitFileName(name string) (stem, role string) {
	if !IsScript(name) {
		return name, ""
	}
	stem = strings.TrimSuffix(name, path.Ext(name))
	switch suffix := path.Ext(stem); suffix {
	case ".middleware", ".gateway", ".hooks", ".agent":
		return strings.TrimSuffix(stem, suffix), suffix[1:]
	}
	return stem, ""
}

// NamesModule reports whether a file's name declares a kind, as spread.gateway.js does.
func NamesModule(name string) bool {
	_, role := splitFileName(name)
	return role != ""
}

// IsScript reports whether a file's ending is that of JavaScript or TypeScript.
func IsScript(name string) bool {
	switch path.Ext(name) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return true
	}
	return false
}
