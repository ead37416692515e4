package herd

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/internal/load"
)

// describe measures the herd that made some runs.
func describe(runs []*run, log *logs.Log, job string) Herd {
	var h Herd
	main := slices.MaxFunc(runs, func(a, b *run) int { return cmp.Compare(a.surprise, b.surprise) })
	rhythm := main.rhythm()
	bursts := joinBursts(runs, rhythm)
	logged, sizes := tally{}, make([]float64, len(bursts))
	for i, burst := range bursts {
		sizes[i] = float64(len(burst))
		for _, e := range burst {
			logged.add(e.Micro)
		}
	}
	member := make([]bool, log.Clients.Len())
	markMembers(member, runs)
	for client, is := range member {
		if is {
			h.Members = append(h.Members, log.Clients.Name(client))
		}
	}

	h.Period, h.Width = roundPeriod(rhythm.period, rhythm.periodError), burstWidth(bursts)
	h.Bursts, h.PerBurst = len(sizes), int(math.Round(median(sizes)))
	h.Paths = commonPaths(bursts, log)
	h.Load, h.Replayed = logged.load(), replay(runs, h.Period, &log.Clients, job)
	h.Began, h.Last = h.Load[0].Time(), h.Load[len(h.Load)-1].Time()
	h.Peak, h.SpreadPeak = h.Load.Peak().Requests, h.Replayed.Peak().Requests
	h.Floor = load.Floor(h.PerBurst, h.Period)
	return h
}

// joinBursts returns the requests of each cycle that has any, whichever run
// claimed them.
func joinBursts(runs []*run, rhythm line) (bursts [][]logs.Event) {
	cycles := map[int][]logs.Event{}
	for _, r := range runs {
		first := int(math.Round((r.origin - rhythm.origin) / rhythm.period))
		for beat, burst := range r.requests {
			if len(burst) > 0 {
				cycles[first+beat] = append(slices.Clip(burst), cycles[first+beat]...) // copies only if it must
			}
		}
	}
	for _, cycle := range slices.Sorted(maps.Keys(cycles)) {
		bursts = append(bursts, cycles[cycle])
	}
	return bursts
}

func markMembers(marks []bool, runs []*run) {
	for _, r := range runs {
		for client, member := range r.member {
			marks[client] = marks[client] || member
		}
	}
}

// rhythm fits the period anew, to the herd's own requests at their exact times.
func (r *run) rhythm() line {
	var points []point
	for _, seen := range r.seen {
		burst, late := r.requests[seen.beat], 0.0
		for _, e := range burst {
			late += float64(e.Micro)/1e6 - seen.at
		}
		if len(burst) > 0 {
			points = append(points, point{seen.beat, seen.at + late/float64(len(burst))})
		}
	}
	if len(points) < 3 {
		return r.line
	}
	return fit(points)
}

// roundPeriod returns the roundest duration that the measurement allows, so
// that 299.98 ± 0.02 s reads as the five minutes that somebody configured.
func roundPeriod(seconds, standardError float64) time.Duration {
	measured := time.Duration(seconds * float64(time.Second))
	// An error that is estimated from a few beats is often far too small.
	slack := min(max(6*standardError, 1e-5*seconds), 0.003*seconds)
	for _, unit := range []time.Duration{time.Hour, time.Minute, 10 * time.Second, time.Second, 100 * time.Millisecond, 10 * time.Millisecond} {
		if round := measured.Round(unit); (round - measured).Abs().Seconds() <= slack {
			return round
		}
	}
	return measured.Round(time.Millisecond)
}

// burstWidth returns the width of a typical burst, judged by the middle nine
// tenths of its requests.
func burstWidth(bursts [][]logs.Event) time.Duration {
	var widths []float64
	for beat := 0; beat < len(bursts); beat += len(bursts)/sampleBeats + 1 {
		times := make([]float64, len(bursts[beat]))
		for i, e := range bursts[beat] {
			times[i] = float64(e.Micro)
		}
		widths = append(widths, (quantile(times, 0.95)-quantile(times, 0.05))/0.9)
	}
	return (time.Duration(median(widths)) * time.Microsecond).Round(time.Millisecond)
}

// commonPaths returns up to three paths that each have a twentieth or more of
// the requests.
func commonPaths(bursts [][]logs.Event, log *logs.Log) (paths []string) {
	counts, sampled := map[uint32]int{}, 0
	for beat := 0; beat < len(bursts); beat += len(bursts)/sampleBeats + 1 {
		for _, e := range bursts[beat] {
			counts[e.Path]++
		}
		sampled += len(bursts[beat])
	}
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b uint32) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, key := range keys {
		if path := log.Path(key); path != "" && 20*counts[key] >= sampled && len(paths) < 3 {
			paths = append(paths, path)
		}
	}
	return paths
}
