package fake

import (
	"errors"
	"fmt"
	"net"
	"time"
)

// FreeAddr returns a loopback address for a server that is about to start. A
// closed connection is left on it in TIME_WAIT. The server can still listen
// there, but for a minute the kernel gives the port to nobody who asks for any.
func FreeAddr() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	addr := l.Addr().String()
	if err := errors.Join(hangUpOnce(l), l.Close()); err != nil {
		return "", err
	}
	// A child that was forked meanwhile holds the listener open until its exec, and
	// would be taken for the server.
	return addr, await(addr, false)
}

func hangUpOnce(l net.Listener) error {
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	server, err := l.Accept()
	if err != nil {
		return err
	}
	return server.Close() // the end that closes first is the one in TIME_WAIT
}

// AwaitAddr waits until something listens on an address.
func AwaitAddr(addr string) error { return await(addr, true) }

func await(addr string, listening bool) error {
	for range 2000 {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			_ = conn.Close()
		}
		if (err == nil) == listening {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return fmt.Errorf("waited in vain for %s: listening is still %t", addr, !listening)
}
