package gate

import (
	"time"

	"github.com/stagger/stagger"
)

// goldenStep is 2^64 divided by the golden ratio. Its multiples fill a window
// evenly at every count.
const goldenStep = 0x9E3779B97F4A7C15

// A Spacing hands out moments one after another. A moment is a duration from an
// origin that the owner chooses.
type Spacing struct {
	End      time.Duration // the first moment that is not taken
	overflow stagger.Phase // of the last caller for whom there was no room
}

// Next returns a moment that is span or less after origin, and an interval after
// the one before. Once those run out, further moments are spread evenly over the span.
func (s *Spacing) Next(origin, earliest, span, interval time.Duration) time.Duration {
	if at := max(s.End, origin+earliest); at <= origin+span {
		s.End = at + interval
		return at
	}
	s.overflow += goldenStep
	return origin + span - s.overflow.Offset(span-min(earliest, span/2))
}
