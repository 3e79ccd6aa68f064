package lean

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// A Conn reads and writes without telling Go's scheduler. Told of a system call,
// the scheduler wakes its monitor thread in case the call blocks. A socket's never
// does, and on a stream whose events come one by one that thread is a third of
// the cost.
type Conn struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
}

// NewConn takes over an open connection.
func NewConn(tcp *net.TCPConn) *Conn {
	c := &Conn{TCPConn: tcp}
	c.raw, _ = tcp.SyscallConn() // fails only for a connection that was never opened
	c.in.attempt, c.out.attempt = c.in.read, c.out.write
	return c
}

func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.in.run(c.raw, syscall.RawConn.Read, p)
	switch {
	case err != nil:
		return 0, c.failure("read", err)
	case n == 0:
		return 0, io.EOF
	case n == len(p):
		Preemptible() // more is waiting, and that may be long work
	}
	return n, nil
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.out.run(c.raw, syscall.RawConn.Write, p)
	if err != nil {
		return n, c.failure("write", err)
	}
	return n, nil
}

// failure words an error as package net does, for net/http looks into it.
func (c *Conn) failure(op string, err error) error {
	switch cause := err.(type) { //nolint:errorlint // neither is wrapped
	case *net.OpError:
		err = cause.Err
	case syscall.Errno:
		err = os.NewSyscallError(op, cause)
	}
	return &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

// A transfer is the read or the write in progress. It lives in the Conn so that
// neither allocates.
type transfer struct {
	attempt func(fd uintptr) (finished bool)

	mu    sync.Mutex
	p     []byte
	done  int
	errno syscall.Errno
}

func (t *transfer) run(raw syscall.RawConn, untilFinished func(syscall.RawConn, func(uintptr) bool) error, p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.p, t.done, t.errno = p, 0, 0
	err := untilFinished(raw, t.attempt)
	if t.p = nil; err == nil && t.errno != 0 {
		err = t.errno
	}
	return t.done, err
}

func (t *transfer) read(fd uintptr) bool {
	t.call(syscall.SYS_READ, fd)
	return t.errno != syscall.EAGAIN
}

func (t *transfer) write(fd uintptr) bool {
	for t.errno = 0; t.done < len(t.p) && t.errno == 0; {
		t.call(syscall.SYS_WRITE, fd)
	}
	return t.errno != syscall.EAGAIN
}

func (t *transfer) call(trap, fd uintptr) {
	var n uintptr
	for t.errno = syscall.EINTR; t.errno == syscall.EINTR; {
		n, _, t.errno = syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&t.p[t.done])), uintptr(len(t.p)-t.done))
	}
	if t.errno == 0 {
		t.done += int(n)
	}
}

// Preemptible wakes the scheduler's monitor, which a Conn leaves asleep. Call it
// before work that a timer must be able to interrupt.
func Preemptible() {
	_, _, _ = syscall.Syscall(syscall.SYS_GETPID, 0, 0, 0) // any call that the scheduler is told of
}
