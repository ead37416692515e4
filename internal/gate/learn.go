package gate

import (
	"cmp"
	"math"
	"time"
)

// The pace of bookings allows for the server's rate to double in one of these times.
const (
	// whileGrowing is a turn of slow work, in which the limit doubles.
	whileGrowing = 1500 * time.Millisecond
	// atCapacity is about what caches take to fill, and replicas to start.
	atCapacity = 30 * time.Second
)

const (
	// The share of calls that fail reaches back over failMemory of them. Past unhealthy, two
	// or more of those did. Past down, so did the last dozen.
	failMemory = 8
	unhealthy  = 0.2
	down       = 0.8

	// Past stuckShare of callers who give up, the server gets next to nothing done.
	stuckShare = 0.85

	// mostUnanswered bounds the limit for a server that has never answered. Its work may be
	// long polls, but it may also hang.
	mostUnanswered = 200
)

// served learns from work that was done within maxWork, for a caller who still waited.
func (a *Auto) served(now time.Duration, start mark) {
	a.failing -= a.failing / failMemory
	l, took := &a.limit, secondsSince(start.at, now)
	if !l.isCheap(took) || l.mostlyCheap() {
		a.latestServed = max(a.latestServed, start.at)
		a.timed(now, start, false)
		return
	}
	a.countCheap()
	if oldest := a.working.first; oldest != nil && l.isSlow(secondsSince(oldest.start.at, now)) {
		return // a cheap answer vouches for the server only while no other work is late
	}
	l.cheapTime += took
	l.growAtEase(start, a.inHerd(), math.Inf(1))
}

// abandoned learns from work whose caller gave up. Callers also leave for reasons of their
// own, as when a user types on. That is taken to be so if they leave before a usual timeout,
// and their work cannot have been held up by a queue.
func (a *Auto) abandoned(now time.Duration, start mark) {
	l, took := &a.limit, secondsSince(start.at, now)
	changedMind := took < usualTimeout && (took < cmp.Or(l.baseline, unknownWork) || a.overtaken(start))
	if changedMind {
		a.countCheap()
	} else {
		a.timed(now, start, true)
	}
}

// countCheap notes a caller for whom bookings need leave no room.
func (a *Auto) countCheap() {
	a.limit.cheap++
	a.line.discount()
}

// outlasted learns from work that is still going on after maxWork.
func (a *Auto) outlasted(now time.Duration, start mark, lost bool) {
	switch l := &a.limit; {
	case a.overtaken(start) && lost: // a long poll has been called off
	case a.overtaken(start): // a long poll among other work
		if l.baseline > usualTimeout { // that work is polls too, which an event ended early
			l.believe()
		}
		l.growAtEase(start, false, math.Inf(1))
	case lost || !l.atEase(): // its caller has timed out, though a load balancer may hide that
		a.timed(now, start, true)
	case l.recent.count > 0: // the server has stalled
	case a.answered: // it has only long polls
		l.growAtEase(start, false, math.Inf(1))
	default:
		l.growAtEase(start, false, mostUnanswered)
	}
}

// failed learns from work that the server could not do.
func (a *Auto) failed() {
	a.failing += (1 - a.failing) / failMemory
	if a.failing > down { // what comes back will be cold
		a.limit.remeasure()
		a.limit.size = firstLimit
	}
}

// overtaken reports whether work that began later has been done. A queue does not allow that.
func (a *Auto) overtaken(start mark) bool { return a.latestServed > start.at }

// timed has the limit take in some work. If that is of a new kind, it is measured afresh.
// Work that was given up starts no new kind, or a few requests that hang would count for all.
func (a *Auto) timed(now time.Duration, start mark, lost bool) {
	l, took := &a.limit, secondsSince(start.at, now)
	if l.isCheap(took) || l.isCostlier(took) && l.atEase() && !lost {
		l.remeasure()
		l.baseline = took
		a.line.steady = 0 // it was counted in the other kind
	}
	l.record(now, start, lost, a.inHerd())
}

// pace returns how to book callers: the less is known of the server, the sooner.
func (a *Auto) pace() Pace {
	l := &a.limit
	// The rate is only what has been tried, unless the server has been kept busy and is working well.
	busy := !l.atEase() && l.recent.count >= firstLimit
	ailing := a.failing > unhealthy || l.recent.lost > stuckShare || l.baseline > usualTimeout
	p := Pace{Doubling: whileGrowing}
	if busy && !ailing {
		p = Pace{Doubling: atCapacity, Measured: true}
	}
	p.PerSecond, p.Cheap = l.rate()
	return p
}
