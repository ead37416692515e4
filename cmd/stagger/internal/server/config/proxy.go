package config

import (
	"cmp"
	"time"

	"github.com/stagger/stagger/proxy"
)

// Proxy returns the settings that package proxy takes.
func (c *Config) Proxy() proxy.Config {
	p := proxy.Config{
		Upstreams: map[string]proxy.Upstream{}, CacheSize: int64(c.CacheSize), MaxAnswer: int64(c.MaxAnswer), MaxBody: int64(c.MaxBody),
		MaxDevices: c.MaxDevices, Store: c.Store, StorePrefix: c.StorePrefix, Replicas: c.Replicas,
	}
	for name, u := range c.Upstreams {
		out := proxy.Upstream{URL: u.URL, Concurrency: u.Concurrency, Queue: cmp.Or(time.Duration(u.Queue), -1), Timeout: time.Duration(u.Timeout)}
		for _, limit := range u.Limit {
			out.Limit = append(out.Limit, proxy.Limit(limit))
		}
		p.Upstreams[name] = out
	}
	for _, r := range c.Routes {
		out := proxy.Route{
			Path: r.Path, StripPath: r.StripPath, Upstream: r.Upstream, Weight: r.Weight, QuotaSignal: (*proxy.Signal)(r.QuotaSignal),
			TTL: time.Duration(r.TTL), Stale: cmp.Or(time.Duration(r.Stale), -1), Round: map[string]float64{},
			Drop: r.Drop, StaleIgnores: r.StaleIgnores, Headers: r.Headers, KeyHeaders: r.KeyHeaders, KeyParams: r.KeyParams,
			Token: Secret(r.TokenEnv), WakePeriod: time.Duration(r.WakePeriod),
		}
		for name, step := range r.Round {
			out.Round[name] = float64(step)
		}
		if k := r.Key; k != nil {
			out.Key = &proxy.Key{Value: Secret(k.Env), Query: k.Query, Header: k.Header, Prefix: k.Prefix}
		}
		p.Routes = append(p.Routes, out)
	}
	return p
}
