package sim

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/load"
)

// A Result is what one strategy did to the server, and to the members.
type Result struct {
	Strategy       string // as typed
	Meaning        string // the strategy in a plain sentence
	Load           load.Series
	MeanPerSecond  float64
	Floor          int
	MeanPeriod     time.Duration
	LongestGap     time.Duration // between two runs of one member
	LatestFirstRun time.Duration
}

// Peak returns the runs in the busiest second.
func (r Result) Peak() int {
	peak, _ := r.Load.Peak()
	return peak
}

// A Recorder gathers the runs of many members. It holds only whole numbers, so
// the order in which recorders are merged cannot change a result.
type Recorder struct {
	// Load takes each run, up to and including the end of the simulation.
	Load load.Series

	stopped atomic.Bool

	gaps                    int64
	seconds, nanos          int64 // the sum of all gaps, which would overflow a Duration
	longestGap, latestFirst time.Duration
}

// Stopped reports whether the experiment was cancelled. One member can have
// billions of runs, so a loop that plays one asks at every turn.
func (t *Recorder) Stopped() bool { return t.stopped.Load() }

// Member records one member's first and last run, and the number and the
// longest of the gaps between them.
func (t *Recorder) Member(first, last time.Duration, gaps int, longest time.Duration) {
	t.gaps += int64(gaps)
	t.seconds += int64((last - first) / time.Second)
	t.nanos += int64((last - first) % time.Second)
	t.longestGap = max(t.longestGap, longest)
	t.latestFirst = max(t.latestFirst, first)
}

func (t *Recorder) merge(other *Recorder) {
	t.Load.Merge(other.Load)
	t.gaps += other.gaps
	t.seconds += other.seconds
	t.nanos += other.nanos
	t.longestGap = max(t.longestGap, other.longestGap)
	t.latestFirst = max(t.latestFirst, other.latestFirst)
}

func (t *Recorder) result(duration time.Duration) Result {
	gaps := float64(max(t.gaps, 1))
	return Result{
		Load:           t.Load,
		MeanPerSecond:  float64(t.Load.Total()) / duration.Seconds(),
		MeanPeriod:     time.Duration(math.Round(float64(t.seconds)/gaps*float64(time.Second) + float64(t.nanos)/gaps)),
		LongestGap:     t.longestGap,
		LatestFirstRun: t.latestFirst,
	}
}
