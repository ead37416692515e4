package admit

import (
	"time"

	"github.com/stagger/stagger"
)

// goldenStep is 2^64 divided by the golden ratio. Its multiples fill a window
// evenly at every count.
const goldenStep = 0x9E3779B97F4A7C15

// A line hands out evenly spaced moments, like places in a queue. A moment is a
// duration from an origin that the line's owner chooses.
type line struct {
	end      time.Duration // the first moment that is not booked
	overflow stagger.Phase // of the last caller for whom the line had no room
}

// book returns a moment no later than latest, an interval after the one before.
// Once the line has reached latest, further callers are spread evenly over all of it.
func (l *line) book(earliest, latest, interval time.Duration) time.Duration {
	if at := max(l.end, earliest); at <= latest {
		l.end = at + interval
		return at
	}
	l.overflow += goldenStep
	return latest - l.overflow.Offset(latest-min(earliest, latest/2))
}
