package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"magpie/internal/app"
	"magpie/internal/format"
	"magpie/internal/ops/providers"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

func (w *window) providerRoutes() {
	w.page("/providers", loadProviders)
	w.page("/providers/{id}", loadProvider)
	w.part("/providers/-/new", loadNewProvider)
	w.action("/providers/-/add", addProvider)
	w.action("/providers/-/sync", syncProviders)
	w.action("/providers/{id}/set", setProvider)
	w.action("/providers/{id}/switch", switchProvider)
	w.action("/providers/{id}/remove", removeProvider)
	w.action("/providers/{id}/test", testProvider)
	w.part("/providers/{id}/header", func(c *call) (view, error) { return headerDialog(c.PathValue("id")), nil })
	w.action("/providers/{id}/header", addHeader)
}

func providerPath(id string) string { return "/providers/" + url.PathEscape(id) }

// provider also finds one by a former id, which the browser's history may hold.
func (c *call) provider() (*providers.Info, error) {
	id := c.PathValue("id")
	if p := c.snapshot.Table.Provider(id); p != nil {
		id = p.ID
	}
	return c.app.Providers.Get(c.ctx, id)
}

func switchProvider(c *call) (outcome, error) {
	p, err := c.provider()
	if err != nil {
		return outcome{}, err
	}
	return c.switchOff(p.Name, app.Loss{Provider: p.ID}, func() error {
		return c.setProviderField("off", strconv.FormatBool(!c.checked("on")))
	})
}

func removeProvider(c *call) (outcome, error) {
	p, err := c.provider()
	if err != nil {
		return outcome{}, err
	}
	return c.takeAway(c.removing(p.Name, "providers.remove.ask", app.Loss{Provider: p.ID}), func() (outcome, error) {
		return outcome{Toast: c.t("common.removed", p.ID), Go: "/providers"}, c.app.Providers.Remove(c.ctx, p.ID)
	})
}

func (c *call) setProviderField(name, value string) error {
	_, err := c.app.Providers.Set(c.ctx, c.PathValue("id"), providers.Change{Fields: onePair(name, value)})
	return err
}

func loadProviders(c *call) (view, error) {
	providers, err := c.app.Providers.List(c.ctx)
	if err != nil {
		return nil, err
	}
	presets, err := c.app.Providers.Presets()
	return providersPage(providers, presets), err
}

func loadNewProvider(c *call) (view, error) {
	if c.checked("custom") {
		return customProviderDialog(), nil
	}
	presets, err := c.app.Providers.Presets()
	if i := slices.IndexFunc(presets, func(p providers.PresetInfo) bool { return p.ID == c.value("preset") }); i >= 0 {
		return presetDialog(presets[i]), nil
	}
	return presetsDialog(presets), err
}

func regionChoices(c *call, p providers.PresetInfo) []choice {
	return append([]choice{{"", c.t("common.default")}}, choices(c, "providers.region.", slices.Sorted(maps.Keys(p.Regions))...)...)
}

func (c *call) newKey() providers.NewKey {
	return providers.NewKey{Secret: c.value("key"), Name: c.value("keyName"), Keychain: c.checked("keychain")}
}

func addProvider(c *call) (outcome, error) {
	in := providers.NewProvider{Name: cmp.Or(c.value("preset"), c.value("id")), Key: c.newKey()}
	for _, f := range provider.Fields {
		if f.Name != "id" { // the form's id is the new provider's name
			in.Fields = append(in.Fields, c.filled(f.Name)...)
		}
	}
	c.progress(c.t("providers.asking"), 0, 0)
	added, err := c.app.Providers.Add(c.ctx, in)
	if err != nil {
		return outcome{}, err
	}
	o := outcome{Toast: c.tn("providers.added", len(added.Models), added.Name)}
	if !added.Health.Serves() {
		o = c.reported(o.Toast, added.Health)
	}
	if !added.ListError.IsZero() {
		o.Toast += "\n" + c.t("providers.noList", c.say(added.ListError))
		o.Warn = true
	}
	if !c.checked("stay") || added.Health.Troubled() {
		o.Go = providerPath(added.ID)
	}
	return o, nil
}

