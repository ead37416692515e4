package proxy

import (
	"slices"
	"strings"

	"github.com/stagger/stagger/proxy/internal/cache"
)

// settings are a Config, made ready for requests. They do not change.
type settings struct {
	config    Config
	endpoints []*endpoint // in the order of config.Routes
	targets   map[string]*target
}

// apply makes c the proxy's settings.
func (p *Proxy) apply(c Config) error {
	targets, err := p.targetsFor(c)
	if err != nil {
		return err
	}
	var old []*endpoint
	if s := p.settings.Load(); s != nil {
		old = s.endpoints
	}
	s := &settings{config: c, targets: targets}
	var retimed []*endpoint
	urls := map[cache.Tag]string{} // stored copies belong to these, not to names or an order
	for _, r := range c.Routes {
		e := p.newEndpoint(s, r)
		s.endpoints = append(s.endpoints, e)
		urls[e.rules.Route] = c.Upstreams[r.Upstream].URL
		i := slices.IndexFunc(old, func(before *endpoint) bool { return before.rules.Route == e.rules.Route })
		if i < 0 {
			continue
		}
		before := old[i]
		e.earlier = slices.DeleteFunc(append(slices.Clone(before.earlier), before.coarse), e.coarse.Equal)
		if e.rules.Policy != before.rules.Policy || e.UntilMidnight != before.UntilMidnight {
			retimed = append(retimed, e)
		}
	}
	p.cache.Resize(c.CacheSize)
	p.slots.SetMaxDevices(c.MaxDevices)
	p.cache.SetRoutes(urls)
	p.settings.Store(s)
	for _, e := range retimed {
		p.cache.Retime(&e.rules)
	}
	return nil
}

// match returns the route with the longest path that covers a path, or nil.
func (s *settings) match(path string) (longest *endpoint) {
	for _, e := range s.endpoints {
		if isUnder(path, e.prefix) && (longest == nil || len(e.prefix) > len(longest.prefix)) {
			longest = e
		}
	}
	return longest
}

// isUnder is strings.HasPrefix for whole segments.
func isUnder(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}
