package herd

import (
	"math"
	"slices"
	"sort"
)

// A trial is the beats of a candidate that are tested, and how their cycles are
// cut into tiles. Each test rules out one other cause of evenly spaced bursts.
type trial struct {
	*candidate
	sample           []float64 // the centres of its clearest beats
	tileWidth, count int       // of the tiles of a cycle
}

func newTrial(c *candidate, mostTiles int) trial {
	width := max(c.width, int(c.period)/mostTiles+1)
	return trial{c, c.sample(), width, c.tiles(width)}
}

func (t trial) measure(m meter) grid { return m.grid(t.sample, t.tileWidth, t.count) }

// beatStandsOut rules out a spread fleet. Random phases clump, and a clump comes
// back every cycle, so more cycles are no more evidence: the beat must stand
// out within one typical cycle. The tiles off the beat vary clumping times as
// much as they would if each request came from a client of its own.
func beatStandsOut(on float64, off []float64, places int, clumping float64) bool {
	evidence := shareSurprise(on, on+sum(off), 1/float64(len(off)+1)) / clumping
	return on > minCrowding*mean(off) && evidence > math.Log(float64(places))+oddsAgainstChance && abovePlateau(on, quantile(off, 0.7), places)
}

// abovePlateau rules out a fleet that is spread over only part of the cycle. Its
// highest tile is far above the mean, but not above its other busy tiles.
func abovePlateau(on, plateau float64, places int) bool {
	return surprise(on, max(plateau, 0.1)) > math.Log(float64(places))+oddsAgainstChance/2
}

// clumpingOf estimates the clumping of the tiles off the beat. It first drops
// those that the burst may spill into, and those of one other herd.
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

// isTruePeriod rules out a multiple or a fraction of the true period.
func (t trial) isTruePeriod(m meter) bool {
	g := t.measure(m)
	on, usual := g.onBeat(), median(g.offBeat())
	// At a fraction of the true period, many beats are empty.
	low, mostly := quantile(on, 0.25), median(on)
	if surprise(low, max(usual, 0.5)) < faintSurprise/2 {
		mostly = quantile(on, 0.75) // the median, too, may be an empty beat
	}
	if !t.proven && low-usual < burstShare*(mostly-usual) {
		return false
	}
	// At a multiple, every half, third, fifth or seventh of the cycle is as high.
	highAt := func(shift float64) bool {
		return median(m.grid(shifted(t.sample, shift), t.tileWidth, 1).onBeat()) > (median(on)+usual)/2
	}
	return !slices.ContainsFunc([]float64{2, 3, 5, 7}, func(parts float64) bool {
		for part := 1.0; part < parts; part++ {
			if !highAt(t.period * part / parts) {
				return false
			}
		}
		return true
	})
}

func shifted(moments []float64, by float64) []float64 {
	moved := make([]float64, len(moments))
	for i, at := range moments {
		moved[i] = at + by
	}
	return moved
}

// punctuality rules out ordinary bursts that happen to line up. It counts how
// many of all high tiles are on the beat, and returns the surprise of that, less
// an allowance for the many candidates that chance had to choose from.
func (t trial) punctuality(m meter, a axis) float64 {
	g := m.grid(slices.Concat(t.sample, t.around(a)), t.tileWidth, t.count)
	on, off := g[:len(t.sample)].onBeat(), g[:len(t.sample)].offBeat()
	usual := median(off)
	off = append(off, slices.Concat(g[len(t.sample):]...)...)
	slices.Sort(on)
	slices.Sort(off)
	evidence := 0.0
	for hits := minBeats; hits <= len(on); hits++ {
		// A burst off the beat may straddle two tiles, so it need not be as high.
		high := usual + (on[len(on)-hits]-usual)*2/3
		rivals := len(off) - sort.SearchFloat64s(off, high)
		// A bound on the tail of the hypergeometric distribution.
		evidence = max(evidence, logChoose(len(on)+len(off), hits)-logChoose(len(on), hits)-logChoose(hits+rivals, hits))
	}
	// A candidate could have had any phase and period, and if it is shorter than
	// the input, any start and length. A longer input has room for more widths.
	choices := 2*math.Log(float64(t.count)) + 2*math.Log(max(a.length()/t.span().length(), 1))
	choices += math.Log(float64(t.beats()) / float64(len(t.sample))) // the sample is its best part
	widths := min(math.Log(a.length())-3.5, 3.5)
	return evidence - choices - widths
}

// around returns the centres of the cycles before and after a short candidate,
// which show how common bursts are.
func (c *candidate) around(a axis) []float64 {
	extra := max(sampleBeats-c.beats(), 0)
	centres := append(c.centres(-extra, 0), c.centres(c.beats(), c.beats()+extra)...)
	return slices.DeleteFunc(centres, func(at float64) bool {
		return at-c.period/2 < float64(a.from) || at+c.period/2 > float64(a.to)
	})
}
