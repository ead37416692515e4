package proxy

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/stagger/stagger/internal/proxy/config"
)

const (
	liveHeap = "/gc/heap/live:bytes"
	stacks   = "/memory/classes/heap/stacks:bytes"
)

// TuneCollector suits Go's garbage collector to a process that is a proxy, until
// the context ends. It runs seldom while the cache is small, and as often as it
// must to keep the process near twice the cache's size. GOGC and GOMEMLIMIT
// overrule it.
func TuneCollector(ctx context.Context, cache config.Size) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(400)
	for {
		// Many connections or devices can need more than that. The limit gives
		// way to them, or the collector would never rest.
		needed := runtimeBytes(liveHeap) + runtimeBytes(stacks)
		debug.SetMemoryLimit(int64(max(2*uint64(cache)+64<<20, needed*3/2)))
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

func runtimeBytes(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
