package herd

import (
	"math"
	"math/bits"
	"slices"
)

// byClient is the source that looks for the same clients coming back. Each
// counts once in a window, so that no single one can make a burst.
type byClient struct {
	*timeline
	sightings []sighting
	// lastCycle numbers every cycle that any meter has counted. An old sighting
	// is thus known by its number, and need not be cleared.
	lastCycle int32
}

// A sighting is where a client was last seen.
type sighting struct {
	cycle       int32
	tile        uint16
	kept        uint16 // a bit for each beat of the sample that it kept
	now, before uint64 // a bit for each of its tiles in that cycle, and the one before
}

func newByClient(t *timeline) *byClient {
	return &byClient{timeline: t, sightings: make([]sighting, t.log.Clients()+1)}
}

func (s *byClient) candidates() []*candidate {
	return findCandidates(findBursts(&s.rest, s.axis, s.repeats(), faintSurprise), s.axis)
}

// repeats finds, for each request, the lowest level at which it shares a bin
// with its client's previous one.
func (s *byClient) repeats() (repeated repeats) {
	previous := slices.Repeat([]int64{math.MinInt64}, len(s.sightings))
	for i, second := range s.all.ticks {
		var atLevel [65]int32
		for place := s.all.before[i]; place < s.all.before[i+1]; place++ {
			if client := s.requests[place].Client(); s.owners[place] == nobody {
				atLevel[bits.Len64(uint64(second^previous[client]))]++
				previous[client] = second
			}
		}
		for level, n := range atLevel[:levels] {
			if n > 0 {
				repeated[level] = addTo(repeated[level], second>>level, int64(n))
			}
		}
	}
	return repeated
}

func (s *byClient) convincing(c *candidate) bool {
	t := newTrial(c, clientTiles)
	// A first look at five tiles is far less work, and rules out most candidates.
	if few := 5; t.count > 2*few {
		near := meter(s.countReturning).grid(t.sample, t.tileWidth, few)[1:].fold(median)
		if !abovePlateau(near[few/2], slices.Min(near), t.count) {
			return false
		}
	}
	if on, off := t.measure(s.countReturning)[1:].typical(); !beatStandsOut(on, off, t.count, 1) {
		return false
	}
	regulars := s.regulars(t)
	return t.isTruePeriod(regulars) && t.punctuality(regulars, s.axis) > oddsAgainstChance && s.sameClientsReturn(t, regulars)
}

// sameClientsReturn rules out a crowd that is new each time, which is left to the search
// by timing. Of the clients that a beat has beyond the rest of the cycle, a
// good part must be at the other beats too.
func (s *byClient) sameClientsReturn(t trial, regulars meter) bool {
	excess := func(g grid) float64 { return quantile(g.onBeat(), 0.25) - median(g.offBeat()) }
	return excess(t.measure(regulars)) >= burstShare*excess(t.measure(s.clients(nil)))
}

func (s *byClient) take(c *candidate) *run {
	burst, narrow := locateBurst(c, s.clients(nil), s.axis, logDuty)
	if !narrow || len(s.herds) == maxHerds {
		return nil
	}
	centres := c.centres(0, c.beats())
	r := burst.run(c.period, centres)
	members, attended := s.findMembers(r)
	if members.size() < minClients {
		return nil
	}
	if period, beats := followHerd(s.arrivals(members, int64(c.width)), c, centres); !slices.Equal(beats, centres) {
		r = burst.run(period, beats)
		if members, attended = s.findMembers(r); members.size() < minClients {
			return nil
		}
	}
	r.members = members
	s.takeMembers(r, attended)
	return r
}

// eachTile visits the unowned requests of a cycle, with the tile of each.
func (s *byClient) eachTile(tiles int, from int64, width int, visit func(tile int, client uint32)) {
	tile, ends := 0, (from+int64(width))*1000
	for _, request := range s.ownedBy(nobody, interval{from, from + int64(tiles*width)}) {
		for ; request.Milli() >= ends; ends += int64(width) * 1000 {
			tile++
		}
		visit(tile, request.Client())
	}
}

// clients returns a meter that counts each client once a tile, with the given
// weight if any.
func (s *byClient) clients(weight func(cycle int, kept uint16) float64) meter {
	return func(tiles []float64, cycle int, from int64, width int) {
		s.lastCycle += 2 // so that countReturning takes no sighting for the previous cycle's
		s.eachTile(len(tiles), from, width, func(tile int, client uint32) {
			seen := &s.sightings[client]
			if seen.cycle == s.lastCycle && seen.tile == uint16(tile) {
				return
			}
			if seen.cycle, seen.tile = s.lastCycle, uint16(tile); weight == nil {
				tiles[tile]++
			} else {
				tiles[tile] += weight(cycle, seen.kept)
			}
		})
	}
}

// regulars returns a meter that weighs each client by the share of the sample's
// other beats at which it was present. The beat being counted is left out, or a
// client that passed by once would weigh something.
func (s *byClient) regulars(t trial) meter {
	for i := range s.sightings {
		s.sightings[i].kept = 0
	}
	for cycle, centre := range t.sample {
		s.eachTile(1, opening(centre, t.tileWidth), t.tileWidth, func(_ int, client uint32) { s.sightings[client].kept |= 1 << cycle })
	}
	return s.clients(func(cycle int, kept uint16) float64 {
		beats := len(t.sample)
		if cycle < beats {
			kept, beats = kept&^(1<<cycle), beats-1
		}
		share := float64(bits.OnesCount16(kept)) / float64(beats)
		return share * share // so that a few chance visits weigh next to nothing
	})
}

// countReturning is a meter that counts the clients that were in the same tile a
// cycle earlier. Those are the clients on this period, and few others. It counts
// none in the first cycle.
func (s *byClient) countReturning(tiles []float64, _ int, from int64, width int) {
	s.lastCycle++
	s.eachTile(len(tiles), from, width, func(tile int, client uint32) {
		seen, bit := &s.sightings[client], uint64(1)<<tile
		switch seen.cycle {
		case s.lastCycle:
		case s.lastCycle - 1:
			*seen = sighting{cycle: s.lastCycle, before: seen.now}
		default:
			*seen = sighting{cycle: s.lastCycle}
		}
		if seen.before&^seen.now&bit != 0 {
			tiles[tile]++
		}
		seen.now |= bit
	})
}
