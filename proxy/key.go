package proxy

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/stagger/stagger/proxy/internal/query"
)

// makeKey fails if the query has no number where the route rounds one.
func (q *request) makeKey() (err error) {
	q.key, err = q.digest(q.endpoint.scope, q.endpoint.keys, false)
	return err
}

// digest covers the URL and those headers whose role is keyed. Every part comes
// with its length, so no two requests run together into the same text. That
// text is part of the stored format.
func (q *request) digest(scope [16]byte, keyed func(role) bool, coarse bool) ([32]byte, error) {
	e := q.endpoint
	var loosened int
	if coarse {
		loosened = e.coarse.Len()
	}
	b := append(make([]byte, 0, 768), scope[:]...)
	b = binary.AppendUvarint(b, uint64(loosened))
	b = appendPart(b, q.url.EscapedPath())
	for _, name := range q.headers(make([]string, 0, 8), keyed) {
		for _, value := range q.header[name] {
			b = appendPart(appendPart(b, name), value)
		}
	}
	if q.question != nil {
		b = appendPart(appendPart(b, ":question"), string(q.question)) // no header has this name
	}
	b = appendPart(b, "")
	if coarse {
		for _, g := range e.coarse.Grids { // cells of two grids can have one name
			b = binary.AppendUvarint(appendPart(b, g.Name), math.Float64bits(g.Step))
		}
		return sha256.Sum256(append(b, q.coarseQuery(e.coarse)...)), nil
	}
	b, err := e.query.Append(b, q.url.RawQuery)
	return sha256.Sum256(b), err
}

func appendPart(b []byte, part string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(part))), part...)
}

// headers appends the names of the request's headers that have a wanted role,
// in order.
func (q *request) headers(names []string, wanted func(role) bool) []string {
	for name := range q.header {
		if wanted(q.endpoint.roleOf(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// upstreamQuery returns the query that goes upstream, without the secret.
func (q *request) upstreamQuery() string {
	text, _ := q.endpoint.query.Append(nil, q.url.RawQuery) // accept has checked it
	return string(text)
}

func (q *request) coarseQuery(rules query.Rules) string {
	fine := q.upstreamQuery()
	text, err := rules.Append(nil, fine)
	if err != nil {
		return fine // what is not a number is near nothing
	}
	return string(text)
}

// coarseKey returns the key that the request has in common with all those whose
// answers may stand in for its own. It is zero if the route allows none to.
func (q *request) coarseKey() (key [32]byte) {
	if q.endpoint.coarse.Len() > 0 {
		key, _ = q.digest(q.endpoint.scope, q.endpoint.keys, true)
	}
	return key
}

// resource names what the request is about, whoever asks and by whichever
// route. A write to a resource outdates all copies of it.
func (q *request) resource() [16]byte { return q.resourceUnder(query.Rules{}) }

// coarseResource names the resource of the copy under the coarse key. It is zero
// if the route has no such copies.
func (q *request) coarseResource() (resource [16]byte) {
	if q.endpoint.coarse.Len() > 0 {
		resource = q.resourceUnder(q.endpoint.coarse)
	}
	return resource
}

// resources returns all that a write outdates: the coarse resources, also those
// from before a reload, and last the request's own.
func (q *request) resources() (all [][16]byte) {
	for _, rules := range slices.Concat(q.endpoint.earlier, []query.Rules{q.endpoint.coarse, {}}) {
		all = append(all, q.resourceUnder(rules))
	}
	return slices.Compact(all)
}

func (q *request) resourceUnder(coarse query.Rules) [16]byte {
	params := slices.DeleteFunc(strings.Split(q.coarseQuery(coarse), "&"), func(text string) bool {
		return text == "" || q.endpoint.isCredentialParam(query.Name(text))
	})
	slices.Sort(params)
	if q.body != nil {
		params = append(params, string(q.question)) // one URL serves many queries
	}
	u := q.upstreamURL()
	return tagOf(fmt.Appendf(nil, "resource %q %q %q", u.Host, u.Path, params))
}

// hasCredentialHeader reports whether the answer may be for this caller only,
// although the URL does not show it.
func (q *request) hasCredentialHeader() bool {
	for name := range q.header {
		if q.endpoint.roleOf(name) == credential {
			return true
		}
	}
	return false
}

// unknownHeaders returns those of the request's headers that the route knows nothing
// of, and the key that the request would have without them.
func (q *request) unknownHeaders() (headers http.Header, keyWithout [32]byte) {
	for _, name := range q.headers(nil, func(h role) bool { return h == unknown }) {
		if headers == nil {
			headers = http.Header{}
		}
		headers[name] = q.header[name]
	}
	if headers == nil {
		return nil, q.key
	}
	keyWithout, _ = q.digest(q.endpoint.scope, func(h role) bool { return h != unknown && q.endpoint.keys(h) }, false)
	return headers, keyWithout
}
