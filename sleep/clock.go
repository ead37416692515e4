package sleep

import "time"

// A Clock is what a device knows of the time.
type Clock struct {
	// Awake is the time since the device last woke or was powered on.
	Awake time.Duration

	// Wall is the date and time, if known. A time before 2020 counts as
	// unknown, so the zero Time does, and so does a clock that started at 1970
	// or 2000 and still waits for NTP. So does one from 2200 on.
	Wall time.Time
}

// The wall times that are believed, in Unix seconds. The upper bound leaves a
// moment decades of room before it overflows.
const (
	year2020 = 1_577_836_800
	year2200 = 7_258_118_400
)

// A moment is a time in nanoseconds: since the cold boot until a device learns
// the wall time, and since the Unix epoch from then on.
type moment int64

func (m moment) add(d time.Duration) moment { return m + moment(d) }

func (m moment) sub(other moment) time.Duration { return time.Duration(m - other) }

func (c *Clock) wall() (now moment, known bool) {
	seconds := c.Wall.Unix()
	return moment(c.Wall.UnixNano()), year2020 <= seconds && seconds < year2200
}
