package agents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// Project is a model that was chosen for an agent in one folder.
type Project = agent.Project

// ProjectChange is the outcome of SetProject. Its Model is empty once the project has none.
type ProjectChange struct {
	Project
	// OwnModel is one that the project's file names by itself, once magpie's is taken back.
	OwnModel string   `json:"ownModel,omitempty"`
	Files    []string `json:"files"`
	// GatewayDown is set if the project now needs a gateway, and none runs.
	GatewayDown bool `json:"gatewayDown,omitzero"`
}

// SetProject gives an agent a model in one folder, or with Default takes that back.
func (s *Service) SetProject(ctx context.Context, id, folder, model string) (change ProjectChange, err error) {
	if folder, err = filepath.Abs(folder); err != nil {
		return change, err
	}
	change.Project = Project{Agent: id, Folder: folder}
	e, err := s.edit(ctx, func(e *agentEdit) error {
		d, err := e.find(id)
		if err != nil {
			return err
		}
		e.followProject(d, folder)
		if model == Default {
			change.OwnModel, err = e.takeProjectBack(d, change.Project)
			return err
		}
		if change.Model, err = e.checkProject(ctx, d, folder, model); err != nil {
			return err
		}
		e.state.Projects = slices.DeleteFunc(e.state.Projects, func(p Project) bool { return p.Owner() == change.Owner() })
		e.state.Projects = append(e.state.Projects, change.Project)
		return e.writeProject(ctx, d, change.Project, e.tx.Apply)
	})
	if err != nil {
		return change, err
	}
	change.Files = e.files
	change.GatewayDown = change.Model != "" && !e.gateway.Running
	return change, nil
}

// followProject finds the record of a project that has been moved to folder, or renamed to it.
func (e *agentEdit) followProject(d *agent.Descriptor, folder string) {
	if d.Project.Files == nil {
		return
	}
	var owners []string
	for _, p := range e.projectsOf(d.ID) {
		if p.Folder == folder {
			return
		}
		owners = append(owners, p.Owner())
	}
	was := e.tx.Follow(d.ProjectFile(folder), owners, Project{Agent: d.ID, Folder: folder}.Owner())
	if i := slices.IndexFunc(e.state.Projects, func(p Project) bool { return p.Owner() == was }); i >= 0 {
		e.state.Projects[i].Folder = folder
	}
}

// takeProjectBack returns the model that the project's file still names. Where
// magpie has set none, it fails if the folder has one all the same.
func (e *agentEdit) takeProjectBack(d *agent.Descriptor, project Project) (ownModel string, err error) {
	isIt := func(p Project) bool { return p.Owner() == project.Owner() }
	known := slices.ContainsFunc(e.state.Projects, isIt)
	if err := e.dropProjects(isIt); err != nil || d.Project.Files == nil {
		return "", err
	}
	if ownModel, err = d.ProjectModel(e.tx, project.Folder); err != nil || known {
		return ownModel, err
	}
	if err := checkFolder(project.Folder); err != nil {
		return "", err
	}
	if ownModel != "" {
		return "", problem.New("project.notOurs", "%s names the model %s, and magpie has no record of setting it there; edit that file to take it out",
			d.ProjectFile(project.Folder), ownModel)
	}
	for _, p := range e.projectsOf(d.ID) {
		if p.Contains(project.Folder) {
			return "", problem.New("project.above", "the model %s was set in %s; take it back in that folder", p.Model, p.Folder)
		}
	}
	return "", nil
}

func checkFolder(folder string) error {
	home, _ := os.UserHomeDir() // with none, no folder is it
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || folder == home {
		return problem.Invalid("folder", "project.folder", "%s is not a project's folder", folder)
	}
	return nil
}

