package upstream

import (
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

const (
	// pacedSpan is the shortest span that is paced. A shorter limit has room
	// again before a copy has grown much older.
	pacedSpan = time.Minute
	// headStart is the part of a limit that refreshes may use at once.
	headStart = 1.0 / 8
	// forMisses is the part of a limit that refreshes of new copies leave alone.
	forMisses = 0.05
	// paceSteps is how finely a pace remembers its span.
	paceSteps = 128
)

// A pace makes a limit last its span when refreshes would use it up sooner.
//
// What misses leave of the limit is the budget. Plot the refreshes of the last
// minute, of the last hour and so on up to the span: they must stay under a line
// that rises from a head start to the budget. Demand that fits the limit evenly
// never reaches that line, and greater demand gets the budget bit by bit. The
// line is higher for an older copy, so when quota is short the oldest get it.
type pace struct {
	steps []step // oldest first
}

type step struct {
	began  time.Time
	weight ledger.Weight
}

// add counts a refresh, or with a negative weight takes one back.
func (p *pace) add(now time.Time, span time.Duration, weight ledger.Weight) {
	for len(p.steps) > 0 && now.Sub(p.steps[0].began) > span {
		p.steps = p.steps[1:]
	}
	if n := len(p.steps); n > 0 && now.Sub(p.steps[n-1].began) < span/paceSteps {
		p.steps[n-1].weight += weight
	} else {
		p.steps = append(p.steps, step{now, weight})
	}
}

// allows reports whether a copy may be refreshed now.
func (p *pace) allows(now time.Time, u ledger.Usage, t *ticket) bool {
	if u.Span < pacedSpan {
		return true
	}
	p.add(now, u.Span, 0)
	age := float64(t.age) / float64(u.Span)
	kept := ledger.Weight(float64(u.Limit) * forMisses / (1 + age/headStart))
	budget := u.Remaining() - kept/max(t.weight, 1)*t.weight
	if budget < t.weight {
		return false
	}
	for _, s := range p.steps {
		budget += s.weight
	}

	// A copy that has lasted for a tenth of the span costs ten calls in it, so
	// a tenth of the budget can go to such copies at once.
	start := min(headStart+age+float64(pacedSpan)/float64(u.Span), 1)
	var used ledger.Weight
	for i := len(p.steps) - 1; i >= 0; i-- {
		used += p.steps[i].weight
		back := float64(now.Sub(p.steps[i].began)) / float64(u.Span)
		if float64(used) > float64(budget)*(start+(1-start)*back) {
			return false
		}
	}
	return true
}
