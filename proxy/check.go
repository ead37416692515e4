package proxy

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/query"
	"github.com/stagger/stagger/proxy/internal/rows"
	"github.com/stagger/stagger/proxy/internal/trim"
)

// A ConfigError is a setting that cannot be used. It never quotes a secret.
type ConfigError struct {
	Path    string // such as routes[0].ttl
	Problem string // the rest of a sentence that begins with Path
}

func (e *ConfigError) Error() string { return e.Path + " " + e.Problem }

// Check returns the first wrong setting as a *ConfigError, or nil. It connects
// to nothing and writes nothing, and leaves State for New to judge.
func (c Config) Check() error {
	c = c.withDefaults()
	var k checker
	k.require(len(c.Upstreams) > 0, "upstreams", "is missing; name at least one, with its url")
	k.require(len(c.Routes) > 0, "routes", "is missing; list at least one, with its path")
	k.require(c.CacheSize >= 64<<10, "cache_size", "is %dB; use 64KiB or more", c.CacheSize)
	k.require(c.MaxAnswer > 0 && c.MaxAnswer <= 256<<20, "max_answer", "is %d bytes; use more than 0, up to 256MiB", c.MaxAnswer)
	k.require(c.MaxDevices > 0, "max_devices", "is %d; use 1 or more", c.MaxDevices)
	k.require(c.Replicas >= 1 && c.Replicas <= 1000, "replicas", "is %d; use 1 to 1000", c.Replicas)
	k.store(c)

	names := slices.Sorted(maps.Keys(c.Upstreams))
	for _, name := range names {
		k.upstream("upstreams."+name, c.Upstreams[name])
	}
	taken := map[string]bool{}
	for i, r := range c.Routes {
		at := fmt.Sprintf("routes[%d]", i)
		k.require(!taken[path.Clean(r.Path)], at+".path", "%s has a route already", r.Path)
		taken[path.Clean(r.Path)] = true
		u, ok := c.Upstreams[r.Upstream]
		k.require(ok, at+".upstream", "is %q; use one of %s", r.Upstream, strings.Join(names, ", "))
		k.route(at, r, u)
	}
	return k.err
}

// A checker keeps the first error.
type checker struct{ err error }

func (k *checker) require(ok bool, path, problem string, args ...any) {
	if !ok && k.err == nil {
		k.err = &ConfigError{path, fmt.Sprintf(problem, args...)}
	}
}

func (k *checker) store(c Config) {
	if !c.usesRedis() {
		k.require(c.Replicas == 1, "replicas", "%d needs a store like redis://HOST:PORT, through which they act as one", c.Replicas)
		return
	}
	scheme, _, _ := strings.Cut(c.Store, "://")
	k.require(scheme == "redis" || scheme == "rediss", "store", "must be memory, redis://HOST:PORT or, with TLS, rediss://HOST:PORT")
	_, err := redis.ParseURL(c.Store) // its error may quote the password
	k.require(err == nil, "store", "is not a Redis URL; write it like redis://:PASSWORD@HOST:6379/0, with / ? # %% in the password as %%2F %%3F %%23 %%25")
}

func (k *checker) upstream(at string, u Upstream) {
	// The URL is never quoted, as it may hold a key.
	base, err := url.Parse(u.URL)
	ok := err == nil && (base.Scheme == "http" || base.Scheme == "https") && base.Hostname() != ""
	k.require(ok, at+".url", "must be a URL like https://api.example.com")
	k.require(!ok || base.User == nil && base.RawQuery == "" && base.Fragment == "",
		at+".url", "must not have a query or a password; a route's key setting adds a secret")
	k.require(u.Concurrency >= 0, at+".concurrency", "is %d; use 1 or more", u.Concurrency)
	k.require(u.Timeout > 0, at+".timeout", "must be longer than 0")
	k.require(u.Pause >= 0 && u.Pause <= units.Day, at+".pause", "must be longer than 0, up to 1d")
	for _, limit := range u.Limit {
		k.require(limit.Count > 0, at+".limit", "has a count of %d; use 1 or more", limit.Count)
		k.require(limit.Per >= time.Millisecond && limit.Per <= 366*units.Day, at+".limit", "%s needs a span from 1ms to 366d", units.Limit(limit))
	}
	for _, name := range slices.Sorted(maps.Keys(u.SendHeaders)) {
		k.headers(at+".send_headers", name)
		k.require(!slices.ContainsFunc(u.SendHeaders[name], hasControl), at+".send_headers", "has a control character in the value of %s", name)
	}
}

