package series

import (
	"math"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// findTotal returns the place of the one series that is the sum of the others, or
// -1. Panels often draw such a line, and with it all load would count twice.
func findTotal(set *traffic.SeriesSet) int {
	if len(set.Series) < 3 {
		return -1
	}
	sums := make([]float64, set.Len())
	for _, s := range set.Series {
		for i, value := range s.Values {
			if !math.IsNaN(value) {
				sums[i] += value
			}
		}
	}
	total := -1
	for place, s := range set.Series {
		if !isHalfOf(s.Values, sums) {
			continue
		}
		if total >= 0 { // two equal series beside idle ones
			return -1
		}
		total = place
	}
	return total
}

func isHalfOf(values, sums []float64) bool {
	const rounding = 0.01 // Grafana exports three digits
	for i, value := range values {
		if math.IsNaN(value) {
			value = 0
		}
		if math.Abs(sums[i]-2*value) > rounding*math.Abs(value) {
			return false
		}
	}
	return true
}
