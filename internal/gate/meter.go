package gate

import "time"

const (
	// unknownWork is the seconds that work is taken to last before the first answer.
	unknownWork = 1.0

	// firstSamples is how many answers give the first baseline. In a herd they are the
	// quickest of the first callers. With more, a queue would pass for the baseline; with
	// fewer, uneven work would pass for a queue.
	firstSamples = 12

	// An average reaches back over leastMemory answers, or a quarter of the work in flight.
	leastMemory = 16

	// Work is slow if it takes over slowFactor times the baseline. The factor allows for
	// noise, and is well below the doubling that a turn of growth can bring.
	slowFactor = 1.25
	// A queue delays all work, so it takes slowShare of slow answers to show one. The mean
	// cannot tell: uneven work moves it as much as a queue does.
	slowShare = 0.6

	// Work is of another kind if it takes kindFactor times the baseline, or that much less.
	// A queue would have made most answers slow long before that.
	kindFactor = 8
	// Cheap work is the kind to time if it takes cheapMajority times as long in all as the rest.
	cheapMajority = 4
)

// A sample is what one answer tells of the server.
type sample struct {
	took     float64 // in seconds
	inFlight float64 // when the work began, itself included
	slow     float64 // 1 if it was, and otherwise 0
	lost     float64 // the same, for a caller who gave up
	answers  float64 // given while it was worked on, itself included
	cheap    float64 // the same for cheap requests, which answers leaves out
}

// An average is a moving average of samples.
type average struct {
	sample
	count float64
}

func (a *average) add(s sample) {
	a.count++
	weight := 1 / min(a.count, max(leastMemory, a.inFlight/4))
	a.took += (s.took - a.took) * weight
	a.inFlight += (s.inFlight - a.inFlight) * weight
	a.slow += (s.slow - a.slow) * weight
	a.lost += (s.lost - a.lost) * weight
	a.answers += (s.answers - a.answers) * weight
	a.cheap += (s.cheap - a.cheap) * weight
}

// A mark is the state of things when a piece of work began.
type mark struct {
	at                       time.Duration
	inFlight, answers, cheap float64
}

// A meter times the costliest kind of work that the server has lately been given. It leaves
// out cheap requests, such as health checks, which stay quick while the rest queues.
type meter struct {
	recent   average
	baseline float64 // the seconds that work takes without a queue: the least that recent has shown

	answers, cheap float64 // so far
	cheapTime      float64 // the seconds of cheap work since the last other answer, while none was late
}

func (m *meter) mark(now time.Duration, inFlight int) mark {
	return mark{now, float64(inFlight), m.answers, m.cheap}
}

// isSlow reports whether work that took so many seconds may have queued.
func (m *meter) isSlow(took float64) bool { return took > m.baseline*slowFactor }

// isCheap reports whether it was far quicker than the usual.
func (m *meter) isCheap(took float64) bool { return took < m.baseline/kindFactor }

// isCostlier reports whether it was far slower.
func (m *meter) isCostlier(took float64) bool {
	return m.baseline > 0 && took > m.baseline*kindFactor
}

// mostlyCheap reports whether cheap work has come to take far more of the server's time than the rest.
func (m *meter) mostlyCheap() bool { return m.cheapTime > cheapMajority*m.baseline }

// sample counts work that ends at now and is not cheap.
func (m *meter) sample(now time.Duration, start mark, lost bool) sample {
	m.answers++
	m.cheapTime = 0
	s := sample{took: secondsSince(start.at, now), inFlight: start.inFlight, answers: m.answers - start.answers, cheap: m.cheap - start.cheap}
	if m.recent.count > 0 && m.isSlow(s.took) {
		s.slow = 1
	}
	if lost {
		s.lost = 1
	}
	return s
}

// add takes in a sample. One whose caller gave up was cut short, and so moves no baseline.
func (m *meter) add(s sample) {
	m.recent.add(s)
	if s.lost == 0 && (m.recent.count <= firstSamples || m.recent.took < m.baseline || m.baseline == 0) {
		m.baseline = m.recent.took
	}
}

func (m *meter) queueing() bool { return m.recent.slow > slowShare }

// rate returns the answers a second while the server is at work, and the share of all answers
// that are cheap and come on top of that.
func (m *meter) rate() (perSecond, cheap float64) {
	r := &m.recent
	if r.count == 0 {
		return firstLimit / unknownWork, 0
	}
	return r.answers / r.took, r.cheap / (r.cheap + r.answers)
}

// secondsSince is never 0, though a coarse clock may not have moved.
func secondsSince(start, now time.Duration) float64 {
	return max(now-start, time.Microsecond).Seconds()
}
