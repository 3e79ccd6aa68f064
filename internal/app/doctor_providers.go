package app

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"magpie/internal/health"
	"magpie/internal/node"
	"magpie/internal/plugin"
	"magpie/internal/problem"
	"magpie/internal/provider"
)

const doctorPatience = 10 * time.Second

func (c *checkup) providers(ctx context.Context, s *node.Snapshot) {
	if len(s.Providers) == 0 {
		c.examine(problem.Say("doctor.providers", "providers")).warning(
			problem.Say("doctor.providers.none", "there is none yet"),
			problem.Say("doctor.providers.add", "`magpie provider add <preset>`; `magpie presets` lists them"))
	}
	listErrors := c.askVendors(ctx, s)
	_ = c.app.Reload(ctx) // so that the gateway knows of a key that was just refused; its errors have had their finding
	_, judge, err := c.app.Health(ctx)
	for i, p := range s.Providers {
		if err == nil && !p.Off {
			c.provider(judge, p, s.Records.Find(p.ID), listErrors[i])
		}
	}
}

// provider is given the error, if any, of asking the vendor for its models.
func (c *checkup) provider(judge health.Judge, p *provider.Provider, record *provider.Config, listErr error) {
	e := c.examine(problem.Say("doctor.provider", "provider %s", p.ID))
	for _, account := range p.Accounts {
		e.report(judge.Account(p, account))
	}
	if err := c.readKeychain(record); err != nil {
		e.problem(problem.Describe(err), health.Fix{Action: health.AddKey, Of: p.ID}.Advice())
	}
	if listErr != nil && !e.faulty { // only a warning, since some vendors serve models without listing them
		e.warning(
			problem.Say("doctor.provider.noList", "%s did not list its models: %v", p.ID, listErr),
			problem.Say("doctor.provider.test", "check its address and key; `magpie provider test %s` sends a real request", p.ID))
	}
	e.report(judge.Provider(p))
	e.otherwise(problem.Say("doctor.provider.fine", "accounts: %d, models: %d", len(p.Accounts), len(p.Models)))
}

// readKeychain is left to the doctor, since it may prompt the user.
func (c *checkup) readKeychain(record *provider.Config) error {
	if record == nil {
		return nil
	}
	for _, key := range record.AllKeys() {
		if _, err := c.app.Vault.Reveal(record.ID, key); err != nil && !key.Off && !key.InEnvironment() {
			return err
		}
	}
	return nil
}

// askVendors asks each for its model list, which costs nothing and shows that
// it can be reached. The errors are in the providers' order.
func (c *checkup) askVendors(ctx context.Context, s *node.Snapshot) []error {
	ctx, cancel := context.WithTimeout(ctx, doctorPatience)
	defer cancel()
	failures := make([]error, len(s.Providers))
	var work sync.WaitGroup
	for i, p := range s.Providers {
		if record := s.Records.Find(p.ID); !c.Offline && !p.Off && p.Plugin == "" && record.HasList() {
			work.Go(func() { _, failures[i] = s.Builder.FetchList(ctx, record) })
		}
	}
	work.Wait()
	return failures
}

func (c *checkup) groups(ctx context.Context) {
	groups, _ := c.app.Groups.List(ctx) // they come from the snapshot, which was built
	for _, g := range groups {
		e := c.examine(problem.Say("doctor.group", "group %s", g.ID))
		e.report(g.Health)
		e.otherwise(problem.Say("doctor.group.fine", "members: %d", len(g.Members)))
	}
}

func (c *checkup) keys(ctx context.Context) {
	keys, _ := c.app.Keys.List(ctx) // the files' and the ledger's errors have had their findings
	for _, key := range keys {
		c.examine(problem.Say("doctor.key", "key %s", key.Name)).report(key.Health)
	}
}

func (c *checkup) plugins(ctx context.Context) {
	list, err := c.app.Plugins.Known(ctx)
	if err != nil {
		c.examine(problem.Say("doctor.plugins", "plugins")).problem(problem.Describe(err), problem.Say("doctor.plugins.more", "`magpie plugin` shows more"))
		return
	}
	for _, p := range list.Plugins {
		if p.Off {
			continue
		}
		e := c.examine(problem.Say("doctor.plugin", "plugin %s", p.Name))
		remedy := problem.Say("doctor.plugin.mend", "mend it, add it again with `magpie plugin add %s`, or `magpie plugin off %s`", p.Spec, p.Name)
		if c.app.Dir.InTeam() && p.Origin != plugin.FromPath { // adding it again would move the whole team to its latest version
			remedy = problem.Say("doctor.plugin.mendInTeam", "`magpie plugin on %s` installs what this machine lacks; until then a replica here refuses requests if the plugin has middleware or hooks", p.Name)
		}
		if !p.Error.IsZero() {
			e.problem(problem.Say("doctor.plugin.broken", "%s does not load: %s", p.Name, p.Error), remedy)
		}
		for _, reason := range p.Warnings {
			e.warning(reason, remedy)
		}
		if p.Version == "" {
			e.otherwise(problem.Say("doctor.plugin.loads", "loads"))
		} else {
			e.otherwise(problem.Say("doctor.plugin.versionLoads", "%s loads", p.Version))
		}
	}
}

func (c *checkup) bun(ctx context.Context, s *node.Snapshot) {
	e := c.examine(problem.Say("doctor.bun", "bun"))
	if !slices.ContainsFunc(s.Plugins, func(p *plugin.Installed) bool { return p.Active() && p.NeedsBun() }) {
		e.otherwise(problem.Say("doctor.bun.unneeded", "no plugin needs it"))
		return
	}
	path, version, err := c.bunVersion(ctx)
	if err != nil {
		e.problem(
			problem.Say("doctor.bun.broken", "Bun does not run: %v", err),
			problem.Say("doctor.bun.get", "connect to the network so that it can be downloaded, or set MAGPIE_BUN to one that you installed"))
	}
	e.otherwise(problem.Say("doctor.bun.fine", "%s at %s", version, path))
}

func (c *checkup) bunVersion(ctx context.Context) (path, version string, err error) {
	path, err = c.app.Bun(ctx)
	if err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(ctx, doctorPatience)
	defer cancel()
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	return path, strings.TrimSpace(string(output)), err
}
