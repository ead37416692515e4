package herd

import (
	"math"
	"slices"
)

// A grid cuts cycles into tiles of one width, and holds a count for each: a
// row a cycle. The middle tile of a row is on the beat.
type grid [][]float64

// A meter counts something in each tile of one cycle, from a tick on. It is
// given the cycles of a grid in order, from 0.
type meter func(tiles []float64, cycle int, from int64, width int)

// grid measures the cycles around some centres.
func (m meter) grid(centres []float64, width, tiles int) grid {
	g, cells := make(grid, len(centres)), make([]float64, len(centres)*tiles)
	for cycle, centre := range centres {
		g[cycle] = cells[cycle*tiles:][:tiles]
		m(g[cycle], cycle, opening(centre, width)-int64(tiles/2*width), width)
	}
	return g
}

// opening returns the first tick of the window of a width around a centre.
func opening(centre float64, width int) int64 { return int64(math.Round(centre - float64(width)/2)) }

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

// typical returns the median cycle's count on the beat, and its other counts.
func (g grid) typical() (on float64, off []float64) {
	cycle := grid{g.fold(median)}
	return cycle.onBeat()[0], cycle.offBeat()
}

// quietMean is the mean of the lower half. It is blind to what happens only in
// some cycles, such as a herd on twice the period.
func quietMean(column []float64) float64 {
	slices.Sort(column)
	return mean(column[:(len(column)+1)/2])
}
