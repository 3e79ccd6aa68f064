//go:build !linux

package lean

import "net"

// A Conn differs from package net's only on Linux, where a program may make
// system calls itself.
type Conn struct{ *net.TCPConn }

// NewConn takes over an open connection.
func NewConn(tcp *net.TCPConn) *Conn { return &Conn{tcp} }

// Preemptible has nothing to do where every read wakes the scheduler's monitor.
func Preemptible() {}
