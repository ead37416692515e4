package herd

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// strangers is the source that searches a log by timing. It finds the herds
// whose clients have no names, take new ones for each run, or sit behind a
// proxy.
type strangers struct {
	byTiming
	timeline   *timeline
	named      bool
	lookalikes []Lookalike
}

func newStrangers(t *timeline, named bool) *strangers {
	return &strangers{byTiming: byTiming{t.axis, &t.rest, logDuty, faintSurprise, oddsAgainstChance}, timeline: t, named: named}
}

func (s *strangers) take(c *candidate) *run {
	t, r := s.timeline, s.runOf(c)
	if r == nil || len(t.herds) == maxHerds {
		return nil
	}
	if !s.named {
		s.takeExcess(r, owner(t.herds.add(r)), nil)
		return r
	}
	v := t.countVisits(r)
	senders, few := v.fewSenders(r)
	if !few && !v.sampled(r) {
		if members, attended := t.findMembers(r); float64(members.size()) > max(median(s.sizes(r))/2, minClients-1) {
			r.members = members
			t.takeMembers(r, attended)
		} else {
			s.takeExcess(r, owner(t.herds.add(r)), v.between)
		}
		return r
	}
	s.takeExcess(r, lookalike, v.between)
	found := Lookalike{Period: roundPeriod(s.duration(c.period), s.duration(c.periodError))}
	for _, client := range senders {
		found.Senders = append(found.Senders, t.log.ClientName(client))
	}
	if !slices.ContainsFunc(s.lookalikes, func(other Lookalike) bool { return slices.Equal(other.Senders, found.Senders) }) {
		s.lookalikes = append(s.lookalikes, found)
	}
	return r
}

// takeExcess gives an owner what each burst holds beyond the usual load. It
// takes last from the bystanders, who also call between the bursts.
func (s *strangers) takeExcess(r *run, o owner, bystanders map[uint32]float64) {
	t, sizes := s.timeline, s.sizes(r)
	parts := ownParts(sizes, math.Sqrt(max(median(sizes), 0)+s.usual(r, len(sizes)/2)*float64(r.width)))
	// Where the newcomers account for the bursts, the bystanders' excess is noise.
	newcomers := 0.0
	for beat := range r.beats {
		for _, request := range t.ownedBy(nobody, r.window(beat)) {
			if bystanders[request.Client()] == 0 {
				newcomers++
			}
		}
	}
	spare := newcomers > 0.9*sum(sizes)
	onlyTheHerd := spare && newcomers < 1.1*sum(sizes) && len(bystanders) > 0
	var likely, others []int
	for beat := range r.beats {
		window, usual, owed := r.window(beat), s.usual(r, beat), 0.5
		for _, second := range t.all.ticks[t.all.index(window.from):t.all.index(window.to)] {
			likely, others = likely[:0], others[:0]
			for place, request := range t.ownedBy(nobody, interval{second, second + 1}) {
				if bystanders[request.Client()] == 0 {
					likely = append(likely, place)
				} else if !spare {
					others = append(others, place)
				}
			}
			if onlyTheHerd {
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

// visits counts each client's requests in some cycles of a run.
type visits struct {
	during, between map[uint32]float64 // the bursts
	clients         int                // in the whole log
}

func (t *timeline) countVisits(r *run) visits {
	v := visits{map[uint32]float64{}, map[uint32]float64{}, t.log.Clients()}
	for beat := 0; beat < len(r.beats); beat += len(r.beats)/sampleBeats + 1 {
		window := r.window(beat)
		for _, request := range t.ownedBy(nobody, r.cycle(beat)) {
			if window.holds(request.Second()) {
				v.during[request.Client()]++
			} else if len(v.between) < groupSample || v.between[request.Client()] > 0 {
				v.between[request.Client()]++
			}
		}
	}
	return v
}

func total(requests map[uint32]float64) float64 { return sum(slices.Collect(maps.Values(requests))) }

// fewSenders returns the clients that make the bursts, if they are too few for a
// herd. Clients that also carry nearly all other traffic are proxies, which may stand
// for any number.
func (v visits) fewSenders(r *run) (senders []uint32, few bool) {
	if v.clients < minClients {
		return nil, false
	}
	const most, nearlyAll = 0.8, 0.95
	scale := float64(r.width) / (r.period - float64(r.width))
	excess := func(client uint32) float64 { return v.during[client] - scale*v.between[client] }
	senders = slices.SortedFunc(maps.Keys(v.during), func(a, b uint32) int { return cmp.Or(cmp.Compare(excess(b), excess(a)), cmp.Compare(a, b)) })
	all, theirs, theirOther := total(v.during)-scale*total(v.between), 0.0, 0.0
	for i, client := range senders[:min(len(senders), minClients-1)] {
		if client == 0 { // requests without a name may be anyone's
			break
		}
		if theirs, theirOther = theirs+excess(client), theirOther+v.between[client]; theirs > most*all {
			if theirOther > nearlyAll*total(v.between) {
				break
			}
			return senders[:i+1], true
		}
	}
	return nil, false
}

// sampled reports whether the log looks like an excerpt of a busy one: whole
// minutes of visitors, each with its own number of requests, and nothing in
// between. Jobs on a timer are more alike.
func (v visits) sampled(r *run) bool {
	if r.width < int(time.Minute.Seconds()) || v.clients < minClients || total(v.between) > total(v.during)/100 {
		return false
	}
	requests := slices.Sorted(maps.Values(v.during))
	return sortedQuantile(requests, 0.9) > 3*sortedQuantile(requests, 0.25)
}
