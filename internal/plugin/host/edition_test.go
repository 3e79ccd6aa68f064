package host_test

import (
	"os"
	"path/filepath"
	"testing"

	"magpie/internal/plugin/host"
	"magpie/internal/plugin/plugintest"
)

func TestAPagesScriptsAreNotThePluginsCode(t *testing.T) {
	for _, c := range []struct {
		main, page, written string
		counts              bool
	}{
		{"index.js", "ui/page.html", "ui/data.js", false},
		{"index.js", "ui/page.html", "helper.js", true},
		{"ui/index.js", "ui/page.html", "ui/helper.js", true},
		{"index.js", "page.html", "helper.js", true},
	} {
		root := plugintest.Files{
			"package.json": `{"main": "` + c.main + `", "magpie": {"page": {"file": "` + c.page + `"}}}`,
			c.main:         "",
			c.page:         "",
		}.Write(t, "jay")
		before := host.Edition(root)
		if err := os.WriteFile(filepath.Join(root, c.written), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if changed := host.Edition(root) != before; changed != c.counts {
			t.Errorf("%+v: changed is %v", c, changed)
		}
	}
}
