package gate

import (
	"sync/atomic"
	"time"
)

// forgetAfter is how long a silent replica keeps a seat that was counted, not
// configured. Nobody can tell whether it is dead or cut off, so that is both
// how long its share may go unused and how long it may go on using it.
const forgetAfter = 10 * time.Minute

// seats is a replica's view of how many share a quota: as many as are
// configured, or as Redis has counted if those are more. Only count is safe
// for use by many goroutines.
type seats struct {
	configured int
	counted    int
	present    atomic.Int64 // the same, or more while a replica joins
	seated     bool         // all the others have made room for this replica
	recalled   time.Time    // until when counted stands, whatever Redis knows
}

func (s *seats) count() int { return max(s.configured, int(s.present.Load())) }

func (s *seats) update(counted, live int64) {
	s.counted = int(counted)
	s.present.Store(max(counted, live))
	s.seated = s.seated || live <= counted
	if live >= counted {
		s.recalled = time.Time{}
	}
}

// recall follows a break. Redis may have lost the record of replicas that are
// still cut off.
func (s *seats) recall(now time.Time) { s.recalled = now.Add(forgetAfter) }

// least returns how many seats Redis must allow for.
func (s *seats) least(now time.Time) int {
	if now.Before(s.recalled) {
		return max(s.configured, s.counted)
	}
	return s.configured
}

// held reports whether the others still leave a share to a replica that has
// been away for so long.
func (s *seats) held(away time.Duration) bool {
	return s.seated && (s.counted <= s.configured || away < forgetAfter-lease)
}