func syncProviders(c *call) (outcome, error) {
	c.progress(c.t("providers.asking"), 0, 0)
	results, err := c.app.Providers.Sync(c.ctx)
	return outcome{Dialog: syncDialog(results)}, err
}

func loadProvider(c *call) (view, error) {
	p, err := c.provider()
	if err != nil {
		return nil, err
	}
	views, current := c.viewTabs(providerPath(p.ID), "providers.tab.", "accounts", "models", "routing", "settings")
	var body view
	switch current {
	case "accounts":
		body = accountsTab(p)
	case "models":
		var offered []providers.OfferedModel
		offered, err = c.app.Providers.OfferedModels(c.ctx, p.ID)
		learned, _ := c.app.Providers.Lessons(c.ctx, p.ID) // the gateway logs a file that cannot be read
		body = modelsTab(p, offered, learned)
	case "routing":
		body = providerRoutingTab(p, providerValues(p))
	default:
		body = providerSettingsTab(p, providerValues(p))
	}
	return providerPage(p, views, body), err
}

func setProvider(c *call) (outcome, error) {
	p, err := c.provider()
	if err != nil {
		return outcome{}, err
	}
	fields, err := c.edits(providerValues(p))
	if err != nil {
		return outcome{}, err
	}
	changed, err := c.app.Providers.Set(c.ctx, p.ID, providers.Change{Fields: fields})
	if err != nil {
		return outcome{}, err
	}
	o := outcome{Toast: c.t("common.saved")}
	if changed.ID != p.ID {
		o.Toast = renameNews(c, p.ID, changed.ID)
		o.Go = link(providerPath(changed.ID), "tab", "settings")
	}
	if !changed.ListError.IsZero() {
		o.Toast += "\n" + c.t("providers.listStays", c.say(changed.ListError))
		o.Warn = true
	}
	return o, nil
}

// addHeader asks before it replaces one, whose value cannot be read back.
func addHeader(c *call) (outcome, error) {
	p, err := c.provider()
	if err != nil {
		return outcome{}, err
	}
	field := provider.HeaderPrefix + c.value("name")
	if c.value("value") != "" && slices.ContainsFunc(p.Fields, func(f format.Pair) bool { return strings.EqualFold(f.Key, field) }) {
		if err := c.askToReplace(c.value("name")); err != nil {
			return outcome{}, err
		}
	}
	return c.saved(c.setProviderField(field, c.value("value")))
}

func testProvider(c *call) (outcome, error) {
	c.progress(c.t("providers.testing"), 0, 0)
	test := providers.Test{Provider: c.PathValue("id"), Account: c.value("account"), Models: c.Form["model"]}
	probes, err := c.app.Providers.Test(c.ctx, test)
	return outcome{Dialog: probesDialog(test.Provider, probes)}, err
}

func needsSignIn(p *providers.Info) bool {
	return p.SignsIn && !slices.ContainsFunc(p.Accounts, func(a providers.Account) bool { return !a.Expired })
}

func (c *call) providerSummary(p *providers.Info) string {
	parts := []string{p.ID, c.tn("common.models", len(p.Models))}
	if len(p.Accounts) > 1 {
		parts = append(parts, c.tn("providers.accounts", len(p.Accounts)))
	}
	return strings.Join(parts, " · ")
}

func (c *call) apiNames(apis []wire.API) string {
	var names []string
	for _, api := range choices(c, "api.", apis...) {
		names = append(names, api.Label)
	}
	return strings.Join(names, ", ")
}

// apiChoices begins with the empty value, which leaves the API open.
func (c *call) apiChoices() []choice {
	return append([]choice{{"", c.t("providers.anyAPI")}}, choices(c, "api.", wire.APIs...)...)
}
