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

// A Route sends the requests under a path to an upstream.
type Route struct {
	// Path covers itself and all below it. The default is "/".
	Path string
	// StripPath leaves Path out of the upstream's URL.
	StripPath bool
	// Upstream is a name in Config.Upstreams. It may be empty if there is one.
	Upstream string
	// Weight is how much of the limit one call uses. The default is 1.
	Weight float64
	// QuotaSignal is an answer that means the same as 429.
	QuotaSignal *Signal

	// TTL is the lifetime of successful answers that state none. It is for an
	// upstream that knows nothing of caches, so with a TTL a read sends only
	// credentials, Headers and IgnoreHeaders upstream.
	TTL time.Duration
	// ForceTTL extends the TTL to answers that are marked private or no-cache,
	// or that set a cookie. They stay apart by credential, and the cookie is
	// never stored.
	ForceTTL bool
	// Stale is how long past its expiry a copy may stand in for an answer that
	// cannot be had. If it is negative, no copy does.
	Stale time.Duration

	// Round snaps query parameters to a grid, given as a step for each name.
	Round map[string]float64
	// Drop names query parameters to remove.
	Drop []string
	// StaleIgnores names query parameters in which a stand-in may differ.
	StaleIgnores []string
	// StaleRound is a coarser grid than Round. When a cell cannot be fetched,
	// the latest answer within its coarse cell stands in.
	StaleRound map[string]float64

	// Keep lists the fields to keep of a JSON answer, like Departure.time. A
	// path passes through arrays.
	// A 200 that has none of them counts as a failure.
	Keep []string
	// Rows lets callers who ask for a list from different times share one call.
	// It needs TTL, and a Keep that has the rows' times.
	Rows *Rows
	// UntilMidnight names a field of a JSON answer that holds its place's
	// seconds east of UTC. No copy is served after midnight there.
	UntilMidnight string

	// PostReads says that a POST is a read, as in GraphQL or JSON-RPC, and that
	// its body is part of the key. A body over 64 KiB passes the cache by.
	PostReads bool

	// Headers names further headers that go upstream on a route with a TTL.
	// Each is part of the cache key.
	Headers []string
	// IgnoreHeaders names headers that go upstream and do not change the
	// answer, so they are left out of the cache key.
	IgnoreHeaders []string
	// KeyHeaders and KeyParams name further headers and query parameters that
	// carry a caller's credential.
	KeyHeaders, KeyParams []string

	// Key is the upstream's own key. A route that adds one serves only reads.
	Key *Key
	// Token is what callers must show, as a bearer token or as Stagger-Token.
	Token string

	// WakePeriod gives each device a slot in this period, and tells it how
	// long to sleep.
	WakePeriod time.Duration
}

// Rows describe an API that answers with a list of rows from a given time on,
// such as a departure board. The proxy fetches one long list, and gives each
// caller the rows that it has asked for.
//
// A time is written 15:04, 15:04:05, as in RFC 3339 with or without an offset, or
// in Unix seconds.
type Rows struct {
	// List is the field that holds the rows. It is empty if the answer is a list.
	List string
	// Times are the fields that hold a row's time. The first that a row has
	// counts, so put the real time before the planned one.
	Times []string
	// Zone is the time zone of the upstream's clock, like Europe/Berlin.
	Zone string
	// TimeParam is the query parameter that says from when rows are wanted, and
	// DateParam, if there is one, says on which day, as 2006-01-02.
	TimeParam, DateParam string
	// Count and Minutes are the parameters that limit the list. One is needed.
	Count, Minutes Bound
}

// A Bound is a query parameter that limits a list of [Rows].
type Bound struct {
	Param string
	// Default is what the upstream assumes without it. Zero is no limit.
	Default int
	// Fetch is what the proxy asks for. It should cover what any caller asks for,
	// with the longest walk and the longest time that a copy stands in.
	Fetch int
}

// A Key is an upstream's secret, which the proxy adds to each call and masks in
// each answer.
type Key struct {
	Value string
	// Query or else Header names where it goes.
	Query, Header string
	// Prefix goes before it, as "Bearer " does.
	Prefix string
}

// A Signal is an upstream's own way of saying that the quota is used up: a
// status, and some text in the body.
type Signal struct {
	Status   int
	Contains string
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
