package herd

import (
	"math"
	"slices"
)

// surprise is the log likelihood ratio of a Poisson count above its expected
// value. Chance reaches a surprise of s with probability under exp(-s).
func surprise(count, expected float64) float64 {
	if count <= expected {
		return 0
	}
	return count*math.Log(count/expected) - count + expected
}

// shareSurprise is the same for k of n falling in a part whose fair share is p.
func shareSurprise(k, n, p float64) float64 {
	switch {
	case k <= n*p:
		return 0
	case k >= n:
		return -k * math.Log(p)
	}
	return k*math.Log(k/(n*p)) + (n-k)*math.Log((n-k)/(n*(1-p)))
}

// logChoose is the logarithm of the binomial coefficient.
func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// quantile interpolates between values, which it leaves in their order.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return sortedQuantile(sorted, q)
}

func sortedQuantile(sorted []float64, q float64) float64 {
	whole, part := math.Modf(q * float64(len(sorted)-1))
	return sorted[int(whole)]*(1-part) + sorted[min(int(whole)+1, len(sorted)-1)]*part
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func mean(values []float64) float64 { return sum(values) / float64(max(len(values), 1)) }

// lowerDeviation estimates a standard deviation from the lower values alone, so
// that bursts do not inflate it. The quantiles are one deviation apart.
func lowerDeviation(sorted []float64) float64 {
	return sortedQuantile(sorted, 0.39) - sortedQuantile(sorted, 0.1)
}

// bestStretch returns the run of values [from, to) with the highest total.
func bestStretch(values []float64) (from, to int) {
	var total, best float64
	start := 0
	for i, value := range values {
		if total += value; total <= 0 {
			total, start = 0, i+1
		} else if total > best {
			best, from, to = total, start, i+1
		}
	}
	return from, to
}

// A point is the time of the beat with a given number.
type point struct {
	beat int
	at   float64
}

// A line gives the time of every beat.
type line struct {
	origin, period float64
	periodError    float64 // one standard error
}

func (l line) at(beat int) float64 { return l.origin + float64(beat)*l.period }

// fit returns the least-squares line through the first stretch of points. Any
// others share its period, but each has an origin of its own.
func fit(stretches ...[]point) (l line) {
	var spread, joint, squares, freedom float64
	for i, points := range stretches {
		first, n := points[0].at, float64(len(points))
		var meanBeat, meanAt float64
		for _, p := range points {
			meanBeat, meanAt = meanBeat+float64(p.beat)/n, meanAt+(p.at-first)/n
		}
		for _, p := range points {
			beat, at := float64(p.beat)-meanBeat, p.at-first-meanAt
			spread, joint, squares = spread+beat*beat, joint+beat*at, squares+at*at
		}
		if freedom += n - 1; i == 0 && spread > 0 {
			l.origin = first + meanAt - joint/spread*meanBeat
		}
	}
	l.period = joint / spread
	l.periodError = math.Sqrt(max(squares-joint*l.period, 0) / max(freedom-1, 1) / spread)
	return l
}
