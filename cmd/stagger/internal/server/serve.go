// Package server puts a proxy on the network.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/proxy"
)

const (
	headerTimeout = 10 * time.Second
	clientTimeout = 30 * time.Second // to send a body, or to take a part of an answer
	idleTimeout   = 75 * time.Second // longer than load balancers keep a connection

	// drainTimeout lets queued requests finish, and ends before the 30 s that
	// Kubernetes allows.
	drainTimeout = 20 * time.Second
)

// Serve answers requests until the context ends, and then lets those in
// progress finish.
func Serve(ctx context.Context, c config.Config, p *proxy.Proxy, log *slog.Logger) error {
	front, scheme := newServer(p, log), "http"
	var err error
	if front.TLSConfig, err = loadTLS(c); err != nil {
		return err
	}
	if front.TLSConfig != nil {
		scheme = "https"
	}
	listener, err := listen(ctx, c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()

	group, ctx := errgroup.WithContext(ctx)
	addresses := []any{"address", listener.Addr().String(), "scheme", scheme}
	if c.Admin != "" {
		adminListener, err := listen(ctx, c.Admin)
		if err != nil {
			return err
		}
		addresses = append(addresses, "admin", adminListener.Addr().String())
		group.Go(func() error { return serve(ctx, newServer(admin(p), log), adminListener) })
	}
	log.Info("listening", addresses...)
	group.Go(func() error { return serve(ctx, front, listener) })
	defer log.Info("stopped")
	return group.Wait()
}

// Check reports what else would stop a proxy with checked settings from
// starting, as far as that shows without the network.
func Check(c config.Config) error {
	_, err := loadTLS(c)
	if err == nil {
		err = c.Proxy().Check()
	}
	return err
}

// loadTLS returns nil for plain HTTP.
func loadTLS(c config.Config) (*tls.Config, error) {
	if c.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

func newServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:        handler,
		ReadTimeout:    headerTimeout, // a body that is wanted gets longer
		WriteTimeout:   clientTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

func serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() {
		if server.TLSConfig != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// listen spares the system calls that matter when, as with sleeping devices,
// each request has a connection of its own. The server's timeouts do the work
// of TCP's keep-alive.
func listen(ctx context.Context, address string) (net.Listener, error) {
	options := net.ListenConfig{KeepAlive: -1, Control: deferAccept}
	options.SetMultipathTCP(false)
	return options.Listen(ctx, "tcp", address)
}
