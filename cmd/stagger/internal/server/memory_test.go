package server

import (
	"log/slog"
	"math"
	"testing"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
)

func TestMemoryStaysWithinTheContainer(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct{ container, needed, cache, limit uint64 }{
		{math.MaxInt64 / mib, 10, 256, 560},
		{math.MaxInt64 / mib, 1000, 256, 1250},
		{1000, 10, 256, 560},
		{1000, 800, 256, 900},
		{200, 10, 76, 180},
		{60, 10, 24, 54},
	} {
		m := &memoryBudget{container: c.container * mib}
		cache := m.fit(256*mib, slog.New(slog.DiscardHandler))
		m.setCache(int64(cache))
		if limit := m.limit(c.needed*mib) / mib; cache != config.Size(c.cache*mib) || limit != c.limit {
			t.Errorf("%+v: got a cache of %d MiB and a limit of %d", c, cache/mib, limit)
		}
	}
}
