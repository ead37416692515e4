package gate

import (
	"time"

	"github.com/stagger/stagger/internal/units"
)

// headStart is the part of a limit that refreshes may use at once. The rest
// is released evenly over the span, so refreshes alone never exhaust it.
const headStart = 0.1

// A pace spreads refreshes over the span of one limit. Every call moves it on,
// but only refreshes wait for it: the more misses, the fewer refreshes.
type pace struct {
	limit units.Limit
	paid  time.Time // when the calls so far will have been earned
}

func (p *pace) owed(now time.Time) time.Duration { return max(p.paid.Sub(now), 0) }

func (p *pace) wait(now time.Time) time.Duration {
	return max(p.owed(now)-time.Duration(headStart*float64(p.limit.Per)), 0)
}

func (p *pace) spend(now time.Time, weight Weight) {
	part := float64(weight) / float64(WeightOf(float64(p.limit.Count))) / (1 - headStart)
	owed := p.owed(now) + time.Duration(min(part, 1)*float64(p.limit.Per))
	p.paid = now.Add(min(owed, p.limit.Per))
}
