package upstream

import (
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

const (
	// pacedSpan is the shortest span that is paced. A shorter limit has room
	// again before a copy has grown much older.
	pacedSpan = time.Minute
	// mostSaved is the part of a limit that refreshes can save up for a burst.
	mostSaved = 1.0 / 8
	// forMisses is the part of a limit that refreshes of new copies leave alone.
	forMisses = 0.03
	// overdraft is how far into debt a copy may go while quota is short, as a part
	// of what the limit pays for during the copy's age. It is small, so that the
	// order of the copies costs little of the quota for later.
	overdraft = 1.0 / 64
	// nearFuture is the part of the span that the savings cover. The rate looks
	// beyond it.
	nearFuture = 1.0 / 16
)

// A pace makes a limit last when refreshes would use it up.
//
// It is a token bucket. It fills at the highest rate that the limit can keep up
// from now on, less the steady rate of misses, which are never paced. A refresh
// may overdraw the bucket, and an older copy by more. So when the bucket stays
// empty, the oldest copies get the quota.
type pace struct {
	balance  float64 // as a weight
	filled   time.Time
	heldBack time.Time // when a refresh last was
	misses   steadyRate
}

// spend counts a call, or with a negative weight takes one back.
func (p *pace) spend(now time.Time, span time.Duration, need Need, weight ledger.Weight) {
	if need != Miss {
		p.balance -= float64(weight)
		return
	}
	p.misses.add(now, span, weight)
	if p.balance > 0 { // savings are for whichever burst comes first
		p.balance = max(p.balance-float64(weight), 0)
	}
}

// allows reports whether a copy may be refreshed now.
func (p *pace) allows(now time.Time, u ledger.Usage, quotaTime ledger.Time, t *ticket) bool {
	if u.Span < pacedSpan {
		return true
	}
	spare, left := spareBefore(t.rush, now, u, quotaTime, t.weight)
	p.fill(now, u, min(lastingRate(u, quotaTime), spare/left))
	p.balance = min(p.balance, max(spare, 0)) // or refreshes would spend their savings during the rush
	limit, age := float64(u.Limit), float64(t.age)/float64(u.Span)

	// Copies that have lasted for a tenth of the span cost ten calls each in it.
	// So if they come in one burst, a tenth of the limit fits. But that holds only
	// as long as nothing else wants the quota.
	debt := limit * (age + float64(pacedSpan)/float64(u.Span))
	short := now.Sub(p.heldBack) < max(t.age/2, u.Span/stepsPerSpan)
	if short {
		// A copy counts as twice as old once it has stood in 15 times, and three
		// times at 80. That spends more where more callers gain by it.
		debt = limit * overdraft * age * math.Pow(float64(1+t.stoodIn), 0.25)
	}
	kept := ledger.Weight(limit*forMisses/(1+age/mostSaved)) / max(t.weight, 1) * t.weight
	if -p.balance <= debt && u.Remaining()-t.weight >= kept && spare >= float64(t.weight) {
		return true
	}
	if p.heldBack = now; !short {
		p.balance = max(p.balance, 0) // the burst has lowered the rate, and need not be paid for twice
	}
	return false
}

func (p *pace) fill(now time.Time, u ledger.Usage, rate float64) {
	replicas := float64(1 + u.BusyPeers)
	if p.filled.IsZero() {
		// A restart must not bring new savings.
		p.balance = max(float64(u.Remaining())-(1-mostSaved)*float64(u.Limit), 0) / replicas
	} else {
		rate = rate/replicas - p.misses.perNanosecond(now, u.Span)
		p.balance += max(rate, 0) * float64(now.Sub(p.filled))
	}
	p.balance, p.filled = min(p.balance, mostSaved*float64(u.Limit)/replicas), now
}

// spareBefore returns the weight that can be spent before a rush and still leave
// enough for it, and the nanoseconds until then.
func spareBefore(rush Rush, now time.Time, u ledger.Usage, quotaTime ledger.Time, each ledger.Weight) (spare, left float64) {
	until := rush.At.Sub(now)
	if until <= 0 || until > u.Span {
		return math.Inf(1), 1 // a call of now will not count then
	}
	free := u.Remaining() - ledger.Weight(rush.Calls)*each
	for _, b := range u.Ended {
		if b.Expires <= quotaTime+until {
			free += b.Weight
		}
	}
	return float64(free), float64(until)
}

// lastingRate returns the most weight a nanosecond that never runs a limit dry.
// The tightest moments are those just before earlier calls stop counting.
func lastingRate(u ledger.Usage, now ledger.Time) float64 {
	rate, free := math.Inf(1), float64(u.Remaining())-forMisses*float64(u.Limit)
	for _, b := range u.Ended {
		if left := float64(b.Expires - now); left > nearFuture*float64(u.Span) {
			rate = min(rate, free/left)
		}
		free += float64(b.Weight)
	}
	return min(rate, free/float64(u.Span))
}

// A steadyRate is the lowest rate in the last few steps of a span. A burst, such
// as that of a cache filling up, says nothing of the future and does not raise it.
type steadyRate struct {
	steps [4]ledger.Weight // the first is under way
	began time.Time        // of the first
}

const stepsPerSpan = 48

func (r *steadyRate) add(now time.Time, span time.Duration, weight ledger.Weight) {
	step := span / stepsPerSpan
	if passed := now.Sub(r.began) / step; passed > 0 {
		n := int(min(passed, time.Duration(len(r.steps))))
		copy(r.steps[n:], r.steps[:])
		clear(r.steps[:n])
		r.began = now.Truncate(step)
	}
	r.steps[0] += weight
}

func (r *steadyRate) perNanosecond(now time.Time, span time.Duration) float64 {
	r.add(now, span, 0)
	return float64(slices.Min(r.steps[1:])) / float64(span/stepsPerSpan)
}
