package finding

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A part stands for the whole from a share of mostOf. Below a share of noticeable
// it may be a visitor who happened by.
const mostOf, noticeable = 0.8, 0.05

// An attendance compares one client's requests in a herd's bursts with its others.
type attendance struct {
	inside, outside    float32 // requests
	beats, first, last int32   // that it came at, counted from 1
}

// members returns the clients that keep a train's beats, or nil if those make
// less than half of its bursts. It also reports whether they are proxies. The
// clients of a cohort, if there is one, are known to wake once a period.
func (t *timeline) members(found train, cohort clientSet) (members clientSet, relayed bool) {
	clients := make([]attendance, t.log.Clients()+1)
	var inside, outside float64 // seconds
	end := 0
	for i, b := range found.bursts {
		// Only the cycles with a burst count, and not a pause.
		from := max(end, b.window.from-int(found.period/2))
		end = b.window.to + int(found.period/2)
		if i+1 < len(found.bursts) {
			end = min(end, found.bursts[i+1].window.from)
		}
		cycle := t.clip(span{from, end})
		inside, outside = inside+float64(b.window.len()), outside+float64(cycle.len()-b.window.len())
		for _, r := range t.owned(nobody, cycle) {
			c := &clients[r.Client()]
			if tick := t.tick(r); tick < b.window.from || tick >= b.window.to {
				c.outside++
				continue
			}
			if c.inside++; c.last != int32(i+1) {
				c.beats, c.first, c.last = c.beats+1, cmp.Or(c.first, int32(i+1)), int32(i+1)
			}
		}
	}

	members, addedBy := t.newSet(), map[uint32]float64{}
	var added, theirs, others float64
	for client, c := range clients {
		in, out := float64(c.inside), float64(c.outside)
		others += out
		// More than every other beat, or a client of twice the period would pass.
		regular := c.beats >= minBeats && 5*c.beats >= 3*(c.last-c.first+1)
		// It comes half as often again in the bursts as between them, with odds of 50 to 1 against chance.
		prefers := in/inside > 1.5*out/outside && (cohort != nil && cohort[client] || binomialLLR(in, in+out, inside/(inside+outside)) > 4)
		if client > 0 && regular && prefers {
			more := in - out*inside/outside
			members[client], added, theirs = true, added+more, theirs+out
			if more > noticeable*added { // keeps the map small, since the total only grows
				addedBy[uint32(client)] = more
			}
		}
	}
	if 2*added < found.size()*float64(len(found.bursts)) {
		return nil, false
	}
	// Of thousands of visitors some pass by chance, and would make a controller look like a fleet.
	if few := t.fewSenders(addedBy, added); few != nil && cohort == nil {
		members = few
	}
	// A proxy passes on far more than one client's few requests, both in the bursts and
	// between them, where it sends nearly all there is.
	few := float64(members.len() * len(found.bursts) * manyRequests)
	return members, min(added, theirs) > few && theirs > mostOf*others && theirs > added/4
}

// manyRequests is more than one client's wake usually holds.
const manyRequests = 10

// A tally counts some requests by client and by target.
type tally struct {
	requests []traffic.Request
	clients  map[uint32]float64
	targets  map[uint32]float64
}

func (t *timeline) tally(s span, clients clientSet) tally {
	counted := tally{clients: map[uint32]float64{}, targets: map[uint32]float64{}}
	for _, r := range t.owned(nobody, s) {
		if !clients.has(r.Client()) {
			continue
		}
		counted.requests = append(counted.requests, r)
		if r.Client() != 0 {
			counted.clients[r.Client()]++
		}
		if r.Target() != 0 {
			counted.targets[r.Target()]++
		}
	}
	return counted
}

// addedTargets returns how many targets a tally has beyond another's. If a few have
// most of the added requests it counts those, since visitors' targets vary by more.
func (t tally) addedTargets(beside tally) int {
	added, few, theirs := float64(len(t.requests)-len(beside.requests)), 0, 0.0
	for target, n := range t.targets {
		if n -= beside.targets[target]; n > max(noticeable*added, 1) {
			few, theirs = few+1, theirs+n
		}
	}
	if few > 0 && theirs > mostOf*added {
		return few
	}
	return max(len(t.targets)-len(beside.targets), min(len(t.targets), 1))
}

// beside returns the quieter of the two spans next to one.
func (t *timeline) beside(s span, clients clientSet) tally {
	before, after := span{s.from - s.len(), s.from}, span{s.to, s.to + s.len()}
	left, right := t.tally(before, clients), t.tally(after, clients)
	if before.from < 0 || after.to <= t.ticks && len(right.requests) < len(left.requests) {
		return right
	}
	return left
}

