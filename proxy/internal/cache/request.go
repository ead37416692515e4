package cache

import (
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/rows"
	"github.com/stagger/stagger/proxy/internal/trim"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// A Key is the digest of everything that selects an answer.
type Key = [sha256.Size]byte

// A Tag names a group of copies that are invalidated together: those of one
// resource, or those of one route.
type Tag = [16]byte

// Rules are what the cache knows of a route.
type Rules struct {
	Route     Tag
	Policy    httpcache.Policy
	MaxAnswer int64 // larger answers are streamed

	Upstream http.RoundTripper
	// Patience is the longest that a call takes, with its time in the queue.
	Patience time.Duration

	// Varies reports whether a header that an answer's Vary names can matter.
	Varies func(header string) bool
	// Keep, unless it is nil, is what to keep of the body of a 200.
	Keep trim.Fields
	// Rows, unless it is nil, is how to read a shared board.
	Rows *rows.Layout
	// OffsetField, unless it is empty, holds the seconds east of UTC of the
	// place at whose midnight an answer ends.
	OffsetField string
	// Nearby says that a coarse key stands for places near each other.
	Nearby bool
	// Uncached is told of each successful answer that cannot be reused.
	Uncached func(httpcache.Reason)
	// Calling is told that the upstream is about to be asked, and its result
	// how that ended.
	Calling func() (called func(CallResult))

	midnights midnightCounts
}

// A CallResult is how an attempt to ask the upstream ended, for those who watch
// its health. The zero value says nothing of the upstream: the caller left, or
// the call was no longer needed.
type CallResult struct {
	Status  int      // the upstream's, or zero if it gave none
	Failure *Failure // nil if the answer could be used
}

// A Request is a caller's read.
type Request struct {
	Rules      *Rules
	Key        Key
	Header     http.Header // the cache does not change it
	Directives httpcache.RequestDirectives
}

// A Plan is how to ask the upstream, which a hit has no need to work out. It
// shares nothing with the caller's request, which a fetch may outlive.
type Plan struct {
	Out      *http.Request
	Call     upstream.Call
	Resource Tag
	// Coarse is the key of the latest answer that may stand in for this one, and
	// CoarseResource the resource that it is kept under. Both are zero if only
	// the request's own copy may stand in.
	Coarse         Key
	CoarseResource Tag
	// Released gives the keys under which an earlier release stored the copies
	// of the request's key and of Coarse, where they differ.
	Released map[Key]Key
	// Start is when the rows begin, if Out asks for a shared board.
	Start time.Time
}
