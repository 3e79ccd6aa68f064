package plugins

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"magpie/internal/agent"
	"magpie/internal/control"
	"magpie/internal/node"
	"magpie/internal/plugin"
	"magpie/internal/plugin/author"
	"magpie/internal/plugin/hooks"
	"magpie/internal/plugin/host"
	"magpie/internal/plugin/install"
	"magpie/internal/plugin/script"
	"magpie/internal/plugin/tools"
	"magpie/internal/problem"
	"magpie/internal/search"
	"magpie/internal/secret"
)

// List is the installed plugins, in run order, and the providers they serve.
type List struct {
	Plugins   []*Info    `json:"plugins"`
	Providers []Provider `json:"providers"`
}

// Info is one installed plugin: what it declares, what it gave when it
// ran, and how it has fared. It leaves out the options, which may hold secrets.
type Info struct {
	Name        string            `json:"name"`
	Spec        string            `json:"spec"`
	Origin      plugin.Origin     `json:"origin"`
	Package     string            `json:"package,omitempty"`
	Version     string            `json:"version,omitempty"`
	Commit      string            `json:"commit,omitempty"`
	Description string            `json:"description,omitempty"`
	Title       string            `json:"title,omitempty"`
	Summaries   map[string]string `json:"summaries,omitempty"` // by language
	Icon        string            `json:"icon,omitempty"`
	Kinds       []plugin.Kind     `json:"kinds"`
	Off         bool              `json:"off"`
	Pinned      bool              `json:"pinned,omitzero"`
	HasOptions  bool              `json:"hasOptions,omitzero"`
	Error       problem.Message   `json:"error,omitzero"` // why it, or a part of it, does not load
	Warnings    []problem.Message `json:"warnings,omitempty"`
	// Unserved names the hooks and fields that it has and that this magpie does nothing with.
	Unserved []string     `json:"unserved,omitempty"`
	Throws   []host.Throw `json:"throws,omitempty"` // the last of each hook on Bun
	// Outdated says that the running gateway loaded it before its files last changed.
	Outdated bool `json:"outdated,omitzero"`

	Update     string `json:"update,omitempty"`     // the newer version or commit that the last check found
	UpdateNote string `json:"updateNote,omitempty"` // why it did not update by itself

	SignsInTo   []SignInTarget  `json:"signsInTo,omitempty"`
	Middleware  *script.Status  `json:"middleware,omitzero"`
	Hooks       *hooks.Status   `json:"hooks,omitzero"`
	Tools       []tools.Tool    `json:"tools,omitempty"`
	Searches    []Search        `json:"searches,omitempty"`
	Agent       string          `json:"agent,omitempty"` // the id of the agent that it adds
	Page        *plugin.Page    `json:"page,omitzero"`
	Panels      []plugin.Panel  `json:"panels,omitempty"`
	Actions     []plugin.Action `json:"actions,omitempty"`
	Permissions []string        `json:"permissions,omitempty"`

	installed *plugin.Installed
	exports   []host.Export
}

// Search is a search API that a plugin adds.
type Search struct {
	API     string `json:"api"`
	Name    string `json:"name"`
	KeysURL string `json:"keysURL,omitempty"`
	SetUp   bool   `json:"setUp"`
}

// SignInTarget is a provider that a plugin signs in to.
type SignInTarget struct {
	Provider string `json:"provider"`
	Serves   bool   `json:"serves"`
	ServedBy string `json:"servedBy"` // the name of the plugin that does
}

// List runs the plugins as they are now, and lists them.
func (s *Service) List(ctx context.Context) (*List, error) { return s.listPlugins(ctx, true) }

// Known is Plugins without asking vendors for their models again.
func (s *Service) Known(ctx context.Context) (*List, error) {
	return s.listPlugins(ctx, false)
}

func (s *Service) listPlugins(ctx context.Context, relist bool) (*List, error) {
	// Asked first, since the gateway may follow a new listing by loading the plugins afresh.
	running, err := runningQuery.Ask(ctx, s.node.Control, control.None{})
	if err != nil && !errors.Is(err, control.ErrNoGateway) {
		s.node.Log.Warn("the running gateway did not say how its plugins fare", "error", err)
	}
	var listing *Listing
	var hostErr error // it is the error of each plugin that needs Bun, and of no other
	if relist {
		listing, hostErr = s.Relist(ctx)
	}
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if listing == nil {
		if listing, err = s.Listing(ctx); err != nil {
			return nil, err
		}
	}
	checks, err := install.ReadChecks(s.node.Dir)
	if err != nil {
		return nil, err
	}
	list := &List{Providers: listing.Providers}
	for _, p := range snapshot.Plugins {
		list.Plugins = append(list.Plugins, describePlugin(p, checks[p.Spec]))
	}
	hostErr = cmp.Or(hostErr, snapshot.ListErr)
	if hostErr == nil {
		hostErr = s.addHostFacts(ctx, snapshot, list, listing)
	}
	if err := errors.Join(s.addScriptFacts(ctx, snapshot, list), ctx.Err()); err != nil {
		return nil, err
	}
	for _, info := range list.Plugins {
		if hostErr != nil && info.installed.Active() && info.installed.NeedsBun() {
			info.fail(problem.Describe(hostErr))
		}
		info.refineKinds()
		info.addRunFacts(running, s.node.Host.Throws())
	}
	return list, nil
}

