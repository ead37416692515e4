// Package server is the process around a proxy: its addresses, certificate,
// logs, memory and admin pages.
package server

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/sync/errgroup"

	"github.com/stagger/stagger/cmd/stagger/internal/logqueue"
	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/proxy"
)

type server struct {
	log    *slog.Logger
	stderr *logqueue.Writer
	memory *memory
	proxy  *proxy.Proxy
	state  string // the proxy's folder, if it has one
}

// Check reports what else would stop a server with checked settings from
// starting, as far as that shows without the network.
func Check(c config.Config) error {
	_, err := loadTLS(c)
	return err
}

// Run serves until the context ends, and then lets requests in progress finish.
// It takes over the process's loggers and its garbage collector.
func Run(ctx context.Context, c config.Config, stderr io.Writer) error {
	s := &server{stderr: logqueue.New(stderr, droppedNotice), memory: newMemory()}
	defer s.stderr.Flush()
	s.log = slog.New(slog.NewJSONHandler(s.stderr, nil))
	log.SetOutput(io.Discard) // net/http would quote stray bytes from an upstream there
	logging.Disable()         // go-redis would print a line for every failed dial

	secure, err := loadTLS(c)
	if err != nil {
		return err
	}
	// Binding comes first, so that a taken address costs nothing in the store.
	frontFiles, adminFiles := shareFiles(maxFiles())
	front, err := listen(ctx, c.Listen, frontFiles, s.log)
	if err != nil {
		return err
	}
	defer front.Close()
	scheme := "http"
	if secure != nil {
		scheme = "https"
	}
	addresses := []any{"address", front.Addr().String(), "scheme", scheme}
	var admin *port
	if c.Admin != "" {
		if admin, err = listen(ctx, c.Admin, adminFiles, s.log); err != nil {
			return err
		}
		defer admin.Close()
		addresses = append(addresses, "admin", admin.Addr().String())
	}
	if err := s.openProxy(s.proxyConfig(c)); err != nil {
		return err
	}
	defer s.log.Info("stopped")
	defer s.proxy.Close()

	group, ctx := errgroup.WithContext(ctx)
	go s.memory.tuneCollector(ctx)
	s.log.Info("listening", append(addresses, "state", s.state)...)
	group.Go(func() error { return front.serve(ctx, s.proxy, secure) })
	if admin != nil {
		group.Go(func() error { return admin.serve(ctx, s.adminPages(), nil) })
	}
	return group.Wait()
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
