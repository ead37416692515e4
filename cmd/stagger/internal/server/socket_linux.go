package server

import "syscall"

// deferAccept has the kernel hold a connection until its request has come,
// which saves waking for it twice.
func deferAccept(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_DEFER_ACCEPT, 1) // only a saving
	})
}