// checkProject returns the model's name in full.
func (e *agentEdit) checkProject(ctx context.Context, d *agent.Descriptor, folder, model string) (string, error) {
	if d.Project.Files == nil {
		return "", problem.New("project.none", "%s has no project settings that can name a model", d.Name)
	}
	if err := checkFolder(folder); err != nil {
		return "", err
	}
	offer, err := e.service.offerTo(ctx, d)
	if err != nil {
		return "", err
	}
	m, err := offer.model(model)
	if err != nil || d.Project.Whole {
		return m.ID, problem.At(agent.FieldModel, err)
	}
	choice := e.state.Agents[d.ID].Choice
	connected, notConnected := offer.model(choice.Fields[agent.FieldModel])
	switch {
	case !choice.Connected || notConnected != nil || connected.OwnToken != m.OwnToken:
		return "", problem.New("project.connectFirst", "a project of %s can only choose among the models that it is connected to; run `magpie %s %s` first", d.Name, d.ID, m.ID)
	case !choice.Shows(m.ID):
		return "", problem.Invalid(agent.FieldModel, "project.hidden", "%s is hidden from %s; `magpie visible %s --show %[1]s` shows it", m.ID, d.Name, d.ID)
	}
	return m.ID, nil
}

// writeProject stages a project's file, with the transaction's Apply or Renew.
func (e *agentEdit) writeProject(ctx context.Context, d *agent.Descriptor, p Project, stage func(string, []confedit.Edit) error) (err error) {
	if e.gateway, err = e.service.node.Status(ctx); err != nil {
		return err
	}
	offer, err := e.service.offerTo(ctx, d)
	if err != nil {
		return err
	}
	env := e.service.node.AgentEnv(e.state.Agents[d.ID].Env)
	w, err := offer.wiringOfFields(agent.Choice{}.With(agent.FieldModel, p.Model), env, e.gateway.URL)
	if err != nil {
		return err
	}
	edits, err := w.ProjectEdits(p.Folder)
	if err != nil {
		return err
	}
	return stage(p.Owner(), edits)
}

func (e *agentEdit) dropProjects(drop func(Project) bool) (err error) {
	for _, p := range e.state.Projects {
		if drop(p) {
			err = errors.Join(err, e.tx.Apply(p.Owner(), nil))
		}
	}
	e.state.Projects = slices.DeleteFunc(e.state.Projects, drop)
	return err
}

// dropDependentProjects is for an agent that goes back. A project that names only a model would break it.
func (e *agentEdit) dropDependentProjects(d *agent.Descriptor) error {
	return e.dropProjects(func(p Project) bool { return p.Agent == d.ID && !d.Project.Whole })
}

// clearProjects takes back every project's model.
func (s *Service) clearProjects(ctx context.Context) error {
	_, err := s.edit(ctx, func(e *agentEdit) error { return e.dropProjects(func(Project) bool { return true }) })
	return err
}

// refreshProjects brings the projects' files up to the gateway's address and their
// models' names and sizes. A project that is not there now is left as it is.
func (s *Service) refreshProjects(ctx context.Context, projects []Project, rename func(string) string) (err error) {
	for _, project := range projects {
		_, failed := s.edit(ctx, func(e *agentEdit) error {
			i := slices.Index(e.state.Projects, project)
			d := e.roster.Find(project.Agent)
			if i < 0 || d == nil || d.Project.Files == nil {
				return nil
			}
			e.state.Projects[i].Model = rename(project.Model)
			if _, gone := os.Stat(d.ProjectFile(project.Folder)); gone != nil {
				return nil
			}
			return e.writeProject(ctx, d, e.state.Projects[i], e.tx.Renew)
		})
		if failed != nil && ctx.Err() == nil {
			err = errors.Join(err, fmt.Errorf("%s in %s: %w", project.Agent, project.Folder, failed))
		}
	}
	return err
}

func (s *Service) renameInProjects(ctx context.Context, rename func(string) string) error {
	state, err := store.Read[agent.State](s.node.Dir, agent.StateFile)
	return errors.Join(err, s.refreshProjects(ctx, state.Projects, rename))
}

func (v *agentView) projectsOf(id string) []Project {
	return slices.DeleteFunc(slices.Clone(v.state.Projects), func(p Project) bool { return p.Agent != id })
}

// projectFiles lists the files in which magpie has given the agent a model.
func (v *agentView) projectFiles(d *agent.Descriptor) (files []string) {
	for _, p := range v.projectsOf(d.ID) {
		if d.Project.Files != nil {
			files = append(files, d.ProjectFile(p.Folder))
		}
	}
	return files
}
