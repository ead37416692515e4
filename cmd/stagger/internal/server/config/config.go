// Package config holds the proxy's settings, reads them from YAML and checks
// them. docs/proxy.md describes each.
package config

import (
	"time"
)

// A Config is all the settings of one proxy.
type Config struct {
	Listen      string              `yaml:"listen"`
	Admin       string              `yaml:"admin"`
	TLSCert     string              `yaml:"tls_cert"`
	TLSKey      string              `yaml:"tls_key"`
	CacheSize   Size                `yaml:"cache_size"`
	MaxAnswer   Size                `yaml:"max_answer"`
	MaxBody     Size                `yaml:"max_body"`
	MaxDevices  int                 `yaml:"max_devices"`
	Store       string              `yaml:"store"`
	StorePrefix string              `yaml:"store_prefix"`
	Replicas    int                 `yaml:"replicas"`
	Upstreams   map[string]Upstream `yaml:"upstreams"`
	Routes      []Route             `yaml:"routes"`
}

// An Upstream is a server, and what it can take.
type Upstream struct {
	URL         string   `yaml:"url"`
	Limit       Limits   `yaml:"limit"`
	Concurrency int      `yaml:"concurrency"`
	Queue       Duration `yaml:"queue"`
	Timeout     Duration `yaml:"timeout"`
}

// A Route sends the requests under a path to an upstream.
type Route struct {
	Path         string          `yaml:"path"`
	StripPath    bool            `yaml:"strip_path"`
	Upstream     string          `yaml:"upstream"`
	Weight       float64         `yaml:"weight"`
	TTL          Duration        `yaml:"ttl"`
	Stale        Duration        `yaml:"stale"`
	Round        map[string]Grid `yaml:"round"`
	Drop         []string        `yaml:"drop"`
	StaleIgnores []string        `yaml:"stale_ignores"`
	Headers      []string        `yaml:"headers"`
	KeyHeaders   []string        `yaml:"key_headers"`
	KeyParams    []string        `yaml:"key_params"`
	Key          *Key            `yaml:"key"`
	TokenEnv     string          `yaml:"token_env"`
	QuotaSignal  *Signal         `yaml:"quota_signal"`
	WakePeriod   Duration        `yaml:"wake_period"`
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
		CacheSize:   256 << 20,
		MaxAnswer:   8 << 20,
		MaxBody:     32 << 20,
		MaxDevices:  1_000_000,
		StorePrefix: "stagger",
		Replicas:    1,
	}
}

// DefaultUpstream returns an upstream that lacks only its URL.
func DefaultUpstream() Upstream {
	return Upstream{
		Concurrency: 32,
		Queue:       Duration(8 * time.Second), // devices commonly give up after 10
		Timeout:     Duration(30 * time.Second),
	}
}

// DefaultRoute returns a route for every path.
func DefaultRoute() Route { return Route{Path: "/", Weight: 1, Stale: Duration(time.Hour)} }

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

// UpstreamOf returns the name of a route's upstream. A route need not name the
// only one.
func (c *Config) UpstreamOf(r Route) string {
	if r.Upstream == "" && len(c.Upstreams) == 1 {
		for name := range c.Upstreams {
			return name
		}
	}
	return r.Upstream
}

// Shared reports whether the store is Redis.
func (c *Config) Shared() bool { return c.Store != "" && c.Store != "memory" }
