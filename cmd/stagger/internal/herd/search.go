package herd

import "slices"

// A source is load that herds can be taken out of.
type source interface {
	// candidates lists the candidates in the load that is left, the likeliest first.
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
	for range maxPasses {
		p := pass{source: s, all: s.candidates(), tried: map[*candidate]bool{}}
		for _, c := range p.all {
			p.try(c)
		}
		if len(p.taken) == 0 {
			return
		}
	}
}

// A pass tests one list of candidates. Once a herd is taken out, candidates that
// overlap it in time may rest on its bursts, so they wait for the next pass.
type pass struct {
	source
	all   []*candidate
	tried map[*candidate]bool
	taken []span
}

// try tests a candidate. If it convinces, those of a shorter period alongside
// it go first: a herd that comes every minute also comes every five.
func (p *pass) try(c *candidate) {
	if p.tried[c] || len(p.tried) >= candidatesPerPass && !c.proven || p.outdated(c) {
		return
	}
	p.tried[c] = true
	if !p.convincing(c) {
		return
	}
	for _, other := range p.all {
		if other.period < 0.75*c.period && c.span().overlap(other.span()) > 2*c.period {
			p.try(other)
		}
	}
	if p.outdated(c) {
		return
	}
	if found := p.take(c); found != nil {
		p.taken = append(p.taken, found.span())
	}
}

func (p *pass) outdated(c *candidate) bool {
	return slices.ContainsFunc(p.taken, func(taken span) bool { return c.span().overlap(taken) > 0 })
}
