package proxy

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/store"
)

// A request is what the cache and the upstream need of a caller's request.
type request struct {
	route  *route
	url    *url.URL
	header http.Header
	key    store.Key
}

// keyOf digests a URL and the caller's credentials. Every part comes with its
// length, so no two requests run together into the same text.
func (r *route) keyOf(u *url.URL, h http.Header, ignored []string) (store.Key, error) {
	b := append(make([]byte, 0, 1024), r.scope[:]...)
	b = binary.AppendUvarint(b, uint64(len(ignored)))
	b = appendPart(b, u.EscapedPath())
	for _, name := range r.keyedHeaders {
		for _, value := range h[name] {
			b = appendPart(appendPart(b, name), value)
		}
	}
	b, err := r.query.append(appendPart(b, ""), u.RawQuery, ignored)
	return sha256.Sum256(b), err
}

func appendPart(b []byte, part string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(part))), part...)
}

// spareKey is where the latest answer is kept for requests that differ only in
// the route's stale_ignores.
func (q *request) spareKey() (_ store.Key, ok bool) {
	if len(q.route.staleIgnores) == 0 {
		return store.Key{}, false
	}
	key, err := q.route.keyOf(q.url, q.header, q.route.staleIgnores)
	return key, err == nil
}

func (q *request) variantKey(index *httpcache.Entry) store.Key {
	return sha256.Sum256(httpcache.AppendVariant(append(make([]byte, 0, 256), index.Family...), index.Vary, q.header))
}

// find returns the entry under a key, or the variant of it that suits the
// request, and the key that this has or would have.
func (q *request) find(key store.Key, get func(store.Key) *httpcache.Entry) (store.Key, *httpcache.Entry) {
	e := get(key)
	if e != nil && e.IsIndex() {
		key = q.variantKey(e)
		e = get(key)
	}
	return key, e
}

// vary returns the request headers that a response depends on, beyond those in
// the key.
func (r *route) vary(response http.Header) []string {
	if r.closed() {
		return nil
	}
	names := httpcache.Vary(response)
	// Upstreams forget to say this, and not every device can unpack gzip.
	if len(response["Content-Encoding"]) > 0 && !slices.Contains(names, "Accept-Encoding") {
		names = append(names, "Accept-Encoding")
	}
	return names
}

// credentials returns the secrets that the caller has sent.
func (q *request) credentials() []string {
	var found []string
	for _, name := range q.route.credentialHeaders {
		found = append(found, q.header[name]...)
	}
	for text := range strings.SplitSeq(q.url.RawQuery, "&") {
		name, value, _ := strings.Cut(text, "=")
		if name = unescape(name); hasFold(q.route.credentialParams, name) && !hasFold(q.route.query.drop, name) {
			found = append(found, unescape(value))
		}
	}
	return found
}

// account returns a digest of what the upstream knows the caller by.
func (q *request) account() string {
	credentials := []string{q.route.secret}
	if q.route.key == nil {
		credentials = q.credentials()
	}
	return digest(fmt.Sprintf("%q", credentials))
}

// digest returns a short name for a text that must not be stored.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
