package route

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

const tokenHeader = "Stagger-Token"

// A Request is a caller's request as its route sees it.
type Request struct {
	// Key is the digest of all that selects the answer.
	Key [32]byte
	// Header is the caller's, less what was meant for the proxy itself. It may
	// be the caller's own map, and so must not be changed.
	Header http.Header

	route  *Route
	method string
	url    *url.URL
	host   string
	copied bool // Header is no longer the caller's map

	// question is what selects the answer besides the URL and the header, and
	// body is that of a POST that reads. Both are nil for most requests.
	question, body []byte
}

// A Rejection is why a route does not serve a request.
type Rejection struct {
	Status int
	Text   string
}

// Accept returns the route's view of a request, or why it does not serve it.
func (r *Route) Accept(in *http.Request) (Request, *Rejection) {
	q := Request{Header: in.Header, route: r, method: in.Method, url: in.URL, host: in.Host}
	for name := range httpcache.ConnectionOnly(in.Header) {
		q.remove(name)
	}
	switch {
	case !q.takeToken():
		return q, &Rejection{http.StatusUnauthorized, "this route needs its token, as Authorization: Bearer or as " + tokenHeader}
	case r.hasSecret() && !q.IsRead(), in.Method == http.MethodConnect, in.Method == http.MethodTrace:
		return q, &Rejection{http.StatusMethodNotAllowed, "this route does not serve that method"}
	case r.escapes(in.URL.Path) || in.URL.Opaque != "":
		return q, &Rejection{http.StatusBadRequest, "the path leads out of its route"}
	}
	if name := r.settings.secret().Header; name != "" {
		q.remove(http.CanonicalHeaderKey(name))
	}

	var err error
	if q.Key, err = q.key(r.keys, false); err != nil {
		return q, &Rejection{http.StatusBadRequest, err.Error()}
	}
	return q, nil
}

// IsRead reports whether the request changes nothing: a GET, a HEAD, or a POST on
// a route with PostReads that does not stand for another method.
func (q *Request) IsRead() bool {
	if q.method == http.MethodPost && q.route.settings.PostReads {
		return len(q.headers(nil, func(h role) bool { return h == writeOnly })) == 0
	}
	return q.method == http.MethodGet || q.method == http.MethodHead
}

// bodyHeaders say how to read a body, so they go wherever it goes.
var bodyHeaders = []string{"Content-Type", "Content-Encoding"}

// SetBody makes the whole body of a POST that reads a part of its key.
func (q *Request) SetBody(body []byte) {
	q.body = append([]byte{}, body...)
	q.question = fmt.Appendf(nil, "POST %x", sha256.Sum256(body))
	for _, name := range bodyHeaders {
		q.question = fmt.Appendf(q.question, " %q", q.Header[name])
	}
	q.Key, _ = q.key(q.route.keys, false) // Accept has checked the query
}

// Instead returns the same caller's request with another query, which Accept
// must be able to take. Its key is shared only with requests of the same name.
func (q *Request) Instead(query, name string) Request {
	other, u := *q, *q.url
	u.RawQuery = query
	other.url, other.question = &u, []byte(name)
	other.Key, _ = other.key(q.route.keys, false)
	return other
}

// takeToken reports whether the caller has shown the route's token, if there is
// one.
func (q *Request) takeToken() bool {
	token := q.route.settings.Token
	if token == "" {
		return true
	}
	is := func(shown string) bool { return subtle.ConstantTimeCompare([]byte(shown), []byte(token)) == 1 }
	if scheme, bearer, _ := strings.Cut(first(q.Header, "Authorization"), " "); strings.EqualFold(scheme, "Bearer") && is(bearer) {
		q.remove("Authorization")
		return true
	}
	return is(first(q.Header, tokenHeader))
}

func (q *Request) remove(header string) {
	if _, ok := q.Header[header]; ok {
		if !q.copied {
			q.Header, q.copied = maps.Clone(q.Header), true
		}
		delete(q.Header, header)
	}
}

// escapes reports whether an upstream might read a decoded path as lying
// outside the route.
func (r *Route) escapes(path string) bool {
	if r.hasSecret() && strings.Contains(path, "%") {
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
