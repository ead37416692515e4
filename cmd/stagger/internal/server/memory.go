package server

import (
	"context"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
)

const (
	liveHeap = "/gc/heap/live:bytes"
	stacks   = "/memory/classes/heap/stacks:bytes"

	// overhead is what the process may use beyond twice its cache. With the
	// program's own code it comes to under 100 MB.
	overhead = 48 << 20
)

// A memoryBudget keeps the process within twice its cache plus the overhead, and
// within its container.
type memoryBudget struct {
	container uint64 // the cgroup's limit
	cache     atomic.Uint64
}

func newMemoryBudget() *memoryBudget {
	limit, err := memlimit.FromCgroup()
	if err != nil { // there is none
		limit = math.MaxInt64
	}
	return &memoryBudget{container: limit}
}

// fit returns the cache size to use. One that would get the process killed is
// cut down.
func (m *memoryBudget) fit(wanted config.Size, log *slog.Logger) config.Size {
	size := min(wanted, config.Size(max(m.container/2, overhead)-overhead/2))
	if size < wanted {
		log.Warn("cache_size is cut to fit the memory limit of the container", "wanted", wanted.String(), "cache_size", size.String())
	}
	return size
}

func (m *memoryBudget) setCache(size int64) { m.cache.Store(uint64(size)) }

// tuneCollector has Go's garbage collector run seldom while the cache is small,
// and as often as it must when it is not, until the context ends. GOGC and
// GOMEMLIMIT overrule it.
func (m *memoryBudget) tuneCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(400)
	adjust := func() { debug.SetMemoryLimit(int64(m.limit(runtimeBytes(liveHeap) + runtimeBytes(stacks)))) }
	adjust()
	every(ctx, 250*time.Millisecond, adjust)
}

// limit grows if many connections or devices need more, or the collector would
// never rest. It stays within the container's all the same.
func (m *memoryBudget) limit(needed uint64) uint64 {
	return min(max(2*m.cache.Load()+overhead, needed*5/4), m.container/10*9)
}

func runtimeBytes(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
