package route

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
)

// key digests the URL and those headers whose role is keyed. Every part comes
// with its length, so no two requests run together into the same text. That
// text is part of the stored format.
func (q *Request) key(keyed func(role) bool, coarse bool) ([32]byte, error) {
	r := q.route
	var loosened int
	if coarse {
		loosened = r.coarse.len()
	}
	b := append(make([]byte, 0, 1024), r.scope[:]...)
	b = binary.AppendUvarint(b, uint64(loosened))
	b = appendPart(b, q.url.EscapedPath())
	for _, name := range q.headers(make([]string, 0, 8), keyed) {
		for _, value := range q.Header[name] {
			b = appendPart(appendPart(b, name), value)
		}
	}
	if q.question != nil {
		b = appendPart(appendPart(b, ":question"), string(q.question)) // no header has this name
	}
	b = appendPart(b, "")
	if coarse {
		for _, g := range r.coarse.grids { // cells of two grids can have one name
			b = binary.AppendUvarint(appendPart(b, g.name), math.Float64bits(g.step))
		}
		return sha256.Sum256(append(b, q.coarseQuery(r.coarse)...)), nil
	}
	b, err := r.query.append(b, q.url.RawQuery)
	return sha256.Sum256(b), err
}

func appendPart(b []byte, part string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(part))), part...)
}

// headers appends the names of the request's headers that have a wanted role,
// in order.
func (q *Request) headers(names []string, wanted func(role) bool) []string {
	for name := range q.Header {
		if wanted(q.route.roleOf(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// upstreamQuery returns the query that goes upstream, without the secret.
func (q *Request) upstreamQuery() string {
	query, _ := q.route.query.append(nil, q.url.RawQuery) // Accept has checked it
	return string(query)
}

func (q *Request) coarseQuery(rules queryRules) string {
	fine := q.upstreamQuery()
	query, err := rules.append(nil, fine)
	if err != nil {
		return fine // what is not a number is near nothing
	}
	return string(query)
}

// CoarseKey returns the key that the request has in common with all those whose
// answers may stand in for its own. It is zero if the route allows none to.
func (q *Request) CoarseKey() (key [32]byte) {
	if q.route.coarse.len() > 0 {
		key, _ = q.key(q.route.keys, true)
	}
	return key
}

// Resource names what the request is about, whoever asks and by whichever
// route. A write to a resource outdates all copies of it.
func (q *Request) Resource() [16]byte { return q.resource(q.route.coarse) }

// Resources returns the resource and the names that it had before a reload.
func (q *Request) Resources() [][16]byte {
	all := [][16]byte{q.Resource()}
	for _, rules := range q.route.earlier {
		all = append(all, q.resource(rules))
	}
	return all
}

func (q *Request) resource(coarse queryRules) [16]byte {
	params := slices.DeleteFunc(strings.Split(q.coarseQuery(coarse), "&"), func(text string) bool {
		return text == "" || q.route.isCredentialParam(paramName(text))
	})
	slices.Sort(params)
	if q.body != nil {
		params = append(params, string(q.question)) // one URL serves many queries
	}
	u := q.upstreamURL()
	sum := sha256.Sum256(fmt.Appendf(nil, "resource %q %q %q", u.Host, u.Path, params))
	return [16]byte(sum[:])
}

// HasCredentialHeader reports whether the answer may be for this caller only,
// although the URL does not show it.
func (q *Request) HasCredentialHeader() bool {
	for name := range q.Header {
		if q.route.roleOf(name) == credential {
			return true
		}
	}
	return false
}

// Unknown returns those of the request's headers that the route knows nothing
// of, and the key that the request would have without them.
func (q *Request) Unknown() (headers http.Header, keyWithout [32]byte) {
	for _, name := range q.headers(nil, func(h role) bool { return h == unknown }) {
		if headers == nil {
			headers = http.Header{}
		}
		headers[name] = q.Header[name]
	}
	if headers == nil {
		return nil, q.Key
	}
	keyWithout, _ = q.key(func(h role) bool { return h != unknown && q.route.keys(h) }, false)
	return headers, keyWithout
}
