// Package config holds the settings of "stagger proxy" as users write them, and
// reads them from YAML. docs/proxy.md describes each.
//
// They differ from a proxy.Config in three ways: they include the server's own,
// secrets are the names of variables, and a zero means zero, not the default.
package config

import (
	"github.com/stagger/stagger/proxy"
)

// A Config is all the settings of one proxy.
type Config struct {
	Listen      string              `yaml:"listen"`
	Admin       string              `yaml:"admin"`
	TLSCert     string              `yaml:"tls_cert"`
	TLSKey      string              `yaml:"tls_key"`
	AccessLog   string              `yaml:"access_log"`
	CacheSize   Size                `yaml:"cache_size"`
	MaxAnswer   Size                `yaml:"max_answer"`
	MaxBody     Size                `yaml:"max_body"`
	MaxDevices  int                 `yaml:"max_devices"`
	State       string              `yaml:"state"`
	Store       string              `yaml:"store"`
	StorePrefix string              `yaml:"store_prefix"`
	Replicas    int                 `yaml:"replicas"`
	Upstreams   map[string]Upstream `yaml:"upstreams"`
	Routes      []Route             `yaml:"routes"`
}

// An Upstream is a server, and what it can take.
type Upstream struct {
	URL         string            `yaml:"url"`
	Limit       Limits            `yaml:"limit"`
	Concurrency *int              `yaml:"concurrency"` // nil unless stated
	Queue       Duration          `yaml:"queue"`
	Timeout     Duration          `yaml:"timeout"`
	Pause       Duration          `yaml:"pause"`
	SendHeaders map[string]string `yaml:"send_headers"`
}

// A Route sends the requests under a path to an upstream.
type Route struct {
	Path          string   `yaml:"path"`
	StripPath     bool     `yaml:"strip_path"`
	Upstream      string   `yaml:"upstream"`
	Weight        float64  `yaml:"weight"`
	TTL           Duration `yaml:"ttl"`
	ForceTTL      bool     `yaml:"force_ttl"`
	Stale         Duration `yaml:"stale"`
	Round         Grids    `yaml:"round"`
	StaleRound    Grids    `yaml:"stale_round"`
	Drop          []string `yaml:"drop"`
	StaleIgnores  []string `yaml:"stale_ignores"`
	Keep          []string `yaml:"keep"`
	Rows          *Rows    `yaml:"rows"`
	UntilMidnight string   `yaml:"until_midnight"`
	PostReads     bool     `yaml:"post_reads"`
	Headers       []string `yaml:"headers"`
	IgnoreHeaders []string `yaml:"ignore_headers"`
	KeyHeaders    []string `yaml:"key_headers"`
	KeyParams     []string `yaml:"key_params"`
	Key           *Key     `yaml:"key"`
	TokenEnv      string   `yaml:"token_env"`
	QuotaSignal   *Signal  `yaml:"quota_signal"`
	WakePeriod    Duration `yaml:"wake_period"`
}

// Rows describe an API that answers with a list of rows from a given time on.
type Rows struct {
	List      string   `yaml:"list"`
	Times     []string `yaml:"times"`
	Zone      string   `yaml:"zone"`
	TimeParam string   `yaml:"time_param"`
	DateParam string   `yaml:"date_param"`
	Count     Bound    `yaml:"count"`
	Minutes   Bound    `yaml:"minutes"`
}

// A Bound is a query parameter that limits a list of rows.
type Bound struct {
	Param   string `yaml:"param"`
	Default int    `yaml:"default"`
	Fetch   int    `yaml:"fetch"`
}

// A Key is an upstream's secret, which the proxy adds to each request as a
// query parameter or as a header.
type Key struct {
	Env    string `yaml:"env"`
	Query  string `yaml:"query"`
	Header string `yaml:"header"`
	Prefix string `yaml:"prefix"`
}

// A Signal is an upstream's own way of saying that the quota is used up.
type Signal struct {
	Status   int    `yaml:"status"`
	Contains string `yaml:"contains"`
}

// Default returns the default settings, without upstreams or routes.
func Default() Config {
	return Config{
		Listen:      "127.0.0.1:8080",
		CacheSize:   proxy.DefaultCacheSize,
		MaxAnswer:   proxy.DefaultMaxAnswer,
		MaxBody:     proxy.DefaultMaxBody,
		MaxDevices:  proxy.DefaultMaxDevices,
		StorePrefix: proxy.DefaultStorePrefix,
		Replicas:    1,
	}
}

// DefaultUpstream returns an upstream that lacks only its URL.
func DefaultUpstream() Upstream {
	return Upstream{Queue: Duration(proxy.DefaultQueue), Timeout: Duration(proxy.DefaultTimeout), Pause: Duration(proxy.DefaultPause)}
}

// DefaultRoute returns a route for every path.
func DefaultRoute() Route { return Route{Path: "/", Weight: 1, Stale: Duration(proxy.DefaultStale)} }

// UnmarshalYAML starts from the defaults.
func (u *Upstream) UnmarshalYAML(decode func(any) error) error {
	type plain Upstream
	*u = DefaultUpstream()
	return decode((*plain)(u))
}

// UnmarshalYAML starts from the defaults.
func (r *Route) UnmarshalYAML(decode func(any) error) error {
	type plain Route
	*r = DefaultRoute()
	return decode((*plain)(r))
}
