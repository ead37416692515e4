package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"runtime"
)

// A device opens a connection for each request, so what a connection costs is
// most of what the proxy spends. This file has two savings on that.

// A wakeListener accepts wakeConns.
type wakeListener struct{ net.Listener }

func (l wakeListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return wakeConn{conn.(*net.TCPConn)}, nil
}

type wakeConn struct{ *net.TCPConn }

// RemoteAddr is the first thing that a connection's goroutine asks. Its stack
// grows here in one step, while it is nearly empty. Otherwise it is copied two
// or three times, deep in the handshake.
func (c wakeConn) RemoteAddr() net.Addr {
	growStack()
	return c.TCPConn.RemoteAddr()
}

//go:noinline
func growStack() {
	var room [8 << 10]byte // makes it 16 KB
	runtime.KeepAlive(&room)
}

type connKey struct{}

// rememberConn is an http.Server's ConnContext.
func rememberConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, beneathTLS(conn))
}

func beneathTLS(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

// endInOnePacket sends the end of a connection's last answer together with the
// goodbyes of TLS and TCP, which would each take a packet.
func endInOnePacket(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
		if r.Close && r.ProtoMajor == 1 && r.ContentLength == 0 {
			cork(r.Context().Value(connKey{}).(wakeConn).TCPConn)
		}
	})
}
