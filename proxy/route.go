package proxy

import "time"

// A Route sends the requests under a path to an upstream.
//
// The tags are the keys of the stagger command's file. The command reads the
// fields that are tagged "-" itself, as a file writes them in another way.
type Route struct {
	// Path covers itself and all below it. The default is "/".
	Path string `yaml:"path"`
	// StripPath leaves Path out of the upstream's URL.
	StripPath bool `yaml:"strip_path"`
	// Upstream is a name in Config.Upstreams. It may be empty if there is one.
	Upstream string `yaml:"upstream"`
	// Weight is how much of the limit one call uses. The default is 1.
	Weight float64 `yaml:"weight"`
	// QuotaSignal is an answer that means the same as 429.
	QuotaSignal *Signal `yaml:"quota_signal"`

	// TTL is the lifetime of successful answers that state none. It is for an
	// upstream that knows nothing of caches, so with a TTL a read sends only
	// credentials, Headers and IgnoreHeaders upstream.
	TTL time.Duration `yaml:"-"`
	// ForceTTL extends the TTL to answers that are marked private or no-cache,
	// or that set a cookie. They stay apart by credential, and the cookie is
	// never stored.
	ForceTTL bool `yaml:"force_ttl"`
	// Stale is how long past its expiry a copy may stand in for an answer that
	// cannot be had. If it is negative, no copy does.
	Stale time.Duration `yaml:"-"`

	// Round snaps query parameters to a grid, given as a step for each name.
	Round map[string]float64 `yaml:"round"`
	// Drop names query parameters to remove.
	Drop []string `yaml:"drop"`
	// StaleIgnores names query parameters in which a stand-in may differ.
	StaleIgnores []string `yaml:"stale_ignores"`
	// StaleRound is a coarser grid than Round. When a cell cannot be fetched,
	// the latest answer within its coarse cell stands in.
	StaleRound map[string]float64 `yaml:"stale_round"`

	// Keep lists the fields to keep of a JSON answer, like Departure.time. A
	// path passes through arrays. A 200 that has none of them is a failure.
	Keep []string `yaml:"keep"`
	// Rows lets callers who ask for a list from different times share one call.
	// It needs TTL, and a Keep that has the rows' times.
	Rows *Rows `yaml:"rows"`
	// UntilMidnight names a field of a JSON answer that holds its place's
	// seconds east of UTC. No copy is served after midnight there.
	UntilMidnight string `yaml:"until_midnight"`

	// PostReads says that a POST is a read, as in GraphQL or JSON-RPC, and that
	// its body is part of the key. A body over 64 KiB is not cached.
	PostReads bool `yaml:"post_reads"`

	// Headers names further headers that go upstream on a route with a TTL.
	// Each is part of the cache key.
	Headers []string `yaml:"headers"`
	// IgnoreHeaders names headers that go upstream and do not change the
	// answer, so they are left out of the cache key.
	IgnoreHeaders []string `yaml:"ignore_headers"`
	// KeyHeaders and KeyParams name further headers and query parameters that
	// carry a caller's credential.
	KeyHeaders []string `yaml:"key_headers"`
	KeyParams  []string `yaml:"key_params"`

	// Key is the upstream's own key. A route that adds one serves only reads.
	Key *Key `yaml:"-"`
	// Token is what callers must show, as a bearer token or as Stagger-Token.
	Token string `yaml:"-"`

	// WakePeriod gives each device a slot in this period, and tells it how
	// long to sleep.
	WakePeriod time.Duration `yaml:"-"`
}

// Rows describe an API that answers with a list of rows from a given time on,
// such as a departure board. The proxy fetches one long list, and gives each
// caller the rows that it has asked for.
//
// A time is written 15:04, 15:04:05, as in RFC 3339 with or without an offset, or
// in Unix seconds.
type Rows struct {
	// List is the field that holds the rows. It is empty if the answer is a list.
	List string `yaml:"list"`
	// Times are the fields that hold a row's time. The first that a row has
	// counts, so put the real time before the planned one.
	Times []string `yaml:"times"`
	// Zone is the time zone of the upstream's clock, like Europe/Berlin.
	Zone string `yaml:"zone"`
	// TimeParam is the query parameter that says from when rows are wanted, and
	// DateParam, if there is one, says on which day, as 2006-01-02.
	TimeParam string `yaml:"time_param"`
	DateParam string `yaml:"date_param"`
	// Count and Minutes are the parameters that limit the list. One is needed.
	Count   Bound `yaml:"count"`
	Minutes Bound `yaml:"minutes"`
}

// A Bound is a query parameter that limits a list of [Rows].
type Bound struct {
	Param string `yaml:"param"`
	// Default is what the upstream assumes without it. Zero is no limit.
	Default int `yaml:"default"`
	// Fetch is what the proxy asks for. It should cover what any caller asks for,
	// with the longest walk and the longest time that a copy stands in.
	Fetch int `yaml:"fetch"`
}

// A Key is an upstream's secret, which the proxy adds to each call and masks in
// each answer.
type Key struct {
	Value string `yaml:"-"`
	// Query or else Header names where it goes.
	Query  string `yaml:"query"`
	Header string `yaml:"header"`
	// Prefix goes before it, as "Bearer " does.
	Prefix string `yaml:"prefix"`
}

// A Signal is an upstream's own way of saying that the quota is used up: a
// status, and some text in the body.
type Signal struct {
	Status   int    `yaml:"status"`
	Contains string `yaml:"contains"`
}
