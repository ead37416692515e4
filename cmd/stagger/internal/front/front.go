// Package front is "stagger admit": a reverse proxy that puts an admit.Limiter in
// front of any HTTP server.
package front

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/logqueue"
)

// Bodies and answers have no time limit, since they may be streams.
const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 75 * time.Second // longer than load balancers keep a connection

	// finishGrace is what ordinary requests get on top of the drain. With the default
	// drain that is 20 s, within the 30 s that Kubernetes allows.
	finishGrace = 10 * time.Second
)

// Config is what to serve.
type Config struct {
	Listen    string
	Upstream  *url.URL
	Limiter   *admit.Limiter
	Paths     []string      // the prefixes to pace, or none for all
	PassQuick bool          // lets paths that have been answered quickly go round Limiter
	Drain     time.Duration // over which long connections are closed at the end
}

// ParseUpstream reads a server's URL. Its errors leave the text out, as that may hold a password.
func ParseUpstream(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("is not an http or https URL; write it like http://127.0.0.1:3000")
	}
	if u.User != nil {
		return nil, errors.New("has a user name, which would not be sent; leave it out, as callers' own credentials are passed on")
	}
	return u, nil
}

// Run serves until the context ends, and then drains.
func Run(ctx context.Context, c Config, stderr io.Writer) error {
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return err
	}
	queue := logqueue.New(stderr, nil)
	defer queue.Flush()
	return Serve(ctx, listener, c, slog.New(slog.NewJSONHandler(queue, nil)))
}

// Serve is Run on a listener, which it closes.
func Serve(stopping context.Context, listener net.Listener, c Config, log *slog.Logger) error {
	upstream := newUpstream(c.Upstream)
	defer upstream.transport.CloseIdleConnections()
	handler := c.route(stopping, upstream)
	var requests sync.WaitGroup // Shutdown does not wait for WebSockets
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			defer requests.Done()
			w.Header()["Content-Type"] = nil // or net/http would guess one that the server left out
			handler.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer server.Close()

	log.Info("listening", "address", listener.Addr().String(), "upstream", c.Upstream.String())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	journal, ticker := journal{log: log}, time.NewTicker(journalEvery)
	defer ticker.Stop()
	for stopping.Err() == nil {
		select {
		case err := <-failed:
			return err
		case now := <-ticker.C:
			journal.noteUpstream(upstream.failure.Load())
			journal.noteHerd(now, c.Limiter.Stats())
		case <-stopping.Done():
		}
	}

	log.Info("stopping")
	draining, cancel := context.WithTimeout(context.WithoutCancel(stopping), c.Drain+finishGrace)
	defer cancel()
	if server.Shutdown(draining) == nil {
		go func() {
			requests.Wait()
			cancel()
		}()
		<-draining.Done()
	}
	log.Info("stopped")
	return nil
}

// route paces the requests under c.Paths, and drains those for long connections.
func (c Config) route(stopping context.Context, u *upstream) http.Handler {
	paced, free := c.Limiter.Handler(u.proxy(c.Limiter)), u.proxy(nil)
	if c.PassQuick {
		paced = passQuick(u.proxy(c.Limiter), c.Limiter.Handler)
	}
	pass := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(c.Paths) == 0 || under(c.Paths, r.URL.Path) {
			paced.ServeHTTP(w, r)
		} else {
			free.ServeHTTP(w, r)
		}
	})
	drained := admit.Drain(stopping, c.Drain, pass)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isLong(r) {
			drained.ServeHTTP(w, r)
		} else {
			pass(w, r)
		}
	})
}

// isLong reports whether r asks for a connection that stays open.
func isLong(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket") || strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

// under reports whether a path is at or under one of the prefixes, in whole segments
// and however it is spelt: /ws covers /ws/1 and //ws, but not /wsdl.
func under(prefixes []string, requested string) bool {
	folder := func(p string) string { return strings.TrimSuffix(path.Clean("/"+p), "/") + "/" }
	requested = folder(requested)
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(requested, folder(prefix)) })
}
