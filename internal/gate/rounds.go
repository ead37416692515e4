package gate

import (
	"math"
	"time"
)

const (
	// A count of n answers is off by about 1/√n by chance: a fifth after shortRound, which
	// shows a large change, and a tenth after longRound, where a round ends in any case.
	shortRound = 24
	longRound  = 100

	// Work that starts together ends together, so a round spans more than one turn.
	leastTurns = 1.5

	// A rate differs from the best only if it does so by this part on top of chance.
	realChange = 0.15
)

// A trend is what more work in flight has done to a server.
type trend uint8

const (
	unclear   trend = iota
	level           // it finishes as much
	thrashing       // it finishes less
)

// A round is how a server did over some answers in a row.
type round struct{ rate, inFlight float64 }

// rounds counts a server's answers during a herd, a round at a time, and compares
// each round with the best.
type rounds struct {
	best round

	began    time.Duration
	answers  float64
	inFlight float64 // summed over the answers
}

// add records an answer, given the seconds that a turn takes. When that ends a round with
// more in flight than the best, it returns what came of that.
func (r *rounds) add(now time.Duration, inFlight int, turn float64) (found trend) {
	r.answers++
	r.inFlight += float64(inFlight)
	elapsed := (now - r.began).Seconds()
	if r.answers < shortRound || elapsed < leastTurns*turn {
		return unclear
	}
	rate, chance := r.answers/elapsed, 1/math.Sqrt(r.answers)
	this := round{rate * (1 - chance), r.inFlight / r.answers}
	switch {
	case this.rate > (1+realChange)*r.best.rate:
		r.best = this
	case rate*(1+chance) < (1-realChange)*r.best.rate && this.inFlight > r.best.inFlight:
		found = thrashing
	case r.answers < longRound:
		return unclear
	case this.inFlight <= r.best.inFlight: // the server itself may have changed since the best
		r.best = this
	default:
		found = level
	}
	*r = rounds{best: r.best, began: now}
	return found
}
