package gate

import (
	"math"
	"time"
)

const (
	// firstLimit is the work let in before anything is known. A server that takes two a
	// second is rid of it in ten seconds, and calm traffic seldom starts with more.
	firstLimit = 20
	// leastLimit keeps a server busy while an answer is on its way.
	leastLimit = 2

	// The limit grows to these multiples of the work in flight with each turn. A herd fills
	// it at once, and so overshoots what the server can take by the same factor.
	herdGrowth = 2
	calmGrowth = 3

	// backOff is the part of the work in flight that is kept after it has done harm. It is
	// the one that TCP CUBIC uses.
	backOff = 0.7
	// carefulFor is how long the limit stays tight after callers have timed out.
	carefulFor = time.Minute

	// An average of how calls end reaches back over endMemory of them. Below healthy,
	// two or more of those went wrong, which is more than a user who closed a tab.
	endMemory = 8
	healthy   = 0.8
)

// Times in seconds.
const (
	// herdQueue is how long work may queue during a herd. It keeps the server busy between
	// callers, many of whom come back only at whole seconds.
	herdQueue = 0.5
	// burstQueue is how long it may otherwise: a burst that will pass is better queued than refused.
	burstQueue = 2
	// usualTimeout is the work past which, with a hold, callers tend to time out.
	usualTimeout = 4
	// leastTimeout is how much longer than usual any caller can be expected to wait.
	leastTimeout = 1
)

// The pace of bookings allows for the server's rate to double in one of these times.
const (
	// whileGrowing is a turn of slow work, in which the limit doubles.
	whileGrowing = 1500 * time.Millisecond
	// atCapacity is about what caches take to fill, and replicas to start.
	atCapacity = 30 * time.Second
)

// A limit is how much work may be in flight. A turn is the time in which all that work is
// replaced. The limit follows four rules.
//
//   - While work is quick, it grows by a factor with each turn, as in TCP's slow start.
//     Otherwise it grows by one.
//   - While work queues, it is no more than the server finishes in good time.
//   - When more work does harm, because callers time out or the server finishes less, it
//     goes back to a ceiling, past which it only grows by one.
//   - When half the work in flight takes no less time, there was no queue: the work itself
//     has become slower. The cuts are undone, and the server is measured afresh.
type limit struct {
	size     float64
	ceiling  float64       // infinite if no harm has been seen
	careful  time.Duration // until when the limit stays tight
	capacity float64       // the rate when work last queued, or 0

	lastQuick time.Duration // when the latest quick work began
	finished  int64
	useful    float64 // the share of recent calls that were served to a caller who still waited
	latency   latency
	peak      latency // when the most was in flight, since the server was last at ease
	rounds    rounds
}

// A mark is the state of things when a piece of work began.
type mark struct {
	at       time.Duration
	finished int64
	inFlight float64
}

func newLimit() limit {
	return limit{size: firstLimit, ceiling: math.Inf(1), useful: 1}
}

// begin records the start of some work, which makes inFlight in all.
func (l *limit) begin(now time.Duration, inFlight int, herd bool) mark {
	if inFlight == 1 && !herd { // the server was idle, and the work to come may be of another kind
		l.restart(now, firstLimit)
	}
	return mark{now, l.finished, float64(inFlight)}
}

// restart measures the server afresh, with a limit of at least size.
func (l *limit) restart(now time.Duration, size float64) {
	l.latency.restart()
	l.rounds = rounds{began: now}
	l.relax(size)
}

// relax forgets an overload that has passed.
func (l *limit) relax(size float64) {
	l.size, l.ceiling, l.capacity = max(l.size, size), math.Inf(1), 0
}

// atEase reports whether nothing shows that the server is overloaded.
func (l *limit) atEase(now time.Duration) bool { return !l.latency.queueing() && now >= l.careful }

func (l *limit) cut(size float64) { l.size = max(min(l.size, size), leastLimit) }

