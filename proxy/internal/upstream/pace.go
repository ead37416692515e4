package upstream

import (
	"math"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

const (
	// pacedSpan is the shortest span that is paced. A shorter limit has room
	// again before a copy has grown much older.
	pacedSpan = time.Minute
	// mostSaved is the part of a limit that a quiet time saves up for a busy one:
	// three hours' worth of a daily limit. A copy that was held back keeps its place
	// for that part of the span. If its caller never returns, the quota that was kept
	// for it still fits into the bucket, and is not lost.
	mostSaved = 1.0 / 8
	// forMisses is the part of a limit that refreshes leave for the misses that
	// nobody could foresee: 45 minutes' worth of a daily limit.
	forMisses = 1.0 / 32
	// maxWaiting bounds the list of copies. Any more are known by a sample.
	maxWaiting = 10_000
)

// A pace makes a limit last when refreshes would use it up.
//
// It is a token bucket that fills at one rate: the highest that the limit can
// keep up from now on. A copy is refreshed if the bucket can pay for it and for
// every older copy that is waiting. Only a request can refresh a copy, so one that
// was held back keeps its place for a while, until a caller asks for it again.
type pace struct {
	Balance  float64   `json:"balance"` // a weight
	Filled   time.Time `json:"filled"`
	HeldBack time.Time `json:"held_back"` // when a refresh last was

	waiting map[CopyID]waitingCopy
	// misses is the weight of those that found the bucket empty. The rate pays for them
	// before it fills the bucket, so steady misses slow the refreshes by as much. A burst
	// counts only up to forMisses, since what it has spent lowers the rate anyway.
	misses float64
	// The latest rush that a call has told of binds the calls of other routes too.
	rushAt     time.Time
	rushWeight ledger.Weight
}

type waitingCopy struct {
	fetched, asked time.Time
	weight         ledger.Weight
}

// count adds a call, or with a negative weight takes it back.
func (p *pace) count(u ledger.Usage, c *Call, weight ledger.Weight) {
	delete(p.waiting, c.Copy)
	// Replicas that are busy too are taken to make as many calls.
	all := float64(weight) * float64(1+u.BusyPeers)
	if c.Need == Miss && p.Balance < all {
		p.misses = min(p.misses+all, forMisses*float64(u.Limit))
	} else {
		p.Balance -= all
	}
}

// allows reports whether a call may go now. A miss always may.
func (p *pace) allows(now time.Time, u ledger.Usage, quotaTime ledger.Time, c *Call) bool {
	weight := ledger.WeightOf(c.Weight)
	if !c.Rush.At.IsZero() {
		p.rushAt, p.rushWeight = c.Rush.At, ledger.Weight(c.Rush.Calls)*weight
	}
	// Less than a whole call would be of no use to a miss.
	kept := ledger.Weight(forMisses*float64(u.Limit)) / max(weight, 1) * weight
	room, rate := outlook(u, quotaTime, kept, p.rushAt.Sub(now), p.rushWeight)
	p.fill(now, u, rate, weight)
	if c.Need == Miss {
		return true
	}

	funds, noneWait := p.Balance, p.noneWait(now, u)
	if noneWait {
		// A batch that fits the limit must not be cut short, so it may borrow. One
		// that runs every six hours, for example, gets a quarter of a daily limit.
		funds += worth(c.Age+pacedSpan, u)
	}
	mine := waitingCopy{fetched: now.Add(-c.Age), asked: now, weight: weight}
	if room >= weight && p.isTurnOf(c.Copy, mine, funds, waitingSince(now, u)) {
		return true
	}
	if noneWait {
		p.Balance = max(p.Balance, 0) // what was borrowed has lowered the rate already
	}
	p.holdBack(c.Copy, mine)
	return false
}

// worth returns the weight that a limit pays for in a time, on average.
func worth(d time.Duration, u ledger.Usage) float64 {
	return float64(u.Limit) * float64(d) / float64(u.Span)
}

// waitingSince returns when a copy must have been held back to be waiting still.
func waitingSince(now time.Time, u ledger.Usage) time.Time {
	return now.Add(-time.Duration(mostSaved * float64(u.Span)))
}

func (p *pace) noneWait(now time.Time, u ledger.Usage) bool {
	return p.HeldBack.Before(waitingSince(now, u))
}

// isTurnOf reports whether funds pay for a copy, and for the older ones that have
// been asked for since a time.
func (p *pace) isTurnOf(id CopyID, mine waitingCopy, funds float64, since time.Time) bool {
	funds -= float64(mine.weight)
	for otherID, other := range p.waiting {
		switch {
		case funds < 0:
			return false
		case other.asked.Before(since):
			delete(p.waiting, otherID)
		case otherID != id && other.fetched.Before(mine.fetched):
			funds -= float64(other.weight)
		}
	}
	return funds >= 0
}

func (p *pace) holdBack(id CopyID, c waitingCopy) {
	if p.waiting == nil {
		p.waiting = map[CopyID]waitingCopy{}
	}
	for other := range p.waiting {
		if len(p.waiting) < maxWaiting {
			break
		}
		delete(p.waiting, other)
	}
	p.waiting[id], p.HeldBack = c, c.asked
}

func (p *pace) fill(now time.Time, u ledger.Usage, rate float64, weight ledger.Weight) {
	// Even a limit of a few calls must be able to save up for one.
	full := max(mostSaved*float64(u.Limit), float64(weight))
	if p.Filled.IsZero() {
		// What is already spent, by other replicas for example, was not saved.
		p.Balance, p.Filled = max(full-float64(u.Limit-u.Remaining()), 0), now
	}
	elapsed := max(now.Sub(p.Filled), 0)
	earned := max(rate, 0) * float64(elapsed)
	if p.Balance < 0 && p.noneWait(now, u) {
		earned = worth(elapsed, u) // or a batch, which has lowered the rate, would pay twice
	}
	toMisses := min(earned, p.misses)
	p.misses -= toMisses
	p.Balance, p.Filled = min(p.Balance+earned-toMisses, full), now
}

// outlook returns how much of a limit can be spent at once, and how much in each
// nanosecond from now on, so that the kept weight is always left, and the weight
// of a rush is there in time.
func outlook(u ledger.Usage, now ledger.Time, kept ledger.Weight, untilRush time.Duration, rush ledger.Weight) (room ledger.Weight, rate float64) {
	if untilRush <= 0 || untilRush > u.Span {
		rush = 0 // a call of now will not count then
	}
	free := u.Remaining() - kept
	room, rate = free, math.Inf(1)
	// The tightest moments are those just before earlier calls stop counting.
	lastUntil := func(left time.Duration) {
		if left >= untilRush {
			free, rush = free-rush, 0
		}
		room, rate = min(room, free), min(rate, float64(free)/float64(max(left, 1)))
	}
	for _, b := range u.Ended {
		lastUntil(b.Expires - now)
		free += b.Weight
	}
	lastUntil(u.Span)
	return room, rate
}
