package herd

import (
	"math"
	"slices"
)

// logByTiming is the source that searches a log by timing. It finds the herds
// whose clients have no names, take new ones for each run, or sit behind a
// proxy.
type logByTiming struct {
	byTiming
	timeline   *timeline
	named      bool
	lookalikes []Lookalike
}

func newLogByTiming(t *timeline, named bool) *logByTiming {
	noGaps := func(float64, int) bool { return false }
	s := &logByTiming{byTiming: byTiming{t.axis, &t.rest, logDuty, faintSurprise, oddsAgainstChance, 1, noGaps}, timeline: t, named: named}
	if named {
		s.leastClumping = namedClumping
	}
	return s
}

func (s *logByTiming) take(c *candidate) *run {
	t, r := s.timeline, s.runOf(c)
	if r == nil || len(t.herds) == maxHerds {
		return nil
	}
	if !s.named {
		s.takeExcess(r, owner(t.herds.add(r)), nil)
		return r
	}
	v := t.countVisits(r)
	if senders := v.fewSenders(r); senders != nil || v.sampled(r) {
		s.takeLookalike(c, r, senders)
		return r
	}
	members, attended := t.findMembers(r)
	if members.size() < minClients || !v.mostlyFrom(members, r) {
		s.takeExcess(r, owner(t.herds.add(r)), v.between)
		return r
	}
	// These bursts have lasting members, yet the search by client did not take them,
	// and it is the better judge. Overrule it only where it had too few beats to go
	// by, or the bursts are beyond doubt.
	if !c.proven && !s.beyondDoubt(c, r) {
		return nil
	}
	r.members = members
	t.takeMembers(r, attended)
	return r
}

// beyondDoubt reports whether a run is both far larger and far more punctual
// than it takes to convince.
func (s *logByTiming) beyondDoubt(c *candidate, r *run) bool {
	usual := max(s.usual(r, len(r.beats)/2)*float64(r.width), 0.5)
	return surprise(usual+median(s.sizes(r)), usual) >= 2*strongSurprise && newTrial(c, timingTiles).punctuality(s.load.row, s.axis) > 2*s.odds
}

// takeLookalike sets aside all requests of some senders, or else a run's bursts.
func (s *logByTiming) takeLookalike(c *candidate, r *run, senders []uint32) {
	t, found := s.timeline, Lookalike{Period: roundPeriod(s.duration(c.period), s.duration(c.periodError))}
	for _, client := range senders {
		found.Senders = append(found.Senders, t.log.ClientName(client))
	}
	if !slices.ContainsFunc(s.lookalikes, func(other Lookalike) bool { return slices.Equal(other.Senders, found.Senders) }) {
		s.lookalikes = append(s.lookalikes, found)
	}
	if senders == nil {
		s.takeExcess(r, lookalike, nil)
		return
	}
	for place, request := range t.ownedBy(nobody, t.whole()) {
		if slices.Contains(senders, request.Client()) {
			t.owners[place] = lookalike
		}
	}
	t.recount()
}

// takeExcess gives an owner as many requests as each burst holds beyond the usual
// load. It takes first from newcomers, and only then from the bystanders: clients
// that also call between the bursts.
func (s *logByTiming) takeExcess(r *run, o owner, bystanders map[uint32]float64) {
	t, sizes := s.timeline, s.sizes(r)
	parts := herdParts(sizes, math.Sqrt(max(median(sizes), 0)+s.usual(r, len(sizes)/2)*float64(r.width)))
	newcomers := 0.0
	for beat := range r.beats {
		for _, request := range t.ownedBy(nobody, r.window(beat)) {
			if bystanders[request.Client()] == 0 {
				newcomers++
			}
		}
	}
	// If the newcomers make up the excess, no bystander is taken. If they are no
	// more than the excess either, all of them are.
	newcomersSuffice := newcomers > 0.9*sum(sizes)
	allNewcomers := newcomersSuffice && newcomers < 1.1*sum(sizes) && len(bystanders) > 0
	var likely, others []int
	for beat := range r.beats {
		// owed carries the fraction of a request from one second to the next.
		window, usual, owed := r.window(beat), s.usual(r, beat), 0.5
		for _, second := range t.all.ticks[t.all.index(window.from):t.all.index(window.to)] {
			likely, others = likely[:0], others[:0]
			for place, request := range t.ownedBy(nobody, interval{second, second + 1}) {
				if bystanders[request.Client()] == 0 {
					likely = append(likely, place)
				} else if !newcomersSuffice {
					others = append(others, place)
				}
			}
			if allNewcomers {
				owed += parts[beat] * float64(len(likely))
			} else {
				owed += parts[beat] * max(t.rest.between(second, second+1)-usual, 0)
			}
			for _, places := range [][]int{likely, others} {
				n := min(int(owed), len(places))
				for i := range n {
					t.owners[places[i*len(places)/n]] = o
				}
				owed -= float64(n)
			}
			owed = min(owed, 1)
		}
	}
	t.recount()
}