// who describes what some clients' requests in a few windows add to their
// requests beside them.
func (t *timeline) who(windows []span, clients clientSet) (who Who) {
	const (
		enough  = 5    // windows for a median
		sampled = 1000 // requests of each, which makes shares right to about 1 %
	)
	var requests, senders, targets []float64
	fields := []traffic.Field{traffic.Chosen, traffic.Workload, traffic.Agent, traffic.Path}
	byField, byClient := map[traffic.Field]map[string]float64{}, map[uint32]float64{}
	for _, field := range fields {
		byField[field] = map[string]float64{}
	}
	allTargets := map[uint32]float64{}
	for _, w := range some(windows, enough) {
		on, off := t.tally(w, clients), t.beside(w, clients)
		maps.Copy(allTargets, on.targets)
		requests = append(requests, float64(len(on.requests)-len(off.requests)))
		targets = append(targets, float64(on.addedTargets(off)))
		if clients != nil { // they are known to take part, whatever else they send
			senders = append(senders, float64(len(on.clients)))
		} else {
			senders = append(senders, float64(len(on.clients)-len(off.clients)))
		}
		for sign, counted := range map[float64]tally{+1: on, -1: off} {
			for client, n := range counted.clients {
				byClient[client] += sign * n
			}
			sample := some(counted.requests, sampled)
			for _, r := range sample {
				for _, field := range fields {
					byField[field][t.log.Value(r, field)] += sign * float64(len(counted.requests)) / float64(len(sample))
				}
			}
		}
	}
	count := func(values []float64) int { return int(max(math.Round(median(values)), 0)) }
	who.Requests, who.Clients, who.Targets = count(requests), count(senders), count(targets)
	who.SameTargets = len(allTargets) < 2*who.Targets
	for _, field := range fields {
		if groups := slices.DeleteFunc(toShares(groupsOf(byField[field])), func(g Group) bool { return g.Name == "" }); len(groups) > 0 {
			who.Breakdowns = append(who.Breakdowns, Breakdown{field, groups})
		}
	}

	few := t.fewSenders(byClient, sum(requests))
	if few != nil && !slices.Equal(few, clients) && clients == nil {
		return t.who(windows, few) // without the noise of all the others
	}
	who.Senders = t.names(few)
	return who
}

// fewSenders returns the clients that send most of some requests, if they are
// fewer than a fleet, and otherwise nil.
func (t *timeline) fewSenders(requests map[uint32]float64, total float64) clientSet {
	busiest := slices.SortedFunc(maps.Keys(requests), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(requests[b], requests[a]), cmp.Compare(a, b))
	})
	few, sent := t.newSet(), 0.0
	for _, client := range busiest[:min(len(busiest), MinClients-1)] {
		if requests[client] > noticeable*total {
			few[client], sent = true, sent+requests[client]
		}
	}
	if sent <= mostOf*total || sent == 0 {
		return nil
	}
	return few
}

// isSample reports whether the bursts of a train are all that the log keeps of
// ordinary traffic, such as one minute of each hour. Each is then whole minutes
// long, with nothing around it, and no path has most of it.
func (t *timeline) isSample(found train) bool {
	lengths := each(some(found.bursts, foldedBeats), func(b burst) float64 {
		points := t.all.within(span{int(b.start - found.period/3), int(b.start + found.period/2)})
		if len(points) == 0 {
			return 0
		}
		return float64(points[len(points)-1].tick-points[0].tick) + 1
	})
	length := quantile(lengths, 0.75)
	if length < 55 || length > found.period/3 || math.Abs(math.Remainder(length, 60)) > 2 { // a minute's first or last seconds may be empty
		return false
	}
	return slices.ContainsFunc(t.who(spansOf(found.bursts), nil).Breakdowns, func(b Breakdown) bool {
		return b.Field == traffic.Path && b.Groups[0].Share < 0.5
	})
}

func groupsOf(amounts map[string]float64) (groups []Group) {
	for name, amount := range amounts {
		groups = append(groups, Group{name, math.Round(amount*1e6) / 1e6}) // the same in any order of adding
	}
	return groups
}

// toShares turns the groups' amounts into shares, the largest first, and drops
// those that have none.
func toShares(groups []Group) []Group {
	groups = slices.DeleteFunc(groups, func(g Group) bool { return g.Share <= 0 })
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	total := sum(each(groups, func(g Group) float64 { return g.Share }))
	for i := range groups {
		groups[i].Share /= total
	}
	return groups
}
