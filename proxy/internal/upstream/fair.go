package upstream

import (
	"math"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

const (
	// A caller is heavy once its misses have used this part of a limit.
	heavy = 0.05
	// leastKept is the part of a limit that is kept for even one lighter caller.
	leastKept = 0.1
	// present is the part of the span for which a caller who has asked is
	// expected to ask again.
	present = 0.25

	maxCallers = 10_000
	// reckonEvery spares a pass over all callers for each call of a heavy one.
	reckonEvery = 100 * time.Millisecond
)

// A tally keeps one caller from spending a limit that others need. Taking turns
// in the queue cannot, if the span is longer than anyone waits.
//
// A heavy caller leaves what the lighter ones would use in a span, at their
// rate so far. But it never leaves more than it has had, so it gets half at
// least, and all if it is alone.
type tally struct {
	began   time.Time
	callers map[uint64]*use
}

// A use is a caller's weight in about the last span. It fades with time.
type use struct {
	misses, all float64
	asked       time.Time

	leaves   float64 // what it must leave to the others
	reckoned time.Time
}

func fade(elapsed, span time.Duration) float64 { return math.Exp(-float64(elapsed) / float64(span)) }

// add notes that a caller has asked, and counts a weight if it was granted.
func (y *tally) add(now time.Time, u ledger.Usage, t *ticket, weight ledger.Weight) *use {
	mine := y.callers[t.caller]
	if mine == nil {
		y.makeRoom(now, u)
		mine = &use{asked: now}
		y.callers[t.caller] = mine
	}
	left := fade(now.Sub(mine.asked), u.Span)
	mine.misses, mine.all, mine.asked = mine.misses*left, mine.all*left+float64(weight), now
	if t.need == Miss {
		mine.misses += float64(weight)
	}
	return mine
}

// makeRoom forgets half of a full table, but no heavy caller.
func (y *tally) makeRoom(now time.Time, u ledger.Usage) {
	if y.callers == nil {
		y.began, y.callers = now, map[uint64]*use{}
	}
	if len(y.callers) < maxCallers {
		return
	}
	for caller, c := range y.callers {
		if len(y.callers) > maxCallers/2 && c.misses*fade(now.Sub(c.asked), u.Span) < heavy*float64(u.Limit) {
			delete(y.callers, caller)
		}
	}
}

// allows reports whether the caller leaves enough for the others.
func (y *tally) allows(now time.Time, u ledger.Usage, t *ticket) bool {
	mine, remaining := y.add(now, u, t, 0), float64(u.Remaining()-t.weight)
	if t.need != Miss || mine.misses < heavy*float64(u.Limit) || remaining >= mine.misses {
		return true
	}
	if now.Sub(mine.reckoned) >= reckonEvery {
		mine.leaves, mine.reckoned = y.needOfLighter(now, u, mine), now
	}
	return mine.leaves == 0 || remaining >= mine.leaves
}

func (y *tally) needOfLighter(now time.Time, u ledger.Usage, mine *use) float64 {
	var used, least float64
	for _, c := range y.callers {
		away := now.Sub(c.asked)
		if left := fade(away, u.Span); c != mine && float64(away) < present*float64(u.Span) && c.misses*left < mine.misses/2 {
			used, least = used+c.all*left, leastKept*float64(u.Limit)
		}
	}
	seen := 1 - fade(max(now.Sub(y.began), time.Second), u.Span) // how much of a span that is
	return max(used/seen, least)
}
