package sizing

import (
	"math"
	"sort"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/sleep"
)

// risk is the share of fleets whose peak may exceed the one that is planned.
const risk = 0.01

// randomPeak returns the requests in the busiest second that 99 of 100 fleets
// do not exceed, when each device has a random offset in the window.
func randomPeak(devices int, window time.Duration) int {
	seconds := window.Seconds()
	if seconds <= 1 {
		return devices
	}
	// Two seconds so rarely both exceed the peak that their chances just add up.
	second := binomial{devices, 1 / seconds}
	return second.bound(func(k int) float64 { return seconds * second.atLeast(k) })
}

// numberedPeak returns the requests in the busiest second from devices with
// consecutive MAC addresses.
func numberedPeak(devices int, window time.Duration) int {
	if window <= time.Second {
		return devices
	}
	series := load.NewSeries(window)
	for mac := range uint64(devices) {
		series.Add(sleep.Offset(mac, window))
	}
	peak, _ := series.Peak()
	return peak
}

// busiest returns the requests in the busiest span of this length that 99 of
// 100 fleets do not exceed. A span may start at any time, except that seconds
// are those of the clock, as in every other peak.
func (f fleet) busiest(span time.Duration) float64 {
	whole := float64(f.devices) * float64(span/f.interval)
	switch rest := span % f.interval; {
	case rest == 0:
		return whole
	case rest >= f.window:
		return whole + float64(f.devices)
	case span == time.Second:
		return float64(randomPeak(f.devices, f.window))
	default:
		return whole + float64(f.slidingPeak(rest))
	}
}

// slidingPeak is busiest for a span shorter than the window. It uses the
// approximation of the scan statistic by Wallenstein and Neff.
func (f fleet) slidingPeak(span time.Duration) int {
	b := binomial{f.devices, float64(span) / float64(f.window)}
	return b.bound(func(k int) float64 {
		crossings := (float64(k)/b.p - float64(b.n)) * b.exactly(k)
		if f.window == f.interval {
			crossings /= 1 - b.p // a span can also straddle two windows
		}
		return crossings - b.exactly(k) + 2*b.atLeast(k)
	})
}

// A binomial counts how many of n devices fall into a share p of the window.
type binomial struct {
	n int
	p float64
}

// bound returns the least count that is exceeded with no more than the risk,
// given the chance of reaching each count above the mean.
func (b binomial) bound(chanceOfReaching func(k int) float64) int {
	mean := int(math.Ceil(float64(b.n) * b.p))
	return mean + sort.Search(b.n-mean, func(i int) bool { return chanceOfReaching(mean+i+1) <= risk })
}

func (b binomial) exactly(k int) float64 {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	ways := logFactorial(b.n) - logFactorial(k) - logFactorial(b.n-k)
	return math.Exp(ways + float64(k)*math.Log(b.p) + float64(b.n-k)*math.Log1p(-b.p))
}

// atLeast needs a k above the mean, where the terms only shrink.
func (b binomial) atLeast(k int) float64 {
	var sum float64
	for term := b.exactly(k); term > sum*1e-9; k++ {
		sum += term
		term *= float64(b.n-k) / float64(k+1) * b.p / (1 - b.p)
	}
	return sum
}
