package slots

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
)

// A Config says how large tables may grow, and where they are kept.
type Config struct {
	MaxDevices int          // in each table
	Redis      *redis.Conn  // shares the tables between replicas, unless nil
	Disk       *disk.Folder // without Redis, makes them outlast the process, unless nil
}

// Tables are the tables of one proxy. Routes with the same period share one.
type Tables struct {
	config     Config
	maxDevices atomic.Int64
	closed     chan struct{}
	background sync.WaitGroup

	mu       sync.Mutex
	byPeriod map[time.Duration]*Table
	name     string
	urls     []string
}

// New returns a set with no tables yet.
func New(c Config) *Tables {
	t := &Tables{config: c, closed: make(chan struct{}), byPeriod: map[time.Duration]*Table{}}
	t.SetMaxDevices(c.MaxDevices)
	return t
}

// SetMaxDevices changes the bound on each table. It takes no slot away.
func (t *Tables) SetMaxDevices(n int) { t.maxDevices.Store(int64(n)) }

// SetFiles names the files of the tables that are yet to be made. Proxies that
// give the same name share them. The URLs are those of the proxy's upstreams.
func (t *Tables) SetFiles(name string, urls []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.name, t.urls = name, urls
}

// For returns the table of a period, which must be a whole number of seconds.
func (t *Tables) For(period time.Duration) *Table {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byPeriod[period] == nil {
		t.byPeriod[period] = &Table{period, t.newStore(period)}
	}
	return t.byPeriod[period]
}

func (t *Tables) newStore(period time.Duration) store {
	m := newMemoryStore(period, &t.maxDevices)
	if t.config.Redis != nil {
		r := newRedisStore(m, t.config.Redis)
		t.background.Go(func() { t.keepInSync(r.sync) })
		return r
	}
	if t.config.Disk == nil {
		return m
	}
	s := newDiskStore(m, t.config.Disk, t.name, t.urls)
	t.background.Go(func() { t.keepInSync(s.sync) })
	return s
}

// keepInSync calls sync once a second, and at Close.
func (t *Tables) keepInSync(sync func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for last := false; !last; sync() {
		select {
		case <-ticker.C:
		case <-t.closed:
			last = true
		}
	}
}

// Close saves what has not been saved, and ends the work in the background.
func (t *Tables) Close() {
	close(t.closed)
	t.background.Wait()
}
