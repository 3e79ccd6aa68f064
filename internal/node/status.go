package node

import (
	"context"
	"errors"
	"os"
	"time"

	"magpie/internal/control"
	"magpie/internal/problem"
	"magpie/internal/settings"
	"magpie/internal/version"
)

// Status says whether a gateway runs on the config folder, and where.
type Status struct {
	Running bool      `json:"running"`
	URL     string    `json:"url"` // where it is, or would be once started
	PID     int       `json:"pid,omitzero"`
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// ConfigError is why the gateway still uses an earlier configuration.
	ConfigError problem.Message `json:"configError,omitzero"`
}

const (
	statusQuery control.Query[control.None, Status]       = "status"
	reloadQuery control.Query[control.None, control.None] = "reload"
	stopQuery   control.Query[control.None, control.None] = "stop"
)

func (s *Server) answerQueries() {
	statusQuery.Answer(s.Queries, s.status)
	troublesQuery.Answer(s.Queries, s.Node.troubles)
	sharingQuery.Answer(s.Queries, s.sharing)
	reloadQuery.Answer(s.Queries, func(ctx context.Context, none control.None) (control.None, error) {
		return none, s.refresh(ctx)
	})
	stopQuery.Answer(s.Queries, func(_ context.Context, none control.None) (control.None, error) {
		s.askStop()
		return none, nil
	})
}

// Status asks the running gateway about itself. That none runs is no error.
func (n *Node) Status(ctx context.Context) (Status, error) {
	return statusQuery.AskOr(ctx, n.Control, control.None{}, n.statusWhileStopped)
}

func (s *Server) status(context.Context, control.None) (Status, error) {
	status := Status{Running: true, URL: s.url, PID: os.Getpid(), Version: version.Name(), Started: s.started}
	s.Node.reloading.Lock()
	defer s.Node.reloading.Unlock()
	if s.configErr != nil {
		status.ConfigError = problem.Describe(s.configErr)
	}
	return status, nil
}

func (n *Node) statusWhileStopped(context.Context, control.None) (Status, error) {
	values, err := settings.Load(n.Dir)
	if err != nil {
		return Status{}, err
	}
	addr, err := gatewayAddr(values)
	return Status{URL: localURL(addr)}, err
}

// StopGateway asks the running gateway to stop, and waits until it has.
func (n *Node) StopGateway(ctx context.Context) error {
	if _, err := stopQuery.Ask(ctx, n.Control, control.None{}); err != nil && !errors.Is(err, control.ErrNoGateway) {
		return err
	}
	unlock, err := n.Dir.Lock(ctx, control.GatewayLock)
	if err == nil {
		unlock()
	}
	return err
}
