package gate

import (
	"math"
	"time"
)

// A round is over when its rate differs from the best by more than chance, which takes
// at least shortRound answers to see. After longRound, chance is down to a tenth.
const (
	shortRound = 24
	longRound  = 100
)

// A trend is what more work in flight has done to a server.
type trend uint8

const (
	unclear   trend = iota
	level           // it finishes as much
	scaling         // it finishes more, and takes no longer
	thrashing       // it finishes less
)

// An outcome is how a server did in one round.
type outcome struct{ rate, inFlight, took float64 }

// rounds counts a server's answers during a herd, a round at a time, and compares
// each round with the best.
type rounds struct {
	best   outcome
	probed bool // less work has been tried in this herd

	began    time.Duration
	answers  float64
	inFlight float64 // summed over the answers
}

// add records an answer, given the mean time that work takes. When that ends a round, it
// returns the trend since the round that was best until then.
func (r *rounds) add(now time.Duration, inFlight int, took float64) (_ trend, before outcome) {
	r.answers++
	r.inFlight += float64(inFlight)
	// Work that starts together ends together, so a round must span more than one such batch.
	elapsed := (now - r.began).Seconds()
	if r.answers < shortRound || elapsed < 1.5*took {
		return unclear, r.best
	}
	rate, chance := r.answers/elapsed, 1/math.Sqrt(r.answers)
	this, best, found := outcome{rate * (1 - chance), r.inFlight / r.answers, took}, r.best, unclear
	switch {
	case this.rate > 1.1*best.rate:
		if this.inFlight >= 1.4*best.inFlight && this.took <= 1.15*best.took {
			found = scaling
		}
		r.best = this
	case rate*(1+chance) < 0.85*best.rate && this.inFlight > best.inFlight:
		found = thrashing
	case r.answers < longRound:
		return unclear, best
	case this.inFlight <= best.inFlight: // whatever this gave, it is the newer word on that much work
		r.best = this
	default:
		found = level
	}
	*r = rounds{best: r.best, probed: r.probed, began: now}
	return found, best
}
