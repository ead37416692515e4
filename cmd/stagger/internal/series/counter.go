package series

import (
	"math"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// countersToRates replaces running totals by their rise per second. If most of
// the series that move are counters, so are those that stand still.
func countersToRates(set *traffic.SeriesSet) {
	shapes := make([]shape, len(set.Series))
	votes := 0
	for i, s := range set.Series {
		switch shapes[i] = shapeOf(s.Values); {
		case shapes[i].isCounter():
			votes++
		case shapes[i].dips > 0:
			votes--
		}
	}
	for i := range set.Series {
		if s := &set.Series[i]; shapes[i].isCounter() || votes > 0 && shapes[i].dips == 0 {
			toRate(s.Values, set.Step.Seconds())
			s.Counter = true
		}
	}
}

// A shape counts the moves of a series. A fall is a reset if it gives up more
// than the later half of the climb since the last fall, and else a dip, such as
// the end of a spike on a rising baseline.
type shape struct{ rises, resets, dips int }

func shapeOf(values []float64) (s shape) {
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	climb := 0 // where the current one began
	for i := 1; i < len(values); i++ {
		switch {
		case values[i] > values[i-1]:
			s.rises++
		case values[i] == values[i-1]:
		case values[i] < values[(climb+i-1)/2] && i-climb > 2:
			s.resets, climb = s.resets+1, i
		default:
			s.dips, climb = s.dips+1, i
		}
	}
	return s
}

// isCounter allows two dips, since a sum of counters falls a little when one
// of them restarts. Spikes that make a herd leave more.
func (s shape) isCounter() bool { return s.dips <= 2 && s.rises >= 3+10*(s.resets+s.dips) }

// toRate leaves a gap where the rise is unknown: at the start, after a gap and
// at a reset.
func toRate(values []float64, seconds float64) {
	previous := math.NaN()
	for i, total := range values {
		if values[i], previous = (total-previous)/seconds, total; values[i] < 0 {
			values[i] = math.NaN()
		}
	}
}
