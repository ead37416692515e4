package herd

import "slices"

// A source is load that herds can be taken out of.
type source interface {
	// candidates lists those in what is left, the likeliest first.
	candidates() []*candidate
	// convincing reports whether a candidate is more than chance.
	convincing(*candidate) bool
	// take removes the bursts of a convincing candidate and returns them. It
	// returns nil if, on a closer look, they are no herd's.
	take(*candidate) *run
}

// search takes herds out of a source one by one, so that a large one cannot
// hide a small one.
func search(s source) {
	for range maxRounds {
		r := round{source: s, all: s.candidates(), tried: map[*candidate]bool{}}
		for _, c := range r.all {
			r.try(c)
		}
		if len(r.taken) == 0 {
			return
		}
	}
}

// A round tests the candidates of one look at a source. Once a herd is taken
// out, those alongside it are out of date, and left for the next look.
type round struct {
	source
	all   []*candidate
	tried map[*candidate]bool
	taken []span
}

// try tests a candidate. If it convinces, those of a shorter period alongside
// it go first: a herd that comes every minute also comes every five.
func (r *round) try(c *candidate) {
	if r.tried[c] || len(r.tried) >= candidatesPerRound && !c.proven || r.outdated(c) {
		return
	}
	if r.tried[c] = true; !r.convincing(c) {
		return
	}
	for _, other := range r.all {
		if other.period < 0.75*c.period && c.span().overlap(other.span()) > 2*c.period {
			r.try(other)
		}
	}
	if r.outdated(c) {
		return
	}
	if found := r.take(c); found != nil {
		r.taken = append(r.taken, found.span())
	}
}

func (r *round) outdated(c *candidate) bool {
	return slices.ContainsFunc(r.taken, func(taken span) bool { return c.span().overlap(taken) > 0 })
}
