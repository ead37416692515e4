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

// A Route is a proxy.Route, and those of its settings that a file writes in
// another way.
type Route struct {
	proxy.Route `yaml:",inline"`

	TTL        Duration `yaml:"ttl"`
	Stale      Duration `yaml:"stale"`
	WakePeriod Duration `yaml:"wake_period"`
	Key        *Key     `yaml:"key"`
	TokenEnv   string   `yaml:"token_env"`
}

// A Key is a proxy.Key, whose value is in an environment variable.
type Key struct {
	proxy.Key `yaml:",inline"`

	Env string `yaml:"env"`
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
func DefaultRoute() Route {
	return Route{Route: proxy.Route{Path: "/", Weight: 1}, Stale: Duration(proxy.DefaultStale)}
}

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
