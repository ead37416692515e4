package kubernetes

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const drainWindow = 20 * time.Second

// Drained wraps a handler of long connections. Once stopping ends, each request's
// context ends at a moment of its own within the window.
func Drained(stopping context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		unwatch := context.AfterFunc(stopping, func() { time.AfterFunc(rand.N(drainWindow), cancel) })
		defer unwatch()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// Serve serves until stopping ends, and then waits out the window. Make stopping
// with signal.NotifyContext, for syscall.SIGTERM.
func Serve(stopping context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-stopping.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainWindow+2*time.Second)
	defer cancel()
	err := server.Shutdown(ctx)
	<-ctx.Done() // Shutdown does not wait for WebSockets
	return err
}
