package finding

import (
	"math"
	"slices"
)

// quantile returns the value that a share q of the others lie below. It leaves
// out NaN, and returns 0 if nothing is left.
func quantile(values []float64, q float64) float64 {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(sorted) == 0 {
		return 0
	}
	slices.Sort(sorted)
	place := q * float64(len(sorted)-1)
	low, high := sorted[int(place)], sorted[int(math.Ceil(place))]
	return low + (high-low)*(place-math.Floor(place))
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func square(x float64) float64 { return x * x }

func mean(values []float64) float64 { return sum(values) / float64(max(len(values), 1)) }

// each returns one number for each item.
func each[T any](items []T, number func(T) float64) []float64 {
	numbers := make([]float64, len(items))
	for i, item := range items {
		numbers[i] = number(item)
	}
	return numbers
}

// some returns at most n items, evenly spaced.
func some[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	chosen := make([]T, n)
	for i := range chosen {
		chosen[i] = items[i*len(items)/n]
	}
	return chosen
}

func logChoose(n, k float64) float64 {
	logFactorial := func(x float64) float64 {
		value, _ := math.Lgamma(x + 1)
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// binomialLLR is the log-likelihood ratio of the G-test for some hits in a number
// of tries, against a chance of p for each. It is 0 for no more hits than expected.
func binomialLLR(hits, tries, p float64) float64 {
	if hits <= p*tries {
		return 0
	}
	ratio := hits * math.Log(hits/(p*tries))
	if misses := tries - hits; misses > 0 {
		ratio += misses * math.Log(misses/((1-p)*tries))
	}
	return ratio
}

// stretchAbove returns the values around a middle one that add up to the most
// above a level. Unlike stopping at the first low value, it steps over noise,
// as long as that lacks no more than a tolerance in all.
func stretchAbove(values []float64, middle int, level, tolerance float64) span {
	reach := func(direction int) (end int) {
		total, best := 0.0, 0.0
		end = middle
		for i := middle + direction; 0 <= i && i < len(values) && total >= best-tolerance; i += direction {
			if total += values[i] - level; total > best {
				best, end = total, i
			}
		}
		return end
	}
	return span{reach(-1), reach(+1) + 1}
}
