package gate

import (
	"strconv"
	"time"
)

// A report is the argument of quota.lua. Its times are milliseconds from now,
// so the replicas' clocks need not agree.
type report struct {
	Replica string        `json:"replica"`
	Seats   int           `json:"seats"`
	Unit    Weight        `json:"unit"`
	Want    Weight        `json:"want"`
	Held    Weight        `json:"held"`
	Whole   bool          `json:"whole"` // it has every bucket, not only new ones
	Leaving bool          `json:"leaving"`
	Lease   int64         `json:"lease"`
	Forget  int64         `json:"forget"`
	Keep    int64         `json:"keep"` // the life of the keys
	Limits  []limitReport `json:"limits"`
}

type limitReport struct {
	Limit   Weight         `json:"limit"`
	Keeps   Weight         `json:"keeps"` // an old claim that the replica still goes by
	Span    int64          `json:"span"`  // the longest that a bucket counts
	Hold    int64          `json:"hold"`  // the same for running calls, should the replica die
	Buckets []bucketReport `json:"buckets"`
}

type bucketReport struct {
	ID     string `json:"id"`
	Weight Weight `json:"weight"`
	Life   int64  `json:"life"`
}

func (q *redisQuota) compose(now time.Time, want Weight) report {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := report{
		Replica: q.link.Replica, Seats: q.seats.least(now), Unit: q.Unit,
		Want: want, Held: q.held, Whole: q.reported.IsZero(), Leaving: q.link.Closing(),
		Lease: millis(lease), Forget: millis(forgetAfter), Keep: millis(2*q.longestSpan() + q.Timeout + time.Minute),
	}
	for i := range q.windows {
		w := &q.windows[i]
		w.expire(now)
		limit := limitReport{
			Limit: w.limit, Buckets: []bucketReport{},
			Span: millis(w.per+w.per/1000) + 1, Hold: millis(w.per + w.per/1000 + q.Timeout),
		}
		if q.isWary(now) {
			limit.Keeps = q.ceiling(i, now)
		}
		for _, b := range w.buckets {
			// A bucket takes calls until one span before it expires.
			if r.Whole || !b.expires.Before(q.reported.Add(w.per)) {
				id := strconv.FormatInt(b.expires.UnixNano(), 36)
				limit.Buckets = append(limit.Buckets, bucketReport{id, b.weight, millis(b.expires.Sub(now))})
			}
		}
		r.Limits = append(r.Limits, limit)
	}
	return r
}

// millis rounds up, so that nothing ends early.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
