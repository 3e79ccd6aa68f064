package web

import "magpie/internal/ops/agents"

func (w *window) projectRoutes() {
	w.part("/agents/{id}/project", func(c *call) (view, error) { return projectDialog(c.PathValue("id")), nil })
	w.action("/agents/{id}/project", func(c *call) (outcome, error) {
		folder, err := typedPath(c, "folder")
		if err != nil {
			return outcome{}, err
		}
		_, err = c.app.Agents.SetProject(c.ctx, c.PathValue("id"), folder, c.value("model"))
		return c.saved(err)
	})
}

func removeProjectPath(p agents.Project) string {
	return link(agentPath(p.Agent)+"/project", "folder", p.Folder, "model", agents.Default)
}
