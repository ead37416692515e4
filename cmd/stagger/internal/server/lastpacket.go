package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
)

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
// goodbyes of TLS and TCP, which would each take a packet. A device opens a
// connection for each request, and keeps its radio on until the last of them.
func endInOnePacket(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
		if r.Close && r.ProtoMajor == 1 && r.ContentLength == 0 {
			cork(r.Context().Value(connKey{}).(*net.TCPConn))
		}
	})
}
