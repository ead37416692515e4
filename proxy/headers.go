package proxy

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// A role says whether a request header goes upstream with a read, and whether
// it is then part of the cache key.
//
// A list of the headers that carry credentials would always miss one. So the
// lists here are of headers that are known to be harmless, and any other header
// that goes upstream is in the key.
type role uint8

const (
	// unknown goes upstream and is in the key. A route with a TTL leaves it out
	// of both, as its upstream cannot be trusted to say what matters.
	unknown role = iota
	// credential goes upstream, is in the key, and says who the caller is.
	credential
	// listed is in the route's Headers. It goes upstream and is in the key.
	listed
	// ignored is in the route's IgnoreHeaders. It goes upstream.
	ignored
	// neutral selects an answer only if the answer's Vary says so. It goes
	// upstream, except from a route with a TTL.
	neutral
	// condition asks for less than the whole answer. It is left to the cache.
	condition
	// writeOnly goes upstream only with a write, which it may be part of.
	writeOnly
	// withheld never goes upstream.
	withheld
)

var standardRoles = map[role][]string{
	credential: {"Authorization", "X-Api-Key", "Cookie"},
	condition:  {"If-None-Match", "If-Modified-Since", "If-Range", "Range"},
	neutral: {
		// RFC 9111 deals with these.
		"Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language",
		"Cache-Control", "Pragma", "If-Match", "If-Unmodified-Since",
		// The caller's software, and the way that the request came.
		"User-Agent", "Via", "Date", "Content-Length", "Priority", "Dnt", "Sec-Gpc", "Upgrade-Insecure-Requests",
		"Cdn-Loop", "Cf-Visitor", "X-Request-Start", "X-Envoy-Attempt-Count", "X-Envoy-Expected-Rq-Timeout-Ms",
		// Tracing, and the IDs of requests.
		"Traceparent", "Tracestate", "Baggage", "B3", "Sentry-Trace", "Uber-Trace-Id", "Newrelic",
		"X-Amzn-Trace-Id", "X-Cloud-Trace-Context", "X-Trace-Id", "Request-Id", "X-Request-Id",
		"Correlation-Id", "X-Correlation-Id", "Cf-Ray", "X-Amz-Cf-Id", "X-Varnish", "Postman-Token",
	},
	writeOnly: {"X-Http-Method", "X-Http-Method-Override", "X-Method-Override"},
	withheld: {
		// An upstream may trust these, and answer for another host or path.
		"Host", "Forwarded", "X-Original-Url", "X-Rewrite-Url",
		// The caller's address.
		"X-Real-Ip", "Cf-Connecting-Ip", "True-Client-Ip", "Fastly-Client-Ip", "X-Envoy-External-Address",
	},
}

// prefixRoles are for families of headers.
var prefixRoles = []struct {
	prefix string
	role   role
}{
	{"Stagger-", withheld}, {"X-Forwarded-", withheld},
	{"Sec-Fetch-", neutral}, {"Sec-Ch-Ua", neutral}, {"X-B3-", neutral}, {"X-Datadog-", neutral},
}

// rolesOf returns the roles of the headers that a route knows by name. Where
// two settings name one header, the later in this function wins.
func rolesOf(s *Route, sendHeaders http.Header) map[string]role {
	roles := map[string]role{}
	assign := func(r role, names ...string) {
		for _, name := range canonical(names) {
			roles[name] = r
		}
	}
	for r, names := range standardRoles {
		assign(r, names...)
	}
	assign(ignored, s.IgnoreHeaders...)
	for _, name := range canonical(s.Headers) {
		if roles[name] != credential && !namedLikeCredential(name) {
			roles[name] = listed
		} else {
			roles[name] = credential
		}
	}
	assign(credential, s.KeyHeaders...)
	assign(withheld, httpcache.HopByHop...)
	assign(withheld, slices.Collect(maps.Keys(sendHeaders))...)
	if len(s.Keep) > 0 {
		// The proxy must get the whole answer, and be able to read it.
		assign(withheld, "Accept-Encoding", "Range", "If-Range")
	}
	if s.Key != nil {
		// The secret could be read back in ranges too small to mask.
		assign(withheld, s.Key.Header, "Range", "If-Range")
	}
	return roles
}

func (e *endpoint) roleOf(header string) role {
	if known, ok := e.roles[header]; ok {
		return known
	}
	for _, family := range prefixRoles {
		if strings.HasPrefix(header, family.prefix) {
			return family.role
		}
	}
	if namedLikeCredential(header) {
		return credential
	}
	return unknown
}

// forwards reports whether a header goes upstream.
func (e *endpoint) forwards(header role, read bool) bool {
	switch header {
	case withheld:
		return false
	case writeOnly:
		return !read
	case unknown, neutral:
		return !read || e.TTL == 0
	default:
		return true
	}
}

// keys reports whether a header is part of the key. It starts from what goes
// upstream, so that nothing can go there unkeyed by oversight.
func (e *endpoint) keys(header role) bool {
	return e.forwards(header, true) && header != ignored && header != neutral && header != condition
}

// varies reports whether a request header can select among the answers that
// are stored under one key.
func (e *endpoint) varies(header string) bool { return e.TTL == 0 || e.roleOf(header) == ignored }

// namedLikeCredential guesses from the name of a header or a query parameter.
// Callers stay apart whatever it says, as all that goes upstream is keyed. A
// credential also gets through a route with a TTL, has a pause of its own, and
// is masked in error answers.
func namedLikeCredential(name string) bool {
	name = strings.ToLower(name)
	contains := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	switch {
	case contains("page", "next", "continuation", "sync", "sort", "idempotency", "keyword"):
		return false
	case contains("author") && !contains("authoriz", "authoris"):
		return false
	}
	return contains("auth", "token", "key", "secret", "password", "credential", "session", "signature", "jwt", "accessid", "appid", "app-id", "app_id")
}

// secretsIn returns the values of the headers that are named like credentials.
func secretsIn(h http.Header) (secrets []string) {
	for name, values := range h {
		if name == "Cookie" || namedLikeCredential(name) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}

// canonical returns header names as net/http spells them, sorted.
func canonical(names []string) []string {
	var spelled []string
	for _, name := range names {
		spelled = append(spelled, http.CanonicalHeaderKey(name))
	}
	slices.Sort(spelled)
	return slices.Compact(spelled)
}
