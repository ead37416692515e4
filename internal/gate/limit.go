package gate

import (
	"math"
	"time"
)

const (
	// firstLimit is the work let in before anything is known. A server that takes two a
	// second is rid of it well within maxWork, and so is not mistaken for one of long polls.
	firstLimit = 14
	// leastLimit keeps a server busy while an answer is on its way.
	leastLimit = 2

	// The limit grows to these multiples of the work in flight with each turn. A herd fills
	// it at once, and so overshoots what the server can take by the same factor.
	herdGrowth = 2
	calmGrowth = 4

	// Callers are timing out if over lostShare of them leave. Fewer may be users who closed a tab.
	lostShare = 0.3

	// A trial lets in trialShare of the work. That brings a queue's time down by as much, so
	// a time of over trialGain of the one before shows that there was no queue.
	trialShare = 0.6
	trialGain  = 0.75
	// leastTrial is the fewest answers from which anything is concluded.
	leastTrial = 3
)

// Times in seconds.
const (
	// During a herd, work may queue for three times its baseline, within these bounds. That
	// keeps the server busy between callers, and short of the load at which it thrashes.
	leastHerdQueue = 0.05
	mostHerdQueue  = 0.5
	// calmQueue is how long it may otherwise: a burst that will pass is better queued than refused.
	calmQueue = 2
	// usualTimeout is the work past which, with a hold and a queue, callers tend to time out.
	usualTimeout = 3.5
)

// A limit is how much work may be in flight. A turn is the time in which all that work is
// replaced. The limit follows three rules.
//
//   - While work is quick, it grows by a factor with each turn, as in TCP's slow start.
//   - Once work queues, it is what the server finishes in good time: the baseline and a short queue.
//   - When the baseline is in doubt, a trial lets in less for one turn. If work gets no quicker,
//     there was no queue, and its time is the baseline. So work may become slower for good.
type limit struct {
	meter
	size float64

	overloaded bool    // work has taken longer than it should, since the herd began
	peak       float64 // the most in flight since the overload or the last trial began
	trial      *trial
	proven     bool // the baseline is known to hold no queue
}

// A trial collects the answers to work that began after a cut.
type trial struct {
	began   time.Duration
	answers average
}

// atEase reports whether nothing shows that the server is overloaded.
func (l *limit) atEase() bool { return !l.overloaded && !l.queueing() }

// remeasure forgets all that has been measured.
func (l *limit) remeasure() {
	*l = limit{meter: meter{answers: l.answers, cheap: l.cheap}, size: l.size}
}

// grow raises the limit after one good answer, up to most.
func (l *limit) grow(start mark, herd bool, most float64) {
	factor := float64(calmGrowth)
	if herd {
		factor = herdGrowth
	}
	// If all answers were quick, adding factor-1 for each would do. Some never are, so add more.
	// A limit that goes unused proves nothing, so the bound is a multiple of the work in flight.
	l.size = max(l.size, min(l.size+factor-0.5, factor*start.inFlight, most))
}

func (l *limit) growAtEase(start mark, herd bool, most float64) {
	if l.atEase() {
		l.grow(start, herd, most)
	}
}

// record takes in work that ends at now and is not cheap.
func (l *limit) record(now time.Duration, start mark, lost, herd bool) {
	s := l.sample(now, start, lost)
	if l.trial == nil {
		l.add(s)
	} else if !l.tryOut(start, s) {
		return
	}

	r := &l.recent
	good, doubt := l.goodTime(herd), l.inDoubt(herd)
	switch {
	case doubt || l.queueing() && r.took > good:
		l.overloaded = true
	case !herd && !l.queueing():
		l.overloaded = false
	}
	if !l.overloaded || r.inFlight > l.peak {
		l.peak = r.inFlight
	}

	most := math.Inf(1)
	if !l.atEase() {
		// By Little's law, and one more, or a slow server would idle between callers.
		most = max(r.inFlight/r.took*good+1, leastLimit)
		l.size = min(l.size, most)
	}
	// If the work itself has become slower, no cut brings it within good time, and cuts would go on.
	cutsInVain := l.overloaded && r.took > good && l.size <= l.peak/2+1
	switch {
	case !herd:
		l.size = max(l.size, firstLimit)
	case (doubt || cutsInVain) && r.count >= leastTrial:
		l.trial = &trial{began: now}
		l.size = max(min(l.size, trialShare*r.inFlight), leastLimit)
		return
	}
	if !doubt && (s.slow == 0 || l.overloaded) {
		l.grow(start, herd, most)
	}
}

// goodTime returns the seconds that work should take at most.
func (l *limit) goodTime(herd bool) float64 {
	if herd {
		return l.baseline + min(leastHerdQueue+3*l.baseline, mostHerdQueue)
	}
	return l.baseline + calmQueue
}

// inDoubt reports whether the baseline may itself hold a queue: callers are timing out, or it
// is so long that they would, which a load balancer may hide.
func (l *limit) inDoubt(herd bool) bool {
	if l.recent.lost > lostShare && l.recent.count >= leastTrial {
		return herd || l.queueing() || l.recent.took > usualTimeout
	}
	return herd && !l.proven && l.baseline > usualTimeout
}

// tryOut adds a sample to the trial, and reports whether that has ended it.
func (l *limit) tryOut(start mark, s sample) bool {
	if start.at < l.trial.began {
		if s.lost == 0 { // the trial is compared with the latest times from before it
			l.recent.add(s)
		}
		return false
	}
	l.trial.answers.add(s)
	before, after := l.recent, l.trial.answers
	if after.count < max(l.size, leastTrial) {
		return false
	}
	after.count = firstSamples // or the next answers would replace the baseline
	l.trial, l.recent, l.peak, l.baseline = nil, after, after.inFlight, min(l.baseline, after.took)
	if noQuicker := after.took > trialGain*before.took; noQuicker && after.lost <= lostShare {
		l.baseline = after.took
		l.size = max(l.size, before.inFlight)
		l.believe()
	}
	return true
}

// believe takes the baseline to be the time of the work alone, and so ends an overload.
func (l *limit) believe() { l.proven, l.overloaded, l.trial, l.recent.slow = true, false, nil, 0 }
