//go:build !linux

package server

import (
	"net"
	"syscall"
)

func deferAccept(_, _ string, _ syscall.RawConn) error { return nil }

func cork(*net.TCPConn) {}
