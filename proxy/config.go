package proxy

import (
	"cmp"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/stagger/stagger/proxy/internal/upstream"
)

// What a zero stands for in a Config.
const (
	DefaultCacheSize   = 256 << 20
	DefaultMaxAnswer   = 8 << 20
	DefaultMaxBody     = 32 << 20
	DefaultMaxDevices  = 1_000_000
	DefaultStorePrefix = "stagger"
	DefaultConcurrency = upstream.DefaultConcurrency
	DefaultQueue       = 8 * time.Second // devices commonly give up after 10
	DefaultTimeout     = 30 * time.Second
	DefaultPause       = 2 * time.Second
	DefaultStale       = time.Hour
)

// A Config is all the settings of a proxy. Only Upstreams and Routes are
// required: a zero value elsewhere is the default. The fields are named after
// the keys of the stagger command's file.
//
// A proxy keeps the maps and slices that it is given, so do not change them.
type Config struct {
	// Upstreams are the servers to call, by a name that logs and metrics use.
	Upstreams map[string]Upstream
	// Routes say which requests go where. The longest matching path wins, and
	// a request that matches none gets 404.
	Routes []Route

	// CacheSize is the memory for cached answers, in bytes.
	CacheSize int64
	// MaxAnswer is the size of the largest answer to cache. Larger ones, and
	// those over a quarter of CacheSize, are streamed.
	MaxAnswer int64
	// MaxBody is the size of the largest request body. Larger ones get 413.
	// If it is negative, no body is accepted.
	MaxBody int64
	// MaxDevices is the most devices that get a wake slot, for each period.
	MaxDevices int

	// State is the folder in which quota, pauses, copies and wake slots outlast
	// a restart. If it is empty nothing is written, and New refuses a limit that
	// spans a minute or more unless there is a Store.
	State string
	// Store is a redis:// or rediss:// URL through which replicas share
	// answers, quota, pauses and wake slots, or "memory" to keep nothing
	// outside the process, not even in State.
	Store string
	// StorePrefix is the first part of every key in Redis.
	StorePrefix string
	// Replicas is how many proxies share the Store. They divide each upstream's
	// Concurrency among them. Limits hold whatever their number.
	Replicas int

	// Logger gets failures and changes of state, never a request's path, query
	// or header values. If it is nil, slog.Default() does.
	Logger *slog.Logger
}

// An Upstream is a server, and what it can take.
type Upstream struct {
	// URL is the base to which each request's path is added.
	URL string
	// Limit holds the upstream's rate limits, all of which apply.
	Limit []Limit
	// Concurrency is the most calls at once. If it is zero, DefaultConcurrency
	// applies, and calls that hang make way for others.
	Concurrency int
	// Queue is how long a miss may wait for its turn. If it is negative, a miss
	// does not wait.
	Queue time.Duration
	// Timeout is how long a call may take.
	Timeout time.Duration
	// Pause is how long to wait after a 429 or a QuotaSignal that names no
	// length. It doubles while the upstream goes on refusing.
	Pause time.Duration
	// SendHeaders are set on every call, in place of the caller's own.
	SendHeaders http.Header
	// Transport makes the calls, beneath the limits. If it is nil, the proxy
	// has connections of its own.
	Transport http.RoundTripper
}

// A Limit allows calls that weigh Count in all, in any span of length Per.
type Limit struct {
	Count int
	Per   time.Duration
}

// withDefaults fills in the zero values, and leaves c's map and slices alone.
func (c Config) withDefaults() Config {
	c.CacheSize = cmp.Or(c.CacheSize, DefaultCacheSize)
	c.MaxAnswer = cmp.Or(c.MaxAnswer, DefaultMaxAnswer)
	c.MaxBody = max(cmp.Or(c.MaxBody, DefaultMaxBody), 0)
	c.MaxDevices = cmp.Or(c.MaxDevices, DefaultMaxDevices)
	c.StorePrefix = cmp.Or(c.StorePrefix, DefaultStorePrefix)
	c.Replicas = cmp.Or(c.Replicas, 1)
	c.Logger = cmp.Or(c.Logger, slog.Default())

	var only string
	c.Upstreams = maps.Clone(c.Upstreams)
	for name, u := range c.Upstreams {
		u.Queue = max(cmp.Or(u.Queue, DefaultQueue), 0)
		u.Timeout = cmp.Or(u.Timeout, DefaultTimeout)
		c.Upstreams[name] = u
		if len(c.Upstreams) == 1 {
			only = name
		}
	}
	c.Routes = slices.Clone(c.Routes)
	for i := range c.Routes {
		r := &c.Routes[i]
		r.Path = cmp.Or(r.Path, "/")
		r.Upstream = cmp.Or(r.Upstream, only)
		r.Weight = cmp.Or(r.Weight, 1)
		r.Stale = max(cmp.Or(r.Stale, DefaultStale), 0)
	}
	return c
}

func (c Config) usesFolder() bool { return c.State != "" && c.Store != "memory" }
func (c Config) usesRedis() bool  { return c.Store != "" && c.Store != "memory" }
