package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	clientTimeout = 30 * time.Second // to take an answer; the proxy extends it for a long one
	idleTimeout   = 75 * time.Second // longer than load balancers keep a connection

	// drainTimeout lets queued requests finish, and ends before the 30 s that
	// Kubernetes allows.
	drainTimeout = 20 * time.Second
)

// A port is an address that has been bound, and the HTTP server for it.
type port struct {
	net.Listener
	server      *http.Server
	connections *connections
}

// listen spares the system calls that matter when, as with sleeping devices,
// each request has a connection of its own. The server's timeouts do the work
// of TCP's keep-alive.
func listen(ctx context.Context, address string, maxConnections int, log *slog.Logger) (*port, error) {
	options := net.ListenConfig{KeepAlive: -1, Control: deferAccept}
	options.SetMultipathTCP(false)
	listener, err := options.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	connections := newConnections(maxConnections, log)
	return &port{listener, &http.Server{
		ReadTimeout:    headerTimeout, // the proxy gives a body longer
		WriteTimeout:   clientTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 32 << 10,
		ConnState:      connections.track,
		ConnContext:    rememberConn,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}, connections}, nil
}

// serve answers requests until the context ends, and then lets those in progress
// finish. With a nil secure it speaks plain HTTP.
func (p *port) serve(ctx context.Context, handler http.Handler, secure *tls.Config) error {
	p.server.Handler, p.server.TLSConfig = endInOnePacket(handler), secure
	failed := make(chan error, 1)
	go func() {
		if secure != nil {
			failed <- p.server.ServeTLS(p.Listener, "", "")
		} else {
			failed <- p.server.Serve(p.Listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	p.connections.stopWaiting()
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := p.server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return p.server.Close()
}
