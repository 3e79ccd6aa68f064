package node

import (
	"context"
	"errors"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/control"
	"magpie/internal/problem"
)

var errReplica = problem.New("gateway.isReplica", "the gateway on this config folder is one of a team's replicas, and ignores the folder's own set-up; give this command the same MAGPIE_DATABASE_URL and MAGPIE_SECRET")

// Open returns a command's Node. It checks the config folder, and reads nothing yet.
func Open(o Options) (*Node, error) {
	n, err := newNode(o)
	if err != nil {
		return nil, err
	}
	n.process = &command{node: n}
	n.Control = control.Client{Dir: n.Dir, Database: n.team.id(), AnyDatabase: o.AboutGateway}
	if o.AboutGateway {
		return n, nil
	}
	if err := n.RefuseBesideReplica(context.Background()); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// RefuseBesideReplica fails if this process has no database, while the folder's running gateway has one.
func (n *Node) RefuseBesideReplica(ctx context.Context) error {
	if n.Dir.InTeam() || control.DatabaseOf(n.Dir) == "" {
		return nil
	}
	if status, _ := n.Status(ctx); status.Running {
		return errReplica
	}
	return nil
}

// anyGateway is Control, but reaches the folder's gateway whichever database that uses.
func (n *Node) anyGateway() control.Gateway {
	if client, ok := n.Control.(control.Client); ok {
		client.AnyDatabase = true
		return client
	}
	return n.Control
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
