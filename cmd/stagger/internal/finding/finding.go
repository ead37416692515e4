// Package finding finds what repeats in a log or in the series of a graph, and
// who takes part. It only measures: package cause says what the findings mean.
//
// It rests on two methods.
//
// Beat tracking needs only load over time. Peaks are picked at every width
// (peaks.go), and a tracker links those that are evenly spaced (track.go). A
// track is a herd if it passes two tests: a hypergeometric test says that chance
// would not put so many of the highest peaks on one beat (chance.go), and its
// median cycle shows one burst that stands out (fold.go). The herd is then taken
// out of the load, and the search repeats (bursts.go, search.go).
//
// Gap voting needs the names of clients. Each client's period is the majority
// among its own gaps, and clients of one period are a cohort (gaps.go). Tracking
// that period in their load alone shows a herd that other traffic would hide, and a
// cohort with no beat is already spread. Gaps that grow are retries (retries.go).
//
// These words keep one meaning throughout:
//
//	tick     a second of a log, or a sample of a series
//	peak     a window with more load than the time on both its sides
//	beat     a moment when a periodic burst is due, whether or not it came
//	run      beats in a row; a pause or a restart begins another
//	gate     how far from its beat a peak may be and still count as a hit
//	track    the runs of one period
//	fold     the typical cycle of a track
//	train    a track that has passed both tests, and its bursts
//	burst    the load that a herd adds at one beat
//	spike    a large burst that belongs to no herd
//	wake     the requests that a client sends in one go
//	member   a client that keeps a herd's beats
package finding

import (
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// MinClients is the smallest fleet. Fewer clients can be moved by hand.
const MinClients = 5

// A Result is what a log or a set of series shows. Load is in requests per
// second for a log, and in the series' own unit for series, which are summed.
type Result struct {
	From, To   time.Time
	Step       time.Duration // of a tick
	Load       Curve
	Mean, Peak float64
	PeakAt     time.Time
	Periods    Periods // on which this input could show a herd
	Daily      bool    // whether the load swells and ebbs with the day

	Herds  []Herd  // the highest first
	Spikes []Spike // in order of time
	Fleets []Fleet // those that keep a period, but not in step
	// Rises are the sharp bursts of series that have a herd, one by one. They tell
	// apart jobs that start so close together that they make one herd.
	Rises []Burst

	// The rest is set only for a log.

	Requests, Clients int
	Strays            int  // requests far from all others, which are left out
	TimingOnly        bool // most requests name no client
	// SampledEvery is set if the log keeps only a stretch of each such period.
	SampledEvery time.Duration
	Replayed     Curve // the load with every herd spread, if there is one
	ReplayedPeak float64
}

// A Burst is the time that one burst takes.
type Burst struct{ Start, End time.Time }

// Periods is a range of periods.
type Periods struct{ Shortest, Longest time.Duration }

// Any reports whether the range holds any period.
func (p Periods) Any() bool { return p.Shortest <= p.Longest }

// A Curve is load over time. Where a value stands for several ticks, it is the
// highest of them. NaN is a gap.
type Curve struct {
	Start  time.Time // zero for an average cycle
	Step   time.Duration
	Values []float64
	At     []time.Time // when each value was reached; nil for an average cycle
}

// A Fleet is clients, or series, that repeat on one period.
type Fleet struct {
	Period time.Duration
	// Advised is the period to configure. It is the round one that Period
	// lies near, as when a loop sleeps for 5m after two seconds of work.
	Advised time.Duration
	Last    time.Time
	Members []string // none if their names do not last

	// In a log these count the fleet's own requests in a second: as logged, as
	// replayed with stagger's phases, and if evenly spaced. In a series Peak is
	// the top of a typical burst, and the others are not set.
	Peak, SpreadPeak float64
	Floor            int
}

// A Herd is load that comes back on a period and in step.
type Herd struct {
	Fleet
	Who
	Starts []time.Time   // of each burst
	Width  time.Duration // of a typical one
	Pauses int           // long breaks, such as the nights between office hours
	Cycle  Curve         // the average one, without other herds

	// Fixed is set if the bursts keep their place on the clock. They then
	// start Offset after each multiple of the period, counted in UTC,
	// give or take Scatter.
	Fixed           bool
	Offset, Scatter time.Duration

	Rise, Baseline float64 // of a typical burst, and the load around it
	// Top is the load that the higher bursts reach, other traffic included.
	// Without is the usual peak of that other traffic, with the herd's own load
	// spread evenly over it.
	Top, Without float64
	// Within names the one series that the herd is measured in, if it is too
	// small to show in the sum.
	Within string

	PeakShare float64 // of the requests in a log's busiest second
}

// A Spike is a large burst that belongs to no herd, or several waves from the
// same clients.
type Spike struct {
	Who
	At       time.Time // of its peak
	Width    time.Duration
	Peak     float64 // of all load, that of any herd included
	Baseline float64
	// Gaps are the typical waits between a client's attempts, if they grow.
	Gaps []time.Duration
	// After is set if a spike like this one came a round time earlier. The two
	// may be a herd that has not yet come often enough to tell.
	After time.Duration
}

// Who describes what a typical burst adds to the traffic around it.
type Who struct {
	Breakdowns []Breakdown // for series only by workload, if they are named after pods
	Series     []Group     // only for series

	// The rest is set only for a log. A count is 0 if the log does not show it.

	Requests, Clients int
	Targets           int // different paths, with their IDs and queries
	// SameTargets is set if most of those paths come back in each burst.
	SameTargets bool
	// Senders names the clients, if they are fewer than MinClients.
	Senders []string
	// Relayed is set if the same clients also send nearly all other traffic, as
	// proxies do.
	Relayed bool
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
