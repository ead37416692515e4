package herd

import (
	"math"
	"slices"
	"time"
)

// An axis is the ticks [from, to) that the input covers, and their times.
type axis struct {
	from, to int64
	zero     time.Time // of tick 0
	tick     time.Duration
}

func (a axis) length() float64 { return float64(a.to - a.from) }

func (a axis) time(tick int64) time.Time { return a.zero.Add(time.Duration(tick) * a.tick).UTC() }

func (a axis) duration(ticks float64) time.Duration { return time.Duration(ticks * float64(a.tick)) }

func (a axis) ticks(d time.Duration) float64 { return float64(d) / float64(a.tick) }

// periods returns the periods that can show: a cycle needs a tick on the beat and one
// off it, and must come minBeats times. A tick that is longer than the widest
// burst cannot tell one from a swell.
func (a axis) periods() Periods {
	longest := min(a.duration(a.length()/minBeats).Truncate(a.tick), maxPeriod)
	if longest >= time.Hour && a.tick < time.Minute {
		longest = longest.Truncate(time.Minute)
	}
	if a.tick > widestBurst {
		longest = 0
	}
	return Periods{2 * a.tick, longest}
}

// pastMultiple returns the ticks from the clock's last multiple of every to a
// moment. It is negative if the next multiple is nearer.
func (a axis) pastMultiple(at float64, every time.Duration) float64 {
	return math.Remainder(at+a.ticks(a.zero.Sub(a.zero.Truncate(every))), a.ticks(every))
}

// A loadFunc returns the load in each tick of [from, to), in a new slice.
type loadFunc func(from, to int64) []float64

func loadOf(values []float64) loadFunc {
	return func(from, to int64) []float64 { return slices.Clone(values[from:to]) }
}

// counts says how much load fell in each tick. A tick without any need not be
// listed, so a long silence costs nothing.
type counts struct {
	ticks []int64 // rising
	// before[i] is the total before ticks[i], and the last is that of all. It
	// may wrap around, as only differences are used.
	before []uint32
}

// add counts n in a tick, which must not precede those already added.
func (c *counts) add(tick int64, n uint32) {
	if c.before == nil {
		c.before = []uint32{0}
	}
	if last := len(c.ticks) - 1; last < 0 || c.ticks[last] != tick {
		c.ticks, c.before = append(c.ticks, tick), append(c.before, c.before[last+1])
	}
	c.before[len(c.ticks)] += n
}

// index returns the place of the first listed tick that is not before tick.
func (c *counts) index(tick int64) int {
	if len(c.ticks) > 0 {
		if i := tick - c.ticks[0]; 0 <= i && i < int64(len(c.ticks)) && c.ticks[i] == tick {
			return int(i) // no tick is missing so far
		}
	}
	i, _ := slices.BinarySearch(c.ticks, tick)
	return i
}

// at returns the count of the tick at a place.
func (c *counts) at(i int) uint32 { return c.before[i+1] - c.before[i] }

// between returns the total of the ticks [from, to).
func (c *counts) between(from, to int64) float64 {
	return float64(c.before[c.index(to)] - c.before[c.index(from)])
}

func (c *counts) peak() (peak float64) {
	for i := range c.ticks {
		peak = max(peak, float64(c.at(i)))
	}
	return peak
}

// values returns the count of each tick in [from, to).
func (c *counts) values(from, to int64) []float64 {
	values := make([]float64, to-from)
	c.row(values, 0, from, 1)
	return values
}

// row is a [meter] that adds up the counts in each tile.
func (c *counts) row(tiles []float64, _ int, from int64, width int) {
	i := c.index(from)
	for tile := range tiles {
		first := i
		for from += int64(width); i < len(c.ticks) && c.ticks[i] < from; {
			i++
		}
		tiles[tile] = float64(c.before[i] - c.before[first])
	}
}

// newCurve returns a curve for the ticks [from, to), all of it a gap, and a
// function that raises it to a value at one tick.
func newCurve(a axis, from, to int64) (c Curve, raise func(tick int64, value float64)) {
	width := (to-from-1)/curvePoints + 1
	c = Curve{a.time(from), time.Duration(width) * a.tick, slices.Repeat([]float64{math.NaN()}, int((to-from+width-1)/width))}
	return c, func(tick int64, value float64) {
		if from <= tick && tick < to {
			if point := &c.Values[(tick-from)/width]; math.IsNaN(*point) || value > *point {
				*point = value
			}
		}
	}
}

// curveOf returns the curve of values that begin at a tick.
func curveOf(a axis, from int64, values []float64) Curve {
	curve, raise := newCurve(a, from, from+int64(len(values)))
	for i, value := range values {
		raise(from+int64(i), value)
	}
	return curve
}
