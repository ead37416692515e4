// Package route is the first layer of the proxy. It matches a request to its
// route, checks that the route may serve it, and derives from it both the cache
// key and the request for the upstream. Since both come from one account of the
// request's headers (see role), what can change an answer is in its key.
//
// The package does no I/O, and never changes a caller's request.
package route

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A Spec is a route's settings, with the defaults filled in, and what it must
// know of its upstream.
type Spec struct {
	Settings
	URL         *url.URL
	SendHeaders http.Header
}

// secret returns the upstream's key, or the zero value.
func (s *Spec) secret() Key {
	if s.Key == nil {
		return Key{}
	}
	return *s.Key
}

// A Route is safe for use by many goroutines.
type Route struct {
	// Index is the route's place in the list that its Table was made from.
	Index int

	settings Spec
	table    *Table
	prefix   string // the path, without a final slash
	roles    map[string]role
	query    queryRules // make the query that goes upstream
	coarse   queryRules // make of that the query which stand-ins have in common
	scope    [16]byte   // keeps apart the keys of routes that would answer differently

	// earlier are the coarse rules that the route had before a reload. Copies
	// from then are still in use, and a write must find them.
	earlier       []queryRules
	releasedScope [16]byte
}

// A Table is all the routes of a proxy.
type Table struct {
	Routes []*Route // the longest path first
}

// NewTable returns the table of routes whose settings have been checked. It
// replaces the table old, which may be nil.
func NewTable(settings []Spec, old *Table) *Table {
	t := &Table{}
	for i, s := range settings {
		r := &Route{
			Index: i, settings: s, table: t, prefix: strings.TrimSuffix(s.Path, "/"), roles: rolesOf(s),
			query:  queryRules{sorted: s.TTL > 0, drop: slices.Clone(s.Drop), grids: gridsOf(s.Round)},
			coarse: queryRules{drop: s.StaleIgnores, grids: gridsOf(s.StaleRound)},
		}
		if s.secret().Query != "" {
			r.query.drop = append(r.query.drop, s.secret().Query)
		}
		// Whether there is a TTL changes what goes upstream. Its length does not.
		r.scope, r.releasedScope = r.digestSettings(min(s.TTL, 1)), r.digestSettings(s.TTL)
		if old != nil {
			r.inherit(old)
		}
		t.Routes = append(t.Routes, r)
	}
	slices.SortFunc(t.Routes, func(a, b *Route) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	return t
}

func (r *Route) inherit(old *Table) {
	for _, before := range old.Routes {
		if before.ID() == r.ID() {
			r.earlier = slices.DeleteFunc(append(slices.Clone(before.earlier), before.coarse), r.coarse.equal)
		}
	}
}

// digestSettings covers the settings that change an answer without showing in
// its request, so that copies from before such a change are not found after it.
// The text is part of the stored format: a setting adds to it only when used.
func (r *Route) digestSettings(ttl time.Duration) [16]byte {
	s := &r.settings
	text := fmt.Appendf(nil, "%q %q %t %d %q", s.URL, r.prefix, s.StripPath, ttl, s.secret().Value)
	if s.ForceTTL {
		text = append(text, " force_ttl"...)
	}
	if len(s.IgnoreHeaders) > 0 {
		text = fmt.Appendf(text, " ignore_headers %q", canonical(s.IgnoreHeaders))
	}
	if len(s.Keep) > 0 {
		text = fmt.Appendf(text, " keep %q", slices.Sorted(slices.Values(s.Keep)))
	}
	if len(s.SendHeaders) > 0 {
		text = fmt.Appendf(text, " send_headers %q", s.SendHeaders)
	}
	sum := sha256.Sum256(text)
	return [16]byte(sum[:])
}

// Match returns the route with the longest path that covers a path, or nil.
func (t *Table) Match(path string) *Route {
	for _, r := range t.Routes {
		if isUnder(path, r.prefix) {
			return r
		}
	}
	return nil
}

// isUnder is strings.HasPrefix for whole segments.
func isUnder(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}

// ID names the route among those of all proxies that share a store.
func (r *Route) ID() [16]byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "route %q %q", r.settings.URL, r.prefix))
	return [16]byte(sum[:])
}

func (r *Route) hasTTL() bool    { return r.settings.TTL > 0 }
func (r *Route) hasSecret() bool { return r.settings.secret().Value != "" }
