package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"magpie/internal/access"
	"magpie/internal/gateway"
	"magpie/internal/metrics"
)

// accessState lives as long as the App.
type accessState struct {
	once  sync.Once
	guard *access.Guard

	metrics metrics.Registry

	listener *access.Listener // guarded by buildMu; set while serving
}

// accessSnapshot is built anew after every edit.
type accessSnapshot struct {
	Policy *access.Policy
}

func (a *App) guard() *access.Guard {
	a.access.once.Do(func() { a.access.guard = access.NewGuard(a.keyHistory) })
	return a.access.guard
}

func (a *App) keyHistory(ctx context.Context, keyID string, since time.Time) ([]access.Spend, error) {
	rows, err := a.ledger().KeySpend(ctx, keyID, since)
	spends := make([]access.Spend, len(rows))
	for i, row := range rows {
		spends[i] = access.Spend{Model: row.Provider + "/" + row.Model, Usage: row.Usage, Cost: row.Cost}
	}
	return spends, err
}

func (a *App) readKeyring() (access.Keyring, error) {
	ring, err := access.ReadKeyring(a.Dir)
	if err != nil {
		return ring, err
	}
	if err := ring.Validate(); err != nil {
		return ring, a.Dir.Faulty(access.KeyringFile, err)
	}
	return ring, nil
}

func (a *App) buildAccess(_ context.Context, s *Snapshot) error {
	ring, err := a.readKeyring()
	if err != nil {
		return err
	}
	config := access.Config{Keys: ring, Sharing: lanSetting.of(s.Settings), Agents: a.knownAgents(s)}
	// The settings were checked as they were read.
	config.AllowIPs, _ = parseEach(allowIPsSetting.of(s.Settings), access.ParseNetwork)
	config.CORSOrigins, _ = parseEach(corsOriginsSetting.of(s.Settings), access.ParseOrigin)
	s.Policy = access.NewPolicy(config)
	if !a.serving() {
		return nil
	}
	return a.adjustListener(s)
}

// startAccess opens the gateway's port.
func (a *App) startAccess(_ context.Context, s *Server) error {
	gatewayKeysQuery.answer(s, a.describeKeys)
	sharingQuery.answer(s, a.sharingNow)
	s.Gateway.Handle("GET /v1/magpie/limit", access.Anyone, http.HandlerFunc(a.serveLimit))
	s.Gateway.Handle("GET /metrics", access.Metrics, http.HandlerFunc(s.serveMetrics))
	s.Gateway.HandleOpen("GET /healthz", http.HandlerFunc(serveHealth))
	s.HTTP.ConnContext = gateway.ConnContext
	listener, err := a.openListener()
	if err != nil {
		return err
	}
	s.url = localURL("http", listener.Addr().String())
	s.Go(func(ctx context.Context) { s.serve(ctx, listener) })
	return nil
}

// serve answers on the listener from when the server is ready until it stops.
func (s *Server) serve(ctx context.Context, listener net.Listener) {
	select {
	case <-s.ready:
	case <-ctx.Done():
		_ = listener.Close()
		return
	}
	if err := s.HTTP.Serve(gateway.Listener(listener)); !errors.Is(err, http.ErrServerClosed) {
		s.app.Log.Error("the gateway stopped listening", "error", err)
		s.askStop()
	}
}
