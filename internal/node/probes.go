package node

import (
	"context"
	"io"
	"net/http"
	"time"

	"magpie/internal/pause"
)

// Anyone may ask /healthz and /readyz, so they name no file and no key.

// serveHealth answers 503 while the gateway refuses requests for a fault of its own.
// A team's database that is down is not one: a restart would lose the last configuration.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	n := s.Node
	switch {
	case n.team.isDown():
		_, _ = io.WriteString(w, "degraded: the database cannot be used, so keys with limits are refused and usage waits\n")
	case !n.Dir.InTeam() && n.Guard.Prepare(r.Context(), n.current.Load().keys) != nil:
		http.Error(w, "failing: the ledger cannot be read, so keys with limits are refused", http.StatusServiceUnavailable)
	case n.Ledger.Failing():
		_, _ = io.WriteString(w, "degraded: requests are served, but usage cannot be saved\n")
	case s.outdated.Load(), n.team.isBehind():
		_, _ = io.WriteString(w, "degraded: the configuration cannot be loaded, so its latest edits are not in force\n")
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}

// serveReadiness answers 503 while a load balancer should prefer the other replicas.
func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.leaving.Load():
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case s.preparing.Load() > 0:
		http.Error(w, "starting: the team's plugins are being installed", http.StatusServiceUnavailable)
	case s.Node.current.Load().Gateway.LackedPlugin != "":
		http.Error(w, "waiting: a plugin of the team's is not installed, so requests are refused", http.StatusServiceUnavailable)
	default:
		s.serveHealth(w, r)
	}
}

// Preparing makes /readyz say no until done is called.
func (s *Server) Preparing() (done func()) {
	s.preparing.Add(1)
	return func() { s.preparing.Add(-1) }
}

func (s *Server) serveAgents(w http.ResponseWriter, r *http.Request) {
	if s.leaving.Load() { // or a proxy could send a request on a connection just as it is closed
		w.Header().Set("Connection", "close")
	}
	s.Gateway.ServeHTTP(w, r)
}

// Linger may come before Stop. It serves on for a while, but tells load balancers to
// look elsewhere, so that no request meets a gateway that is closing.
func (s *Server) Linger(ctx context.Context, d time.Duration) {
	// net/http drops a request that it reads after Shutdown, though its connection was accepted before.
	const timeToRead = 200 * time.Millisecond
	const timeToAccept = 2 * time.Second
	if d <= 0 {
		return
	}
	s.leaving.Store(true)
	pause.For(ctx, d)
	accepting, cancel := context.WithTimeout(ctx, timeToAccept)
	defer cancel()
	_ = s.listener.CloseGently(accepting) // Stop closes it again
	pause.For(ctx, timeToRead)
}
