package herd

import (
	"math/bits"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// A grid cuts cycles into tiles of one width, and holds a count for each: a
// row a cycle. The middle tile of a row is on the beat.
type grid [][]float64

// A counter counts some of the events of one second in a tile. Cycles come in
// order, and so do the tiles of each.
type counter func(cycle, tile int, events []logs.Event) float64

func (s *search) grid(t *train, centres []float64, width int, count counter) grid {
	tiles := t.tiles(width)
	g := make(grid, len(centres))
	for cycle, centre := range centres {
		g[cycle] = make([]float64, tiles)
		from := opening(centre, width) - int64(tiles/2*width)
		s.rest.eachSecond(from, from+int64(tiles*width), func(second int64, _ int, events []logs.Event) {
			tile := int(second-from) / width
			g[cycle][tile] += count(cycle, tile, events)
		})
	}
	return g
}

func countRequests(_, _ int, events []logs.Event) float64 { return float64(len(events)) }

// A sighting is where a client was seen. Cycles are numbered on from one grid
// to the next, so sightings never need clearing.
type sighting struct {
	cycle, tile int32
	now, before uint64 // its tiles in that cycle and the one before
}

// newCycles returns the number for the first cycle of a new grid.
func (s *search) newCycles() int32 {
	s.lastCycle += 4 * sampleBeats
	return s.lastCycle
}

// A weight says how much a client counts for in a cycle.
type weight func(cycle int, client uint32) float64

// countClients counts each client once a tile, with the given weight if any.
func (s *search) countClients(weight weight) counter {
	if !s.named {
		return countRequests
	}
	first := s.newCycles()
	return func(cycle, tile int, events []logs.Event) (n float64) {
		c := first + int32(cycle)
		for _, e := range events {
			seen := &s.sightings[e.Client]
			if seen.cycle == c && seen.tile == int32(tile) {
				continue
			}
			if seen.cycle, seen.tile = c, int32(tile); weight == nil {
				n++
			} else {
				n += weight(cycle, e.Client)
			}
		}
		return n
	}
}

// regulars returns a weight for each client: the share of the sample's other
// beats that it kept. Leaving out the beat in question keeps a client that was
// there by chance from vouching for itself. Cycles past the sample have none.
func (s *search) regulars(sample []float64, width int) weight {
	if !s.named {
		return nil
	}
	kept := make([]uint16, s.clients) // a bit for each of sampleBeats
	for cycle, centre := range sample {
		from := opening(centre, width)
		s.rest.eachSecond(from, from+int64(width), func(_ int64, _ int, events []logs.Event) {
			for _, e := range events {
				kept[e.Client] |= 1 << cycle
			}
		})
	}
	return func(cycle int, client uint32) float64 {
		others, beats := kept[client], len(sample)
		if cycle < beats {
			others, beats = others&^(1<<cycle), beats-1
		}
		share := float64(bits.OnesCount16(others)) / float64(beats)
		return share * share // so that a few chance visits weigh next to nothing
	}
}

// maxTiles is the most that countReturning can tell apart.
const maxTiles = 64

// countReturning counts the clients that were in the same tile a cycle
// earlier. That leaves the clients on this period, and few others.
func (s *search) countReturning() counter {
	first := s.newCycles()
	return func(cycle, tile int, events []logs.Event) (n float64) {
		c, bit := first+int32(cycle), uint64(1)<<tile
		for _, e := range events {
			seen := &s.sightings[e.Client]
			switch seen.cycle {
			case c:
			case c - 1:
				*seen = sighting{cycle: c, before: seen.now}
			default:
				*seen = sighting{cycle: c}
			}
			if seen.before&^seen.now&bit != 0 {
				n++
			}
			seen.now |= bit
		}
		return n
	}
}

func (g grid) middle() int { return len(g[0]) / 2 }

func (g grid) column(tile int) []float64 {
	column := make([]float64, len(g))
	for cycle, row := range g {
		column[cycle] = row[tile]
	}
	return column
}

func (g grid) onBeat() []float64 { return g.column(g.middle()) }

func (g grid) offBeat() (counts []float64) {
	for _, row := range g {
		counts = append(append(counts, row[:g.middle()]...), row[g.middle()+1:]...)
	}
	return counts
}

// fold returns one typical cycle.
func (g grid) fold(typical func(column []float64) float64) []float64 {
	cycle := make([]float64, len(g[0]))
	for tile := range cycle {
		cycle[tile] = typical(g.column(tile))
	}
	return cycle
}

// quietMean is the mean of the lower half. It is blind to what happens only in
// some cycles, such as a herd on twice the period.
func quietMean(column []float64) float64 {
	slices.Sort(column)
	return mean(column[:(len(column)+1)/2])
}
