package admit

import "time"

// A herd is the callers that a Limiter has refused and booked. The Limiter cannot
// tell callers apart, so it keeps only counts. From those it allows for the two
// kinds that leave a booking unused: callers who retry early, and callers who
// never return.
type herd struct {
	line    line          // its moments are measured from the present
	longest time.Duration // the greatest length that the line has had
	extra   time.Duration // how far past the line's end to book the next caller that seems to be retrying early

	second  time.Duration // how much of the current second has passed
	refused int           // in the current second
	peak    int           // the most refused in an earlier second
	unused  time.Duration // grows while the server is idle, and shrinks while it is busy
}

// pass records that the server was busy for a time, and then idle.
func (h *herd) pass(busy, idle time.Duration) {
	h.line.end -= busy + idle
	h.unused = max(h.unused-busy, 0) + idle
	if h.second += busy + idle; h.second >= time.Second {
		h.second, h.refused, h.peak = 0, 0, max(h.peak, h.refused)
	}
}

// book returns the wait of a refused caller.
//
// A caller who ignores its wait is refused again at every try. If each try made
// the line longer, callers who obey would get long waits while the server sat idle.
//
// So the first refusals of each second, up to an eighth of the most that any second
// has had, are taken for early retries. They do not lengthen the line: they get
// moments just past its end, and those moments are handed out again and again. If
// they were new callers after all, some will be refused once more when they return.
func (h *herd) book(earliest, latest, interval time.Duration) time.Duration {
	const (
		impatient = 8 // up to one caller in this many is expected to retry early
		spanShare = 4 // they share a span of a quarter of the line: an eighth for them, and one for the callers they displaced
	)
	h.refused++
	if at := max(h.line.end, earliest) + h.extra; h.refused <= h.peak/impatient && at <= latest {
		if h.extra += interval; h.extra > h.longest/spanShare {
			h.extra = 0
		}
		return at
	}
	at := h.line.book(earliest, latest, interval)
	h.longest, h.extra = max(h.longest, h.line.end), 0
	return at
}

// gone reports whether the line has ended, or most of its callers are staying
// away, so that new ones should not be put behind them. It allows for callers who
// round their wait up to a second, and at a low rate for a few absent in a row.
func (h *herd) gone(interval time.Duration) bool {
	return h.line.end <= 0 || h.unused > 2*time.Second+4*interval
}
