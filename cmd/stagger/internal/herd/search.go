package herd

import "slices"

// A search takes herds out of a log one by one, so that a large one cannot
// hide a small one.
type search struct {
	rest     *timeline // the requests that no herd has claimed
	from, to int64     // the log's seconds, without strays
	clients  int
	named    bool // whether requests name their clients

	sightings []sighting
	lastCycle int32

	herds [][]*run
}

// These bound the time that any log can take.
const (
	maxRounds      = 10
	trainsPerRound = 200
)

func (s *search) findHerds() {
	s.sightings = make([]sighting, s.clients)
	for range maxRounds {
		r := round{search: s, trains: s.findTrains(), budget: trainsPerRound}
		for _, t := range r.trains {
			r.try(t)
		}
		if len(r.claimed) == 0 {
			return
		}
	}
}

// A round judges the trains of one look at the log. Once a herd is taken out,
// the trains alongside it are out of date, and left for the next look.
type round struct {
	*search
	trains  []*train
	budget  int
	claimed []*train
}

// try judges a train. If it convinces, those of a shorter period alongside it
// go first: a herd that comes every minute also comes every five.
func (r *round) try(t *train) {
	if t.tried || r.budget == 0 || r.outdated(t) {
		return
	}
	t.tried = true
	if r.budget--; !r.convincing(t) {
		return
	}
	for _, other := range r.trains {
		if other.period < 0.75*t.period && t.overlap(other) > 2*t.period {
			r.try(other)
		}
	}
	if r.outdated(t) {
		return
	}
	if found := r.take(t); found != nil {
		r.claimed = append(r.claimed, t)
		r.add(found)
	}
}

func (r *round) outdated(t *train) bool {
	return slices.ContainsFunc(r.claimed, func(other *train) bool { return t.overlap(other) > 0 })
}

func (s *search) add(found *run) {
	for i, runs := range s.herds {
		if slices.ContainsFunc(runs, found.continues) {
			s.herds[i] = append(runs, found)
			return
		}
	}
	s.herds = append(s.herds, []*run{found})
}
