package app

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"magpie/internal/control"
)

var portSetting = define(setting[int]{
	Key:     "port",
	Default: 3425,
	Help:    "The gateway's port, from its next start. MAGPIE_ADDR overrides it.",
	Check:   between(1, 65535),
})

// Status says whether a gateway runs on the config folder, and where.
type Status struct {
	Running bool      `json:"running"`
	URL     string    `json:"url"` // where it is, or would be once started
	PID     int       `json:"pid,omitzero"`
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// ConfigError is why the gateway still uses an earlier configuration.
	ConfigError string `json:"configError,omitempty"`
}

const (
	statusQuery query[none, Status] = "status"
	stopQuery   query[none, none]   = "stop"
)

// Status asks the running gateway about itself. That none runs is no error.
func (a *App) Status(ctx context.Context) (Status, error) {
	return statusQuery.askOr(ctx, a, none{}, a.statusWhileStopped)
}

func (a *App) statusWhileStopped(context.Context, none) (Status, error) {
	settings, err := a.loadSettings()
	if err != nil {
		return Status{}, err
	}
	addr, err := gatewayAddr(settings)
	return Status{URL: localURL("http", addr)}, err
}

// StopGateway asks the running gateway to stop, and waits until it has.
func (a *App) StopGateway(ctx context.Context) error {
	if _, err := stopQuery.ask(ctx, a, none{}); err != nil && !errors.Is(err, ErrNoGateway) {
		return err
	}
	unlock, err := a.Dir.Lock(ctx, control.GatewayLock)
	if err == nil {
		unlock()
	}
	return err
}

// gatewayAddr is $MAGPIE_ADDR, else the port setting on loopback.
func gatewayAddr(settings Settings) (string, error) {
	addr := os.Getenv("MAGPIE_ADDR")
	if addr == "" {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(portSetting.of(settings))), nil
	}
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", Invalid("MAGPIE_ADDR", "%q is not a host and port, such as 127.0.0.1:3425", addr)
	}
	return addr, nil
}

// localURL is how a program on this machine reaches a listener at addr.
func localURL(scheme, addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + "://" + net.JoinHostPort(host, port)
}
