// Package server is the process around a proxy: its addresses, certificate,
// logs, memory, reloading and admin pages.
package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/sync/errgroup"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/cmd/stagger/internal/server/status"
	"github.com/stagger/stagger/internal/logqueue"
	"github.com/stagger/stagger/proxy"
)

type server struct {
	log    *slog.Logger
	stderr *logqueue.Writer
	access *accessLog
	memory *memoryBudget

	front, admin *port // admin may be nil
	proxy        *proxy.Proxy
	state        string // the proxy's folder, if it has one
	history      status.History

	certificate  atomic.Pointer[tls.Certificate]
	reloadFailed atomic.Bool

	changing sync.Mutex // is held to use config, or to replace the certificate
	config   config.Config
}

// Check reports what else would stop a server with checked settings from
// starting, as far as that shows without connecting or writing.
func Check(c config.Config) error {
	_, err := loadCertificate(c)
	return err
}

// Run serves with the settings that load returns, and calls it again at each
// SIGHUP. When the context ends, it lets requests in progress finish. It takes
// over the process's loggers and its garbage collector.
func Run(ctx context.Context, load func() (config.Config, error), stdout, stderr io.Writer) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	c, err := load()
	if err != nil {
		return err
	}

	s := &server{config: c, stderr: logqueue.New(stderr, droppedNotice), access: newAccessLog(stdout), memory: newMemoryBudget()}
	s.log = slog.New(slog.NewJSONHandler(s.stderr, nil))
	log.SetOutput(io.Discard) // net/http would quote stray bytes from an upstream there
	logging.Disable()         // go-redis would print a line for every failed dial
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { s.memory.tuneCollector(ctx) })
	secure, scheme := s.tlsConfig(), "http"
	if secure != nil {
		scheme = "https"
		background.Go(func() { s.watchCertificate(ctx) })
	}
	details := []any{"address", s.front.Addr().String(), "scheme", scheme, "state", s.state}
	if s.admin != nil {
		details = append(details, "admin", s.admin.Addr().String())
		s.sample()
		background.Go(func() { every(ctx, time.Second, s.sample) })
		background.Go(func() { every(ctx, time.Minute, s.sampleDevices) })
		group.Go(func() error { return s.admin.serve(ctx, s.adminPages(), nil) })
	}
	s.log.Info("listening", details...)
	background.Go(func() { s.reloadOn(ctx, hangups, load) })
	group.Go(func() error { return s.front.serve(ctx, s.access.wrap(s.proxy), secure) })
	return group.Wait()
}

// open takes all that the server needs. The proxy comes last, so that a taken
// address or a missing file leaves no trace in the store.
func (s *server) open(ctx context.Context) error {
	certificate, err := loadCertificate(s.config)
	if err != nil {
		return err
	}
	s.certificate.Store(certificate)

	frontFiles, adminFiles := shareFiles(maxFiles())
	if s.front, err = listen(ctx, s.config.Listen, frontFiles, s.log); err != nil {
		return err
	}
	if s.config.Admin != "" {
		if s.admin, err = listen(ctx, s.config.Admin, adminFiles, s.log); err != nil {
			return err
		}
	}

	accessFile, err := s.access.open(s.config.AccessLog)
	if err != nil {
		return err
	}
	s.access.switchTo(accessFile)

	settings := s.proxyConfig(s.config)
	s.memory.setCache(settings.CacheSize)
	return s.openProxy(settings)
}

// close gives back whatever open has taken.
func (s *server) close() {
	for _, p := range []*port{s.front, s.admin} {
		if p != nil {
			_ = p.Close() // serving has closed it, if it came to that
		}
	}
	if s.proxy != nil {
		_ = s.proxy.Close()
		s.log.Info("stopped")
	}
	s.access.switchTo(nil)
	s.stderr.Flush()
}

func (s *server) proxyConfig(c config.Config) proxy.Config {
	c.CacheSize = s.memory.fit(c.CacheSize, s.log)
	p := c.Proxy()
	p.Logger = s.log
	return p
}

// droppedNotice has the form of the log's other lines.
func droppedNotice(dropped uint64) string {
	return fmt.Sprintf(`{"time":%q,"level":"WARN","msg":"log lines dropped","count":%d}`, time.Now().Format(time.RFC3339Nano), dropped)
}

// every calls f at an interval, until the context ends.
func every(ctx context.Context, interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f()
		case <-ctx.Done():
			return
		}
	}
}
