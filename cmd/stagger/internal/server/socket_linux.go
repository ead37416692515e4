package server

import (
	"net"
	"syscall"
)

// deferAccept has the kernel hold a connection until its request has come,
// which saves waking for it twice.
func deferAccept(_, _ string, conn syscall.RawConn) error {
	return turnOn(conn, syscall.TCP_DEFER_ACCEPT)
}

// cork has the kernel hold back a part-filled packet until the connection
// closes, or for 200 ms.
func cork(conn *net.TCPConn) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = turnOn(raw, syscall.TCP_CORK)
	}
}

func turnOn(conn syscall.RawConn, option int) error {
	return conn.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, option, 1) // only a saving
	})
}
