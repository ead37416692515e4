package herd

import (
	"cmp"
	"math"
	"slices"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/internal/load"
)

// A habit is one client's own period.
type habit struct {
	client  int
	period  float64
	perWake float64 // requests
}

// findFleets groups the clients outside any herd by the period that each keeps
// on its own. It returns the three largest groups at most.
func findFleets(t *timeline, names *logs.Names, inHerd []bool, job string) (fleets []Fleet) {
	habits, judged := findHabits(t, inHerd)
	slices.SortFunc(habits, func(a, b habit) int { return cmp.Compare(a.period, b.period) })
	for len(fleets) < 3 {
		from, to := largestGroup(habits)
		// Among many clients, a few are regular by chance.
		if to-from < minClients+judged/100 {
			break
		}
		fleets = append(fleets, measureFleet(t, habits[from:to], names, job))
		habits = slices.Delete(habits, from, to)
	}
	return fleets
}

// findHabits also returns how many clients had enough requests to judge by.
func findHabits(t *timeline, inHerd []bool) (habits []habit, judged int) {
	const enough = 48 // requests of one client
	starts := make([]int, len(inHerd)+1)
	for _, e := range t.events {
		starts[e.Client+1]++
	}
	for client := range inHerd {
		starts[client+1] = starts[client] + min(starts[client+1], enough)
	}
	times, next := make([]float64, starts[len(inHerd)]), slices.Clone(starts)
	for _, e := range t.events {
		if i := next[e.Client]; i < starts[e.Client+1] {
			times[i], next[e.Client] = float64(e.Micro)/1e6, i+1
		}
	}
	for client := 1; client < len(inHerd); client++ {
		if own := times[starts[client]:starts[client+1]]; len(own) >= minBeats && !inHerd[client] {
			judged++
			if h, ok := habitOf(own); ok {
				h.client = client
				habits = append(habits, h)
			}
		}
	}
	return habits, judged
}

// habitOf finds the period of a client's wakes, if most of them keep one.
func habitOf(times []float64) (habit, bool) {
	slices.Sort(times)
	// Weighting each pause by its length makes those within a wake vanish.
	var squares float64
	for i := 1; i < len(times); i++ {
		squares += (times[i] - times[i-1]) * (times[i] - times[i-1])
	}
	least := squares / (times[len(times)-1] - times[0]) / 4
	gaps, woke := make([]float64, 0, 64), times[0]
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] > least {
			gaps, woke = append(gaps, times[i]-woke), times[i]
		}
	}
	if len(gaps) < minBeats-1 {
		return habit{}, false
	}
	wakes := len(gaps) + 1
	slices.Sort(gaps)
	usual := gaps[(len(gaps)-1)/2]
	gaps = slices.DeleteFunc(gaps, func(gap float64) bool { return math.Abs(gap-usual) > 0.1*usual })
	regular := len(gaps) >= minBeats-1 && 3*len(gaps) >= 2*(wakes-1) && usual > 1.5 && usual < maxPeriod
	return habit{period: mean(gaps), perWake: float64(len(times)) / float64(wakes)}, regular
}

// largestGroup returns the most habits, of some in order, within a fifth of each other.
func largestGroup(habits []habit) (from, to int) {
	low := 0
	for high, h := range habits {
		for habits[low].period < 0.8*h.period {
			low++
		}
		if high+1-low > to-from {
			from, to = low, high+1
		}
	}
	return from, to
}

func measureFleet(t *timeline, habits []habit, names *logs.Names, job string) Fleet {
	periods := make([]float64, len(habits))
	for i, h := range habits {
		periods[i] = h.period
	}
	scatter := quantile(periods, 0.84) - quantile(periods, 0.5)
	f := Fleet{Period: roundPeriod(median(periods), 2*scatter/math.Sqrt(float64(len(periods))))}

	slices.SortFunc(habits, func(a, b habit) int { return a.client - b.client })
	member, slots := make([]bool, names.Len()), make([]float64, len(load.NewSeries(f.Period)))
	for _, h := range habits {
		member[h.client], f.Members = true, append(f.Members, names.Name(h.client))
		slots[int(stagger.PhaseOf(names.Name(h.client), job).Offset(f.Period).Seconds())] += h.perWake
	}
	for i := range t.seconds {
		n := 0
		for _, e := range t.events[t.starts[i]:t.starts[i+1]] {
			if member[e.Client] {
				n++
			}
		}
		f.Peak = max(f.Peak, n)
	}
	f.Floor, f.SpreadPeak = load.Floor(int(math.Round(sum(slots))), f.Period), int(math.Round(slices.Max(slots)))
	return f
}
