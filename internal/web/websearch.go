package web

import (
	"magpie/internal/search"
)

func (w *window) searchRoutes() {
	w.part("/settings/search/api", func(*call) (view, error) { return searchAPIDialog(), nil })
	w.action("/settings/search/api", func(c *call) (outcome, error) {
		return c.saved(c.app.Search.AddAPI(c.ctx, c.value("api"), c.value("key"), c.value("url")))
	})
	w.part("/settings/search/edit", func(c *call) (view, error) { return editSearchAPIDialog(c.value("api"), searchAddress(c)), nil })
	w.action("/settings/search/edit", func(c *call) (outcome, error) {
		fields, err := c.edits(shown{"url": searchAddress(c)})
		if err != nil {
			return outcome{}, err
		}
		return c.saved(c.app.Search.SetAPI(c.ctx, c.value("api"), fields))
	})
	w.action("/settings/search/switch", func(c *call) (outcome, error) {
		return outcome{}, c.app.Search.SwitchAPI(c.ctx, c.value("api"), c.checked("on"))
	})
	w.action("/settings/search/remove", func(c *call) (outcome, error) {
		return outcome{Toast: c.t("common.removed", c.value("api"))}, c.app.Search.RemoveAPI(c.ctx, c.value("api"))
	})
	w.action("/settings/search/test", func(c *call) (outcome, error) {
		answer, err := c.app.Search.Run(c.ctx, c.value("query"))
		return outcome{Show: searchAnswer(answer)}, err
	})
}

// searchAddress is the saved address of the API that the form is about.
func searchAddress(c *call) string {
	setup, _ := c.app.Search.Setup(c.ctx) // read from the snapshot, which a gateway always has
	for _, api := range setup.APIs {
		if api.API == c.value("api") {
			return api.URL
		}
	}
	return ""
}

func searchChoices(c *call) []choice {
	all := choices(c, "search.name.", search.APINames()...)
	for _, api := range c.snapshot.PluginSearches {
		all = append(all, choice{api.FullID, api.Name + " (" + api.FullID + ")"})
	}
	return all
}
