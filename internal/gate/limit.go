package gate

import (
	"math"
	"time"
)

const (
	// firstPlaces is the work let in before anything is known. A server that takes two a
	// second is rid of it in ten seconds, and calm traffic seldom starts with more.
	firstPlaces = 20
	// leastPlaces keeps a server busy while an answer is on its way.
	leastPlaces = 2

	// backOff is the part of the work in flight that is kept after it has done harm.
	backOff = 0.7
	// creep is what a place earns in one turn where growth is in doubt: a twentieth.
	creep = 0.05
	// carefulFor is how long growth stays tight after callers have timed out.
	carefulFor = time.Minute
	// usualTimeout is the seconds of work past which, with a hold, callers tend to time out.
	usualTimeout = 4

	// An average of how calls end reaches back over endMemory of them. Below healthy,
	// two or more of those went wrong, which is more than a user who closed a tab.
	endMemory = 8
	healthy   = 0.8
)

// A limit is the number of places for work in flight. It follows three rules.
//
//   - While work is quick, the places grow by a factor with each turn, as in TCP's slow
//     start. Otherwise they creep.
//   - While work queues, there are no more places than the server finishes in good time.
//   - When more work does harm, because callers time out or the server finishes less, the
//     places go back to where it did none, and only creep past that ceiling.
type limit struct {
	places   float64
	proven   float64       // the places that quick work has earned
	ceiling  float64       // infinite if no harm has been seen
	careful  time.Duration // until when growth stays tight
	capacity float64       // the rate when the server was last saturated, or 0

	lastQuick time.Duration // when the latest quick work began
	finished  int64
	useful    float64 // the share of recent calls that were served to a caller who still waited
	speed     speed
	rounds    rounds
}

// A mark is the state of things when a piece of work began.
type mark struct {
	at       time.Duration
	finished int64
	inFlight int
}

func newLimit() limit {
	return limit{places: firstPlaces, proven: firstPlaces, ceiling: math.Inf(1), useful: 1}
}

// begin records the start of some work, which makes inFlight in all.
func (l *limit) begin(now time.Duration, inFlight int, herd bool) mark {
	if inFlight == 1 && !herd {
		// An idle server is measured afresh, as the work to come may be of another kind.
		l.speed.samples, l.rounds = 0, rounds{began: now}
		l.relax()
	}
	return mark{now, l.finished, inFlight}
}

// relax drops what a herd has left behind.
func (l *limit) relax() {
	l.places, l.ceiling, l.capacity = max(l.proven, firstPlaces), math.Inf(1), 0
}

// atEase reports whether nothing shows that the server is overloaded.
func (l *limit) atEase(now time.Duration) bool { return !l.speed.queueing() && now >= l.careful }

func (l *limit) cut(places float64) {
	l.places = max(min(l.places, places), leastPlaces)
	l.proven = min(l.proven, l.places)
}

// served records work that was done for a caller who still waited. InFlight includes it.
func (l *limit) served(now time.Duration, start mark, inFlight int, herd bool) {
	l.finished++
	l.useful += (1 - l.useful) / endMemory

	// Work that had no place for some of its time counts only for the time that it had one.
	lasted := max(now-start.at, time.Microsecond)
	took := min(lasted, maxWork)
	alongside := float64(l.finished-start.finished) * float64(took) / float64(lasted)
	s := &l.speed
	quick := s.add(now, took.Seconds(), alongside, max(16, l.places/4))
	if quick {
		l.lastQuick = start.at
	}
	if l.places <= leastPlaces && start.inFlight <= leastPlaces {
		s.base = s.took // no queue is left to cut, so the work itself has become slower
	}

	if s.saturated() {
		l.capacity = s.rate()
	}
	if herd {
		l.followTrend(now, inFlight)
	} else {
		l.rounds = rounds{began: now}
		if l.atEase(now) {
			l.relax()
		}
	}
	l.adjust(now, start, took.Seconds(), inFlight, quick, herd)
}