// served records work that was done for a caller who still waited. InFlight includes it.
func (l *limit) served(now time.Duration, start mark, inFlight int, herd bool) {
	l.finished++
	l.useful += (1 - l.useful) / endMemory
	took := max(now-start.at, time.Microsecond) // a coarse clock may not have moved
	quick := l.latency.add(took.Seconds(), float64(l.finished-start.finished))
	if quick {
		l.lastQuick = start.at
	}
	queueing := l.latency.queueing()

	if herd {
		l.followTrend(now, inFlight)
	} else {
		l.rounds = rounds{began: now}
		if l.atEase(now) {
			l.relax(firstLimit)
		}
	}
	if queueing {
		l.capacity = l.rate()
	}
	if l.atEase(now) || l.latency.inFlight >= l.peak.inFlight {
		l.peak = l.latency
	}

	switch most := l.most(now, herd); {
	case l.latency.noBetterThan(l.peak) && l.latency.mean > l.latency.baseline+herdQueue:
		l.careful = now
		l.restart(now, l.peak.inFlight)
	case queueing && l.size > most:
		l.cut(most)
		if l.latency.mean > usualTimeout { // a load balancer may hide that callers have left
			l.ceiling, l.careful = most, now+carefulFor
		}
	default:
		l.grow(start, most, quick && !queueing, herd)
	}
}

// followTrend takes back work in flight that has not made the server finish more.
func (l *limit) followTrend(now time.Duration, inFlight int) {
	switch trend := l.rounds.add(now, inFlight, l.latency.mean); {
	case trend == thrashing && l.latency.queueing():
		l.ceiling = backOff * l.rounds.best.inFlight
		l.cut(l.ceiling)
	case trend == level && l.latency.mean > 2*quickFactor*l.latency.baseline:
		// Even the best round may have had too much. Half of this still leaves a queue,
		// so trying it costs nothing.
		l.cut(float64(inFlight) / 2)
	}
}

// most returns the work that the server finishes in good time.
func (l *limit) most(now time.Duration, herd bool) float64 {
	goodTime := l.latency.baseline + burstQueue
	switch {
	case l.atEase(now):
		// Cheap requests may stay quick while costly ones queue behind them, so there is a
		// bound even now. It leaves twice the room that a turn of growth needs, as the rate lags.
		goodTime = 2*calmGrowth*l.latency.baseline + usualTimeout
	case herd:
		goodTime = l.latency.baseline + herdQueue
	}
	return l.rate()*goodTime + 1 // one more, or a slow server would idle between callers
}

// grow raises the limit, up to most, after one answer.
func (l *limit) grow(start mark, most float64, quick, herd bool) {
	factor := float64(calmGrowth)
	if herd {
		factor = herdGrowth
	}
	step := 1 / l.size
	if quick && l.size < l.ceiling {
		// If all work were quick, factor-1 would do. Some never is, so the rest earns more.
		step = factor - 0.5
	}
	proven := min(most, factor*start.inFlight) // a limit that goes unused proves nothing
	l.size = max(l.size, min(l.size+step, proven))
}

// abandoned records work whose caller gave up.
func (l *limit) abandoned(now time.Duration, start mark, herd bool) {
	l.finished++
	if !l.timedOut(now, start, herd) {
		return
	}
	l.useful -= l.useful / endMemory
	if l.useful >= healthy {
		return
	}
	unqueued := l.rate() * l.latency.baseline // what the server works on at once, by Little's law
	l.ceiling, l.careful = min(backOff*start.inFlight, unqueued), now+carefulFor
	l.cut(l.ceiling)
}

// timedOut reports whether a caller left because the server was slow. Callers also leave
// for reasons of their own, as when a user types on. So it takes a queue, or two of three
// signs: a herd is on, this work was late, and no later work has been quick.
func (l *limit) timedOut(now time.Duration, start mark, herd bool) bool {
	late := (now - start.at).Seconds() > l.latency.baseline+leastTimeout
	stalled := l.lastQuick <= start.at
	return l.latency.queueing() || herd && (late || stalled) || late && stalled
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
func (l *limit) rate() float64 { return l.latency.rate() }

// pace returns how to book callers: the less is known of the server, the sooner.
func (l *limit) pace() Pace {
	outgrown := math.IsInf(l.ceiling, 1) && l.rate() >= herdGrowth*l.capacity
	if outgrown || l.useful < healthy { // the rate is only what has been tried
		return Pace{PerSecond: l.rate(), Doubling: whileGrowing}
	}
	return Pace{PerSecond: l.rate(), Doubling: atCapacity, Measured: true}
}
