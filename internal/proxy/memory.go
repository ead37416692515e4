package proxy

import (
	"os"
	"runtime/debug"

	"github.com/stagger/stagger/internal/proxy/config"
)

// TuneCollector suits Go's garbage collector to a process that is a proxy: it
// runs seldom while the cache is small, and as often as it must to keep the
// process near twice the cache's size. GOGC and GOMEMLIMIT overrule it.
func TuneCollector(c config.Config) {
	const base, perDevice = 64 << 20, 64
	limit := 2*int64(c.CacheSize) + base
	periods := map[config.Duration]bool{0: true}
	for _, r := range c.Routes {
		if !periods[r.WakePeriod] {
			periods[r.WakePeriod] = true
			limit += perDevice * int64(c.MaxDevices)
		}
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}
