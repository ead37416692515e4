package proxy

import (
	"net"
	"syscall"
	"unsafe"
)

// deferAccept has the kernel hold a connection until its request has come,
// which saves waking for it twice.
func deferAccept(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_DEFER_ACCEPT, 1) // only a saving
	})
}

// writeNow writes as much of two buffers as the socket takes at once. Copying a
// large answer lasts long enough for Go to take an ordinary system call for a
// blocked one, and hand its processor to another thread. This one cannot block,
// so it goes past the scheduler. Errors are left for the write of the rest.
func writeNow(conn *net.TCPConn, head, body []byte) (written int) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	parts := [2]syscall.Iovec{{Base: unsafe.SliceData(head)}, {Base: unsafe.SliceData(body)}}
	parts[0].SetLen(len(head))
	parts[1].SetLen(len(body))
	_ = raw.Write(func(fd uintptr) (done bool) {
		if n, _, errno := syscall.RawSyscall(syscall.SYS_WRITEV, fd, uintptr(unsafe.Pointer(&parts)), 2); errno == 0 {
			written = int(n)
		}
		return true
	})
	return written
}
