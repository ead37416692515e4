package herd

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// sample returns about groupSample of the n requests that an owner has in some
// seconds, or all if there are no more. Every nth would fall in step with the
// members, so they are drawn at random.
func (t *timeline) sample(o owner, seconds interval, n int) (requests []traffic.Request) {
	random := rand.NewPCG(1, 1)
	for _, request := range t.ownedBy(o, seconds) {
		if n <= groupSample || random.Uint64()>>32*uint64(n)>>32 < groupSample {
			requests = append(requests, request)
		}
	}
	return requests
}

// breakDown splits requests by each field that they have. For a spike it first
// takes off the ordinary traffic, which makes up usualShare of the requests and
// has the same mix as usual.
func (t *timeline) breakDown(requests, usual []traffic.Request, usualShare float64) (breakdowns []Breakdown) {
	for _, field := range []traffic.Field{traffic.Chosen, traffic.Workload, traffic.Agent, traffic.Path} {
		amounts := map[string]float64{}
		for _, request := range requests {
			amounts[t.log.Value(request, field)]++
		}
		for _, request := range usual {
			amounts[t.log.Value(request, field)] -= usualShare * float64(len(requests)) / float64(len(usual))
		}
		if groups := slices.DeleteFunc(toShares(groupsOf(amounts)), func(g Group) bool { return g.Name == "" }); len(groups) > 0 {
			breakdowns = append(breakdowns, Breakdown{field, groups})
		}
	}
	return breakdowns
}

// breakDownSpike splits what some seconds hold beyond the time around them.
func (t *timeline) breakDownSpike(seconds interval) []Breakdown {
	width := seconds.length()
	var usual []traffic.Request
	var requests, length float64
	for _, side := range []interval{{seconds.from - 5*width, seconds.from - width}, {seconds.to + width, seconds.to + 5*width}} {
		n := t.rest.between(side.from, side.to)
		usual = append(usual, t.sample(nobody, side, int(n))...)
		requests, length = requests+n, length+float64(t.clip(side).length())
	}
	n := t.rest.between(seconds.from, seconds.to)
	return t.breakDown(t.sample(nobody, seconds, int(n)), usual, requests/max(length, 1)*float64(width)/n)
}

func groupsOf(amounts map[string]float64) (groups []Group) {
	for name, amount := range amounts {
		groups = append(groups, Group{name, amount})
	}
	return groups
}

// toShares turns the groups' amounts into shares, the largest first, and drops
// those that have none.
func toShares(groups []Group) []Group {
	groups = slices.DeleteFunc(groups, func(g Group) bool { return g.Share <= 0 })
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	total := 0.0
	for _, g := range groups {
		total += g.Share
	}
	for i := range groups {
		groups[i].Share /= total
	}
	return groups
}
