package proxy

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	upstream "github.com/stagger/stagger/proxy/internal/gate"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/slots"
)

// A route is a Route, made ready for requests.
type route struct {
	name     string
	prefix   string // the path, without a final slash
	strip    bool
	target   *target
	weight   upstream.Weight
	policy   httpcache.Policy
	signal   *Signal
	slots    *slots.Table // nil without a wake period
	counters *counters

	query        queryRules
	staleIgnores []string

	credentialHeaders []string
	credentialParams  []string
	keyedHeaders      []string // credentials and listed headers, sorted

	key    *Key   // where the upstream's key goes, if the route adds it
	secret string // that key
	token  string // what callers must show, if anything

	// scope keeps apart the entries of routes that would answer differently.
	scope [16]byte
}

func newRoute(c Route, t *target) *route {
	r := &route{
		name:         c.Path,
		prefix:       strings.TrimSuffix(c.Path, "/"),
		strip:        c.StripPath,
		target:       t,
		weight:       upstream.WeightOf(c.Weight),
		policy:       httpcache.Policy{TTL: time.Duration(c.TTL), Stale: time.Duration(c.Stale)},
		signal:       c.QuotaSignal,
		query:        queryRules{sorted: c.TTL > 0, drop: slices.Clone(c.Drop)},
		staleIgnores: c.StaleIgnores,
		key:          c.Key,
		token:        c.Token,

		credentialHeaders: headerNames([]string{"Authorization", "X-Api-Key", "Cookie"}, c.KeyHeaders),
		credentialParams:  append([]string{"apikey", "api_key", "api-key", "accessId", "access_token", "appid"}, c.KeyParams...),
	}
	r.keyedHeaders = headerNames(r.credentialHeaders, c.Headers)
	for name, step := range c.Round {
		r.query.grids = append(r.query.grids, newGrid(name, float64(step)))
	}
	if r.key != nil {
		r.secret = r.key.Value
		if r.key.Query != "" {
			r.query.drop = append(r.query.drop, r.key.Query)
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %t %d %q", t.base, r.prefix, r.strip, r.policy.TTL, r.secret))
	r.scope = [16]byte(sum[:])
	return r
}

func headerNames(lists ...[]string) []string {
	names := slices.Concat(lists...)
	for i, name := range names {
		names[i] = http.CanonicalHeaderKey(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// closed reports whether nothing goes upstream but what is in the cache key,
// as on a route with a TTL. Such an upstream cannot be trusted to send Vary.
func (r *route) closed() bool { return r.policy.TTL > 0 }

func (r *route) covers(path string) bool {
	rest, ok := strings.CutPrefix(path, r.prefix)
	return ok && (rest == "" || rest[0] == '/')
}

// escapes reports whether an upstream might read a decoded path as lying
// outside the route.
func (r *route) escapes(path string) bool {
	if r.key != nil && strings.Contains(path, "%") {
		return true // it was encoded twice
	}
	if !strings.Contains(path, "/.") && !strings.Contains(path, `\`) {
		return false
	}
	for segment := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' || c == '\\' }) {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return true
		}
	}
	return false
}

// upstreamURL returns where a request goes, without its query.
func (r *route) upstreamURL(requested *url.URL) *url.URL {
	path := requested.EscapedPath()
	if r.strip {
		// The prefix may be spelled with escapes, so go by its decoded length.
		for range len(r.prefix) {
			if path[0] == '%' {
				path = path[2:]
			}
			path = path[1:]
		}
	}
	u := *r.target.base
	u.RawPath = cmp.Or(strings.TrimSuffix(u.EscapedPath(), "/")+path, "/")
	u.Path, _ = url.PathUnescape(u.RawPath) // EscapedPath has made it valid
	return &u
}

// admits checks the caller's token, and removes it from the request.
func (r *route) admits(h http.Header) bool {
	shown := take(h, tokenHeader)
	if r.token == "" {
		return true
	}
	if scheme, bearer, _ := strings.Cut(first(h, "Authorization"), " "); strings.EqualFold(scheme, "Bearer") && same(bearer, r.token) {
		delete(h, "Authorization")
		return true
	}
	return same(shown, r.token)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// first is Header.Get for a name that is already canonical.
func first(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// take is first, and removes the header.
func take(h http.Header, name string) string {
	values := h[name]
	if len(values) == 0 {
		return ""
	}
	delete(h, name)
	return values[0]
}
