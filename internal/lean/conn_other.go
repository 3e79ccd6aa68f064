//go:build !linux

package lean

import "net"

// ReadBufferSize is a buffer for the reader of a Conn that takes a burst of events.
const ReadBufferSize = 8 << 10

// A Conn differs from package net's only on Linux, where a program may make
// system calls itself.
type Conn struct{ *net.TCPConn }

// NewConn takes over an open connection.
func NewConn(tcp *net.TCPConn) *Conn { return &Conn{tcp} }

// Preemptible has nothing to do where every read wakes the scheduler's monitor.
func Preemptible() {}
