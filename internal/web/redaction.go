package web

import (
	"maps"
	"slices"

	"magpie/internal/redact"
)

func (w *window) redactionRoutes() {
	w.action("/settings/redaction/test", func(c *call) (outcome, error) {
		preview, err := c.app.Redaction.Preview(c.FormValue("text"))
		return outcome{Show: redactionPreview(preview)}, err
	})
	w.action("/settings/redaction/turn-on", func(c *call) (outcome, error) {
		return c.saved(c.app.Settings.Set(c.ctx, map[string]string{c.value("key"): "true"}))
	})
	w.part("/settings/redaction/rule", func(*call) (view, error) { return redactionRuleDialog(), nil })
	w.action("/settings/redaction/rule", editRedaction(func(c *call, r *redactionRules) {
		r.rules = append(r.rules, redact.Rule{Kind: redact.Kind(c.value("kind")), Prefix: c.value("prefix"), Regex: c.value("regex")})
	}))
	w.action("/settings/redaction/remove-rule", editRedaction(func(c *call, r *redactionRules) {
		r.rules = slices.DeleteFunc(r.rules, func(rule redact.Rule) bool { return asJSON(rule) == c.value("rule") })
		maps.DeleteFunc(r.actions, func(kind redact.Kind, _ redact.Action) bool { return !slices.Contains(r.kinds(), kind) })
	}))
	w.action("/settings/redaction/action", editRedaction(func(c *call, r *redactionRules) {
		r.actions[redact.Kind(c.value("kind"))] = redact.Action(c.value("action"))
	}))
}

// redactionRules is the two settings that have a structure.
type redactionRules struct {
	rules   []redact.Rule
	actions map[redact.Kind]redact.Action
}

func redactionOf(settings settingsByKey) *redactionRules {
	rules, _ := settings["redactRules"].Value.([]redact.Rule)
	actions, _ := settings["redactActions"].Value.(map[redact.Kind]redact.Action)
	r := &redactionRules{slices.Clone(rules), map[redact.Kind]redact.Action{}}
	maps.Copy(r.actions, actions)
	return r
}

func (r *redactionRules) kinds() []redact.Kind { return redact.Kinds(r.rules) }

func editRedaction(edit func(*call, *redactionRules)) func(*call) (outcome, error) {
	return func(c *call) (outcome, error) {
		settings, err := c.settings()
		if err != nil {
			return outcome{}, err
		}
		r := redactionOf(settings)
		edit(c, r)
		err = c.app.Settings.Set(c.ctx, map[string]string{"redactRules": asJSON(r.rules), "redactActions": asJSON(r.actions)})
		return c.reported(c.t("common.saved"), c.app.Redaction.Health()), err
	}
}
