package web

import (
	"cmp"
	"strings"

	"magpie/internal/ops/plugins"
	"magpie/internal/plugin"
	"magpie/internal/plugin/upkeep"
)

func (w *window) pluginExtraRoutes() {
	w.action("/plugins/reload", func(c *call) (outcome, error) {
		list, _, err := c.app.Plugins.Reload(c.ctx)
		if err == nil {
			err = list.LoadError()
		}
		return outcome{Toast: c.t("plugins.reloaded")}, err
	})
	w.action("/plugins/provider-switch", func(c *call) (outcome, error) {
		confirm := func(question plugin.Label) error { return c.ask(question.In(c.lang), c.t("plugins.turnOn")) }
		_, err := c.app.Plugins.SetSwitch(c.ctx, c.value("provider"), c.value("key"), c.checked("on"), confirm)
		return outcome{}, err
	})
	w.action("/plugins/check-in", func(c *call) (outcome, error) {
		_, err := c.app.Plugins.SwitchCheckIn(c.ctx, c.value("provider"), c.checked("on"))
		return outcome{}, err
	})
	w.action("/plugins/check-in/now", func(c *call) (outcome, error) {
		_, err := c.app.Plugins.CheckInNow(c.ctx, c.value("provider"))
		return outcome{}, err
	})
	w.part("/plugins/call", func(c *call) (view, error) { return callToolDialog(c.value("tool")), nil })
	w.action("/plugins/call", func(c *call) (outcome, error) {
		text, err := c.app.Plugins.CallTool(c.ctx, c.value("tool"), c.value("arguments"))
		return outcome{Show: codeBlock(text)}, err
	})
	// Under /library, since it edits agents' files, which a demo's window must not.
	w.action("/library/plugin-tools", func(c *call) (outcome, error) {
		synced, err := c.app.GiveTools(c.ctx, []string{"all"})
		if len(synced.Problems) > 0 {
			return syncOutcome(c, synced), err
		}
		return outcome{Toast: c.t("plugins.toolsGiven")}, err
	})
}

// pluginSummary prefers what the plugin says of itself in the window's language.
func installedSummary(c *call, p *plugins.Info) string {
	return cmp.Or(p.Summaries[c.lang], p.Summaries["en"], pluginSummary(c, p.Spec, p.Description), shortPath(p.Spec))
}

// middlewareStack is that of a hook's last throw, by the name that hookRows gives the hook.
func middlewareStack(p *plugins.Info, name string) []string {
	if p.Middleware == nil {
		return nil
	}
	for _, h := range p.Middleware.Hooks {
		if strings.Replace(h.Name, "strategies.", p.Name+"/", 1) == name {
			return h.Stack
		}
	}
	return nil
}

func checkInTone(outcome string) string {
	return map[string]string{upkeep.Claimed: "good", upkeep.Captcha: "warn", upkeep.Failed: "bad"}[outcome]
}
