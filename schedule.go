package stagger

import (
	"math/bits"
	"time"
)

// A Schedule is one member's slots: one in each Period, at the offset that
// Phase has in Window. Periods are counted from the Unix epoch, so the slots
// do not depend on when a process started, or on its time zone.
type Schedule struct {
	Period time.Duration
	// Window confines the slots to the start of each period, which raises the
	// fleet's peak. Zero means the whole period.
	Window time.Duration
	Phase  Phase
}

// Next returns the first slot strictly later than after, in constant time.
// It panics unless Period is positive and Window lies in [0, Period].
func (s Schedule) Next(after time.Time) time.Time {
	if s.Period <= 0 || s.Window < 0 || s.Window > s.Period {
		panic("stagger: a Schedule needs a positive Period and a Window no longer than it")
	}
	window := s.Window
	if window == 0 {
		window = s.Period
	}
	wait := s.Phase.Offset(window) - intoPeriod(after, s.Period)
	if wait <= 0 {
		wait += s.Period
	}
	// A slot is a wall-clock time: Round(0) drops the monotonic reading.
	return after.Round(0).Add(wait)
}

// intoPeriod returns the time since the epoch modulo period. It works in 128
// bits because UnixNano is undefined for the zero Time and other far dates.
func intoPeriod(t time.Time, period time.Duration) time.Duration {
	seconds := t.Unix()
	if seconds < 0 {
		seconds = seconds%int64(period) + int64(period)
	}
	hi, lo := bits.Mul64(uint64(seconds), uint64(time.Second))
	lo, carry := bits.Add64(lo, uint64(t.Nanosecond()), 0)
	return time.Duration(bits.Rem64(hi+carry, lo, uint64(period)))
}
