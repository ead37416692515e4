package proxy

import (
	"crypto/sha256"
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
		p.cache = cache.NewShared(c.CacheSize, p.redis)
	case c.usesFolder():
		p.cache = p.openCacheOnDisk(c)
	default:
		p.cache = cache.New(c.CacheSize)
	}
	p.slots = slots.New(slots.Config{MaxDevices: c.MaxDevices, Redis: p.redis, Disk: p.folder, Name: c.fileName("slots"), Log: p.log})
	return nil
}

// openCacheOnDisk does without the disk if it must. That costs only copies.
func (p *Proxy) openCacheOnDisk(c Config) *cache.Cache {
	file, err := p.folder.Own(c.fileName("copies"))
	if err != nil {
		p.log.Error("copies cannot be kept in the state folder, and will not outlast a restart", "error", err)
		return cache.New(c.CacheSize)
	}
	return cache.NewOnDisk(c.CacheSize, file)
}

// fileName tells apart the proxies that share a folder, so that each finds its
// own files again. It goes by the first route's upstream alone, which stays the
// same as routes are added.
func (c Config) fileName(kind string) string {
	sum := sha256.Sum256([]byte(c.Upstreams[c.Routes[0].Upstream].URL))
	return fmt.Sprintf("%s-%x", kind, sum[:6])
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
