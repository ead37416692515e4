package proxy

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

const tokenHeader = "Stagger-Token"

// A request is a caller's request as its route sees it. Both the cache key and the
// request for the upstream are made from it, by one table of its headers' roles, so
// whatever can change an answer is in its key. Its methods do no I/O, and never
// change the caller's own request.
type request struct {
	// key is the digest of all that selects the answer.
	key [32]byte
	// header is the caller's, less what was meant for the proxy itself. It may
	// be the caller's own map, and so must not be changed.
	header http.Header

	endpoint *endpoint
	method   string
	url      *url.URL
	host     string
	copied   bool // header is no longer the caller's map

	// question is what selects the answer besides the URL and the header, and
	// body is that of a POST that reads. Both are nil for most requests.
	question, body []byte
}

// A rejection is why a route does not serve a request.
type rejection struct {
	status int
	text   string
}

// accept returns the route's view of a request, or why it does not serve it.
func (e *endpoint) accept(in *http.Request) (request, *rejection) {
	q := request{header: in.Header, endpoint: e, method: in.Method, url: in.URL, host: in.Host}
	for name := range httpcache.ConnectionOnly(in.Header) {
		q.remove(name)
	}
	switch {
	case !q.takeToken():
		return q, &rejection{http.StatusUnauthorized, "this route needs its token, as Authorization: Bearer or as " + tokenHeader}
	case e.Key != nil && !q.isRead(), in.Method == http.MethodConnect, in.Method == http.MethodTrace:
		return q, &rejection{http.StatusMethodNotAllowed, "this route does not serve that method"}
	case e.escapes(in.URL.Path) || in.URL.Opaque != "":
		return q, &rejection{http.StatusBadRequest, "the path leads out of its route"}
	}
	if e.Key != nil {
		q.remove(http.CanonicalHeaderKey(e.Key.Header))
	}

	if err := q.makeKey(); err != nil {
		return q, &rejection{http.StatusBadRequest, err.Error()}
	}
	return q, nil
}

// isRead reports whether the request changes nothing: a GET, a HEAD, or a POST on
// a route with PostReads that does not stand for another method.
func (q *request) isRead() bool {
	if q.method == http.MethodPost && q.endpoint.PostReads {
		return len(q.headers(nil, func(h role) bool { return h == writeOnly })) == 0
	}
	return q.method == http.MethodGet || q.method == http.MethodHead
}

// bodyHeaders say how to read a body, so they go wherever it goes.
var bodyHeaders = []string{"Content-Type", "Content-Encoding"}

// setBody makes the whole body of a POST that reads a part of its key.
func (q *request) setBody(body []byte) {
	q.body = append([]byte{}, body...)
	q.question = fmt.Appendf(nil, "POST %x", sha256.Sum256(body))
	for _, name := range bodyHeaders {
		q.question = fmt.Appendf(q.question, " %q", q.header[name])
	}
	_ = q.makeKey() // accept has checked the query
}

// instead returns the same caller's request with another query, which accept
// must be able to take. Its key is shared only with requests of the same name.
func (q *request) instead(query, name string) request {
	other, u := *q, *q.url
	u.RawQuery = query
	other.url, other.question = &u, []byte(name)
	_ = other.makeKey()
	return other
}

// takeToken reports whether the caller has shown the route's token, if there is
// one.
func (q *request) takeToken() bool {
	token := q.endpoint.Token
	if token == "" {
		return true
	}
	is := func(shown string) bool { return subtle.ConstantTimeCompare([]byte(shown), []byte(token)) == 1 }
	if scheme, bearer, _ := strings.Cut(q.header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && is(bearer) {
		q.remove("Authorization")
		return true
	}
	return is(q.header.Get(tokenHeader))
}

func (q *request) remove(header string) {
	if _, ok := q.header[header]; ok {
		if !q.copied {
			q.header, q.copied = maps.Clone(q.header), true
		}
		delete(q.header, header)
	}
}

// escapes reports whether an upstream might read a decoded path as lying
// outside the route.
func (e *endpoint) escapes(asked string) bool {
	if e.Key != nil && strings.Contains(asked, "%") {
		return true // it was encoded twice
	}
	if strings.Contains(asked, "//") && e.settings.match(path.Clean(asked)) != e {
		return true // many servers take two slashes for one, and that path has other rules
	}
	if !strings.Contains(asked, "/.") && !strings.Contains(asked, `\`) {
		return false
	}
	for segment := range strings.FieldsFuncSeq(asked, func(c rune) bool { return c == '/' || c == '\\' }) {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return true
		}
	}
	return false
}
