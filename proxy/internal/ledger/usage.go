package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Time is a reading of some clock. A [Replica] is given its own clock's
// readings, and a [Record] holds those of the store that keeps it, so no two
// clocks have to agree.
type Time = time.Duration

// A Weight is an amount of quota in thousandths of a call, so sums are exact.
type Weight int64

// Call is the weight of one plain call.
const Call Weight = 1000

// WeightOf converts a number of calls.
func WeightOf(calls float64) Weight { return Weight(math.Round(min(calls, 1e11) * float64(Call))) }

// Calls is the reverse of [WeightOf].
func (w Weight) Calls() float64 { return float64(w) / float64(Call) }

// A Bucket holds the calls that stop counting at the same time.
type Bucket struct {
	Expires Time   `json:"e"`
	Weight  Weight `json:"w"`
}

// Buckets are in the order in which they expire.
type Buckets []Bucket

// bucketsPerSpan bounds the size of a record, however large the limit. A call
// may count for that part of the span too long.
const bucketsPerSpan = 128

// countsAtLeast returns how long a call counts at least. The extra thousandth allows
// for an upstream whose clock runs slow.
func countsAtLeast(span time.Duration) time.Duration { return span + span/1000 }

// countsAtMost returns how long a call counts at most.
func countsAtMost(span time.Duration) time.Duration { return countsAtLeast(span) + span/bucketsPerSpan }

// with returns the buckets and a call that ended now.
func (b Buckets) with(now Time, span time.Duration, weight Weight) Buckets {
	switch n := len(b); {
	case weight == 0:
		return b
	case n > 0 && b[n-1].Expires >= now+countsAtLeast(span):
		b[n-1].Weight += weight
		return b
	}
	return append(b, Bucket{now + countsAtMost(span), weight})
}

// after returns the buckets that still count at a time.
func (b Buckets) after(now Time) Buckets {
	for len(b) > 0 && b[0].Expires <= now {
		b = b[1:]
	}
	return b
}

// shifted returns a copy for a clock that is ahead by so much.
func (b Buckets) shifted(by time.Duration) Buckets {
	b = slices.Clone(b)
	for i := range b {
		b[i].Expires += by
	}
	return b
}

func (b Buckets) sum() (sum Weight) {
	for _, bucket := range b {
		sum += bucket.Weight
	}
	return sum
}

// A Usage is what the whole group is known to have used of one limit.
type Usage struct {
	Limit   Weight
	Span    time.Duration
	Running Weight  // of calls that have not ended
	Ended   Buckets // by the replica's own clock
	// BusyPeers is how many other members have called in the last few buckets.
	BusyPeers int
}

// Remaining returns how much is left.
func (u Usage) Remaining() Weight { return max(u.Limit-u.Running-u.Ended.sum(), 0) }

// Wait returns for how long there will surely be no room for a weight.
func (u Usage) Wait(now Time, weight Weight) time.Duration {
	if weight > u.Limit {
		return u.Span
	}
	// Running calls do not count, as they may yet go unsent.
	over, until := u.Ended.sum()+weight-u.Limit, now
	for i := 0; over > 0; i++ {
		over, until = over-u.Ended[i].Weight, u.Ended[i].Expires
	}
	return until - now
}

// Usage returns the state of each limit, from the shortest span to the longest.
func (r *Replica) Usage(now Time) []Usage {
	all := make([]Usage, len(r.windows))
	for i, w := range r.windows {
		u := Usage{Limit: w.limit, Span: w.Span, Running: r.running, Ended: slices.Clone(w.Ended.after(now))}
		for _, m := range r.record {
			if m.Name != r.name {
				u.add(m, now+r.ahead, r.ahead)
			}
		}
		slices.SortFunc(u.Ended, func(a, b Bucket) int { return cmp.Compare(a.Expires, b.Expires) })
		all[i] = u
	}
	return all
}

// add counts another member, by a store whose clock is so far ahead.
func (u *Usage) add(m Member, now Time, ahead time.Duration) {
	ended := m.window(u.Span).Ended.after(now)
	u.Ended = append(u.Ended, ended.shifted(-ahead)...)
	if m.present(now) && len(ended.after(now+u.Span-4*u.Span/bucketsPerSpan)) > 0 {
		u.BusyPeers++
	}
	if now < m.Until {
		u.Running += m.Running
	} else if unknown := m.claim(u.Span, now) - ended.sum(); unknown > 0 {
		u.Ended = append(u.Ended, Bucket{m.Until + countsAtMost(u.Span) - ahead, unknown})
	}
}
