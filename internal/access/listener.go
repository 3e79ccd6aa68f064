package access

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"magpie/internal/inbound"
)

// Listener is the gateway's port. It can move between loopback and every
// interface, and change its certificate, without dropping a connection.
type Listener struct {
	listen func(addr string) (net.Listener, error)
	tls    atomic.Pointer[tls.Config]
	conns  inbound.Set

	mu     sync.Mutex
	inner  net.Listener
	host   string
	closed bool
}

// Listen opens addr with listen.
func Listen(addr string, listen func(addr string) (net.Listener, error)) (*Listener, error) {
	inner, err := listen(addr)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(addr)
	return &Listener{listen: listen, inner: inner, host: host}, nil
}

// SetCertificate makes new connections from other machines speak TLS. Those on
// loopback may speak either, so that connected agents go on working. Nil turns
// TLS off.
func (l *Listener) SetCertificate(cert *tls.Certificate) {
	if cert == nil {
		l.tls.Store(nil)
		return
	}
	l.tls.Store(&tls.Config{Certificates: []tls.Certificate{*cert}, MinVersion: tls.VersionTLS12})
}

// Move listens on the same port of another host; the empty one is every
// interface. If that fails, the listener stays where it was.
func (l *Listener) Move(host string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || host == l.host {
		return nil
	}
	was := l.inner.Addr().String()
	_, port, _ := net.SplitHostPort(was)
	_ = l.inner.Close() // the system will not bind a port twice
	moved, err := l.listen(net.JoinHostPort(host, port))
	if err == nil {
		l.inner = moved
		l.host = host
		return nil
	}
	back, backErr := l.listen(was)
	if backErr == nil {
		l.inner = back
	}
	return errors.Join(err, backErr)
}

func (l *Listener) current() net.Listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner
}

// Accept waits for a connection, and for room to hold it.
func (l *Listener) Accept() (net.Conn, error) {
	raw, err := l.acceptAcrossMoves()
	if err != nil {
		return nil, err
	}
	conn, err := l.conns.Add(raw)
	if err != nil {
		return nil, err
	}
	switch config := l.tls.Load(); {
	case config == nil:
		return conn, nil
	case addrPort(conn.RemoteAddr()).Addr().IsLoopback():
		return &eitherConn{Conn: conn, config: config}, nil
	default:
		return tls.Server(conn, config), nil
	}
}

func (l *Listener) acceptAcrossMoves() (net.Conn, error) {
	for {
		inner := l.current()
		conn, err := inner.Accept()
		if err == nil || l.current() == inner {
			return conn, err
		}
	}
}

// Addr is where the listener is now.
func (l *Listener) Addr() net.Addr { return l.current().Addr() }

// ListenTCP opens a port without Multipath TCP, which Go would use where the system
// has it, and whose sockets CloseGently cannot filter.
func ListenTCP(addr string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", addr)
}

// CloseGently is Close, once the clients that have connected are accepted or ctx ends.
// Close would reset them, and a proxy does not send a request twice.
func (l *Listener) CloseGently(ctx context.Context) error {
	return errors.Join(emptyBacklog(ctx, l.current()), l.Close())
}

// Close ends the listener for good.
func (l *Listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.conns.Close()
	return l.inner.Close()
}

// eitherConn speaks TLS if the client's first byte starts a handshake.
type eitherConn struct {
	net.Conn
	config *tls.Config
	once   sync.Once
	spoken net.Conn
}

func (c *eitherConn) stream() net.Conn {
	c.once.Do(func() {
		const handshakeRecord = 0x16
		reader := bufio.NewReaderSize(c.Conn, 16)
		c.spoken = peekedConn{c.Conn, reader}
		if head, err := reader.Peek(1); err == nil && head[0] == handshakeRecord {
			c.spoken = tls.Server(c.spoken, c.config)
		}
	})
	return c.spoken
}

func (c *eitherConn) Read(p []byte) (int, error)  { return c.stream().Read(p) }
func (c *eitherConn) Write(p []byte) (int, error) { return c.stream().Write(p) }

// NetConn is the connection beneath, as a *tls.Conn gives it.
func (c *eitherConn) NetConn() net.Conn { return c.Conn }

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