func (k *checker) route(at string, r Route, u Upstream) {
	plain := strings.HasPrefix(r.Path, "/") && path.Clean(r.Path) == cmp.Or(strings.TrimSuffix(r.Path, "/"), "/")
	k.require(plain && !strings.ContainsAny(r.Path, "?*%{}"),
		at+".path", "is %q; write a plain path like /v1/forecast, which covers all below it", r.Path)
	k.require(r.Weight >= 0.001 && r.Weight <= 1e9, at+".weight", "is %v; use a number from 0.001 up", r.Weight)
	for _, limit := range u.Limit {
		k.require(r.Weight <= float64(limit.Count), at+".weight", "is %v, so no call fits in the limit %s", r.Weight, units.Limit(limit))
	}
	if s := r.QuotaSignal; s != nil {
		k.require(s.Status >= 200 && s.Status <= 599, at+".quota_signal.status", "is %d; use the status of the upstream's answer, like 400", s.Status)
		k.require(s.Status >= 400 || s.Contains != "", at+".quota_signal", "needs contains, or every %d would pause the upstream", s.Status)
	}

	const longest = 10 * 366 * units.Day
	k.require(r.TTL >= 0, at+".ttl", "is negative")
	k.require(r.TTL <= longest, at+".ttl", "is over ten years")
	k.require(r.Stale <= longest, at+".stale", "is over ten years")
	k.require(!r.ForceTTL || r.TTL > 0, at+".force_ttl", "needs a ttl")
	k.require(r.WakePeriod >= 0 && r.WakePeriod%time.Second == 0 && r.WakePeriod <= units.Day, at+".wake_period",
		"is %s; use whole seconds, up to 1d", units.FormatDuration(r.WakePeriod))
	k.grid(at+".round", r.Round)
	k.grid(at+".stale_round", r.StaleRound)
	for _, name := range slices.Sorted(maps.Keys(r.StaleRound)) {
		k.require(r.StaleRound[name] >= r.Round[name], at+".stale_round", "is finer for %s than round is; use a step over %v", name, r.Round[name])
	}
	k.fields(at+".keep", r.Keep...)
	if field := r.UntilMidnight; field != "" {
		k.fields(at+".until_midnight", field)
		k.require(r.TTL > 0, at+".until_midnight", "needs a ttl")
		k.require(len(r.Keep) == 0 || trim.FieldsOf(r.Keep).Covers(field), at+".keep", "must have %s, which until_midnight reads", field)
	}
	if r.Rows != nil {
		k.rows(at, r)
	}

	k.require(len(r.Headers) == 0 || r.TTL > 0, at+".headers", "needs a ttl; without one, all headers go upstream")
	k.headers(at+".headers", r.Headers...)
	k.headers(at+".key_headers", r.KeyHeaders...)
	k.headers(at+".ignore_headers", r.IgnoreHeaders...)
	k.require(!hasControl(r.Token), at+".token", "holds a control character")
	if r.Key != nil {
		k.key(at+".key", *r.Key)
	}
}

func (k *checker) fields(at string, fields ...string) {
	for _, field := range fields {
		plain := !slices.Contains(strings.Split(field, "."), "") && field == strings.TrimSpace(field) && !strings.ContainsAny(field, "[]*")
		k.require(plain, at, "has %q; write a field like Departure.time, which passes through arrays by itself", field)
	}
}

func (k *checker) rows(route string, r Route) {
	at, s := route+".rows", r.Rows
	k.require(r.TTL > 0, at, "needs a ttl")
	k.require(len(s.Times) > 0, at, "needs times, the fields that hold a row's time")
	k.fields(at+".times", s.Times...)
	for _, field := range s.Times {
		field = strings.TrimPrefix(s.List+"."+field, ".")
		k.require(trim.FieldsOf(r.Keep).Covers(field), at, "reads %s; list that in keep", field)
	}
	_, err := time.LoadLocation(s.Zone)
	k.require(s.Zone != "" && err == nil, at+".zone", "is %q; name the zone of the upstream's clock, like Europe/Berlin", s.Zone)
	k.require(s.TimeParam != "", at, "needs time_param, the query parameter that says from when rows are wanted")
	k.require(s.Count.Param+s.Minutes.Param != "", at, "needs count or minutes, to tell where a caller's rows end")
	k.bound(at+".count", s.Count, 10_000)
	k.bound(at+".minutes", s.Minutes, rows.MaxMinutes)
	for _, param := range slices.Concat(r.Drop, r.StaleIgnores) {
		own := query.Has([]string{s.TimeParam, s.DateParam, s.Count.Param, s.Minutes.Param}, param)
		k.require(!own, at, "reads %s; take that out of drop and stale_ignores, or callers would get rows of another time", param)
	}
}

func (k *checker) bound(at string, b Bound, most int) {
	if b != (Bound{}) {
		k.require(b.Param != "", at, "needs param, the name of the query parameter")
		k.require(b.Fetch > 0 && b.Fetch <= most, at+".fetch", "is %d; use 1 to %d", b.Fetch, most)
		k.require(b.Default >= 0, at+".default", "is negative")
	}
}

func (k *checker) grid(at string, steps map[string]float64) {
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		step := steps[name]
		k.require(name != "" && step >= 1e-9 && !math.IsInf(step, 0), at, "has the step %v for %q; use a name and a positive number like 0.02", step, name)
	}
}

func (k *checker) key(at string, key Key) {
	k.require((key.Query == "") != (key.Header == ""), at, "needs either query or header, to say where the key goes")
	k.require(key.Value != "", at+".value", "is empty")
	k.require(!hasControl(key.Prefix+key.Value), at+".value", "holds a control character")
	if key.Header != "" {
		k.headers(at+".header", key.Header)
	}
}

func (k *checker) headers(at string, names ...string) {
	for _, name := range names {
		odd := func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c) }
		k.require(name != "" && !strings.ContainsFunc(name, odd), at, "takes the names of headers, like X-Token, without values")
		lower := strings.ToLower(name)
		own := strings.HasPrefix(lower, "stagger-") || strings.HasPrefix(lower, "if-") ||
			slices.Contains([]string{"host", "range", "accept-encoding"}, lower)
		k.require(!own, at, "cannot have %s, which the proxy deals with itself", name)
	}
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
