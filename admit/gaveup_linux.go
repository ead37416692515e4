//go:build !386

package admit

import (
	"net"
	"syscall"
	"unsafe"
)

// gaveUp reports whether a client waited for the server, and then hung up. One
// that closes as soon as it has written has not given up: it wants no answer, or
// has closed only its own half. One that reset the connection, as HAProxy does for
// a client that has left, is gone however long it waited.
func gaveUp(conn net.Conn) bool {
	const (
		reset        = 7   // the kernel's TCP_CLOSE
		closeWait    = 8   // and TCP_CLOSE_WAIT
		waitedMillis = 500 // longer than a lost packet delays a close, shorter than a timeout
	)
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return false
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return false
	}
	var info syscall.TCPInfo // after an error it stays zero, and the client is served
	size := uint32(syscall.SizeofTCPInfo)
	_ = raw.Control(func(fd uintptr) {
		_, _, _ = syscall.Syscall6(syscall.SYS_GETSOCKOPT, fd, syscall.IPPROTO_TCP, syscall.TCP_INFO,
			uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	})
	if info.State == reset {
		return true
	}
	// Both count milliseconds until now. The last ACK came with the client's FIN.
	return info.State == closeWait && int64(info.Last_data_recv)-int64(info.Last_ack_recv) >= waitedMillis
}
