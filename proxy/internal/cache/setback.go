package cache

import (
	"time"

	"github.com/stagger/stagger/proxy/internal/pause"
)

const (
	// setbacksSize bounds the setbacks, since callers choose the keys.
	setbacksSize = 8 << 20
	setbackSize  = 500

	// aloneFor is how long the callers of a key do not wait for each other
	// after an answer that could not be shared.
	aloneFor = 10 * time.Second
	// remembered is how long a setback still says something once it is over.
	remembered = 5 * time.Minute
)

// A setback is what a fetch that stored nothing says about the next one of its
// key: the negative cache. The zero value is none.
type setback struct {
	until time.Time // of the next four

	alone     bool     // answers cannot be shared
	noRefresh bool     // a refresh was refused, so a copy should stand in
	failure   *Failure // to give out in place of a call
	rejection *Copy    // or else the upstream's own 4xx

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

func (s setback) active(now time.Time) bool { return now.Before(s.until) }

// setbackOf returns what applies to a slot now.
func (c *Cache) setbackOf(slot Key, now time.Time) setback {
	s := c.setbacks.get(slot, now)
	if !s.active(now) {
		return setback{failures: s.failures, whole: s.whole}
	}
	return s
}

// remember notes how a fetch went, and gives a failure its backoff.
func (f *fetch) remember(o *outcome) {
	now := time.Now()
	last := f.cache.setbackOf(f.slot, now)
	s, size := setback{until: now, failures: last.failures, whole: last.whole}, int64(setbackSize)
	switch {
	case o.failure != nil && o.failure.refused:
		if f.standIn == nil {
			return
		}
		s.noRefresh, s.until = true, now.Add(time.Second)
	case o.failure != nil || o.rejected:
		// One failure may be chance, so the next caller may try at once.
		if s.failures++; s.failures > 1 {
			s.until = now.Add(pause.Backoff(s.failures-1, time.Second, time.Minute))
		}
		if o.rejected {
			s.rejection, size = o.copy, size+sizeOf(o.copy.Entry)
		} else {
			s.failure, o.failure.Until = o.failure, s.until
		}
	case o.shared:
		f.cache.setbacks.delete(f.slot)
		return
	case o.tryAgain:
		s = setback{until: now, whole: wanted}
	default:
		s = setback{until: now.Add(aloneFor), alone: true, whole: unwanted}
	}
	it := &item[setback]{key: f.slot, value: s, size: size, until: s.until.Add(remembered), deps: f.deps}
	f.cache.setbacks.put(it, setbacksSize, now)
}
