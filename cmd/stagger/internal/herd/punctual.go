package herd

import (
	"math"
	"slices"
	"sort"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// punctual rules out ordinary bursts that happen to line up. Were bursts
// placed at random, how likely is it that so many of the high tiles would be
// on the beat of any train at all?
func (s *search) punctual(t *train, sample []float64, width int) bool {
	regulars := s.regulars(sample, width)
	g := s.grid(t, slices.Concat(sample, s.around(t)), width, s.countClients(regulars))
	on, off := g[:len(sample)].onBeat(), g[:len(sample)].offBeat()
	usual := median(off)
	if quantile(on, 0.25)-usual < 0.25*(median(on)-usual) {
		return false // the true period is a multiple
	}
	if s.repeatsWithin(t, sample, width, regulars, (median(on)+usual)/2) {
		return false // the true period is a fraction
	}
	off = append(off, slices.Concat(g[len(sample):]...)...)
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
	// A train could have had any phase and period, and if it is shorter than
	// the log, any start and length. A longer log has room for more widths.
	choices := 2*math.Log(float64(len(g[0]))) + 2*math.Log(max(float64(s.to-s.from)/t.span(), 1))
	choices += math.Log(float64(t.beats()) / float64(len(sample))) // the sample is its best part
	scales := min(math.Log(float64(s.to-s.from))-3.5, 3.5)
	return evidence > choices+scales+oddsAgainstChance
}

// repeatsWithin reports whether the count is above high again at every half,
// third, fifth or seventh of the cycle.
func (s *search) repeatsWithin(t *train, sample []float64, width int, weight weight, high float64) bool {
	highAt := func(shift float64) bool {
		counts, count := make([]float64, len(sample)), s.countClients(weight)
		for cycle, centre := range sample {
			from := opening(centre+shift, width)
			s.rest.eachSecond(from, from+int64(width), func(_ int64, _ int, events []logs.Event) {
				counts[cycle] += count(cycle, 0, events)
			})
		}
		return median(counts) > high
	}
	return slices.ContainsFunc([]float64{2, 3, 5, 7}, func(parts float64) bool {
		for part := 1.0; part < parts; part++ {
			if !highAt(t.period * part / parts) {
				return false
			}
		}
		return true
	})
}

// around returns the centres of the cycles before and after a short train,
// which show how common bursts are.
func (s *search) around(t *train) []float64 {
	extra := max(sampleBeats-t.beats(), 0)
	centres := append(t.centres(-extra, 0), t.centres(t.beats(), t.beats()+extra)...)
	return slices.DeleteFunc(centres, func(at float64) bool {
		return at-t.period/2 < float64(s.from) || at+t.period/2 > float64(s.to)
	})
}
