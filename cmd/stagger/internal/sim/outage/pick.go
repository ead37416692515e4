package outage

import (
	"cmp"
	"slices"
)

// Pick returns the result of the strategy to use, or false if none served every client.
//
// A strategy costs its time to recover, and as much again for each call that a client
// gives up on average. Auto is picked unless another costs under two thirds as much. The
// others are told the exact capacity, and a real limiter is seldom that near to it after
// a restart. Unguarded is there to compare with, and is never picked.
func (s Scenario) Pick(results []Result) (Result, bool) {
	cost := func(r Result) float64 {
		cost := r.Recovery.Seconds() * (1 + float64(r.GivenUp)/float64(s.Clients))
		if r.Strategy.KnowsCapacity() {
			return 1.5 * cost
		}
		return cost
	}
	fit := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Unserved > 0 || r.Strategy.guard == unguarded })
	if len(fit) == 0 {
		return Result{}, false
	}
	return slices.MinFunc(fit, func(a, b Result) int { return cmp.Compare(cost(a), cost(b)) }), true
}
