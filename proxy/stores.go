package proxy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
	"github.com/stagger/stagger/proxy/internal/slots"
)

// openStores opens the places where state lasts, and what lives in them.
func (p *Proxy) openStores(c Config) (err error) {
	if err := c.checkLimitsLast(); err != nil {
		return err
	}
	if c.usesFolder() {
		if p.folder, err = disk.Open(c.State, p.log); err != nil {
			return unusableFolder(err)
		}
	}
	switch {
	case c.usesRedis():
		if p.redis, err = redis.Open(c.Store, c.StorePrefix, p.log); err != nil {
			return err
		}
		p.cache = cache.NewShared(c.CacheSize, p.redis, p.folder)
	case c.usesFolder():
		if p.cache, err = cache.NewInFolder(c.CacheSize, p.folder, p.log); err != nil {
			return unusableFolder(err)
		}
	default:
		p.cache = cache.New(c.CacheSize)
	}
	p.slots = slots.New(slots.Config{MaxDevices: c.MaxDevices, Redis: p.redis, Disk: p.folder})
	return nil
}

func unusableFolder(err error) error {
	return &ConfigError{"state", "cannot be used: " + err.Error()}
}

// checkLimitsLast refuses a limit that each restart would spend anew, unless
// that is what was chosen. A process takes too long to restart for a limit of
// some seconds to suffer.
func (c Config) checkLimitsLast() error {
	if c.Store != "" || c.State != "" {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.Upstreams)) {
		for _, l := range c.Upstreams[name].Limit {
			if l.Per >= time.Minute {
				problem := `is missing, so each restart would spend the limit %s anew; name a folder, or choose the store "memory"`
				return &ConfigError{"state", fmt.Sprintf(problem, units.Limit(l))}
			}
		}
	}
	return nil
}
