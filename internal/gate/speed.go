package gate

import "time"

const (
	// firstSamples is how many answers give the first base. In a herd they are the
	// quickest of the first places, and have queued least.
	firstSamples = 8

	// While quickShare of the work is quick, the server has no standing queue, which would
	// delay all of it. The mean cannot tell: uneven work moves it as much as a queue does.
	quickShare = 0.25
)

// A speed is what recent answers tell of a server. Its times are in seconds.
type speed struct {
	samples int
	latest  time.Duration // when the last came

	// Moving averages, over the answers.
	took      float64
	alongside float64 // the answers given while one was worked on, itself included
	slow      float64 // the share that is not quick

	base float64 // what work takes when it does not queue: the least that took has been
}

// add records an answer, in averages that reach back over about memory answers. It
// reports whether this one was quick.
func (s *speed) add(now time.Duration, took, alongside, memory float64) (quick bool) {
	s.samples++
	// Where answers are rare, the averages reach back no further than maxWork.
	weight := max(1/min(float64(s.samples), memory), min(float64(now-s.latest)/float64(maxWork), 1))
	s.latest = now
	s.took += (took - s.took) * weight
	s.alongside += (alongside - s.alongside) * weight
	if s.samples <= firstSamples || s.took < s.base {
		s.base = s.took
	}
	margin := s.base / 4
	if s.young() { // slow work has less to spare before its callers time out
		margin = max(margin, min(0.6*s.base, 0.75))
	}
	quick = took <= s.base+margin
	s.slow -= s.slow * weight
	if !quick {
		s.slow += weight
	}
	return quick
}

func (s *speed) known() bool { return s.took > 0 }

// rate returns the answers a second while the server is at work.
func (s *speed) rate() float64 { return s.alongside / s.took }

func (s *speed) queueing() bool { return s.slow > 1-quickShare }

// young reports whether the base may still be too low. The first answers of a herd come in
// order of their length, which for a few turns looks like a short queue.
func (s *speed) young() bool { return s.samples <= 4*firstPlaces }

// saturated reports whether the server is surely doing all that it can.
func (s *speed) saturated() bool { return s.queueing() && (!s.young() || s.took > 2*s.base) }
