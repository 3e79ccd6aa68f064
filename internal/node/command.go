package node

import (
	"context"
	"errors"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/control"
	"magpie/internal/problem"
)

var (
	errReplica       = problem.New("gateway.isReplica", "the gateway on this config folder is one of a team's replicas, and ignores the folder's own set-up; give this command the same MAGPIE_DATABASE_URL and MAGPIE_SECRET")
	errOtherDatabase = problem.New("gateway.otherDatabase", "the gateway on this config folder does not use the database of MAGPIE_DATABASE_URL; stop it with `magpie daemon stop`, or give this command a folder of its own with MAGPIE_HOME")
)

// Open returns a command's Node. It checks the config folder, and reads nothing yet.
func Open(o Options) (*Node, error) {
	n, err := newNode(o)
	if err != nil {
		return nil, err
	}
	n.process = &command{node: n}
	n.Control = control.Client{Dir: n.Dir}
	if o.AboutGateway {
		return n, nil
	}
	if err := n.RefuseOtherGateway(context.Background()); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// RefuseOtherGateway fails if the folder's running gateway uses another database than
// this process, counting none as one. Their configurations and ledgers would be mixed up.
func (n *Node) RefuseOtherGateway(ctx context.Context) error {
	if control.DatabaseOf(n.Dir) == n.team.id() {
		return nil
	}
	status, _ := n.Status(ctx) // one that does not answer fails the command when it is needed
	switch {
	case !status.Running:
		return nil
	case n.Dir.InTeam():
		return errOtherDatabase
	}
	return errReplica
}

// A command builds its snapshot only when one is needed, so that it can mend a
// configuration that does not build.
type command struct {
	node *Node
	// fresh says that no edit has followed the last Apply. Guarded by node.reloading.
	fresh bool
}

func (c *command) snapshot(ctx context.Context) (*Snapshot, error) {
	n := c.node
	n.reloading.Lock()
	defer n.reloading.Unlock()
	if !c.fresh {
		if err := c.load(ctx); err != nil {
			return nil, err
		}
		c.fresh = true
	}
	return n.current.Load(), nil
}

// load waits for the plugins to list their providers, if they have changed.
func (c *command) load(ctx context.Context) error {
	n := c.node
	s, err := n.build(forCommand, stamps{})
	if err != nil {
		return err
	}
	n.apply(s)
	if !s.ListingOutdated {
		return nil
	}
	listErr := n.listPlugins(ctx)
	if s, err = n.build(forCommand, stamps{}); err != nil {
		return err
	}
	s.justListed = true
	s.ListErr = listErr
	n.apply(s)
	return nil
}

func (c *command) refresh(ctx context.Context) error {
	c.node.reloading.Lock()
	defer c.node.reloading.Unlock()
	c.fresh = false
	return c.node.team.sync(ctx)
}

func (c *command) reload(ctx context.Context) error {
	if err := c.refresh(ctx); err != nil {
		return err
	}
	_, err := reloadQuery.Ask(ctx, c.node.Control, control.None{})
	return err
}

// agentEnv is the user's own, which a command has.
func (c *command) agentEnv(map[string]string) *agent.Env { return agent.ProcessEnv() }

// gatewayAddress is where the gateway is, or would be once started.
func (c *command) gatewayAddress(ctx context.Context) (addr string, isThis bool) {
	status, _ := c.node.Status(ctx) // a plugin that needs the gateway then says that it is out of reach
	return strings.TrimPrefix(status.URL, "http://"), false
}
