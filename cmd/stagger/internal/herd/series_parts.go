package herd

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// This file asks what the single series, the parts of the sum, say about a run.

// sharesOf splits what some windows hold above the baseline among the series. A
// series whose excess could be its noise has no share.
func sharesOf(parts []*signal, windows []interval) []Group {
	const deviations = 4
	var lasting, all []Group
	var lastingLoad, allLoad float64
	for _, part := range parts {
		excesses, deviation := part.excesses(windows)
		stands := func(typical float64) bool {
			return len(parts) == 1 || typical*float64(len(excesses)) > deviations*deviation
		}
		if average := mean(excesses); stands(average) {
			all, allLoad = append(all, Group{part.name, average}), allLoad+average
		}
		// Without the largest tenth, a restart or another herd on one beat does not count.
		slices.Sort(excesses)
		trim := (len(excesses) + 6) / 10
		if typical := mean(excesses[trim : len(excesses)-trim]); stands(typical) {
			lasting, lastingLoad = append(lasting, Group{part.name, typical}), lastingLoad+typical
		}
	}
	// The pods of a CronJob have one burst each, and none of them lasts.
	if lastingLoad < burstShare*allLoad {
		return toShares(all)
	}
	return toShares(lasting)
}

// excesses returns what each window that has samples holds above the baseline,
// and the standard deviation of their total.
func (s *signal) excesses(windows []interval) (excesses []float64, deviation float64) {
	variance := 0.0
	for _, w := range windows {
		excess, samples := s.excess(w)
		if samples == 0 {
			continue
		}
		// The window's two sides show any bias of the baseline. They bring their
		// own noise, which adds half to the variance.
		left, before := s.excess(interval{w.from - w.length(), w.from})
		right, after := s.excess(interval{w.to, w.to + w.length()})
		noise := s.noise[w.from]
		bias := min(max((left+right)/float64(max(before+after, 1)), -noise), noise)
		excesses = append(excesses, excess-bias*float64(samples))
		variance += 1.5 * float64(samples) * noise * noise
	}
	return excesses, math.Sqrt(variance)
}

// byWorkload adds up the shares of series that are named after pods. It returns
// nothing unless that makes the list much shorter.
func byWorkload(series []Group) []Breakdown {
	shares := map[string]float64{}
	for _, g := range series {
		name := g.Name
		if strings.Contains(name, "-") { // as a pod's has; app1 and app2 may be anything
			name = cmp.Or(traffic.WorkloadOf(name), name)
		}
		shares[name] += g.Share
	}
	if len(series) < minClients || 2*len(shares) > len(series) {
		return nil
	}
	return []Breakdown{{traffic.Workload, toShares(groupsOf(shares))}}
}

// spreadSeries returns how many series make up a spread fleet that a run is only
// a slice of, or 0. On a graph with a line for each pod, every line spikes on the
// period even if the pods are spread perfectly.
func spreadSeries(r *run, parts []*signal) int {
	tileWidth := int(r.period)/timingTiles + 1
	tiles, beats := int(r.period)/tileWidth, everyNth(r.beats, len(r.beats)/sampleBeats+1)
	from, to := max(tiles/2-r.width/tileWidth/2, 0), min(tiles/2+r.width/tileWidth/2+1, tiles) // the run's window
	var cycles [][]float64
	height := 0.0 // of one series' burst in the window
	for _, part := range parts {
		cycle := meter(part.row).grid(beats, tileWidth, tiles).fold(median)
		if slices.Max(cycle) > 3*slices.Max(part.noise)*math.Sqrt(float64(tileWidth)) {
			cycles, height = append(cycles, cycle), max(height, slices.Max(cycle[from:to]))
		}
	}
	cycles = slices.DeleteFunc(cycles, func(cycle []float64) bool { return slices.Max(cycle) < burstShare*height })

	// busy counts, for each tile, the series that are in their burst.
	busy, elsewhere := make([]float64, tiles), 0
	for _, cycle := range cycles {
		top := slices.Max(cycle)
		if slices.Max(cycle[from:to]) < top/2 {
			elsewhere++
		}
		for tile, value := range cycle {
			busy[tile] += value / max(top, height)
		}
	}
	on, off := slices.Max(busy[from:to]), mean(slices.Concat(busy[:from], busy[to:]))
	if elsewhere < minClients || off < minFill || abovePlateau(on, off, tiles) {
		return 0
	}
	return len(cycles)
}

// row is a [meter] that adds up what each tile holds above the baseline.
func (s *signal) row(tiles []float64, _ int, from int64, width int) {
	for tile := range tiles {
		tiles[tile], _ = s.excess(interval{from, from + int64(width)})
		from += int64(width)
	}
}

// splitByTurns returns a run as it is, unless different series take turns to
// make its bursts. Two jobs of every ten minutes, five minutes apart, are two
// herds of ten minutes, although their sum spikes every five.
func splitByTurns(r *run, parts []*signal) (turns []*run) {
	type turn struct{ first, every int }
	loads, all := map[turn]float64{}, 0.0
	for _, part := range parts {
		sizes := part.sizes(r)
		first, every := loadedBeats(sizes)
		// The median leaves out a series with one burst, such as a job's pod.
		own := everyNth(sizes[first:], every)
		loads[turn{first, every}] += median(own) * float64(len(own))
		all += sum(sizes)
	}
	for every := 2; every <= maxFoldRatio; every++ {
		explained := 0.0
		turns = nil
		for first := range every {
			if load := loads[turn{first, every}]; load > all/float64(2*every) {
				explained += load
				turns = append(turns, &run{period: r.period * float64(every), beats: everyNth(r.beats[first:], every), width: r.width})
			}
		}
		if len(turns) == every && explained > 0.8*all {
			return turns
		}
	}
	return []*run{r}
}

func everyNth(values []float64, n int) (some []float64) {
	for i := 0; i < len(values); i += n {
		some = append(some, values[i])
	}
	return some
}