func describePlugin(p *plugin.Installed, check install.Check) *Info {
	info := &Info{
		Name: p.Short, Spec: secret.WithoutLogins(p.Spec), Origin: p.Source.Origin, Package: p.Package, Version: p.Version,
		Commit: p.Commit, Description: p.Description, Icon: p.Icon, Kinds: p.Kinds(), Off: p.Off, Pinned: p.Source.Pinned(),
		HasOptions: len(p.Options) > 0, Warnings: slices.Clone(p.Warnings), Update: check.Offer(p),
		Title: p.Title, Summaries: p.Summaries, Unserved: slices.Clone(p.Unserved),
		Page: p.Page, Panels: p.Panels, Actions: p.Actions, Permissions: p.Permissions, installed: p,
	}
	if info.Update != "" && check.Refused != p.Version {
		info.UpdateNote = check.Reason
	}
	if p.Err != nil {
		info.fail(problem.Describe(p.Err))
	}
	if _, err := hooks.Budget(p.Options); err != nil && p.Hooks != "" {
		info.Warnings = append(info.Warnings, problem.Describe(err))
	}
	return info
}

// HasFailed reports whether it does not load, or any of its hooks has failed.
func (info *Info) HasFailed() bool {
	failed := !info.Error.IsZero() || len(info.Throws) > 0
	if m := info.Middleware; m != nil {
		failed = failed || slices.ContainsFunc(m.Hooks, func(h script.HookStatus) bool { return h.Failures > 0 })
	}
	if async := info.Hooks; async != nil {
		failed = failed || slices.ContainsFunc(async.Hooks, func(h hooks.HookStatus) bool { return h.Failures > 0 })
	}
	return failed
}

// fail keeps the first reason that it is given.
func (info *Info) fail(reason problem.Message) {
	if info.Error.IsZero() {
		info.Error = reason
	}
}

// addUnserved names each export with its file, since a module of another kind may have that hook.
func (info *Info) addUnserved(file string, exports []string) {
	for _, name := range exports {
		info.Unserved = append(info.Unserved, file+": "+name)
	}
}

// addRunFacts takes the gateway's throws and, for other hooks, this process's own.
func (info *Info) addRunFacts(gateway running, own map[string][]host.Throw) {
	spec := info.installed.Spec
	info.Outdated = slices.Contains(gateway.Outdated, spec)
	info.Throws = slices.Clone(gateway.Throws[spec])
	for _, throw := range own[spec] {
		if !slices.ContainsFunc(info.Throws, func(other host.Throw) bool { return other.Hook == throw.Hook }) {
			info.Throws = append(info.Throws, throw)
		}
	}
}

func (info *Info) addSearches(loaded host.Loaded, snapshot *node.Snapshot) {
	for _, api := range loaded.Searches {
		if api.Error != "" {
			info.Warnings = append(info.Warnings, problem.Say("plugin.searchLeftOut", "the search API %s is left out: %s", api.ID, api.Error))
			continue
		}
		id := info.Name + ":" + api.ID
		setUp := slices.ContainsFunc(snapshot.SearchServices, func(service search.Service) bool { return service.API == id })
		info.Searches = append(info.Searches, Search{id, api.Name, api.KeysURL, setUp})
	}
}

// refineKinds replaces "server" with what the plugin turned out to give.
func (info *Info) refineKinds() {
	var shown []plugin.Kind
	if len(info.SignsInTo) > 0 {
		shown = append(shown, plugin.KindProvider)
	}
	if len(info.Tools) > 0 {
		shown = append(shown, plugin.KindTools)
	}
	if at := slices.Index(info.Kinds, plugin.KindServer); at >= 0 && len(shown) > 0 {
		info.Kinds = slices.Replace(info.Kinds, at, at+1, shown...)
	}
}

