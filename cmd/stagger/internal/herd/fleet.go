package herd

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/load"
)

// A habit is one client's own period.
type habit struct {
	client  uint32
	period  float64
	perWake float64 // requests
}

// findFleets groups the clients outside any herd by the period that each keeps
// on its own, and returns the largest groups.
func findFleets(t *timeline, inHerd clientSet, job string) (fleets []Fleet) {
	// Most logs have no fleet, which some of their clients are enough to show.
	if every := t.log.Clients() / fleetSample; every > 1 {
		habits, judged := findHabits(t, inHerd, every)
		if from, to := largestGroup(habits); to-from <= judged/250 && judged > fleetSample/4 {
			return nil
		}
	}
	habits, judged := findHabits(t, inHerd, 1)
	for len(fleets) < maxFleets {
		from, to := largestGroup(habits)
		// Among many clients, a few are regular by chance.
		if to-from < minClients+judged/100 {
			break
		}
		fleets = append(fleets, measureFleet(t, habits[from:to], job))
		habits = slices.Delete(habits, from, to)
	}
	return fleets
}

// findHabits looks at every nth client, and returns their habits in order of
// period, and how many had enough requests to judge by.
func findHabits(t *timeline, inHerd clientSet, every int) (habits []habit, judged int) {
	const enough = 48 // requests of one client
	wanted := make([]uint8, t.log.Clients()+1)
	for _, request := range t.ownedBy(nobody, t.whole()) {
		wanted[request.Client()] = min(wanted[request.Client()]+1, enough)
	}
	// The places of each client's requests are gathered in a few passes, so that
	// they take a byte for each request of the log.
	places, next := make([]uint32, len(t.requests)/4/min(every, 4)+enough), make([]uint32, len(wanted))
	times := make([]float64, 0, enough)
	for from, to := 1, 1; from < len(wanted); from = to {
		used := 0
		for ; to < len(wanted) && used+enough <= len(places); to++ {
			if wanted[to] < minBeats || inHerd.has(uint32(to)) || to%every != 0 {
				wanted[to] = 0
			}
			next[to], used = uint32(used), used+int(wanted[to])
		}
		if used == 0 {
			continue
		}
		for place, request := range t.ownedBy(nobody, t.whole()) {
			if client := request.Client(); wanted[client] > 0 && int(client) >= from && int(client) < to {
				places[next[client]] = uint32(place)
				next[client]++
				wanted[client]--
			}
		}
		start := uint32(0)
		for client := from; client < to; client++ {
			times = times[:0]
			for ; start < next[client]; start++ {
				times = append(times, float64(t.requests[places[start]].Milli())/1000)
			}
			if len(times) == 0 {
				continue
			}
			judged++
			if h, ok := habitOf(times); ok {
				h.client = uint32(client)
				habits = append(habits, h)
			}
		}
	}
	slices.SortStableFunc(habits, func(a, b habit) int { return cmp.Compare(a.period, b.period) })
	return habits, judged
}

// habitOf finds the period of a client's wakes, if most of them keep one.
func habitOf(times []float64) (habit, bool) {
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
	regular := len(gaps) >= minBeats-1 && 3*len(gaps) >= 2*(wakes-1) && usual > 1.5 && usual < maxPeriod.Seconds()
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

func measureFleet(t *timeline, habits []habit, job string) Fleet {
	periods := make([]float64, len(habits))
	for i, h := range habits {
		periods[i] = h.period
	}
	scatter := quantile(periods, 0.84) - quantile(periods, 0.5)
	f := Fleet{Period: roundPeriod(t.duration(median(periods)), t.duration(2*scatter/math.Sqrt(float64(len(periods)))))}
	f.Advised = advisedPeriod(f.Period)

	slices.SortFunc(habits, func(a, b habit) int { return cmp.Compare(a.client, b.client) })
	var members clientSet
	slots := make([]float64, len(load.NewSeries(f.Advised)))
	for _, h := range habits {
		name := t.log.ClientName(h.client)
		members.add(h.client)
		f.Members = append(f.Members, name)
		slots[int(stagger.PhaseOf(name, job).Offset(f.Advised).Seconds())] += h.perWake
	}
	f.Peak = t.peakOf(func(place int) bool { return t.owners[place] == nobody && members.has(t.requests[place].Client()) })
	f.Last = t.lastSeen(members)
	f.Floor, f.SpreadPeak = load.Floor(int(math.Round(sum(slots))), f.Advised), math.Round(slices.Max(slots))
	return f
}

// lastSeen returns the last time from which a tenth of some clients still call.
// A few that stay on do not prolong a fleet that a deploy has replaced.
func (t *timeline) lastSeen(clients clientSet) time.Time {
	var seen clientSet
	wanted := clients.size()/10 + 1
	for _, request := range slices.Backward(t.requests) {
		if client := request.Client(); clients.has(client) && !seen.has(client) {
			seen.add(client)
			if wanted--; wanted == 0 {
				return t.time(request.Second())
			}
		}
	}
	return t.time(t.from)
}
