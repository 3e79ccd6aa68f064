package node

import (
	"context"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/control"
)

// Open returns a command's Node. It checks the config folder, and reads nothing yet.
func Open(o Options) (*Node, error) {
	n, err := newNode(o)
	if err != nil {
		return nil, err
	}
	n.process = &command{node: n}
	n.Control = control.Client{Dir: n.Dir}
	return n, nil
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
