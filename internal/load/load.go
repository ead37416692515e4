// Package load measures events per second: their peak, their mean, and the
// floor below which no spreading can push the peak.
package load

import (
	"math/bits"
	"time"
)

// A Series counts the events in each of a run of consecutive seconds.
type Series []uint32

// NewSeries returns an empty series that covers span.
func NewSeries(span time.Duration) Series {
	return make(Series, (span+time.Second-1)/time.Second)
}

// Add counts one event at the given time from the series' start.
func (s Series) Add(at time.Duration) { s[uint64(at)/uint64(time.Second)]++ }

// Merge adds the counts of another series that starts at the same time and is
// no longer.
func (s Series) Merge(other Series) {
	for i, n := range other {
		s[i] += n
	}
}

// Peak returns the highest count, and the first second that has it.
func (s Series) Peak() (count, second int) {
	for i, n := range s {
		if int(n) > count {
			count, second = int(n), i
		}
	}
	return count, second
}

// Len returns the number of seconds.
func (s Series) Len() int { return len(s) }

// Highest returns the highest count of the seconds [from, to).
func (s Series) Highest(from, to int) float64 {
	count, _ := s[from:to].Peak()
	return float64(count)
}

// Total returns the number of events.
func (s Series) Total() int64 {
	var total int64
	for _, n := range s {
		total += int64(n)
	}
	return total
}

// Mean returns the events per second, or 0 for an empty series.
func (s Series) Mean() float64 {
	return float64(s.Total()) / float64(max(len(s), 1))
}

// Floor returns the peak per second of members that each act once, evenly
// spaced over window. A window of a second or less holds them all at once.
func Floor(members int, window time.Duration) int {
	return EvenOverlap(members, window, time.Second)
}

// EvenOverlap returns the most members that are busy at once, when they start
// evenly spaced over window and each is busy for the given time.
func EvenOverlap(members int, window, busy time.Duration) int {
	if busy >= window {
		return members
	}
	hi, lo := bits.Mul64(uint64(members), uint64(busy))
	n, rest := bits.Div64(hi, lo, uint64(window))
	return int(n + min(rest, 1))
}

// Overlap returns the most members that are busy at once, when they start at
// the sorted times and each is busy for the given time.
func Overlap(sorted []time.Duration, busy time.Duration) int {
	most, oldest := 0, 0
	for i, start := range sorted {
		for oldest < i && start-sorted[oldest] >= busy {
			oldest++
		}
		most = max(most, i-oldest+1)
	}
	return most
}
