package proxy

import (
	"time"

	"github.com/maypok86/otter/v2"

	upstream "github.com/stagger/stagger/proxy/internal/gate"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/store"
)

const (
	notesSize = 8 << 20
	// aloneFor is how long callers of an uncacheable key skip waiting for each
	// other.
	aloneFor = 10 * time.Second
	// failureMemory is how long after its backoff a failure still counts.
	failureMemory = 5 * time.Minute
)

// A note is what the last fetch of a key says about the next. The zero value
// says nothing.
type note struct {
	until time.Time // when the rest no longer applies

	alone     bool             // answers cannot be shared
	noRefresh bool             // the gate turned a refresh away
	failure   *failure         // to give out in place of a call
	rejection *httpcache.Entry // or the upstream's own 4xx

	failures int // in a row
}

// notes are bounded, since callers choose the keys.
type notes struct{ cache *otter.Cache[store.Key, note] }

func newNotes() notes {
	return notes{otter.Must(&otter.Options[store.Key, note]{
		MaximumWeight: notesSize,
		Weigher: func(_ store.Key, n note) uint32 {
			if n.rejection != nil {
				return store.Size(n.rejection)
			}
			return 320
		},
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[store.Key, note]) time.Duration {
			return max(time.Until(e.Value.until), 0) + failureMemory
		}),
	})}
}

// get returns the note that applies now.
func (ns notes) get(key store.Key, now time.Time) note {
	n, _ := ns.cache.GetIfPresent(key)
	if now.Before(n.until) {
		return n
	}
	return note{failures: n.failures}
}

// record notes an outcome, and gives a failure its backoff.
func (ns notes) record(key store.Key, o *outcome, refresh bool) {
	now := time.Now()
	n := note{failures: ns.get(key, now).failures}
	switch {
	case o.failure != nil && o.failure.held:
		if !refresh {
			return
		}
		n.noRefresh, n.until = true, now.Add(time.Second)
	case o.failure != nil || o.rejected:
		// One failure may be chance, so the next caller may try at once.
		n.failures, n.until = n.failures+1, now
		if n.failures > 1 {
			n.until = now.Add(upstream.Backoff(n.failures-1, time.Second, time.Minute))
		}
		if n.failure = o.failure; o.rejected {
			n.rejection = o.entry
		} else {
			n.failure.until = n.until
		}
	case o.shared:
		ns.cache.Invalidate(key)
		return
	default:
		n = note{alone: true, until: now.Add(aloneFor)}
	}
	ns.cache.Set(key, n)
}
