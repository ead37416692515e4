package report

import (
	"cmp"
	"math"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// A Chart shows load over time. Where one column must stand for many seconds
// it shows the busiest of them, so a spike of one second survives any scale.
type Chart struct {
	Title   string
	Caption string        // a sentence under the title, if any
	Unit    string        // of the values, such as "machines per second"
	Values  Values        // one for each Step
	Step    time.Duration // zero means one second
	Start   time.Time     // if set, the axis shows clock times and not time elapsed
	At      []time.Time   // if each value is the highest of a long Step, when it was reached
	Cycle   bool          // the values are an average cycle, so their times are of no one day
	Floor   int           // if set, pictures mark it with a line
	// Top, if set, is the top of the value axis in pictures and pages, so that
	// several charts compare at a glance. A close-up of the peak stands beside it.
	Top int
	// Ceiling is like Top, but holds in the terminal too, and adds no close-up.
	Ceiling float64

	origin time.Duration // of a close-up, in the chart it was cut from
}

// Values are what a chart draws: a load.Series of counts, or [Samples].
type Values interface {
	Len() int
	// Highest returns the highest of the values [from, to), or NaN if all are gaps.
	Highest(from, to int) float64
}

// Samples are measured values. NaN is a gap.
type Samples []float64

// Len implements [Values].
func (s Samples) Len() int { return len(s) }

// Highest implements [Values].
func (s Samples) Highest(from, to int) float64 {
	highest := math.NaN()
	for _, value := range s[from:to] {
		if math.IsNaN(highest) || value > highest {
			highest = value
		}
	}
	return highest
}

func (c Chart) steps() int {
	if c.Values == nil {
		return 0
	}
	return c.Values.Len()
}

// busiest returns the first of the steps [from, to) that has their highest value.
func (c Chart) busiest(from, to int) int {
	at, peak := from, math.Inf(-1)
	for i := from; i < to; i++ {
		if value := c.Values.Highest(i, i+1); value > peak {
			at, peak = i, value
		}
	}
	return at
}

// closeUp returns the two minutes, or 120 steps, around the peak.
func (c Chart) closeUp() Chart {
	const steps = 120
	from := max(min(c.busiest(0, c.steps())-steps/2, c.steps()-steps), 0)
	values := make(Samples, min(steps, c.steps()))
	for i := range values {
		values[i] = c.Values.Highest(from+i, from+i+1)
	}
	return Chart{
		Title: "close-up", Values: values, Step: c.Step, Start: c.Start, Floor: c.Floor,
		origin: time.Duration(from) * cmp.Or(c.Step, time.Second),
	}
}

func (c Chart) span() time.Duration { return time.Duration(c.steps()) * cmp.Or(c.Step, time.Second) }

// columns returns n values that cover the chart, each the highest in its part.
func (c Chart) columns(n int) []float64 {
	columns, steps := make([]float64, n), c.steps()
	if steps == 0 {
		return columns
	}
	for i := range columns {
		from := i * steps / n
		columns[i] = c.Values.Highest(from, max((i+1)*steps/n, from+1))
	}
	return columns
}

// scale returns the range of the value axis for some columns, which always
// holds zero, and whether they are whole numbers.
func (c Chart) scale(columns []float64) (bottom, top float64, whole bool) {
	top, whole = c.Ceiling, true
	for _, value := range columns {
		if !math.IsNaN(value) {
			bottom, top, whole = min(bottom, value), max(top, value), whole && value == math.Trunc(value)
		}
	}
	if top == bottom {
		top = 1
	}
	return bottom, top, whole
}

// roundTimes returns at most n+1 round times on the axis: of the clock, if the
// chart has a start.
func (c Chart) roundTimes(n int) (times []time.Duration) {
	step := roundStep(c.span() / time.Duration(max(n, 1)))
	at := (c.origin + step - 1).Truncate(step)
	if !c.Start.IsZero() {
		_, zone := c.Start.Zone()
		local := c.Start.Add(time.Duration(zone) * time.Second)
		at = local.Add(c.origin + step - 1).Truncate(step).Sub(local)
	}
	for ; at <= c.origin+c.span(); at += step {
		times = append(times, at)
	}
	return times
}

// roundStep returns the shortest round duration that is no shorter than least.
func roundStep(least time.Duration) time.Duration {
	const s, m, h = time.Second, time.Minute, time.Hour
	for _, step := range [...]time.Duration{s, 2 * s, 5 * s, 10 * s, 15 * s, 30 * s, m, 2 * m, 5 * m, 10 * m, 15 * m, 30 * m, h, 2 * h, 3 * h, 6 * h, 12 * h} {
		if step >= least {
			return step
		}
	}
	return (least + units.Day - 1).Truncate(units.Day)
}

// label names a moment on the time axis, as finely as the chart's span needs.
func (c Chart) label(at time.Duration) string {
	switch span := c.span(); {
	case c.Start.IsZero() && at == 0:
		return "0"
	case c.Start.IsZero():
		return units.FormatDuration(at)
	case span <= 12*time.Minute:
		return c.Start.Add(at).Format(time.TimeOnly)
	case span <= units.Day:
		return c.Start.Add(at).Format("15:04")
	case span <= 10*units.Day:
		return c.Start.Add(at).Format("Jan 2 15:04")
	default:
		return c.Start.Add(at).Format(time.DateOnly)
	}
}
