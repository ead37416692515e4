package proxy

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/internal/units"
	upstream "github.com/stagger/stagger/proxy/internal/gate"
	"github.com/stagger/stagger/proxy/internal/redis"
	"github.com/stagger/stagger/proxy/internal/slots"
	"github.com/stagger/stagger/proxy/internal/store"
)

// A backend makes the state that replicas could share: in Redis if there is a
// link, and otherwise in memory.
type backend struct {
	store  store.Store
	memory *store.Memory
	link   *redis.Conn
	slots  *slots.Tables
}

func newBackend(c Config, log *slog.Logger) (*backend, error) {
	b := &backend{}
	if c.usesRedis() {
		var err error
		if b.link, err = redis.Open(c.Store, c.StorePrefix, log); err != nil {
			return nil, err
		}
	}
	b.memory = store.NewMemory(uint64(c.CacheSize))
	if b.store = b.memory; b.link != nil {
		b.store = store.NewRedis(b.memory, b.link)
	}
	b.slots = slots.New(slots.Config{MaxDevices: c.MaxDevices, Redis: b.link})
	return b, nil
}

func (b *backend) gate(c *Config, name string) *upstream.Gate {
	u := c.Upstreams[name]
	var limits []units.Limit
	for _, limit := range u.Limit {
		limits = append(limits, units.Limit(limit))
	}
	limits = strictest(limits)
	concurrency := max(u.Concurrency/c.Replicas, 1)
	if b.link == nil {
		return upstream.NewGate(limits, concurrency, upstream.NewMemoryQuota(limits), upstream.NewMemoryPauses())
	}

	shared := upstream.Shared{
		Name: digest(name + " " + strings.TrimSuffix(u.URL, "/")), Limits: limits,
		Replicas: c.Replicas, Unit: 1, Timeout: time.Duration(u.Timeout),
	}
	for _, r := range c.Routes {
		if r.Upstream == name {
			shared.Unit = max(shared.Unit, upstream.WeightOf(r.Weight))
		}
	}
	quota := upstream.NewMemoryQuota(nil)
	if len(limits) > 0 {
		quota = upstream.NewRedisQuota(b.link, shared)
	}
	return upstream.NewGate(limits, concurrency, quota, upstream.NewRedisPauses(b.link, shared.Name))
}

// strictest keeps one limit for each span.
func strictest(limits []units.Limit) []units.Limit {
	sorted := slices.SortedFunc(slices.Values(limits), func(a, b units.Limit) int {
		return cmp.Or(cmp.Compare(a.Per, b.Per), cmp.Compare(a.Count, b.Count))
	})
	return slices.CompactFunc(sorted, func(a, b units.Limit) bool { return a.Per == b.Per })
}

func (b *backend) disconnect() {
	b.slots.Close()
	if b.link != nil {
		b.link.Close()
	}
	b.memory.Close()
}
