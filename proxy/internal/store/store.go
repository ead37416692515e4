// Package store keeps cached responses: in memory, or in memory with Redis
// behind it.
package store

import (
	"crypto/sha256"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// A Key is the digest of everything that selects a response.
type Key [sha256.Size]byte

// A Store is safe for use by many goroutines. It has no errors to report: what
// it cannot reach, it does not have.
type Store interface {
	// Get returns the entry in this process's memory, or nil. It never waits.
	Get(Key) *httpcache.Entry
	// Load returns the newest entry that any replica has stored, or nil.
	Load(Key) *httpcache.Entry
	// Put keeps an entry until a given time, as long as there is room.
	Put(k Key, e *httpcache.Entry, until time.Time)
	// Delete removes an entry from every replica.
	Delete(Key)
	// Claim reserves the fetching of a key, unless another replica has it.
	Claim(Key) (release func(), ok bool)
}
