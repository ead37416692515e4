package gate

import (
	"math"
	"time"
)

const (
	// DefaultMaxWait is also the longest wait that retry.Policy accepts by default.
	DefaultMaxWait = 5 * time.Minute

	// MaxDuration bounds the durations in this package, so that their sums cannot overflow.
	MaxDuration = 365 * 24 * time.Hour

	// steadyMemory is the number of seconds over which steady traffic is averaged.
	// Random arrivals at 50 a second are then known to within 4 %.
	steadyMemory = 8

	// steadyMargin leaves steady traffic a little more than its mean, as it comes at random.
	steadyMargin = 1.02

	// leastShare is the part of the rate that is booked however much steady traffic
	// there was. That traffic may have been the herd's own, and have stopped.
	leastShare = 0.25

	// mostGrowth is the most that a pace is expected to grow by the line's end: four doublings.
	mostGrowth = 16

	// outageAging slows the trust that a pace earns with time, if it is not measured. After a
	// quarter of an hour of outage, callers are booked as far apart as at a pace just measured.
	outageAging = 32
)

// A Pace is what a server is expected to take.
type Pace struct {
	PerSecond float64
	// Doubling is the time in which PerSecond might double, or 0 if it is fixed.
	// Bookings get closer together by that much. A caller who is booked too early
	// costs one more call, but one who is booked too late cannot be fetched back.
	Doubling time.Duration
	// Measured is set if PerSecond is all that the server can do at present.
	Measured bool
	// Cheap is the share of callers that cost next to nothing, and come on top of PerSecond.
	Cheap float64
}

// A Line books each refused caller a moment to come back, at the pace that the
// server has to spare.
//
// It cannot tell callers apart. It counts how many are due in each second, and
// compares that with how many come. A surplus is steady traffic, for which later
// bookings leave room. A lasting shortfall means that the booked callers have left.
type Line struct {
	MaxWait time.Duration

	moments Spacing
	began   time.Duration // when the line was last empty
	due     map[int64]int // bookings by the second in which they fall
	waiting int           // the sum of due

	second  int64   // the one being counted
	arrived int     // in that second
	steady  float64 // callers a second who come without a booking
	absent  float64 // grows while booked callers stay away, and leave the server half idle

	refused  time.Duration // when the last caller was booked
	pressure float64       // refusals in about the last second
	peak     float64       // the greatest pressure since the line began
}

// Arrive counts a caller, whether or not it will be served.
func (l *Line) Arrive(now time.Duration, perSecond float64) {
	l.advance(now, perSecond)
	l.arrived++
}

// discount takes back the count of a caller who has turned out to cost next to nothing.
func (l *Line) discount() { l.arrived = max(l.arrived-1, 0) }

// advance closes the seconds before now.
func (l *Line) advance(now time.Duration, perSecond float64) {
	for second := int64(now / time.Second); l.second < second; l.second++ {
		if l.waiting == 0 && l.arrived == 0 { // skip a quiet time in one step
			l.steady *= math.Pow(1-1.0/steadyMemory, float64(second-l.second))
			l.second = second
			return
		}
		l.closeSecond(perSecond)
	}
}

func (l *Line) closeSecond(perSecond float64) {
	due, arrived := l.due[l.second], l.arrived
	delete(l.due, l.second)
	l.waiting, l.arrived = l.waiting-due, 0

	// More than the server can take is no steady traffic, but a herd arriving.
	if surplus := float64(arrived - due); math.Abs(surplus) <= perSecond {
		l.steady += (surplus - l.steady) / steadyMemory
	}

	// If booked callers have left, nobody new should be put behind them, so the line starts again.
	// A second's worth may be absent because they round their wait up, and two more by chance.
	// A line that is over half done is kept: its gaps are only the bookings of callers who retried
	// early, and others are still to come.
	l.absent = max(l.absent+min(float64(due), perSecond)/2-float64(arrived), 0)
	now := time.Duration(l.second) * time.Second
	if l.absent > perSecond+2 && l.moments.End-now > now-l.began {
		l.moments.End, l.absent = 0, 0
	}
}

// WaitingAt returns the number of bookings whose second has not passed by now.
func (l *Line) WaitingAt(now time.Duration) (waiting int) {
	for second, due := range l.due {
		if second >= int64(now/time.Second) {
			waiting += due
		}
	}
	return waiting
}

// Book returns the wait of a caller who is refused at now. It is at least earliest,
// if MaxWait allows.
func (l *Line) Book(now, earliest time.Duration, pace Pace) time.Duration {
	l.advance(now, pace.PerSecond)
	spare := max(pace.PerSecond-steadyMargin*max(l.steady, 0), pace.PerSecond*leastShare)
	growth := l.growth(now, pace)
	if growth > mostGrowth && spare*growth > float64(l.waiting) {
		// The pace has changed since the line was booked, and at its end the intervals would be so
		// short that all further callers got the same moment. They begin a new line.
		l.moments.End, growth = now, 1
	}
	if l.moments.End <= now {
		l.began, l.peak, l.absent = now, 0, 0
	}
	interval := Interval(spare * growth / (1 - pace.Cheap) / l.weigh(now, pace.PerSecond))
	at := l.moments.Next(now, earliest, l.MaxWait, interval)

	if l.due == nil {
		l.due = map[int64]int{}
	}
	l.due[int64(at/time.Second)]++
	l.waiting++
	return at - now
}

// growth returns how many times the pace might have grown by the line's end.
func (l *Line) growth(now time.Duration, pace Pace) float64 {
	if pace.Doubling == 0 {
		return 1
	}
	// The longer a herd has lasted, the longer its pace is likely to hold. Where the pace
	// is unknown, as in an outage, that only thins out the calls a little.
	age := now - l.began
	if !pace.Measured {
		age /= outageAging
	}
	return math.Exp2(float64(max(l.moments.End-now, 0)) / float64(pace.Doubling+age))
}

// weigh returns how much of a place a refusal gets, from 0 to 1.
//
// A caller who ignores its wait is refused at every try. If each try took a whole
// place, callers who obey would be sent far off while the server sat idle. So a refusal
// counts in full only while refusals are near their peak, or as far as they have another cause:
// too many were booked for this second, or steady traffic took their turns. The others are
// taken for early retries, and share their places.
func (l *Line) weigh(now time.Duration, perSecond float64) float64 {
	l.pressure = l.pressure*math.Exp((l.refused-now).Seconds()) + 1
	l.refused, l.peak = now, max(l.peak, l.pressure)
	nearPeak := 2 * l.pressure / l.peak // cubed, it is 1 at half the peak and soon nothing below
	overbooked := max(float64(l.due[l.second])-perSecond, 0)
	// At less than half the rate, the booked callers whom retries displace would come back
	// so close together that some run out of attempts.
	explained := overbooked + max(2*l.steady, perSecond/2)
	return min(max(nearPeak*nearPeak*nearPeak, explained/l.pressure), 1)
}

// Interval returns the time between two callers at a positive rate. It rounds up,
// so that the rate is not passed.
func Interval(perSecond float64) time.Duration {
	return time.Duration(min(max(math.Ceil(float64(time.Second)/perSecond), 1), float64(MaxDuration)))
}
