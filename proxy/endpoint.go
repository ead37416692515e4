package proxy

import (
	"crypto/sha256"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/query"
	"github.com/stagger/stagger/proxy/internal/rows"
	"github.com/stagger/stagger/proxy/internal/slots"
	"github.com/stagger/stagger/proxy/internal/trim"
)

// An endpoint is a Route, made ready for requests and joined to the layers
// beneath it.
type endpoint struct {
	Route
	settings *settings // that it is part of
	prefix   string    // the path, without a final slash
	url      *url.URL  // of the upstream

	roles  map[string]role
	query  query.Rules // make the query that goes upstream
	coarse query.Rules // make of that the query which stand-ins have in common
	// earlier are the coarse rules that the route had before a reload. Copies
	// from then are still in use, and a write must find them.
	earlier []query.Rules
	// scope is the start of every key. See digestSettings and releasedKeys.
	scope, releasedScope [16]byte
	rowsName             string

	rules  cache.Rules
	target *target
	slots  *slots.Table // nil without a wake period
	// returnRate is how many refused callers are told to come back each second.
	returnRate float64

	counts *routeCounts
	advice *advisor
}

// newEndpoint takes a route that has been checked, and has its defaults.
func (p *Proxy) newEndpoint(s *settings, r Route) *endpoint {
	u := s.config.Upstreams[r.Upstream]
	e := &endpoint{
		Route: r, settings: s, prefix: strings.TrimSuffix(r.Path, "/"),
		roles:  rolesOf(&r, u.SendHeaders),
		query:  query.Rules{Sorted: r.TTL > 0, Drop: slices.Clone(r.Drop), Grids: query.GridsOf(r.Round)},
		coarse: query.Rules{Drop: r.StaleIgnores, Grids: query.GridsOf(r.StaleRound)},
		target: s.targets[r.Upstream], returnRate: returnRate(u.Limit, r.Weight),
		counts: p.countsOf(r.Path),
	}
	e.url, _ = url.Parse(u.URL)
	if r.Key != nil && r.Key.Query != "" {
		e.query.Drop = append(e.query.Drop, r.Key.Query)
	}
	// Whether there is a TTL changes what goes upstream. Its length does not.
	e.scope, e.releasedScope = e.digestSettings(min(r.TTL, 1)), e.digestSettings(r.TTL)
	if r.Rows != nil {
		e.rowsName = rowsName(r.Rows)
	}
	if r.WakePeriod > 0 {
		e.slots = p.slots.For(r.WakePeriod)
	}
	e.advice = newAdvisor(r, e.counts, p.log)
	e.setCacheRules()
	return e
}

func (e *endpoint) setCacheRules() {
	c := &e.settings.config
	u := c.Upstreams[e.Upstream]
	e.rules = cache.Rules{
		// This names the route among those of all proxies that share a store.
		Route:       tagOf(fmt.Appendf(nil, "route %q %q", e.url, e.prefix)),
		Policy:      httpcache.Policy{TTL: e.TTL, ForceTTL: e.ForceTTL, Stale: e.Stale},
		MaxAnswer:   min(c.MaxAnswer, c.CacheSize/4),
		Upstream:    e.target,
		Patience:    u.Queue + u.Timeout,
		Varies:      e.varies,
		OffsetField: e.UntilMidnight,
		Nearby:      len(e.StaleRound) > 0,
		Uncached:    e.advice.uncached,
		Calling:     e.counts.health.calling,
	}
	if len(e.Keep) > 0 {
		e.rules.Keep = trim.FieldsOf(e.Keep)
	}
	if r := e.Rows; r != nil {
		zone, _ := time.LoadLocation(r.Zone)
		e.rules.Rows = &rows.Layout{
			List: r.List, Times: r.Times, Zone: zone, TimeParam: r.TimeParam, DateParam: r.DateParam,
			Count: rows.Bound(r.Count), Minutes: rows.Bound(r.Minutes),
		}
	}
}

// digestSettings covers the settings that change an answer without showing in
// its request, so that copies from before such a change are not found after it.
// The text is part of the stored format: a setting adds to it only when used.
func (e *endpoint) digestSettings(ttl time.Duration) [16]byte {
	var secret string
	if e.Key != nil {
		secret = e.Key.Value
	}
	text := fmt.Appendf(nil, "%q %q %t %d %q", e.url, e.prefix, e.StripPath, ttl, secret)
	if e.ForceTTL {
		text = append(text, " force_ttl"...)
	}
	if len(e.IgnoreHeaders) > 0 {
		text = fmt.Appendf(text, " ignore_headers %q", canonical(e.IgnoreHeaders))
	}
	if len(e.Keep) > 0 {
		text = fmt.Appendf(text, " keep %q", slices.Sorted(slices.Values(e.Keep)))
	}
	if sent := e.settings.config.Upstreams[e.Upstream].SendHeaders; len(sent) > 0 {
		text = fmt.Appendf(text, " send_headers %q", sent)
	}
	return tagOf(text)
}

func tagOf(text []byte) cache.Tag {
	sum := sha256.Sum256(text)
	return cache.Tag(sum[:])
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
