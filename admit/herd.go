package admit

import "time"

// A herd is the callers that a Limiter has booked, as far as counts can tell of
// them. It allows for the two kinds who leave bookings unused: those who retry
// early, and those who never return.
type herd struct {
	line    line          // counts from now
	longest time.Duration // that the line has been
	extra   time.Duration // how far past the line's end the next likely retry is booked

	second  time.Duration // how much of the current second has passed
	refused int           // in the current second
	peak    int           // the most refused in an earlier second
	unused  time.Duration // the server's idle time, less the busy time since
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
// the line longer, those who obey would be sent far back, to an idle server.
// Such retries are few beside the herd's busiest second, so that many refusals a
// second are booked just past the line's end, in a span that is used over and
// over. If they were new callers after all, some are refused once more.
func (h *herd) book(earliest, latest, interval time.Duration) time.Duration {
	const (
		impatient = 8 // up to one caller in this many is expected to retry early
		spanShare = 4 // room for those, and for as many whose turns they took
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
