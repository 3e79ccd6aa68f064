package web

import (
	"strings"
	"testing"

	"magpie/internal/app/apptest"
	"magpie/internal/plugin/plugintest"
)

func TestAPluginsChoicesAndToolsInTheWindow(t *testing.T) {
	t.Setenv("MAGPIE_BUN", plugintest.Bun(t))
	s := openSite(t, apptest.Start(t), New)
	folder := plugintest.Files{"index.js": `export default () => ({
  event() {},
  auth: {
    provider: "jay", methods: [],
    options: [{ key: "beta", label: "Beta", labels: { ja: "ベータ" }, confirm: "Sure?" }],
    checkin: () => ({ outcome: "captcha" }),
  },
  tool: { shout: { args: { type: "object" }, execute: ({ word }) => word.toUpperCase() } },
})`}.Write(t, "jay")
	s.WriteConfig("plugin-auth.json", `{"jay": {"type": "api", "key": "made-up-key"}}`)
	s.do("/plugins/add", "spec", folder)

	if asked := s.do("/plugins/provider-switch", "provider", "jay", "key", "beta", "on", "true"); asked.Ask != "Sure?" {
		t.Errorf("got %+v", asked)
	}
	s.do("/plugins/check-in/now", "provider", "jay")
	if answer := s.do("/plugins/call", "tool", "jay_shout", "arguments", `{"word": "<hi>"}`); !strings.Contains(answer.Show, "&lt;HI&gt;") {
		t.Errorf("got %+v", answer)
	}
	if failed := s.act("/plugins/call", "tool", "jay_shout"); !strings.Contains(failed.Error, "index.js:8") {
		t.Errorf("got %+v", failed)
	}
	page := func(headers ...string) apptest.Reply {
		got := s.get(installedPath, headers...)
		return apptest.Reply{Status: got.status, Body: got.body}
	}
	apptest.WantReply(t, "the row", page(), 200, "parts of it: event", "Needs a captcha", "the tool shout threw", "index.js:8", "Give to my agents", "!⟦")
	apptest.WantReply(t, "in Japanese", page("Accept-Language: ja"), 200, "ベータ", "!⟦")
	s.do("/library/plugin-tools")
	s.do("/plugins/reload")
	apptest.WantReply(t, "afterwards", page(), 200, "!Give to my agents", "!threw")
}

func TestAPluginsInlineIconIsShown(t *testing.T) {
	s := openSite(t, apptest.Start(t), New)
	folder := plugintest.Files{
		"package.json": `{"magpie": {"middleware": "gate.js", "icon": "data:image/svg+xml,<svg id=\"jay\"/>"}}`,
		"gate.js":      `export function onRequest() {}`,
	}.Write(t, "jay")
	s.do("/plugins/add", "spec", folder)
	if body := s.get(installedPath).body; !strings.Contains(body, `src="data:image/svg+xml,&lt;svg id=&#34;jay&#34;/&gt;"`) {
		t.Errorf("the icon is missing from %s", body)
	}
}
