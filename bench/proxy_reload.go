package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stagger/stagger/internal/fake"
)

// measureReloads changes the file each time, while callers ask for cached keys,
// and in herds for new ones.
func measureReloads(b *bench) error {
	const reloads = 100
	o := startOrigin(fake.Slow(originDelay, document(smallAnswer, "")))
	defer o.Close()
	file := filepath.Join(b.dir, "reload.yaml")
	write := func(version int) error {
		const text = "upstreams: {api: {url: %q, limit: %d/d}}\nroutes: [{path: /item, ttl: 1h}, {path: /v%d, ttl: 1h}]\n"
		return os.WriteFile(file, fmt.Appendf(nil, text, o.URL, 100_000+version, version), 0o600)
	}
	if err := write(0); err != nil {
		return err
	}
	s, err := startProxyWith(b.stagger, "--config", file)
	if err != nil {
		return err
	}
	defer s.stop()

	var version, requests, failed atomic.Int64
	var asked sync.Map
	var callers sync.WaitGroup
	end := time.Now().Add(2 * time.Minute)
	for i := range 32 {
		c, err := dial(s.addr)
		if err != nil {
			return err
		}
		callers.Go(func() {
			defer c.Close()
			for ; version.Load() <= reloads && time.Now().Before(end); requests.Add(1) {
				key := i % 2 * int(version.Load())
				if asked.Store(key, true); c.get(keyPath(key)).status != http.StatusOK {
					failed.Add(1)
				}
			}
		})
	}
	for v := 1; v <= reloads && err == nil; v++ {
		if err = write(v); err == nil {
			err = reload(s, "/v"+strconv.Itoa(v))
		}
		version.Add(1)
	}
	version.Store(reloads + 1)
	callers.Wait()
	needed := reloads // one for each new route
	for range asked.Range {
		needed++
	}
	row("100 reloads under load", fmt.Sprintf("%d of %d requests failed; %d extra calls", failed.Load(), requests.Load(), len(o.Calls())-needed))
	return err
}

// reload waits until the server has a route for path.
func reload(s *server, path string) error {
	if err := s.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	for range 1000 {
		if getOnce(s.addr, path).status == http.StatusOK {
			return nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	return fmt.Errorf("a reload did not bring the route %s", path)
}
