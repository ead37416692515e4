//go:build !linux

package proxy

import (
	"net"
	"syscall"
)

func deferAccept(_, _ string, _ syscall.RawConn) error { return nil }

func writeNow(_ *net.TCPConn, _, _ []byte) int { return 0 }
