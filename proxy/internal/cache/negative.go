package cache

import (
	"time"

	"github.com/stagger/stagger/retry"
)

const (
	// negativeCacheSize bounds the negative cache, since callers choose the keys.
	negativeCacheSize = 8 << 20
	negativeEntrySize = 500

	// aloneFor is how long the callers of a key do not wait for each other
	// after an answer that could not be shared.
	aloneFor = 10 * time.Second
	// remembered is how long an entry's count of failures outlasts its backoff.
	remembered = 5 * time.Minute
)

// A negativeEntry says why the last fetch of a key stored nothing, and so how the
// next callers should go about it. The zero value changes nothing.
type negativeEntry struct {
	// The next four fields apply until this time.
	until time.Time

	alone     bool     // answers cannot be shared
	noRefresh bool     // a refresh was refused, so a copy should stand in
	failure   *Failure // to give out in place of a call
	rejection *Copy    // or else the upstream's own 4xx

	// These two are remembered for longer.
	failures int      // in a row
	whole    interest // in the whole answer
}

// An interest says whether the whole answer is worth fetching for a caller who
// wants a part of it, or only to hear that it has not changed.
type interest uint8

const (
	unknownInterest interest = iota
	wanted                   // it could be stored
	unwanted                 // it could not
)

func (s negativeEntry) active(now time.Time) bool { return now.Before(s.until) }

// negativeOf returns what applies to a slot now.
func (c *Cache) negativeOf(slot Key, now time.Time) negativeEntry {
	s := c.negatives.get(slot, now)
	if !s.active(now) {
		return negativeEntry{failures: s.failures, whole: s.whole}
	}
	return s
}

// backoff doubles from a second to a minute. Unlike a client's, it is never near
// zero: the proxy has a herd behind it, which would take such a chance at once.
func backoff(failures int) time.Duration {
	return time.Second + retry.Policy{Base: time.Second, Cap: time.Minute - time.Second}.Delay(failures)
}

// remember notes how a fetch went, and gives a failure its backoff.
func (f *fetch) remember(o *outcome) {
	now := time.Now()
	last := f.cache.negativeOf(f.slot, now)
	s, size := negativeEntry{until: now, failures: last.failures, whole: last.whole}, int64(negativeEntrySize)
	switch {
	case o.failure != nil && o.failure.refused:
		if f.standIn == nil {
			return
		}
		s.noRefresh, s.until = true, now.Add(time.Second)
	case o.failure != nil || o.rejected:
		// One failure may be chance, so the next caller may try at once.
		if s.failures++; s.failures > 1 {
			s.until = now.Add(backoff(s.failures - 1))
		}
		if o.rejected {
			s.rejection, size = o.copy, size+sizeOf(o.copy.Entry)
		} else {
			s.failure, o.failure.Until = o.failure, s.until
		}
	case o.shared:
		f.cache.negatives.delete(f.slot)
		return
	case o.tryAgain:
		s = negativeEntry{until: now, whole: wanted}
	default:
		s = negativeEntry{until: now.Add(aloneFor), alone: true, whole: unwanted}
	}
	it := &item[negativeEntry]{address: address{f.slot, f.deps}, value: s, size: size, until: s.until.Add(remembered)}
	f.cache.negatives.put(it, negativeCacheSize, now)
}