func (s *Service) addHostFacts(ctx context.Context, snapshot *node.Snapshot, list *List, listing *Listing) (err error) {
	var given []tools.Tool
	if slices.ContainsFunc(listing.Plugins, givesTools) {
		if given, err = tools.List(ctx, s.node.Host); err != nil {
			return err
		}
	}
	var async map[string]hooks.Status
	if snapshot.Hooks != nil {
		if async, err = asyncHooksQuery.Ask(ctx, s.node.Control, control.None{}); errors.Is(err, control.ErrNoGateway) {
			async, err = snapshot.Hooks.Status(ctx)
		}
	}
	for _, info := range list.Plugins {
		spec := info.installed.Spec
		loaded := listing.loaded(spec)
		info.exports = loaded.Exports
		info.fail(problem.Verbatim(loaded.Error))
		list.addSignIns(info, loaded.Providers)
		info.addTools(given)
		info.addSearches(loaded, snapshot)
		info.Unserved = append(info.Unserved, author.Unserved(loaded.Exports)...)
		if len(info.Tools) > 0 && !snapshot.ToolsOn {
			info.Warnings = append(info.Warnings, problem.Say("plugin.toolsOff", "agents do not get its tools until `magpie plugin builtin on %s`", tools.BuiltInID))
		}
		if status, ok := async[spec]; ok {
			info.Hooks = &status
			info.addUnserved(info.installed.Hooks, status.Unserved)
			info.fail(problem.Verbatim(status.Error))
		}
	}
	return err
}

func givesTools(loaded host.Loaded) bool {
	return slices.ContainsFunc(loaded.Exports, func(e host.Export) bool { return slices.Contains(e.Hooks, "tool") })
}

func (info *Info) addTools(all []tools.Tool) {
	for _, tool := range all {
		switch {
		case tool.Spec != info.installed.Spec:
		case tool.Error != "":
			info.Warnings = append(info.Warnings, problem.Say("plugin.toolLeftOut", "the tool %s is left out: %s", tool.OwnName, tool.Error))
		default:
			info.Tools = append(info.Tools, tool)
		}
	}
}

func (list *List) addSignIns(info *Info, ownIDs []string) {
	for _, served := range list.Providers {
		server := slices.IndexFunc(list.Plugins, func(other *Info) bool { return other.installed.Spec == served.Plugin })
		if slices.Contains(ownIDs, served.OwnID) && server >= 0 {
			info.SignsInTo = append(info.SignsInTo, SignInTarget{served.ID, list.Plugins[server] == info, list.Plugins[server].Name})
		}
	}
}

func (s *Service) addScriptFacts(ctx context.Context, snapshot *node.Snapshot, list *List) error {
	scripts, err := s.scriptStatus(ctx)
	roster := s.node.RosterWith(snapshot.Plugins)
	for _, info := range list.Plugins {
		p := info.installed
		if status, ok := scripts[p.Spec]; ok && (p.Middleware != "" || len(status.Hooks) > 0) {
			info.Middleware = &status
			info.addUnserved(p.Middleware, status.Unserved)
			info.fail(problem.Verbatim(status.Error))
		}
		if failure := roster.Failed[p.Spec]; failure != nil {
			info.fail(problem.Describe(failure))
			continue
		}
		for _, agent := range roster.Agents {
			if p.Active() && p.Agent != "" && agent.Plugin == p.Short {
				info.Agent = agent.ID
				info.Unserved = append(info.Unserved, agent.Unserved...)
				info.addTakenAliases(roster, agent)
				if failure := s.rehearse(s.node.Dir, snapshot, agent); failure != nil {
					info.Warnings = append(info.Warnings, problem.Describe(failure))
				}
			}
		}
	}
	return err
}

// addTakenAliases names the aliases that lead to another agent: its id, or an alias that it had first.
func (info *Info) addTakenAliases(roster node.Roster, own *agent.Descriptor) {
	for _, alias := range own.Aliases {
		owner := roster.Find(alias)
		if owner == nil {
			first := slices.IndexFunc(roster.Agents, func(d *agent.Descriptor) bool { return slices.Contains(d.Aliases, alias) })
			owner = roster.Agents[first]
		}
		if owner != own {
			info.Unserved = append(info.Unserved, "agent.aliases: "+alias+" ("+owner.Name+")")
		}
	}
}

// only narrows the list to one plugin, and the providers that it signs in to.
func (list *List) only(spec string) *List {
	narrowed := &List{}
	for _, info := range list.Plugins {
		if info.installed.Spec != spec {
			continue
		}
		narrowed.Plugins = append(narrowed.Plugins, info)
		for _, p := range list.Providers {
			if slices.ContainsFunc(info.SignsInTo, func(in SignInTarget) bool { return in.Provider == p.ID }) {
				narrowed.Providers = append(narrowed.Providers, p)
			}
		}
	}
	return narrowed
}
