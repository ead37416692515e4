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

// fit returns the least-squares line through three or more points.
func fit(points []point) line {
	n := float64(len(points))
	var meanBeat, meanAt, spread, joint, squares float64
	for _, p := range points {
		meanBeat, meanAt = meanBeat+float64(p.beat)/n, meanAt+(p.at-points[0].at)/n
	}
	meanAt += points[0].at
	for _, p := range points {
		beat := float64(p.beat) - meanBeat
		spread, joint = spread+beat*beat, joint+beat*(p.at-meanAt)
	}
	l := line{period: joint / spread}
	l.origin = meanAt - l.period*meanBeat
	for _, p := range points {
		miss := p.at - l.at(p.beat)
		squares += miss * miss
	}
	l.periodError = math.Sqrt(squares / (n - 2) / spread)
	return l
}
