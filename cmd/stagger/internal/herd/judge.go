package herd

import (
	"math"
	"slices"
)

const (
	// minClients is the smallest herd.
	minClients = 5
	// The logarithm of the odds, about 400 to 1, at which chance is ruled out.
	// The bounds that it is compared with are loose, so the true odds are longer.
	oddsAgainstChance = 6
)

// tileWidth is the grain at which a train is judged.
func (t *train) tileWidth() int { return max(t.width, int(t.period/maxTiles)+1) }

// convincing reports whether a train is more than chance. Here and in take,
// each test rules out one other cause of evenly spaced bursts.
func (s *search) convincing(t *train) bool {
	sample, width := t.sample(), t.tileWidth()
	return s.crowded(t, sample, width) && s.punctual(t, sample, width) && s.familiar(t, sample, width)
}

// take removes the herd that makes a convincing train from the search. It
// returns nil if no herd does.
func (s *search) take(t *train) *run {
	sample := t.sample()
	burst, narrow := s.extent(t, sample)
	if !narrow {
		return nil
	}
	if !s.named {
		return s.claimExcess(t, sample, burst)
	}
	roll := s.callRoll(t, burst)
	if roll.size < minClients {
		return nil
	}
	return s.claimMembers(t, roll, burst)
}

// crowded rules out a spread fleet. Random phases clump, and a clump comes
// back every cycle, so more cycles are no more evidence: the beat must stand
// out within one typical cycle.
func (s *search) crowded(t *train, sample []float64, width int) bool {
	var cycle []float64
	if s.named {
		cycle = s.grid(t, sample, width, s.countReturning())[1:].fold(median)
	} else {
		cycle = s.grid(t, sample, width, countRequests).fold(median)
	}
	places := float64(len(cycle))
	on := cycle[len(cycle)/2]
	off, clumping := slices.Delete(cycle, len(cycle)/2, len(cycle)/2+1), 1.0
	if !s.named {
		off, clumping = clumpingOf(off)
	}
	evidence := shareSurprise(on, on+sum(off), 1/float64(len(off)+1)) / clumping
	// A fleet spread over part of the cycle clumps on top of its own plateau.
	plateau := max(quantile(off, 0.7), 0.1)
	return on > 1.25*mean(off) && evidence > math.Log(places)+oddsAgainstChance &&
		surprise(on, plateau) > math.Log(places)+oddsAgainstChance/2
}

// clumpingOf returns how many times more the tiles off the beat vary than
// they would if each request came from a client of its own. It first drops the
// tiles that the burst may spill into, and those of one other herd.
func clumpingOf(off []float64) (kept []float64, clumping float64) {
	if middle := (len(off) + 1) / 2; len(off) >= 6 {
		off = slices.Delete(off, middle-1, middle+1)
	}
	if len(off) >= 12 {
		slices.Sort(off)
		off = off[:len(off)-2]
	}
	average, squares, freedom := mean(off), 0.0, float64(len(off)-1)
	if average == 0 || freedom == 0 {
		return off, 1
	}
	for _, n := range off {
		squares += (n - average) * (n - average)
	}
	// Few tiles give a rough estimate, so it errs on the high side.
	return off, max(squares/freedom/average*(1+4/math.Sqrt(freedom)), 1)
}

// familiar rules out a crowd that is new each time. Of the clients that a beat
// has beyond the rest of the cycle, a good part must be at the other beats too.
func (s *search) familiar(t *train, sample []float64, width int) bool {
	if !s.named {
		return true
	}
	excess := func(g grid) float64 { return quantile(g.onBeat(), 0.25) - median(g.offBeat()) }
	all := excess(s.grid(t, sample, width, s.countClients(nil)))
	regulars := excess(s.grid(t, sample, width, s.countClients(s.regulars(sample, width))))
	return regulars >= 0.25*all
}
