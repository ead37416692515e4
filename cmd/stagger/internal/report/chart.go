package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
)

// A Chart shows load over time. Where one column must stand for many seconds
// it shows the busiest of them, so a spike of one second survives any scale.
type Chart struct {
	Title   string
	Caption string        // a sentence under the title, if any
	Unit    string        // of the values, such as "machines per second"
	Values  load.Series   // one for each Step
	Step    time.Duration // zero means one second
	Start   time.Time     // if set, the axis shows clock times and not time elapsed
	Floor   int           // if set, pictures mark it with a line
	// Top, if set, is the top of a scale that pictures share among charts, so
	// that they compare at a glance. A close-up of the peak stands beside it.
	Top int

	origin time.Duration // of a close-up, in the chart it was cut from
}

// closeUp returns the two minutes, or 120 steps, around the peak.
func (c Chart) closeUp() Chart {
	const steps = 120
	_, at := c.Values.Peak()
	from := max(min(at-steps/2, len(c.Values)-steps), 0)
	return Chart{
		Title: "close-up", Values: c.Values[from:min(from+steps, len(c.Values))],
		Step: c.Step, Start: c.Start, Floor: c.Floor,
		origin: time.Duration(from) * cmp.Or(c.Step, time.Second),
	}
}

func (c Chart) span() time.Duration {
	return time.Duration(len(c.Values)) * cmp.Or(c.Step, time.Second)
}

// columns returns n values that cover the chart, each the highest in its part.
func (c Chart) columns(n int) []float64 {
	columns := make([]float64, n)
	if len(c.Values) == 0 {
		return columns
	}
	for i := range columns {
		from := i * len(c.Values) / n
		to := max((i+1)*len(c.Values)/n, from+1)
		columns[i] = float64(slices.Max(c.Values[from:to]))
	}
	return columns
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
	case span <= 10*time.Minute:
		return c.Start.Add(at).Format(time.TimeOnly)
	case span <= units.Day:
		return c.Start.Add(at).Format("15:04")
	case span <= 10*units.Day:
		return c.Start.Add(at).Format("Jan 2 15:04")
	default:
		return c.Start.Add(at).Format(time.DateOnly)
	}
}
