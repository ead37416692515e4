package schedule

import (
	"time"

	"github.com/stagger/stagger"
)

// Times says when a job's slots open. The whole fleet shares these times, and
// each member starts its own offset later.
type Times interface {
	// After returns the first time strictly later than t.
	After(t time.Time) time.Time
	// Gap returns the shortest distance between two times.
	Gap() time.Duration
}

// Every is a positive period, counted from the Unix epoch as in the library.
type Every time.Duration

// After implements [Times].
func (e Every) After(t time.Time) time.Time {
	return stagger.Schedule{Period: e.Gap()}.Next(t)
}

// Gap implements [Times].
func (e Every) Gap() time.Duration { return time.Duration(e) }
