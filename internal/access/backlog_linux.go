package access

import (
	"context"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"magpie/internal/pause"
)

// dropOpenings is a socket filter that drops the packet with which a client opens a
// connection: the one whose TCP flags have SYN and no ACK.
var dropOpenings = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 13}, // the byte of the flags
	{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0x12},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 0x02, Jf: 1},
	{Code: unix.BPF_RET | unix.BPF_K, K: 0},          // drop
	{Code: unix.BPF_RET | unix.BPF_K, K: 0xffffffff}, // keep
}

// emptyBacklog lets no more clients connect, and waits until those that have are accepted.
func emptyBacklog(ctx context.Context, listener net.Listener) error {
	const handshake = 5 * time.Millisecond // ample for one under way with a proxy nearby
	socket, ok := listener.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	filter := unix.SockFprog{Len: uint16(len(dropOpenings)), Filter: &dropOpenings[0]}
	err = control(raw, func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &filter)
	})
	for err == nil && pause.For(ctx, handshake) {
		var info *unix.TCPInfo
		err = control(raw, func(fd int) (err error) {
			info, err = unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
			return err
		})
		if err == nil && info.Unacked == 0 { // of a listener, the connections that wait
			return nil
		}
	}
	return err
}

func control(raw syscall.RawConn, use func(fd int) error) (err error) {
	if closed := raw.Control(func(fd uintptr) { err = use(int(fd)) }); closed != nil {
		return closed
	}
	return err
}
