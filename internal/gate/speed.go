package gate

import "time"

const (
	// firstSamples is how many answers give the first base. In a herd they are the
	// quickest of the first places, and have queued least.
	firstSamples = 8

	// Work is quick if it takes up to quickFactor times the base. While quickShare of it
	// is, the server has no standing queue, which would delay all. The mean cannot tell:
	// uneven work moves it as much as a queue does.
	quickFactor = 1.25
	quickShare  = 0.25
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
	quick = took <= quickFactor*s.base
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
