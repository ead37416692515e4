package finding

import (
	"math"
	"slices"
	"sort"
	"time"
)

// An axis turns ticks, which count from 0, into times.
type axis struct {
	start time.Time
	step  time.Duration
	ticks int
	// counted is set for a log. Its values count requests, which vary by chance
	// at least as much as a Poisson count does.
	counted bool
}

func (a axis) time(tick float64) time.Time { return a.start.Add(a.duration(tick)) }
func (a axis) duration(ticks float64) time.Duration {
	return time.Duration(math.Round(ticks * float64(a.step)))
}
func (a axis) in(d time.Duration) float64 { return float64(d) / float64(a.step) }

// A span is the ticks [from, to).
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

func (a axis) clip(s span) span {
	from := min(max(s.from, 0), a.ticks)
	return span{from, min(max(s.to, from), a.ticks)}
}

// A load is a value for each tick. It leaves out ticks with none, so that a log
// costs memory by its requests and not by its length.
type load struct {
	axis
	points []point // in order of time
}

type point struct {
	tick  uint32
	value float32
}

// add adds to the last tick, or to a later one.
func (l *load) add(tick int, value float32) {
	if last := len(l.points) - 1; last >= 0 && int(l.points[last].tick) == tick {
		l.points[last].value += value
	} else {
		l.points = append(l.points, point{uint32(tick), value})
	}
}

func (l load) clone() load { return load{l.axis, slices.Clone(l.points)} }

// within returns the points of a span. Changing them changes the load.
func (l load) within(s span) []point {
	index := func(tick int) int {
		return sort.Search(len(l.points), func(i int) bool { return int(l.points[i].tick) >= tick })
	}
	return l.points[index(s.from):index(s.to)]
}

// bins returns the mean load in n bins of a width. One that lies outside the
// input is NaN.
func (l load) bins(from, width, n int) []float64 {
	bins := make([]float64, n)
	for _, p := range l.within(span{from, from + n*width}) {
		bins[(int(p.tick)-from)/width] += float64(p.value)
	}
	for i := range bins {
		bins[i] /= float64(l.clip(span{from + i*width, from + (i+1)*width}).len())
	}
	return bins
}

// top returns the first of the highest ticks in a span.
func (l load) top(s span) (tick int, value float64) {
	tick = s.from
	for i, p := range l.within(s) {
		if i == 0 || float64(p.value) > value {
			tick, value = int(p.tick), float64(p.value)
		}
	}
	return tick, value
}

func (l load) peak() float64 {
	_, value := l.top(span{0, math.MaxInt})
	return value
}

// usualPeak returns the load that one tick in a hundred passes. The very highest
// would be an accident, and would grow with the length of the input.
func (l load) usualPeak() float64 {
	values := make([]float32, len(l.points))
	for i, p := range l.points {
		values[i] = p.value
	}
	slices.Sort(values)
	if place := len(values) - 1 - l.ticks/100; place >= 0 {
		return float64(values[place])
	}
	return 0
}

// curvePoints gives a chart several values for each of its columns.
const curvePoints = 5000

func (l load) curve() Curve {
	width := (l.ticks + curvePoints - 1) / curvePoints
	values := make([]float64, (l.ticks+width-1)/width)
	times := make([]time.Time, len(values))
	for i := range values {
		tick, value := l.top(span{i * width, (i + 1) * width})
		values[i], times[i] = value, l.time(float64(tick))
	}
	return Curve{l.start, l.duration(float64(width)), values, times}
}

// followsTheDay reports whether the hourly load is more like that of a day
// earlier than like that of half a day earlier.
func (l load) followsTheDay() bool {
	hour := int(l.in(time.Hour))
	if hour == 0 || l.ticks < 3*24*hour { // two days could agree by chance
		return false
	}
	hours := l.bins(0, hour, min(l.ticks/hour, 24*365))
	change := func(lag int) float64 {
		var changes []float64
		for i := lag; i < len(hours); i++ {
			changes = append(changes, math.Abs(hours[i]-hours[i-lag]))
		}
		return median(changes)
	}
	return 2*change(24) < change(12) // noise and trends make the two about equal
}
