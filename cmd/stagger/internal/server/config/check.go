package config

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/stagger/stagger/internal/units"
)

// A Fault is a setting that cannot be used.
type Fault struct {
	Path    string // such as routes[0].ttl
	Problem string
}

func (f *Fault) Error() string { return f.Path + " " + f.Problem }

// A checker keeps the first fault.
type checker struct{ fault *Fault }

func (k *checker) require(ok bool, path, problem string, args ...any) {
	if !ok && k.fault == nil {
		k.fault = &Fault{path, fmt.Sprintf(problem, args...)}
	}
}

// Check returns the first fault in the settings, or nil.
func (c *Config) Check() *Fault {
	var k checker
	k.require(len(c.Upstreams) > 0, "upstreams", "is missing; name at least one, with its url")
	k.require(len(c.Routes) > 0, "routes", "is missing; list at least one, with its path")
	k.address("listen", c.Listen)
	if c.Admin != "" {
		k.address("admin", c.Admin)
	}
	k.require(c.TLSKey == "" || c.TLSCert != "", "tls_key", "needs a certificate too")
	k.require(c.TLSCert == "" || c.TLSKey != "", "tls_cert", "needs its key too")
	k.require(c.CacheSize >= 64<<10, "cache_size", "is %s; use 64KiB or more", &c.CacheSize)
	k.require(c.MaxAnswer > 0 && c.MaxAnswer <= 256<<20, "max_answer", "is %s; use more than 0, up to 256MiB", &c.MaxAnswer)
	k.require(c.MaxDevices > 0, "max_devices", "is %d; use 1 or more", c.MaxDevices)
	k.require(!c.Shared() || slices.Contains([]string{"redis", "rediss"}, scheme(c.Store)),
		"store", "must be memory, redis://HOST:PORT or, with TLS, rediss://HOST:PORT")
	k.require(c.Replicas >= 1 && c.Replicas <= 1000, "replicas", "is %d; use 1 to 1000", c.Replicas)
	for _, name := range slices.Sorted(maps.Keys(c.Upstreams)) {
		k.upstream("upstreams."+name, c.Upstreams[name])
	}
	for i, r := range c.Routes {
		at := fmt.Sprintf("routes[%d]", i)
		same := func(other Route) bool { return path.Clean(other.Path) == path.Clean(r.Path) }
		k.require(!slices.ContainsFunc(c.Routes[:i], same), at+".path", "%s has a route already", r.Path)
		u, ok := c.Upstreams[c.UpstreamOf(r)]
		k.require(ok, at+".upstream", "is %q; use one of %s", r.Upstream, strings.Join(slices.Sorted(maps.Keys(c.Upstreams)), ", "))
		k.route(at, r, u)
	}
	return k.fault
}

func scheme(address string) string {
	scheme, _, _ := strings.Cut(address, "://")
	return scheme
}

func (k *checker) address(at, address string) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	k.require(err == nil, at, "is %q; write a host and a port, like 127.0.0.1:8080", address)
}

func (k *checker) upstream(at string, u Upstream) {
	// The URL is never quoted, as it may hold a key.
	base, err := url.Parse(u.URL)
	ok := err == nil && (base.Scheme == "http" || base.Scheme == "https") && base.Hostname() != ""
	k.require(ok, at+".url", "must be a URL like https://api.example.com")
	k.require(!ok || base.User == nil && base.RawQuery == "" && base.Fragment == "",
		at+".url", "must not have a query or a password; a route's key setting adds a secret")
	k.require(u.Concurrency > 0, at+".concurrency", "is %d; use 1 or more", u.Concurrency)
	k.require(u.Timeout > 0, at+".timeout", "must be longer than 0")
	for _, limit := range u.Limit {
		k.require(limit.Per >= time.Millisecond && limit.Per <= 366*units.Day, at+".limit", "%s needs a span from 1ms to 366d", limit)
	}
}

func (k *checker) route(at string, r Route, u Upstream) {
	k.require(strings.HasPrefix(r.Path, "/") && path.Clean(r.Path) == cmp.Or(strings.TrimSuffix(r.Path, "/"), "/") && !strings.ContainsAny(r.Path, "?*%"),
		at+".path", "is %q; write a plain path like /v1/forecast, which covers all below it", r.Path)
	k.require(r.Weight >= 0.001 && r.Weight <= 1e9, at+".weight", "is %v; use a number from 0.001 up", r.Weight)
	for _, limit := range u.Limit {
		k.require(r.Weight <= float64(limit.Count), at+".weight", "is %v, so no call fits in the limit %s", r.Weight, limit)
	}
	const longest = Duration(10 * 366 * units.Day)
	k.require(r.TTL <= longest, at+".ttl", "is over ten years")
	k.require(r.Stale <= longest, at+".stale", "is over ten years")
	period := time.Duration(r.WakePeriod)
	k.require(period%time.Second == 0 && period <= units.Day, at+".wake_period",
		"is %s; use whole seconds, up to 1d", units.FormatDuration(period))
	k.require(len(r.Headers) == 0 || r.TTL > 0, at+".headers", "needs a ttl; without one, all headers go upstream")
	k.headers(at+".headers", r.Headers...)
	k.headers(at+".key_headers", r.KeyHeaders...)
	if r.TokenEnv != "" {
		k.secret(at+".token_env", r.TokenEnv)
	}
	if key := r.Key; key != nil {
		k.require((key.Query == "") != (key.Header == ""), at+".key", "needs either query or header, to say where the key goes")
		k.require(key.Env != "", at+".key", "needs env, the name of the variable that holds the key")
		k.secret(at+".key.env", key.Env)
		if key.Header != "" {
			k.headers(at+".key.header", key.Header)
		}
	}
	if s := r.QuotaSignal; s != nil {
		k.require(s.Status >= 200 && s.Status <= 599, at+".quota_signal.status", "is %d; use the status of the upstream's answer, like 400", s.Status)
		k.require(s.Status >= 400 || s.Contains != "", at+".quota_signal", "needs contains, or every %d would pause the upstream", s.Status)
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

func (k *checker) secret(at, variable string) {
	// Someone may have written the secret itself in place of its variable.
	name := variable
	if variable != strings.ToUpper(variable) {
		name = "a variable"
	}
	k.require(Secret(variable) != "", at, "names %s, which is not set in the environment", name)
	k.require(!strings.ContainsFunc(Secret(variable), unicode.IsControl), at, "names %s, which holds a control character", name)
}

// Secret returns the value of a variable, without the newline that a secret
// often brings from its file.
func Secret(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }
