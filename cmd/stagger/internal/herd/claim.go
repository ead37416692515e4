package herd

import (
	"math"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// A run is a herd's requests over an unbroken stretch of time, beat by beat.
type run struct {
	*train
	requests [][]logs.Event
	member   []bool // nil if clients have no names
}

// A claim marks the requests that belong to a train.
type claim struct {
	*train
	marked []bool // by place in the search's timeline
	sizes  []int  // of each beat's burst
	total  int
}

func (s *search) newClaim(t *train) *claim {
	return &claim{train: t, marked: make([]bool, len(s.rest.events)), sizes: make([]int, t.beats())}
}

func (c *claim) mark(beat, place int) {
	c.marked[place] = true
	c.sizes[beat]++
	c.total++
}

// settle moves the marked requests, if there are any, from the search to a run.
func (s *search) settle(c *claim, member []bool) *run {
	if c.total == 0 {
		return nil
	}
	var taken []logs.Event
	taken, s.rest = s.rest.split(c.marked, c.total)
	r := &run{train: c.train, member: member}
	for _, size := range c.sizes {
		r.requests, taken = append(r.requests, taken[:size]), taken[size:]
	}
	return r
}

// claimMembers takes the members' requests out of the search. A member that
// does little else gives up all that are near the beat, however late.
func (s *search) claimMembers(t *train, roll roll, burst window) *run {
	c := s.newClaim(t)
	s.eachCycle(t, burst, func(beat, into, first int, events []logs.Event) {
		inBurst := 0 <= into && into < burst.width
		if !inBurst && math.Abs(float64(into-burst.width/2)) > t.period/4 {
			return
		}
		for i, e := range events {
			if roll.member[e.Client] && (inBurst || roll.of[e.Client].onlyStrays()) {
				c.mark(beat, first+i)
			}
		}
	})
	return s.settle(c, roll.member)
}

// onlyStrays reports whether a client's requests off the beat are few enough
// to be beats that it kept badly.
func (a *attendance) onlyStrays() bool {
	return float64(a.offBeat) <= a.cycles()-float64(a.beats)
}

// claimExcess takes out of the search what each burst holds beyond the usual
// load, since without names there is no telling whose requests are whose.
func (s *search) claimExcess(t *train, sample []float64, burst window) *run {
	usual := median(s.grid(t, sample, burst.width, countRequests).offBeat()) / float64(burst.width)
	excess := make([]float64, t.beats())
	over := func(into int, events []logs.Event) float64 {
		if into < 0 || into >= burst.width {
			return 0
		}
		return max(float64(len(events))-usual, 0)
	}
	s.eachCycle(t, burst, func(beat, into, _ int, events []logs.Event) { excess[beat] += over(into, events) })

	// A beat far above its neighbours is shared with something else.
	part := make([]float64, len(excess))
	for beat, own := range excess {
		typical := quantile(excess[max(beat-3, 0):min(beat+4, len(excess))], 0.25)
		if part[beat] = 1; own > 1.25*typical+4*math.Sqrt(typical+usual*float64(burst.width)) {
			part[beat] = typical / own
		}
	}

	c := s.newClaim(t)
	owed := 0.0
	s.eachCycle(t, burst, func(beat, into, first int, events []logs.Event) {
		owed += part[beat] * over(into, events)
		n := min(int(owed), len(events))
		owed -= float64(n)
		for k := range n {
			c.mark(beat, first+k*len(events)/n)
		}
	})
	return s.settle(c, nil)
}

// continues reports whether r is more of the herd that made other: it has the
// same period, and comes at the same moment or from the same clients.
func (r *run) continues(other *run) bool {
	if math.Abs(r.period-other.period) > 0.02*other.period {
		return false
	}
	begins := max(r.origin, other.origin)
	alongside := r.overlap(other.train) >= 2*r.period
	apart := math.Abs(math.Remainder(r.beatNear(begins)-other.beatNear(begins), other.period))
	if alongside && apart <= float64(r.width+other.width) {
		return true
	}
	if r.member == nil {
		return !alongside
	}
	var own, others, shared int
	for client, member := range r.member {
		if member {
			own++
		}
		if other.member[client] {
			if others++; member {
				shared++
			}
		}
	}
	return 2*shared >= min(own, others)
}

func (l line) beatNear(at float64) float64 { return l.at(int(math.Round((at - l.origin) / l.period))) }
