package proxy

import (
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/route"
	"github.com/stagger/stagger/proxy/internal/rows"
	"github.com/stagger/stagger/proxy/internal/slots"
	"github.com/stagger/stagger/proxy/internal/trim"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// settings are a Config, made ready for requests. They do not change.
type settings struct {
	config    Config
	table     *route.Table
	endpoints []*endpoint // in the order of config.Routes
	targets   map[string]*target
}

// An endpoint is a route, joined to the layers beneath it.
type endpoint struct {
	Route
	rules    cache.Rules
	target   *target
	slots    *slots.Table // nil without a wake period
	maxBody  int64
	rowsName string
	// returnRate is how many refused callers are told to come back each second.
	returnRate float64

	counts *routeCounts
	advice *advisor
}

// apply makes c the proxy's settings.
func (p *Proxy) apply(c Config) error {
	s := &settings{config: c}
	var err error
	if s.targets, err = p.targetsFor(c); err != nil {
		return err
	}
	routes := make([]route.Spec, len(c.Routes))
	for i, r := range c.Routes {
		routes[i] = c.routeSpec(r)
	}
	old := p.settings.Load()
	if old == nil {
		old = &settings{}
	}
	s.table = route.NewTable(routes, old.table)
	s.endpoints = make([]*endpoint, len(routes))
	for _, r := range s.table.Routes {
		s.endpoints[r.Index] = p.newEndpoint(s, r)
	}
	p.cache.Resize(c.CacheSize)
	p.slots.SetMaxDevices(c.MaxDevices)
	p.attachStores(s)
	p.settings.Store(s)
	for _, e := range s.endpoints {
		if slices.ContainsFunc(old.endpoints, e.changesLifetimesOf) {
			p.cache.Retime(&e.rules)
		}
	}
	return nil
}

// changesLifetimesOf reports whether e is an old endpoint's route, with other
// settings for how long copies last.
func (e *endpoint) changesLifetimesOf(old *endpoint) bool {
	return e.rules.Route == old.rules.Route && (e.rules.Policy != old.rules.Policy || e.UntilMidnight != old.UntilMidnight)
}

func (p *Proxy) newEndpoint(s *settings, r *route.Route) *endpoint {
	c := &s.config
	e := &endpoint{Route: c.Routes[r.Index], maxBody: max(c.MaxBody, 0)}
	u := c.Upstreams[e.Upstream]
	e.target, e.returnRate = s.targets[e.Upstream], returnRate(u.Limit, e.Weight)
	e.counts = p.metrics.route(e.Path)
	e.advice = newAdvisor(e.Route, e.counts, p.log)
	e.rules = cache.Rules{
		Route:     r.ID(),
		Policy:    httpcache.Policy{TTL: e.TTL, ForceTTL: e.ForceTTL, Stale: e.Stale},
		MaxAnswer: min(c.MaxAnswer, c.CacheSize/4),
		Upstream:  e.target,
		Patience:  u.Queue + u.Timeout,
		Varies:    r.Varies,
		Nearby:    len(e.StaleRound) > 0,
		Uncached:  e.advice.uncached,
		Calling:   e.counts.health.calling,

		OffsetField: e.UntilMidnight,
	}
	if len(e.Keep) > 0 {
		e.rules.Keep = trim.FieldsOf(e.Keep)
	}
	if r := e.Rows; r != nil {
		zone, _ := time.LoadLocation(r.Zone) // Check has loaded it
		e.rowsName = rowsName(r)
		e.rules.Rows = &rows.Layout{
			List: r.List, Times: r.Times, Zone: zone, TimeParam: r.TimeParam, DateParam: r.DateParam,
			Count: rows.Bound(r.Count), Minutes: rows.Bound(r.Minutes),
		}
	}
	if e.WakePeriod > 0 {
		e.slots = p.slots.For(e.WakePeriod)
	}
	return e
}

// returnRate is the calls a second that the tightest limit allows.
func returnRate(limits []Limit, weight float64) float64 {
	if len(limits) == 0 {
		return 10 // gentle, since the upstream has just failed or asked for a pause
	}
	rate := math.Inf(1)
	for _, l := range limits {
		rate = min(rate, float64(l.Count)/weight/l.Per.Seconds())
	}
	return rate
}

func (c *Config) upstreamSettings(name string) upstream.Settings {
	u := c.Upstreams[name]
	s := upstream.Settings{
		Name: name, Concurrency: u.Concurrency, Replicas: c.Replicas,
		Queue: u.Queue, Timeout: u.Timeout, Pause: u.Pause, Header: u.SendHeaders, Secrets: route.SecretsIn(u.SendHeaders), Transport: u.Transport,
	}
	for _, l := range u.Limit {
		s.Limits = append(s.Limits, units.Limit(l))
	}
	return s
}

func (c *Config) routeSpec(r Route) route.Spec {
	u := c.Upstreams[r.Upstream]
	base, _ := url.Parse(u.URL) // Check has parsed it
	return route.Spec{Settings: r, URL: base, SendHeaders: u.SendHeaders}
}