// adjust moves the places after one answer.
func (l *limit) adjust(now time.Duration, start mark, took float64, inFlight int, quick, herd bool) {
	s := &l.speed
	most := s.rate()*l.goodTime(now, herd) + 1
	// A herd overshoots what the server can take by the factor, so it gets the smaller.
	factor := 3.0
	if herd {
		factor = 2
	}
	switch {
	case l.places > most && s.queueing():
		// Every other place is still filled, or there would be no news of the queue.
		l.cut(max(most, min(l.places, float64(inFlight))-0.5))
		if s.took > max(s.base+1, usualTimeout) { // not every caller's leaving is seen
			l.ceiling, l.careful = most, now+carefulFor
		}
	case l.places >= min(most, factor*float64(start.inFlight)): // places that go unused prove nothing
	case quick && !s.queueing() && l.places < l.ceiling:
		// A place earns a little over its share of the factor, as not all work is quick.
		unqueued := float64(start.inFlight) * min(s.base/took, 1)
		l.places = max(l.places, min(l.places+factor-0.5, factor*unqueued, most))
		l.proven = l.places
	default:
		l.places = min(l.places+max(creep, 1/l.places), most)
	}
}

// goodTime returns how long, in seconds, the server may take to finish all that is in flight.
func (l *limit) goodTime(now time.Duration, herd bool) float64 {
	base := l.speed.base
	switch {
	case l.atEase(now):
		// This leaves room for the rate to lag behind growth. It bites only where cheap
		// requests stay quick while costly ones queue behind them.
		return 6*base + 4
	case herd:
		// Enough to keep the server busy between callers who come in whole seconds.
		return max(base+0.5, 1.25)
	default:
		return base + 2 // a burst that will pass is better queued than refused
	}
}

func (l *limit) followTrend(now time.Duration, inFlight int) {
	switch trend, best := l.rounds.add(now, inFlight, l.speed.took); {
	case trend == scaling:
		l.speed.base = min(l.speed.took, best.took) // the first answers were quicker than most
	case trend == level && !l.rounds.probed && l.speed.took > 2.5*l.speed.base:
		// Growth may have shot past the server's best within one round. With this long a
		// queue, trying half the work costs nothing.
		l.rounds.probed = true
		l.cut(float64(inFlight) / 2)
	case trend == thrashing && l.speed.queueing():
		l.ceiling = backOff * best.inFlight
		l.cut(l.ceiling)
	}
}

// abandoned records work whose caller gave up.
func (l *limit) abandoned(now time.Duration, start mark, herd bool) {
	l.finished++
	l.rounds.answers++
	// Callers also leave for reasons of their own, as when a user types on. It is taken for a
	// timeout if work queues, or on two of three signs: a herd is on, this work was late, and
	// no later work has been quick.
	late, stalled := (now-start.at).Seconds() > l.speed.base+1, l.lastQuick <= start.at
	if timedOut := l.speed.queueing() || herd && (late || stalled) || late && stalled; !timedOut {
		return
	}
	l.useful -= l.useful / endMemory
	if l.useful >= healthy {
		return
	}
	l.ceiling, l.careful = backOff*float64(start.inFlight), now+carefulFor
	if !l.speed.known() {
		l.cut(leastPlaces)
		return
	}
	l.ceiling = min(l.ceiling, l.speed.rate()*l.speed.base) // what the server works on at once
	l.cut(l.ceiling)
}

// failed records work that the server could not do.
func (l *limit) failed(now time.Duration) {
	l.useful -= l.useful / endMemory
	if l.useful < 1-healthy { // it is down, and what comes back will be cold
		fresh := newLimit()
		fresh.finished, fresh.useful, fresh.rounds.began = l.finished, l.useful, now
		*l = fresh
	}
}

// rate returns the calls a second that the server is taken to finish.
func (l *limit) rate() float64 {
	if !l.speed.known() {
		return firstPlaces
	}
	return l.speed.rate()
}

// pace returns how to book callers: the less is known of the server, the sooner.
func (l *limit) pace() Pace {
	best, harmed := max(l.rate(), l.rounds.best.rate), !math.IsInf(l.ceiling, 1)
	switch {
	case l.useful < healthy, !harmed && l.rate() >= 1.5*l.capacity:
		// The rate is only what has been tried, and the places may double with each turn.
		return Pace{PerSecond: best, Doubling: 1500 * time.Millisecond}
	case harmed:
		return Pace{PerSecond: best, Doubling: 10 * time.Second, Measured: true}
	default:
		// The server is at its limit. That rises as caches fill and replicas start.
		return Pace{PerSecond: best, Doubling: 30 * time.Second, Measured: true}
	}
}
