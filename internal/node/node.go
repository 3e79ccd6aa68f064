// Package node is magpie's run-time side: the parts that outlive a change of
// configuration, the snapshot that requests read, and the running gateway.
//
// A change takes two steps. build reads and checks the whole configuration,
// and touches nothing that runs; apply then puts it in force. So a broken file
// leaves the last configuration whole.
//
// A command has a Node from Open, and the gateway has its own from Start.
// Operations use either in the same way.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/capture"
	"magpie/internal/control"
	"magpie/internal/gateway"
	"magpie/internal/health"
	"magpie/internal/ledger"
	"magpie/internal/lessons"
	"magpie/internal/metrics"
	"magpie/internal/plugin/host"
	"magpie/internal/postgres"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/redact"
	"magpie/internal/route"
	"magpie/internal/settings"
	"magpie/internal/store"
	"magpie/internal/traces"
	"magpie/internal/version"
)

// Options says where a Node keeps its files. The zero value uses the user's own folders.
type Options struct {
	Home      string // the config folder
	CacheHome string
	Log       *slog.Logger
	Trying    Trying
	Database  postgres.Config // set for one of a team's machines
	// AboutGateway is for a command that only asks or manages the folder's gateway,
	// whichever database that uses.
	AboutGateway bool
}

// Trying sets a Node up for an author who is trying a plugin out.
type Trying struct {
	// StandIn is the address of a vendor that answers what plugins send to theirs.
	StandIn string
	// Changed is shown each body that a hook changes.
	Changed func(plugin, hook string, before, after []byte)
}

// Node is magpie on one config folder. It is safe for concurrent use. Its
// parts start nothing until they are used.
type Node struct {
	Dir       *store.Dir
	CacheHome string
	Log       *slog.Logger

	// Control answers what only the running gateway knows.
	Control     control.Gateway
	Connections *provider.Connections
	Vault       *provider.Vault
	Router      *route.Router
	Guard       *access.Guard
	Ledger      *ledger.Ledger
	Lessons     *lessons.Book
	Refusals    *health.Refusals
	Host        *host.Host
	Recorder    *capture.Recorder

	// OnChange runs once an edit is in force, for whatever copies the
	// configuration elsewhere. Set it before the Node is used.
	OnChange func(context.Context)

	process process
	trying  Trying
	team    team
	traces  *traces.Exporter // nil unless they are asked for
	gateway *gateway.Gateway
	metrics metrics.Registry
	modules agentModules
	masked  redact.Memories // the values masked for each caller so far

	reloading sync.Mutex // held from a Build to the end of its Apply
	current   atomic.Pointer[Snapshot]
	changes   feed[*Snapshot]
	rows      feed[*ledger.Row]
	captures  feed[struct{}]
}

// A process is what a Node runs in: a command, or the gateway.
type process interface {
	snapshot(context.Context) (*Snapshot, error)
	refresh(context.Context) error
	reload(context.Context) error
	agentEnv(saved map[string]string) *agent.Env
	gatewayAddress(context.Context) (addr string, isThis bool)
}

// newNode checks the config folder, and leaves process and Control to its caller.
func newNode(o Options) (n *Node, err error) {
	if o.Home == "" {
		if o.Home, err = store.Home(); err != nil {
			return nil, err
		}
	}
	if o.CacheHome == "" {
		if o.CacheHome, err = store.CacheHome(); err != nil {
			return nil, err
		}
	}
	dir, err := store.Open(o.Home)
	if err != nil {
		return nil, err
	}
	n = &Node{
		Dir:         dir,
		CacheHome:   o.CacheHome,
		Log:         cmp.Or(o.Log, slog.Default()),
		Connections: new(provider.Connections),
		Vault:       new(provider.Vault),
		OnChange:    func(context.Context) {},
		trying:      o.Trying,
	}
	if err := n.joinTeam(o.Database); err != nil {
		return nil, err
	}
	n.Router = n.newRouter()
	n.Guard = n.NewGuard()
	n.Ledger = n.newLedger()
	n.Lessons = n.newLessons()
	n.Refusals = health.NewRefusals(dir, n.Log)
	n.Host = n.newHost()
	n.Recorder = n.newRecorder()
	n.gateway = gateway.New(gateway.Options{
		Version:  version.Name(),
		Router:   n.Router,
		Guard:    n.Guard,
		Lessons:  n.Lessons,
		Recorder: n.Recorder,
		Snapshot: func() *gateway.Snapshot { return &n.current.Load().Gateway },
		Record:   n.finishRow,
		Traced:   traces.Wanted(),
	})
	return n, nil
}

// Close stops whatever was started, and saves what is pending. The gateway's
// own Node is closed by Server.Stop.
func (n *Node) Close() error {
	n.Router.Close()
	n.Lessons.Save()
	n.Refusals.Save()
	err := errors.Join(n.Ledger.Close(), n.Host.Close())
	n.traces.Close()
	n.Connections.Close()
	return errors.Join(err, n.team.leave())
}

// Options returns what opens another Node like this one.
func (n *Node) Options() Options {
	return Options{Home: n.Dir.Path(), CacheHome: n.CacheHome, Log: n.Log, Trying: n.trying, Database: n.team.config}
}

// Snapshot returns the configuration in force.
func (n *Node) Snapshot(ctx context.Context) (*Snapshot, error) { return n.process.snapshot(ctx) }

// Refresh makes this process see the configuration as it is now.
func (n *Node) Refresh(ctx context.Context) error { return n.process.refresh(ctx) }

// Reload makes this process and the running gateway, if there is one, see an
// edit. It returns once the gateway's next request would.
func (n *Node) Reload(ctx context.Context) error {
	err := n.process.reload(ctx)
	if err != nil && !errors.Is(err, control.ErrNoGateway) {
		return problem.New("gateway.notReloaded", "saved, but the running gateway keeps its last configuration: %w", err)
	}
	return nil
}

// Changed ends an operation that edited the config folder: Reload, then OnChange.
func (n *Node) Changed(ctx context.Context) error {
	if err := n.Reload(ctx); err != nil {
		return err
	}
	n.OnChange(ctx)
	return nil
}

// Changes delivers the latest snapshot after each Apply, until ctx ends.
func (n *Node) Changes(ctx context.Context) <-chan *Snapshot { return n.changes.subscribe(ctx, 1) }

// Gateway returns the gateway on the current configuration. In a command it
// has no port, and serves magpie's own requests.
func (n *Node) Gateway(ctx context.Context) (*gateway.Gateway, error) {
	if _, err := n.Snapshot(ctx); err != nil {
		return nil, err
	}
	return n.gateway, nil
}

// AgentEnv is the environment to find an agent's files in, given the variables
// that were saved when magpie last wrote them.
func (n *Node) AgentEnv(saved map[string]string) *agent.Env { return n.process.agentEnv(saved) }

// HTTPClient makes magpie's own requests, through the proxy of the settings.
func (n *Node) HTTPClient() (*http.Client, error) {
	values, err := settings.Load(n.Dir)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: n.Connections.Via(settings.Proxy.Of(values))}, nil
}
