package cache

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/rows"
)

// minGzip is the size below which gzip's own header eats what it saves.
const minGzip = 256

// A Copy is an answer in memory. Many callers share it, so none may change it.
type Copy struct {
	*httpcache.Entry
	// CacheControl, unless it is nil, replaces the header's own. It states the
	// route's TTL, for the caches further along.
	CacheControl []string
	// Packable says that callers who accept gzip should get Gzipped instead.
	Packable bool
	// Board has the rows of a shared board. It is nil if they cannot be read.
	Board *rows.Board

	midnight time.Time // zero unless the copy ends with its day
	source   source
	senders  atomic.Int32 // the callers that it is being written to

	item    atomic.Pointer[item[*Copy]] // whose size includes gzipped
	packing sync.Once
	wanted  atomic.Bool // in gzip, by some caller
	gzipped atomic.Pointer[Copy]
}

// A source is the first bytes of the key for which a copy was fetched. It tells a
// request's own answer from a neighbour's under the same coarse key.
type source [8]byte

func newCopy(e *httpcache.Entry, from source, r *Rules) *Copy {
	// Compressing weakens an ETag, and writers need it strong for If-Match.
	// Without a TTL the upstream has had its own chance to compress.
	keepsETag := r.Policy.TTL == 0 && strings.HasPrefix(e.Header.Get("Etag"), `"`)
	packable := e.Status == http.StatusOK && len(e.Body) >= minGzip && httpcache.Compressible(e.Header) && !keepsETag
	c := &Copy{Entry: e, Packable: packable, source: from, midnight: midnightOf(e, r.OffsetField)}
	c.CacheControl = r.Policy.StateTTL(e, c.end(true))
	if r.Rows != nil && !e.Start.IsZero() && e.Status == http.StatusOK && json.Valid(e.Body) {
		c.Board = r.Rows.Read(e.Body, e.Start)
	}
	return c
}

// EndsAtMidnight reports whether the copy has the field that says when its day ends.
func (c *Copy) EndsAtMidnight() bool { return !c.midnight.IsZero() }

// Part returns one caller's copy, with a part of the body.
func (c *Copy) Part(body []byte) *Copy {
	e := *c.Entry
	e.Header = maps.Clone(e.Header)
	replaceBody(&e, body)
	return &Copy{Entry: &e, CacheControl: c.CacheControl}
}

// sizeOf estimates the heap that a stored entry takes. With small bodies most of
// it is overhead: the entry, the table's item, the generation and the header map.
func sizeOf(e *httpcache.Entry) int64 {
	const perEntry, perHeader, perValue = 1100, 80, 24
	size := perEntry + cap(e.Body)
	for name, values := range e.Header {
		size += perHeader + len(name)
		for _, value := range values {
			size += perValue + len(value)
		}
	}
	return int64(size)
}

// replaceBody gives an entry another form of the same content.
func replaceBody(e *httpcache.Entry, body []byte) {
	e.Body = body
	e.Header.Set("Content-Length", strconv.Itoa(len(body)))
	if tag := e.Header.Get("Etag"); strings.HasPrefix(tag, `"`) {
		e.Header.Set("Etag", "W/"+tag)
	}
	for _, name := range []string{"Content-Md5", "Content-Digest", "Repr-Digest", "Digest"} {
		e.Header.Del(name)
	}
}
