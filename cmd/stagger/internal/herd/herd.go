// Package herd finds load that comes back on a period and in step, in a log or
// in the series of a graph, and says who causes it.
//
// [AnalyzeLog] and [AnalyzeSeries] first turn their input into counts per tick,
// and then run one pipeline:
//
//	findBursts       windows that hold more than the time around them    burst.go
//	findCandidates   bursts that are evenly spaced                       candidate.go
//	convincing       tests that rule out chance                          chance.go
//	locateBurst      the part of each cycle that the burst takes up      window.go
//	take             removes the herd, so that it hides no other         search.go
//	findSpikes       large bursts that are left over                     spike.go
//	measureTiming    the period, and where on the clock it falls         period.go
//
// What differs between the two inputs is in log*.go and series*.go. A log that
// names its clients is searched twice: by who comes back, and then by timing
// alone. A series has only timing. The thresholds that define a herd are in
// constants.go, and docs/analyze.md gives the method in words.
//
// These words keep one meaning throughout:
//
//	tick       a second of a log, or a sample of a series
//	burst      a short stretch with more load than the time around it
//	beat       a moment when a periodic burst is due, whether or not it came
//	cycle      one period, with a beat in its middle
//	tile       a slice of a cycle, as wide as a burst; the middle one is on the beat
//	candidate  a period and its beats, not yet tested
//	run        the beats of a candidate that passed; a restart gives a herd a second run
//	member     a client that keeps a herd's beats
//	surprise   the logarithm of the odds against chance; s is about √(2s) standard deviations
package herd

import (
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// An Analysis is what a log or a set of series shows. Load is in requests per
// second for a log, and in the series' own unit for series, which are summed.
type Analysis struct {
	From, To   time.Time
	Load       Curve
	Mean, Peak float64
	PeakAt     time.Time
	Periods    Periods // on which this input could show a herd

	Herds      []Herd  // the largest first
	Spikes     []Spike // in order of time
	Lookalikes []Lookalike

	// The rest is set only for a log.

	Requests, Clients int
	Strays            int // requests far from all others, which are left out
	// TimingOnly is set if most requests name no client. A herd then cannot
	// be told from one client that sends bursts.
	TimingOnly   bool
	Replayed     Curve // the load with every herd spread, if there is one
	ReplayedPeak float64
	Fleets       []Fleet // those that keep a period, but not in step
}

// Periods is a range of periods.
type Periods struct{ Shortest, Longest time.Duration }

// ShortestPeriod returns the shortest on which a log can show bursts of some width.
func ShortestPeriod(width time.Duration) time.Duration {
	return time.Duration(float64(width) / logDuty)
}

// Any reports whether the range holds any period.
func (p Periods) Any() bool { return p.Shortest <= p.Longest }

// A Curve is load over time. Where a value stands for several ticks, it is the
// highest of them. NaN is a gap.
type Curve struct {
	Start  time.Time
	Step   time.Duration
	Values []float64
}

// A Fleet is clients that repeat on one period.
type Fleet struct {
	Period time.Duration
	// Advised is the period to configure. It is the round one that Period
	// lies near, as when a loop sleeps for 5m after two seconds of work.
	Advised time.Duration
	Last    time.Time // when it was last seen, but for a few members
	Members []string  // in order of first appearance; none if found by timing

	// In a log these count the fleet's own requests in a second. In a series
	// Peak is the top of a typical burst, and SpreadPeak the mean of a cycle.
	Peak, SpreadPeak float64
	Floor            int
}

// Uneven reports whether the fleet peaks higher than random phases would: at
// over twice its peak when spread, with a margin for chance in a small fleet.
func (f Fleet) Uneven() bool { return f.Peak > 2*f.SpreadPeak+5 }

// WorthSpreading reports whether spreading would take over a third off the
// fleet's peak, and more than the few requests that chance explains.
func (f Fleet) WorthSpreading() bool { return 3*f.SpreadPeak < 2*f.Peak && f.Peak-f.SpreadPeak > 3 }

// A Herd is a fleet in step.
type Herd struct {
	Fleet
	Timing
	Width  time.Duration // of a typical burst
	Bursts int
	Cycle  Curve // a mean cycle of the load without spikes or other herds, at the times of the first

	Breakdowns []Breakdown // for series only by workload, if they are named after pods

	// Set only for series.
	Baseline float64 // between the bursts
	Series   []Group
	// Within names the one series that Peak, Baseline and Cycle are measured
	// in, if the herd is too small to show in the sum.
	Within string

	// Set only for a log.
	Clients   int     // its members, or else those of a typical burst
	PerBurst  int     // requests in a typical one
	PeakShare float64 // of the requests in the log's busiest second
}

// Timing says when a herd comes.
type Timing struct {
	Began time.Time
	// Fixed is set if the bursts keep their place on the clock. They then
	// start Offset after each multiple of the period, counted in UTC,
	// give or take Scatter.
	Fixed           bool
	Offset, Scatter time.Duration
	// LikeCron is set if that place is one of the clock's round minutes.
	LikeCron bool
	// Pauses counts the long breaks, such as the nights between office hours.
	Pauses int
}

// A Spike is a large burst that belongs to no herd.
type Spike struct {
	At       time.Time // of its peak
	Width    time.Duration
	Peak     float64 // of all load, that of any herd included
	Baseline float64
	// After is set if a spike like this one came a round time earlier. The two
	// may be a herd that has not yet come often enough to tell.
	After time.Duration

	Series     []Group     // only for series
	Breakdowns []Breakdown // as for a herd
}

// A Breakdown splits requests by one field.
type Breakdown struct {
	Field  traffic.Field
	Groups []Group // the largest first
}

// A Group is one value of a field, or one series, and its share from 0 to 1.
type Group struct {
	Name  string
	Share float64
}

// A Lookalike is bursts that come on a period, but not from a herd.
type Lookalike struct {
	Period time.Duration
	// Senders are the few clients that make the bursts. SpreadSeries counts series
	// that each spike at a time of their own. If neither is set, the log is a
	// sample: it holds one stretch of ordinary visits in each period.
	Senders      []string
	SpreadSeries int
}
