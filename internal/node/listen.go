package node

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"

	"magpie/internal/access"
	"magpie/internal/problem"
	"magpie/internal/settings"
)

// listenAs opens the gateway's port, or makes the open one follow the settings
// of a new snapshot. With an error, the port is as it was.
func (s *Server) listenAs(next *Snapshot) error {
	host, port, err := listenAddr(next.Settings)
	if err != nil {
		return err
	}
	cert, err := s.certificateFor(next)
	if err != nil {
		return err
	}
	if s.listener == nil {
		err = s.open(net.JoinHostPort(host, port))
	} else {
		err = s.listener.Move(host)
	}
	if err != nil {
		return err
	}
	s.certificate = cert
	s.listener.SetCertificate(cert)
	return nil
}

func (s *Server) open(addr string) (err error) {
	s.listener, err = access.Listen(addr, func(addr string) (net.Listener, error) {
		return listenTCP(addr, "set another with MAGPIE_ADDR or `magpie settings set port N`")
	})
	if err == nil {
		s.release = append(s.release, func() { s.listener.Close() })
	}
	return err
}

// certificateFor returns nil if the snapshot asks for no TLS.
func (s *Server) certificateFor(next *Snapshot) (*tls.Certificate, error) {
	if certFile := settings.TLSCert.Of(next.Settings); certFile != "" {
		next.watched.add(certFile)
		next.watched.add(settings.TLSKey.Of(next.Settings))
	}
	cert, err := settings.Certificate(next.Settings)
	if err != nil && s.certificate != nil {
		// A renewal half written must not hold up another edit, such as a key's removal.
		s.Node.Log.Warn("keeping the last good certificate", "error", err)
		return s.certificate, nil
	}
	return cert, err
}

// gatewayAddr is $MAGPIE_ADDR, else the port setting on loopback.
func gatewayAddr(values settings.Values) (string, error) {
	addr := os.Getenv("MAGPIE_ADDR")
	if addr == "" {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(settings.Port.Of(values))), nil
	}
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", problem.Invalid("MAGPIE_ADDR", "gateway.address", "%q is not a host and port, such as 127.0.0.1:3425", addr)
	}
	return addr, nil
}

// listenAddr is gatewayAddr, on every interface while sharing. MAGPIE_ADDR is
// always taken as it is.
func listenAddr(values settings.Values) (host, port string, err error) {
	addr, err := gatewayAddr(values)
	if err != nil {
		return "", "", err
	}
	host, port, err = net.SplitHostPort(addr)
	if settings.LAN.Of(values) && os.Getenv("MAGPIE_ADDR") == "" {
		host = ""
	}
	return host, port, err
}

// localURL is how a program on this machine reaches a listener at addr.
func localURL(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// listenTCP says so when the port is in use, and adds the remedy.
func listenTCP(addr, remedy string) (net.Listener, error) {
	const windowsAddrInUse = syscall.Errno(10048)
	listener, err := access.ListenTCP(addr)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddrInUse) {
		return nil, problem.New("gateway.portInUse", "the port of %s is in use by another program; %s", addr, remedy)
	}
	return listener, err
}

// TryPort says why a gateway could not open its port now.
func (n *Node) TryPort() error {
	values, err := settings.Load(n.Dir)
	if err != nil {
		return err
	}
	addr, err := gatewayAddr(values)
	if err != nil {
		return err
	}
	listener, err := listenTCP(addr, "agents would send it their prompts")
	if err != nil {
		return err
	}
	return listener.Close()
}
