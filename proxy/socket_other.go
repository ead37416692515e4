//go:build !linux

package proxy

import "syscall"

func deferAccept(_, _ string, _ syscall.RawConn) error { return nil }
