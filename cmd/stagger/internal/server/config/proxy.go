package config

import (
	"cmp"
	"net/http"
	"time"

	"github.com/stagger/stagger/proxy"
)

// none is how a proxy.Config says zero, where its own zero is a default.
const none = -1

// Proxy returns the settings that package proxy takes.
func (c *Config) Proxy() proxy.Config {
	p := proxy.Config{
		Upstreams: map[string]proxy.Upstream{},
		CacheSize: int64(c.CacheSize), MaxAnswer: int64(c.MaxAnswer), MaxBody: cmp.Or(int64(c.MaxBody), none), MaxDevices: c.MaxDevices,
		State: c.State, Store: c.Store, StorePrefix: c.StorePrefix, Replicas: c.Replicas,
	}
	for name, u := range c.Upstreams {
		p.Upstreams[name] = u.proxy()
	}
	for _, r := range c.Routes {
		p.Routes = append(p.Routes, r.proxy())
	}
	return p
}

func (u *Upstream) proxy() proxy.Upstream {
	p := proxy.Upstream{
		URL: u.URL, SendHeaders: http.Header{},
		Queue: cmp.Or(time.Duration(u.Queue), none), Timeout: time.Duration(u.Timeout), Pause: time.Duration(u.Pause),
	}
	if u.Concurrency != nil {
		p.Concurrency = *u.Concurrency
	}
	for _, limit := range u.Limit {
		p.Limit = append(p.Limit, proxy.Limit(limit))
	}
	for name, value := range u.SendHeaders {
		p.SendHeaders.Add(name, value)
	}
	return p
}

func (r *Route) proxy() proxy.Route {
	p := r.Route
	p.TTL, p.Stale, p.WakePeriod = time.Duration(r.TTL), cmp.Or(time.Duration(r.Stale), none), time.Duration(r.WakePeriod)
	p.Token = secret(r.TokenEnv)
	if r.Key != nil {
		p.Key = new(r.Key.Key)
		p.Key.Value = secret(r.Key.Env)
	}
	return p
}
